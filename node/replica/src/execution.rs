//! Committed blocks, in order: executing each once it is opened, and handing it to the archive.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use sotto_consensus::{self as consensus, Block, BlockRef, FinalBlock};
use sotto_ledger::{Envelope, Revealed};
use sotto_types::{Height, TxId};

use crate::{
    ArchivedBlock, ChainEntry, Command, Halt, Record, Replica, Report, Sequence, slot::Task,
};

/// Past either, a node takes in no new blocks until it has caught up with the ones it has.
const MAX_BACKLOG_BLOCKS: usize = 256;
const MAX_BACKLOG_BYTES: usize = 16 << 20;

/// The committed blocks that are not yet in the archive.
pub(crate) struct Backlog {
    /// From the height after `archived` on, each with the journal write that holds its commit.
    blocks: VecDeque<(FinalBlock, Sequence)>,
    bytes: usize,
    transactions: HashMap<TxId, (Height, Envelope)>,
    /// The latest block in the archive.
    pub tip: Arc<Block>,
    pub archived: Height,
    pub executed: Height,
    /// The highest block whose commit is on disk: no higher one is executed or shown.
    pub durable: Height,
}

impl Backlog {
    pub fn new(tip: Arc<Block>) -> Self {
        let archived = tip.height();
        Self {
            tip,
            blocks: VecDeque::new(),
            bytes: 0,
            transactions: HashMap::new(),
            archived,
            executed: archived,
            durable: archived,
        }
    }

    pub fn is_full(&self) -> bool {
        self.blocks.len() >= MAX_BACKLOG_BLOCKS || self.bytes >= MAX_BACKLOG_BYTES
    }

    pub fn is_half_full(&self) -> bool {
        2 * self.blocks.len() >= MAX_BACKLOG_BLOCKS || 2 * self.bytes >= MAX_BACKLOG_BYTES
    }

    /// The latest commit that the mempool has been told of.
    pub fn latest(&self) -> &Arc<Block> {
        self.blocks.back().map_or(&self.tip, |(committed, _)| &committed.block)
    }

    pub fn top(&self) -> BlockRef {
        self.latest().reference()
    }

    /// The blocks above `height`, in order.
    pub fn above(&self, height: Height) -> impl Iterator<Item = &FinalBlock> {
        let skipped = usize::try_from(height.steps_from(self.archived)).unwrap_or(usize::MAX);
        self.blocks.iter().skip(skipped).map(|(committed, _)| committed)
    }

    pub fn unexecuted(&self) -> impl Iterator<Item = &FinalBlock> {
        self.above(self.executed)
    }

    pub fn transaction(&self, id: &TxId) -> Option<&(Height, Envelope)> {
        self.transactions.get(id)
    }

    /// The journal records that restore these blocks.
    pub fn snapshot(&self) -> impl Iterator<Item = Record> {
        let records = |committed: &FinalBlock| {
            [
                consensus::Record::Block(committed.block.clone()),
                consensus::Record::Commit(committed.commit()),
            ]
        };
        self.above(self.archived).flat_map(records).map(Record::Consensus)
    }
}

impl Replica {
    pub(crate) fn on_committed(&mut self, committed: FinalBlock) {
        let block = &committed.block;
        if let Some(slot) = self.slots.change(&block.reference()) {
            slot.timeline.committed = Some(self.now);
            self.mempool.on_commit(&slot.envelopes, block.header().time);
            let entry = |envelope: &Envelope| (envelope.id(), (block.height(), envelope.clone()));
            self.backlog.transactions.extend(slot.envelopes.iter().map(entry));
        }
        self.backlog.bytes += committed.size_bytes();
        self.backlog.blocks.push_back((committed, self.outbox.covering_write()));
    }

    pub(crate) fn on_journaled(&mut self, sequence: Sequence) {
        self.outbox.on_durable(sequence);
        let backlog = &mut self.backlog;
        let fresh =
            backlog.blocks.iter().skip(backlog.durable.steps_from(backlog.archived) as usize);
        for (committed, _) in fresh.take_while(|(_, write)| *write <= sequence) {
            backlog.durable = committed.block.height();
            self.outbox.report(Report::Committed(committed.block.clone()));
        }
    }

    pub(crate) fn execute_opened(&mut self) -> Result<(), Halt> {
        while let Some(committed) = self.next_to_execute()? {
            let Some(mut slot) = self.slots.remove(&committed.block.reference()) else { break };
            let Task::Done(opened) = std::mem::replace(&mut slot.opened, Task::Waiting) else {
                break;
            };
            let reveal = |(envelope, plaintext): (_, &Option<Vec<u8>>)| {
                Revealed::new(envelope, plaintext.as_deref())
            };
            let revealed = slot.envelopes.iter().zip(&opened.plaintexts).map(reveal);
            let (receipts, changes) = self.ledger.execute(revealed.collect());
            changes.accounts.iter().for_each(|(_, account)| self.mempool.on_execute(account));

            self.backlog.executed = committed.block.height();
            self.shares.forget_up_to(committed.block.round());
            self.proposer.look_again();
            slot.timeline.executed = Some(self.now);
            let block = Box::new(ArchivedBlock {
                entry: ChainEntry { committed, opening: opened.opening },
                receipts,
                state_root: self.ledger.root(),
                path: slot.path,
                sharers: std::mem::take(&mut slot.sharers),
                timeline: slot.timeline,
            });
            self.outbox.push(Command::Archive { block, changes });
        }
        Ok(())
    }

    fn next_to_execute(&self) -> Result<Option<FinalBlock>, Halt> {
        let next = self.backlog.unexecuted().next();
        let next = next.filter(|next| next.block.height() <= self.backlog.durable);
        let Some(slot) = next.and_then(|next| self.slots.get(&next.block.reference())) else {
            return Ok(None);
        };
        if let Some(Err(reason)) = slot.batch.done() {
            return Err(Halt::InvalidCommit {
                height: slot.block.height(),
                reason: reason.clone(),
            });
        }
        Ok(slot.opened.done().and(next).cloned())
    }

    pub(crate) fn on_archived(&mut self, height: Height) {
        let backlog = &mut self.backlog;
        let is_archived = |(committed, _): &mut (FinalBlock, _)| committed.block.height() <= height;
        while let Some((committed, _)) = backlog.blocks.pop_front_if(is_archived) {
            backlog.archived = committed.block.height();
            backlog.bytes -= committed.size_bytes();
            backlog.tip = committed.block;
        }
        backlog.transactions.retain(|_, (held_in, _)| *held_in > height);
        self.tell_followers();
    }
}
