//! A node's disk: a journal, an archive, and a store of accounts that is never synced.

use std::collections::VecDeque;

use rand::{RngExt, rngs::StdRng};
use sotto_ledger::{Account, Amount, Changes, Ledger};
use sotto_replica::{ArchivedBlock, Diverged, Event, Record, Recovered, Sequence};

use crate::Cast;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crash {
    /// The process dies. What it had written stays readable, though it may not be on disk yet.
    Kill,
    /// Unsynced writes vanish or tear, and the store falls behind or is lost.
    PowerLoss,
}

pub enum Write {
    Journal { sequence: Sequence, records: Vec<Record>, replace: bool },
    Archive { block: Box<ArchivedBlock>, changes: Changes },
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum File {
    Journal,
    Archive,
}

#[derive(Default)]
pub(crate) struct Disk {
    pub journal: Vec<Record>,
    journal_synced: usize,
    pub archive: Vec<ArchivedBlock>,
    archive_synced: usize,
    /// How many blocks have been dropped from the front of `archive`.
    pub pruned: usize,
    /// What the store was given for each block, as far as it has kept up.
    store: Vec<Changes>,
    /// For each [`File`], the writes that have been asked for and not yet made.
    pending: [VecDeque<Write>; 2],
}

impl Write {
    pub(crate) fn file(&self) -> File {
        match self {
            Self::Journal { .. } => File::Journal,
            Self::Archive { .. } => File::Archive,
        }
    }
}

impl Disk {
    pub fn queue(&mut self, write: Write) {
        self.pending[write.file() as usize].push_back(write);
    }

    /// Makes the oldest pending write to `file`, syncs it, and gives the event that says so.
    pub fn complete(&mut self, file: File) -> Option<Event> {
        Some(match self.pending[file as usize].pop_front()? {
            Write::Journal { sequence, records, replace } => {
                self.write_journal(records, replace);
                self.journal_synced = self.journal.len();
                Event::Journaled(sequence)
            }
            Write::Archive { block, changes } => {
                let height = block.block().height();
                self.archive.push(*block);
                self.archive_synced = self.archive.len();
                self.store.push(changes);
                Event::Archived(height)
            }
        })
    }

    pub fn crash(&mut self, crash: Crash, rng: &mut StdRng) {
        for pending in std::mem::take(&mut self.pending) {
            let started = rng.random_range(0..=pending.len());
            for write in pending.into_iter().take(started) {
                match write {
                    Write::Journal { records, replace, .. } => self.write_journal(records, replace),
                    Write::Archive { block, .. } => self.archive.push(*block),
                }
            }
        }
        if crash == Crash::PowerLoss {
            self.journal.truncate(rng.random_range(self.journal_synced..=self.journal.len()));
            self.archive.truncate(rng.random_range(self.archive_synced..=self.archive.len()));
            self.store.truncate(rng.random_range(0..=self.store.len()));
        }
    }

    /// Frees the blocks up to `height`, and all that only a restart would read.
    pub fn prune(&mut self, height: usize) {
        let count = height.saturating_sub(self.pruned).min(self.archive.len());
        self.archive.drain(..count);
        self.pruned += count;
        self.store.clear();
        self.journal.clear();
    }

    /// What an operator does about a damaged archive.
    pub fn delete_archive(&mut self) {
        (self.archive, self.archive_synced, self.store) = (Vec::new(), 0, Vec::new());
    }

    pub fn recover(&mut self, cast: &Cast) -> Result<Recovered, Diverged> {
        self.archive_synced = self.archive.len();
        let mut accounts: Vec<Account> = Ledger::new(&cast.opening_balances).accounts().to_vec();
        for &(index, account) in self.store.iter().flat_map(|changes| &changes.accounts) {
            accounts.resize(accounts.len().max(index.0 + 1), account);
            accounts[index.0] = account;
        }
        let burned = self.store.last().map_or(Amount::ZERO, |changes| changes.burned);
        let mut ledger = Ledger::restore(accounts, burned);
        for block in &self.archive[self.store.len()..] {
            self.store.push(block.replay(&mut ledger)?);
        }
        let tip = self.archive.last().map_or(&cast.chain.genesis, ArchivedBlock::block).clone();
        Ok(Recovered { ledger, tip, journal: self.journal.clone() })
    }

    fn write_journal(&mut self, records: Vec<Record>, replace: bool) {
        if replace {
            // The new file is synced before it takes the old one's name.
            self.journal_synced = records.len();
            self.journal.clear();
        }
        self.journal.extend(records);
    }
}
