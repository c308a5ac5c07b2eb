//! Making proposals, and voting for them.

use std::sync::Arc;

use sotto_types::{Blob, Timestamp};

use super::{Command, Consensus, Record};
use crate::{Block, BlockRef, Equivocation, Proposal};

/// This validator's chance to propose.
#[derive(Debug, Clone)]
pub struct Turn {
    pub parent: Arc<Block>,
    /// The time that the block gets if it is proposed now.
    pub time: Timestamp,
    /// Propose no sooner than this.
    pub opens: Timestamp,
    /// Propose by this time, with an empty payload if need be.
    pub closes: Timestamp,
}

impl Consensus {
    /// `Some` while this validator leads the current round and has yet to propose.
    pub fn turn(&self, now: Timestamp) -> Option<Turn> {
        let round = self.current.round;
        let safety = self.safety.as_ref().filter(|safety| safety.may_propose(round))?;
        let parent = self.tree.get(&self.high_qc.block)?;
        if self.committee.leader(parent.header(), round) != safety.id() {
            return None;
        }
        // A leader whose clock is behind its parent's time counts from the start of the round.
        let since = parent.header().time.min(self.current.entered);
        Some(Turn {
            parent: parent.clone(),
            time: now.max(self.earliest_child_time(parent)),
            opens: since + self.timing.block_interval,
            closes: since + self.timing.idle_interval,
        })
    }

    pub(super) fn on_propose(&mut self, payload: Vec<Blob>) {
        let Some(Turn { parent, time, .. }) = self.turn(self.now) else { return };
        let block = Arc::new(parent.child(&self.committee, self.current.round, time, payload));
        let tc = self.entry_tc().filter(|_| !block.header().is_consecutive()).cloned();
        let qc = self.high_qc.clone();
        self.sign(|safety| safety.propose(block, qc, tc));
    }

    pub(super) fn on_proposal(&mut self, proposal: Proposal) {
        self.on_certificates(&proposal.qc, proposal.tc.as_ref());
        let author = proposal.block.header().author;
        match self.proposals.get(&author) {
            Some(held) if held.block.round() >= proposal.block.round() => {
                let evidence = Equivocation::between(held.claim(), proposal.claim());
                self.commands.extend(evidence.map(|found| Command::Equivocated(Box::new(found))));
                self.on_fetched(proposal.block);
            }
            _ => drop(self.proposals.insert(author, proposal)),
        }
    }

    pub(super) fn on_fetched(&mut self, block: Arc<Block>) {
        if self.missing().contains(&block.reference()) {
            self.insert(block);
        }
    }

    pub(super) fn on_valid(&mut self, block: BlockRef) {
        if block.round == self.current.round {
            self.current.valid.insert(block);
        }
    }

    /// Moves held proposals into the tree: those that turn out to be certified, and those of the
    /// current round whose headers are right.
    pub(super) fn accept_proposals(&mut self) {
        // Accepting one block can make its parent wanted, or let its child be judged.
        for _ in 0..self.proposals.len() {
            let missing = self.missing();
            let acceptable = |block: &&Arc<Block>| {
                missing.contains(&block.reference())
                    || (self.tree.get(&block.reference()).is_none() && self.is_candidate(block))
            };
            match self.proposals.values().map(|proposal| &proposal.block).find(acceptable) {
                Some(block) => self.insert(block.clone()),
                None => return,
            }
        }
    }

    pub(super) fn try_vote(&mut self) {
        self.current.vote_at = Timestamp::NEVER;
        if !self.safety.as_ref().is_some_and(|safety| safety.may_vote(self.current.round)) {
            return;
        }
        let valid = |proposal: &&Proposal| self.current.valid.contains(&proposal.block.reference());
        let earliest = self.proposals.values().filter(valid).min_by_key(|p| p.block.header().time);
        let Some(proposal) = earliest.cloned() else { return };
        let time = proposal.block.header().time;
        if time > self.now {
            self.current.vote_at = time;
        } else {
            self.sign(|safety| safety.vote(&proposal));
        }
    }

    pub(super) fn insert(&mut self, block: Arc<Block>) {
        for block in self.tree.insert(block) {
            self.commands.push(Command::Persist(Record::Block(block.clone())));
            self.commands.push(Command::Connected(block));
        }
    }

    /// Whether `block` is what the current round's leader may propose, apart from its payload.
    fn is_candidate(&self, block: &Block) -> bool {
        let header = block.header();
        header.round == self.current.round
            && self.tree.get(&header.parent).is_some_and(|parent| {
                let (round, time, payload) = (header.round, header.time, header.payload_hash);
                time >= self.earliest_child_time(parent)
                    && *header == parent.child_header(&self.committee, round, time, payload)
            })
    }

    fn earliest_child_time(&self, parent: &Block) -> Timestamp {
        parent.header().time + self.timing.block_interval
    }
}
