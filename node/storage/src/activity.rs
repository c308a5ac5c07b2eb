//! Each account's transactions, as a list that runs backwards through one append-only file.
//!
//! Only the head of each list is in memory. Entries are numbered from 1 in the order of the chain,
//! so every node gives them the same numbers, and writing one again changes nothing.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sotto_ledger::{AccountIndex, Action, Address, Changes, Content, Outcome, Receipt};
use sotto_replica::ArchivedBlock;
use sotto_types::{Digest, codec};

use crate::{
    frame::Source,
    index::{self, Place},
};

/// With its checksum.
const ENTRY_BYTES: u64 = 32;
/// How many of the latest entries are checked at each start.
const CHECKED_ENTRIES: u64 = 1024;

/// One transaction in one account's list.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub account: AccountIndex,
    pub place: Place,
    /// The number of the account's entry before this one, or 0.
    pub previous: u64,
}

/// The number of each account's latest entry, or 0.
#[derive(Default)]
pub(crate) struct Heads(Vec<u64>);

pub(crate) struct ActivityIndex {
    file: File,
    heads: Mutex<Heads>,
}

/// The accounts that list a transaction: its sender, and whoever it did pay.
fn parties(receipt: &Receipt) -> impl Iterator<Item = Address> {
    let sender = receipt.transaction.sender;
    let paid = match (&receipt.transaction.content, receipt.outcome) {
        (Content::Action(Action::Transfer { to, .. }), Outcome::Executed) => Some(*to),
        _ => None,
    };
    [sender].into_iter().chain(paid.filter(|paid| *paid != sender))
}

impl Entry {
    fn checksum(&self, number: u64) -> [u8; 4] {
        Digest::of("sotto activity", &(number, self)).0.as_chunks().0[0]
    }
}

impl Heads {
    pub fn get(&self, account: AccountIndex) -> u64 {
        self.0.get(account.0).copied().unwrap_or(0)
    }

    pub fn set(&mut self, account: AccountIndex, entry: u64) {
        self.0.resize(self.0.len().max(account.0 + 1), 0);
        self.0[account.0] = entry;
    }
}

impl ActivityIndex {
    /// The file must hold the `count` entries that `heads` lead into.
    pub fn open(path: &Path, heads: Heads, count: u64) -> anyhow::Result<Self> {
        let this = Self { file: index::open(path)?, heads: Mutex::new(heads) };
        for number in count.saturating_sub(CHECKED_ENTRIES) + 1..=count {
            this.entry(number)?;
        }
        Ok(this)
    }

    /// Writes a block's entries after the first `count`. Gives the new heads and the new count.
    pub fn write(
        &self,
        count: u64,
        archived: &ArchivedBlock,
        changes: &Changes,
    ) -> io::Result<(BTreeMap<AccountIndex, u64>, u64)> {
        let indexes: HashMap<_, _> =
            changes.accounts.iter().map(|(i, a)| (a.address, *i)).collect();
        let (mut moved, mut bytes, mut last) = (BTreeMap::new(), Vec::new(), count);
        for (position, receipt) in (0..).zip(&archived.receipts) {
            for &account in parties(receipt).filter_map(|address| indexes.get(&address)) {
                last += 1;
                let previous =
                    moved.insert(account, last).unwrap_or_else(|| self.heads().get(account));
                let place = Place { height: archived.block().height(), position };
                let entry = Entry { account, place, previous };
                codec::encode_into(&(entry, entry.checksum(last)), &mut bytes);
            }
        }
        self.file.write_all_at(&bytes, count * ENTRY_BYTES)?;
        Ok((moved, last))
    }

    pub fn entry(&self, number: u64) -> anyhow::Result<Entry> {
        let offset = number.saturating_sub(1) * ENTRY_BYTES;
        let read =
            codec::decode::<(Entry, [u8; 4])>(&self.file.bytes(offset, ENTRY_BYTES as usize)?).ok();
        let whole = read.filter(|(entry, checksum)| entry.checksum(number) == *checksum);
        Ok(whole.context("the index of activity is damaged")?.0)
    }

    pub fn heads(&self) -> MutexGuard<'_, Heads> {
        self.heads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}
