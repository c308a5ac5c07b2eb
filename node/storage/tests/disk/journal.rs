use std::fs;

use proptest::{collection::vec, prelude::*};
use sotto_replica::{ArchivedBlock, Record};
use sotto_storage::{DataFolder, JOURNAL_FILE, Journal};
use sotto_types::{ChainId, codec};

use crate::{chain::ChainMaker, framing::seeded};

const CHAIN: ChainId = ChainId([1; 32]);

fn records(count: usize, envelope_bytes: usize) -> Vec<Record> {
    let mut maker = ChainMaker::new(1);
    maker.envelope_bytes = envelope_bytes;
    let record = |_| {
        Record::Consensus(sotto_consensus::Record::Block(maker.block(1).0.entry.committed.block))
    };
    (0..count).map(record).collect()
}

fn new_journal() -> (tempfile::TempDir, DataFolder, Journal) {
    let root = tempfile::tempdir().unwrap();
    let folder = DataFolder::lock(root.path()).unwrap();
    let (journal, _) = Journal::open(&folder, CHAIN, false).unwrap();
    (root, folder, journal)
}

#[test]
fn a_write_torn_at_any_byte_is_dropped_whole_and_the_journal_goes_on() {
    let ((_root, folder, mut journal), records) = (new_journal(), records(4, 8));
    let path = folder.join(JOURNAL_FILE);
    journal.append(&records[..1]).unwrap();
    let start = fs::read(&path).unwrap().len();
    journal.append(&records[1..3]).unwrap();
    let whole = fs::read(&path).unwrap();
    for tear in start..whole.len() {
        fs::write(&path, &whole[..tear]).unwrap();
        let (mut journal, found) = Journal::open(&folder, CHAIN, true).unwrap();
        assert_eq!(found, records[..1]);
        journal.append(&records[3..]).unwrap();
        let (_, found) = Journal::open(&folder, CHAIN, true).unwrap();
        assert_eq!(found, [records[0].clone(), records[3].clone()]);
    }
}

#[test]
fn replacing_forgets_older_records_and_keeps_later_ones() {
    let ((_root, folder, mut journal), records) = (new_journal(), records(5, 8));
    journal.append(&records[..2]).unwrap();
    journal.replace(&records[2..4]).unwrap();
    journal.append(&records[4..]).unwrap();
    assert_eq!(Journal::open(&folder, CHAIN, true).unwrap().1, records[2..]);
}

#[test]
fn a_write_longer_than_any_frame_may_be_is_split() {
    let ((_root, folder, mut journal), records) = (new_journal(), records(5, 14 << 20));
    journal.append(&records).unwrap();
    assert!(Journal::open(&folder, CHAIN, true).unwrap().1 == records);
}

#[test]
fn a_draft_that_a_crash_left_behind_is_deleted() {
    let root = tempfile::tempdir().unwrap();
    let draft = root.path().join(".journal.0123456789abcdef.draft");
    fs::write(&draft, "half a snapshot").unwrap();
    DataFolder::lock(root.path()).unwrap();
    assert!(!draft.exists());
}

#[test]
fn changed_records_fail_to_decode_or_have_just_that_encoding() {
    let journal: Vec<u8> = records(2, 8).iter().flat_map(codec::encode).collect();
    let archived = codec::encode(&ChainMaker::new(2).block(2).0);
    proptest!(seeded(), |(edits in vec(any::<(prop::sample::Index, u8)>(), 1..4))| {
        let [journal, archived] = [journal.clone(), archived.clone()].map(|mut bytes| {
            edits.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
            bytes
        });
        if let Ok(records) = Journal::decode(&journal) {
            prop_assert_eq!(records.iter().flat_map(codec::encode).collect::<Vec<_>>(), journal);
        }
        if let Ok(block) = codec::decode::<ArchivedBlock>(&archived) {
            prop_assert_eq!(codec::encode(&block), archived);
        }
    });
}
