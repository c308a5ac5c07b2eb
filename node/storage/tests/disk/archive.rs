use std::{
    fs,
    path::{Path, PathBuf},
};

use sotto_ledger::{Action, Address, Amount, Content, Ledger};
use sotto_replica::ArchivedBlock;
use sotto_storage::{
    ARCHIVE_FILE, Archive, ArchivedTransaction, DataFolder, History, Outline, Place, Restored,
    STORE_FOLDER,
};
use sotto_types::{Height, TxId, ValidatorId};
use tempfile::TempDir;

use crate::chain::ChainMaker;

/// With this many, every ninth block brings a checkpoint.
const FULL: usize = 500;

struct Disk {
    maker: ChainMaker,
    blocks: Vec<ArchivedBlock>,
    folder: DataFolder,
    _root: TempDir,
}

impl Disk {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let folder = DataFolder::lock(root.path()).unwrap();
        let mut maker = ChainMaker::new(20);
        maker.recipients = 1000;
        Self { maker, blocks: Vec::new(), folder, _root: root }
    }

    /// With ten full blocks, the last of them after the checkpoint.
    fn filled() -> Self {
        let mut disk = Self::new();
        disk.grow(10, FULL);
        disk
    }

    fn open(&self) -> anyhow::Result<Restored> {
        Archive::open(&self.folder, &self.maker.genesis)
    }

    fn grow(&mut self, blocks: usize, transactions: usize) {
        let mut archive = self.open().unwrap().archive;
        for _ in 0..blocks {
            let (block, changes) = self.maker.block(transactions);
            archive.append(&block, changes).unwrap();
            self.blocks.push(block);
        }
    }

    /// Expects the state, every block and a sample of transactions. Gives the blocks replayed.
    #[track_caller]
    fn assert_whole(&self) -> u64 {
        let Restored { archive, ledger, last, replayed_blocks } = self.open().unwrap();
        assert_eq!(ledger.root(), self.maker.ledger.root());
        assert!(last.as_ref() == self.blocks.last());
        let history = archive.history();
        for block in &self.blocks {
            assert!(history.block(block.block().height()).unwrap().as_ref() == Some(block));
            for (position, receipt) in block.receipts.iter().enumerate().step_by(FULL - 1) {
                let found = history.transaction(receipt.transaction.id).unwrap();
                assert_eq!(found, Some(transaction(block, position)));
            }
        }
        for account in ledger.accounts().iter().step_by(500) {
            assert_eq!(listed(&history, &ledger, account.address), self.involving(account.address));
        }
        assert!(history.block(history.height().next()).unwrap().is_none());
        assert!(history.transaction(TxId([9; 32])).unwrap().is_none());
        replayed_blocks
    }

    fn involving(&self, address: Address) -> Vec<TxId> {
        let all = self.blocks.iter().flat_map(|block| &block.receipts).map(|r| &r.transaction);
        let pays = |content: &_| matches!(content, Content::Action(Action::Transfer { to, .. }) if *to == address);
        all.filter(|tx| tx.sender == address || pays(&tx.content)).map(|tx| tx.id).rev().collect()
    }

    fn store(&self, part: &str) -> PathBuf {
        self.folder.join(STORE_FOLDER).join(part)
    }
}

/// Every page of an account's transactions.
fn listed(history: &History, ledger: &Ledger, address: Address) -> Vec<TxId> {
    let (account, mut ids, mut from) = (ledger.index(&address).unwrap(), Vec::new(), None);
    loop {
        let page = history.activity(account, from, 90).unwrap().unwrap();
        ids.extend(page.transactions.iter().map(|found| found.receipt.transaction.id));
        from = page.next;
        if from.is_none() {
            return ids;
        }
    }
}

