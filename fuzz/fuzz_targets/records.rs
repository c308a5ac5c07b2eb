//! The contents of a frame of the journal or the archive, and recovery from them.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_fuzz::{BTX, RUN, canonical, seed};
use sotto_ledger::Ledger;
use sotto_replica::ArchivedBlock;
use sotto_storage::Journal;
use sotto_types::{ValidatorId, codec};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let records = RUN.journal.iter().map(codec::encode);
    RUN.archive
        .iter()
        .map(codec::encode)
        .chain(records.clone())
        .chain([records.flatten().collect()])
}

fuzz_target!(init: seed("records", seeds()), |bytes: &[u8]| {
    if let Some(block) = canonical::<ArchivedBlock>(bytes) {
        let mut ledger = Ledger::new(&BTX.genesis.accounts);
        assert_eq!(block.replay(&mut ledger).is_ok(), ledger.root() == block.state_root);
    }
    if let Ok(records) = Journal::decode(bytes) {
        assert_eq!(records.iter().flat_map(codec::encode).collect::<Vec<_>>(), bytes);
        BTX.replica(ValidatorId(0), records);
    }
});
