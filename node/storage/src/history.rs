//! Reading archived blocks and transactions, from any thread.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Context, ensure};
use sotto_ledger::{AccountIndex, Changes};
use sotto_replica::ArchivedBlock;
use sotto_types::{Height, TxId, codec};

use crate::{
    accounts::Checkpoint,
    activity::{self, ActivityIndex, Heads},
    frame::{Frame, HEADER_BYTES, LogError},
    index::{HeightIndex, TransactionIndex},
    log::LogReader,
};

/// How much of the archive's end is checked at each start. Older damage is found when it is read.
const CHECKED_BYTES: u64 = 16 << 20;

const REMEDY: &str = "stop the node, delete data/store and start it again: it rebuilds its \
    indexes, and says so if the archive itself is damaged";

pub struct History {
    log: LogReader,
    heights: HeightIndex,
    transactions: TransactionIndex,
    activity: ActivityIndex,
    height: AtomicU64,
    count: AtomicU64,
    entries: AtomicU64,
}

/// A page of one account's transactions, the newest first.
pub struct Activity<T> {
    pub transactions: Vec<T>,
    /// Where the next page starts, if there is one.
    pub next: Option<u64>,
}

pub(crate) fn decode(frame: &Frame, height: Height) -> Result<ArchivedBlock, LogError> {
    (codec::decode(&frame.payload).ok())
        .filter(|archived: &ArchivedBlock| archived.block().height() == height)
        .filter(|archived| archived.receipts.len() == archived.block().payload().len())
        .ok_or(LogError::Damaged(frame.offset))
}

impl History {
    /// The indexes in `store` must be whole up to the checkpoint.
    pub(crate) fn open(
        log: LogReader,
        store: &Path,
        saved: &Checkpoint,
        heads: Heads,
    ) -> anyhow::Result<Self> {
        let transactions = TransactionIndex::open(&store.join("transactions"), log.framing.salt)?;
        ensure!(transactions.can_hold(saved.transactions)?, "the transaction index is cut short");
        Ok(Self {
            log,
            heights: HeightIndex::open(&store.join("heights"))?,
            transactions,
            activity: ActivityIndex::open(&store.join("activity"), heads, saved.entries)?,
            height: saved.height.0.into(),
            count: saved.transactions.into(),
            entries: saved.entries.into(),
        })
    }

    /// The height of the last block.
    pub fn height(&self) -> Height {
        Height(self.height.load(Ordering::Acquire))
    }

    /// How many transactions the blocks hold.
    pub fn transactions(&self) -> u64 {
        self.count.load(Ordering::Acquire)
    }

    pub fn size_bytes(&self) -> std::io::Result<u64> {
        self.log.size_bytes()
    }

    /// The genesis, at height 0, is not in the archive.
    pub fn block(&self, height: Height) -> anyhow::Result<Option<ArchivedBlock>> {
        let read = || anyhow::Ok(decode(&self.frame(height)?, height)?);
        let block = (Height(1)..=self.height()).contains(&height).then(read).transpose();
        block.with_context(|| format!("cannot read block {height}; {REMEDY}"))
    }

    /// The block that holds a transaction, and its position there.
    pub fn transaction(&self, id: TxId) -> anyhow::Result<Option<(ArchivedBlock, usize)>> {
        let height = self.transactions.get(self.transactions(), id);
        let height = height.with_context(|| format!("cannot look up a transaction; {REMEDY}"))?;
        let block = height.map(|height| self.block(height)).transpose()?.flatten();
        Ok(block.and_then(|block| {
            let position =
                block.receipts.iter().position(|receipt| receipt.transaction.id == id)?;
            Some((block, position))
        }))
    }

    /// What an account sent and was paid, from its latest transaction or from an earlier page's
    /// `next`. `None` if `from` is no place in this account's list. `view` gets each transaction's
    /// block and position, so that a page does not keep its blocks in memory.
    pub fn activity<T>(
        &self,
        account: AccountIndex,
        from: Option<u64>,
        limit: usize,
        view: impl Fn(&Arc<ArchivedBlock>, usize) -> T,
    ) -> anyhow::Result<Option<Activity<T>>> {
        let damaged = || format!("cannot read an account's transactions; {REMEDY}");
        let (head, entry) = (self.head(account), |n| self.activity.entry(n).with_context(damaged));
        if let Some(from) = from
            && !((1..=head).contains(&from) && entry(from)?.account == account)
        {
            return Ok(None);
        }
        let (mut next, mut transactions) = (from.unwrap_or(head), Vec::new());
        let mut last: Option<Arc<ArchivedBlock>> = None;
        while next > 0 && transactions.len() < limit {
            let activity::Entry { height, position, previous, .. } = entry(next)?;
            let block = match last.take().filter(|last| last.block().height() == height) {
                Some(same) => same,
                None => self.block(height)?.with_context(damaged)?.into(),
            };
            transactions.push(view(&block, position as usize));
            (next, last) = (previous, Some(block));
        }
        Ok(Some(Activity { transactions, next: (next > 0).then_some(next) }))
    }

    /// Indexes the next block, which is at `offset`, and lets readers see it. Gives the number of
    /// entries in the index of activity.
    pub(crate) fn push(
        &self,
        archived: &ArchivedBlock,
        offset: u64,
        changes: &Changes,
    ) -> std::io::Result<u64> {
        let (height, count) = (archived.block().height(), self.transactions());
        self.heights.insert(height, offset)?;
        for (earlier, receipt) in (count..).zip(&archived.receipts) {
            self.transactions.insert(earlier, receipt.transaction.id, height)?;
        }
        let (moved, entries) =
            self.activity.write(self.entries.load(Ordering::Acquire), archived, changes)?;
        // Under this lock, a reader sees the heads and the height move together.
        let mut heads = self.activity.heads();
        moved.into_iter().for_each(|(account, entry)| heads.set(account, entry));
        self.entries.store(entries, Ordering::Release);
        self.count.store(count + archived.receipts.len() as u64, Ordering::Release);
        self.height.store(height.0, Ordering::Release);
        Ok(entries)
    }

    pub(crate) fn head(&self, account: AccountIndex) -> u64 {
        self.activity.heads().get(account)
    }

    pub(crate) fn sync(&self) -> std::io::Result<()> {
        self.heights.sync()?;
        self.transactions.sync()?;
        self.activity.sync()
    }

    /// Checks the latest blocks against the indexes. Gives the last, and the offset after it.
    pub(crate) fn check_end(&self) -> anyhow::Result<(Option<ArchivedBlock>, u64)> {
        if self.height() == Height(0) {
            return Ok((None, HEADER_BYTES));
        }
        let last = self.frame(self.height())?;
        let (mut next, mut has_sampled) = (last.end(), false);
        for height in (1..=self.height().0).rev().map(Height) {
            let frame = self.frame(height)?;
            ensure!(frame.end() == next, "the index of heights is damaged");
            next = frame.offset;
            if !has_sampled && let Some(receipt) = decode(&frame, height)?.receipts.last() {
                let found = self.transactions.get(self.transactions(), receipt.transaction.id)?;
                ensure!(found == Some(height), "the transaction index is damaged");
                has_sampled = true;
            }
            if last.offset - frame.offset > CHECKED_BYTES {
                break;
            }
        }
        Ok((Some(decode(&last, self.height())?), last.end()))
    }

    fn frame(&self, height: Height) -> anyhow::Result<Frame> {
        Ok(self.log.read(self.heights.get(height)?)?)
    }
}