fn transaction(block: &ArchivedBlock, position: usize) -> ArchivedTransaction {
    ArchivedTransaction {
        place: Place { height: block.block().height(), position: position as u32 },
        time: block.block().header().time,
        envelope: block.block().payload()[position].clone(),
        receipt: block.receipts[position].clone(),
    }
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

#[test]
fn a_start_replays_only_the_blocks_since_the_last_checkpoint() {
    let mut disk = Disk::new();
    assert_eq!(disk.assert_whole(), 0);
    for behind in 1..=3 {
        disk.grow(10, FULL);
        assert_eq!(disk.assert_whole(), behind);
    }
}

#[test]
fn outlines_and_pages_of_transactions_are_what_the_whole_blocks_hold() {
    let mut disk = Disk::new();
    let mut archive = disk.open().unwrap().archive;
    for (size, envelope_bytes) in [(0, 8), (1, 600), (0, 8), (7, 33), (3, 4096)] {
        disk.maker.envelope_bytes = envelope_bytes;
        let (mut block, changes) = disk.maker.block(size);
        // Parts of other lengths, before and after the receipts.
        block.entry.opening.0 = vec![1; 5 * size].into();
        block.sharers = (0..size as u16).map(ValidatorId).collect();
        block.receipts.iter_mut().step_by(2).for_each(|receipt| receipt.bought = Some(Amount(9)));
        archive.append(&block, changes).unwrap();

        let (history, header) = (archive.history(), block.block().header().clone());
        let outline = history.outline(header.height).unwrap().unwrap();
        assert_eq!(outline, Outline { header, envelopes: size, execution: (&block).into() });
        for page in [0..usize::MAX, 0..1, 2..5, 7..8, usize::MAX..usize::MAX] {
            let wanted = (0..size).filter(|position| page.contains(position));
            let wanted: Vec<_> = wanted.map(|position| transaction(&block, position)).collect();
            assert_eq!(history.transactions_in(&outline, page).unwrap(), wanted);
        }
    }
    for absent in [0, 6, u64::MAX] {
        assert_eq!(archive.history().outline(Height(absent)).unwrap(), None);
    }
}

#[test]
fn a_last_block_torn_at_any_byte_is_dropped_and_can_be_written_again() {
    let mut disk = Disk::new();
    disk.grow(1, 1);
    let path = disk.folder.join(ARCHIVE_FILE);
    let start = fs::read(&path).unwrap().len();
    let (block, changes) = disk.maker.block(0);
    disk.open().unwrap().archive.append(&block, changes.clone()).unwrap();
    let whole = fs::read(&path).unwrap();
    for tear in start..whole.len() {
        fs::write(&path, &whole[..tear]).unwrap();
        let Restored { mut archive, last, .. } = disk.open().unwrap();
        assert_eq!(last.as_ref(), disk.blocks.last());
        archive.append(&block, changes.clone()).unwrap();
        assert_eq!(fs::read(&path).unwrap(), whole);
    }
}

#[test]
fn damage_before_the_checkpoint_is_refused_and_the_archive_left_as_it_is() {
    let disk = Disk::filled();
    let path = disk.folder.join(ARCHIVE_FILE);
    edit(&path, |bytes| {
        let middle = bytes.len() / 2 + 1000;
        bytes[middle] ^= 1;
    });
    let damaged = fs::read(&path).unwrap();
    let refusal = format!("{:#}", disk.open().err().unwrap());
    assert!(
        refusal.contains("damaged at byte") && refusal.contains("keep the journal"),
        "{refusal}"
    );
    assert!(fs::read(&path).unwrap() == damaged);
}

#[test]
fn damage_too_old_for_a_start_to_see_is_an_error_when_it_is_read() {
    let mut disk = Disk::new();
    disk.maker.envelope_bytes = 8000;
    disk.grow(10, FULL);
    edit(&disk.folder.join(ARCHIVE_FILE), |bytes| bytes[1000] ^= 1);
    let history = disk.open().unwrap().archive.history();
    let error = format!("{:#}", history.block(Height(1)).unwrap_err());
    assert!(error.contains("block 1") && error.contains("damaged"), "{error}");
    let ids = [0, 1].map(|position| disk.blocks[0].receipts[position].transaction.id);
    let error = format!("{:#}", history.transaction(ids[0]).unwrap_err());
    assert!(error.contains("block 1") && error.contains("damaged"), "{error}");
    assert_eq!(history.transaction(ids[1]).unwrap(), Some(transaction(&disk.blocks[0], 1)));
    assert!(history.block(Height(2)).unwrap().as_ref() == Some(&disk.blocks[1]));
}

#[test]
fn a_store_that_lost_any_part_is_rebuilt() {
    let disk = Disk::filled();
    for part in ["", "accounts", "accounts/db", "heights", "transactions", "excerpts", "activity"] {
        let path = disk.store(part);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        disk.assert_whole();
        assert_eq!(disk.assert_whole(), 1, "after losing {part:?}");
    }
}

#[test]
fn a_store_with_any_file_garbled_zeroed_or_cut_short_is_rebuilt() {
    let disk = Disk::filled();
    let harms: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.iter_mut().step_by(7).for_each(|byte| *byte ^= 0x55),
        |bytes| bytes.iter_mut().skip(30).step_by(97).for_each(|byte| *byte ^= 1),
        |bytes| bytes.fill(0),
        |bytes| bytes.truncate(bytes.len() / 2),
    ];
    for part in ["accounts/db", "accounts/conf", "heights", "transactions", "excerpts", "activity"]
    {
        for harm in harms {
            edit(&disk.store(part), harm);
            disk.assert_whole();
        }
    }
}

#[test]
fn accounts_that_are_behind_catch_up_from_where_they_were() {
    let mut disk = Disk::filled();
    let (accounts, backup) = (disk.store("accounts"), disk.folder.join("backup"));
    copy_folder(&accounts, &backup);
    disk.grow(20, FULL);
    fs::remove_dir_all(&accounts).unwrap();
    fs::rename(backup, accounts).unwrap();
    assert_eq!(disk.assert_whole(), 21);
}

#[test]
fn a_store_that_is_ahead_of_the_archive_is_not_believed() {
    let disk = Disk::filled();
    let path = disk.folder.join(ARCHIVE_FILE);
    edit(&path, |bytes| bytes.truncate(bytes.len() / 4));
    assert_eq!(disk.open().unwrap().ledger.root(), disk.blocks[1].state_root);
    fs::remove_file(path).unwrap();
    let Restored { archive, ledger, last, .. } = disk.open().unwrap();
    assert!(last.is_none() && ledger.root() == archive.genesis_root());
}
