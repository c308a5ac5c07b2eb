//! Reading archived blocks and transactions, from any thread.

use std::{
    ops::Range,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use anyhow::{Context, ensure};
use sotto_ledger::{AccountIndex, Changes};
use sotto_replica::ArchivedBlock;
use sotto_types::{Height, TxId, codec};

use crate::{
    accounts::Checkpoint,
    activity::{self, ActivityIndex, Heads},
    excerpts::{ArchivedTransaction, ExcerptIndex, Outline},
    frame::{Frame, HEADER_BYTES, LogError},
    index::{Bookmark, HeightIndex, Place, TransactionIndex},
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
    excerpts: ExcerptIndex,
    activity: ActivityIndex,
    height: AtomicU64,
    count: AtomicU64,
    entries: AtomicU64,
}

/// A page of one account's transactions, the newest first.
pub struct Activity {
    pub transactions: Vec<ArchivedTransaction>,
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
            excerpts: ExcerptIndex::open(&store.join("excerpts"), log.clone())?,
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

    /// The whole block. To show a part of one, the methods below are far quicker.
    pub fn block(&self, height: Height) -> anyhow::Result<Option<ArchivedBlock>> {
        self.if_archived(height, || Ok(decode(&self.frame(height)?, height)?))
    }

    pub fn outline(&self, height: Height) -> anyhow::Result<Option<Outline>> {
        self.if_archived(height, || self.excerpts.outline(self.heights.get(height)?))
    }

    /// Those of `positions` that the block has.
    pub fn transactions_in(
        &self,
        block: &Outline,
        positions: Range<usize>,
    ) -> anyhow::Result<Vec<ArchivedTransaction>> {
        let [start, end] = [positions.start, positions.end].map(|at| at.min(block.envelopes));
        let read =
            || self.excerpts.transactions(self.heights.get(block.header.height)?, start..end);
        Ok(self.if_archived(block.header.height, read)?.unwrap_or_default())
    }

    pub fn transaction(&self, id: TxId) -> anyhow::Result<Option<ArchivedTransaction>> {
        let place = self.transactions.get(self.transactions(), id);
        let place = place.with_context(|| format!("cannot look up a transaction; {REMEDY}"))?;
        let found = place.map(|place| self.transaction_at(place)).transpose()?.flatten();
        Ok(found.filter(|found| found.receipt.transaction.id == id))
    }

    /// What an account sent and was paid, from its latest transaction or from an earlier page's
    /// `next`. `None` if `from` is no place in this account's list.
    pub fn activity(
        &self,
        account: AccountIndex,
        from: Option<u64>,
        limit: usize,
    ) -> anyhow::Result<Option<Activity>> {
        let damaged = || format!("cannot read an account's transactions; {REMEDY}");
        let (head, entry) = (self.head(account), |n| self.activity.entry(n).with_context(damaged));
        if let Some(from) = from
            && !((1..=head).contains(&from) && entry(from)?.account == account)
        {
            return Ok(None);
        }
        let (mut next, mut places) = (from.unwrap_or(head), Vec::new());
        while next > 0 && places.len() < limit {
            let activity::Entry { place, previous, .. } = entry(next)?;
            places.push(place);
            next = previous;
        }
        let locate = |at: &Place| Some((self.heights.get(at.height).ok()?, at.position as usize));
        self.excerpts.prefetch(&places.iter().filter_map(locate).collect::<Vec<_>>());
        let read = |place| self.transaction_at(place)?.with_context(damaged);
        let transactions = places.into_iter().map(read).collect::<anyhow::Result<_>>()?;
        Ok(Some(Activity { transactions, next: (next > 0).then_some(next) }))
    }

    /// Indexes the next block, which is in `frame`, and lets readers see it. Gives the number of
    /// entries in the index of activity.
    pub(crate) fn push(
        &self,
        archived: &ArchivedBlock,
        frame: &Frame,
        changes: &Changes,
    ) -> std::io::Result<u64> {
        let (height, count) = (archived.block().height(), self.transactions());
        let time = archived.block().header().time;
        let bookmark = Bookmark { height, time, offset: frame.offset, earlier: count };
        self.heights.insert(bookmark)?;
        self.excerpts.write(bookmark, archived, frame)?;
        for (position, receipt) in (0..).zip(&archived.receipts) {
            let earlier = count + u64::from(position);
            self.transactions.insert(
                earlier,
                receipt.transaction.id,
                Place { height, position },
            )?;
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
        self.excerpts.sync()?;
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
            let outline = self.excerpts.outline(self.heights.get(height)?)?;
            if !has_sampled
                && let Some(sample) = self.transactions_in(&outline, 0..usize::MAX)?.pop()
            {
                let found =
                    self.transactions.get(self.transactions(), sample.receipt.transaction.id)?;
                ensure!(found == Some(sample.place), "the transaction index is damaged");
                has_sampled = true;
            }
            if last.offset - frame.offset > CHECKED_BYTES {
                break;
            }
        }
        Ok((Some(decode(&last, self.height())?), last.end()))
    }

    fn frame(&self, height: Height) -> anyhow::Result<Frame> {
        Ok(self.log.read(self.heights.get(height)?.offset)?)
    }

    fn transaction_at(&self, place: Place) -> anyhow::Result<Option<ArchivedTransaction>> {
        let position = place.position as usize;
        let read =
            || self.excerpts.transactions(self.heights.get(place.height)?, position..position + 1);
        Ok(self.if_archived(place.height, read)?.and_then(|mut found| found.pop()))
    }

    /// The genesis, at height 0, is not in the archive.
    fn if_archived<T>(
        &self,
        height: Height,
        read: impl FnOnce() -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        let found = (Height(1)..=self.height()).contains(&height).then(read).transpose();
        found.with_context(|| format!("cannot read block {height}; {REMEDY}"))
    }
}
