//! Decryption shares: when this validator's may leave, and collecting the others'.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use sotto_consensus::{self as consensus, BlockRef, Commit, Verified};
use sotto_crypto::Sharing;
use sotto_types::{Round, Timestamp, ValidatorId};

use crate::{
    Chain, Command, Evidence, Message, Path, Peer, Recipients, Replica, SignedShare, slot::Slot,
};

/// From each validator, for blocks that have not arrived yet.
const MAX_EARLY_SHARES: usize = 8;
/// How long a committed block waits for shares before they are asked for, and asked for again.
const REQUEST_INTERVAL: Duration = Duration::from_millis(250);
const MAX_BLOCKS_REQUESTED: usize = 16;

pub(crate) struct Shares {
    /// The unexecuted blocks for which this validator has signed a commit vote.
    commit_voted: BTreeSet<BlockRef>,
    early: BTreeMap<ValidatorId, VecDeque<(SignedShare, Path)>>,
    pub request_at: Timestamp,
}

impl Shares {
    pub fn new() -> Self {
        Self { commit_voted: BTreeSet::new(), early: BTreeMap::new(), request_at: Timestamp::NEVER }
    }

    pub fn forget_up_to(&mut self, executed: Round) {
        self.commit_voted.retain(|block| block.round > executed);
    }
}

impl Slot {
    /// The best path whose shares reach a quorum, if any does.
    pub fn quorum(&self, chain: &Chain) -> Option<Path> {
        if chain.rules.decryptor.sharing() == Sharing::None {
            return Some(Path::Fast);
        }
        let weights = chain.committee.weights();
        // Each validator who is missing weighs at least one, which spares most of the sums.
        if weights.validators().saturating_sub(self.shares.len()) > weights.tolerated().0 as usize {
            return None;
        }
        [Path::Fast, Path::Slow].into_iter().find(|path| {
            let usable = self.shares.iter().filter(|(_, (_, released))| released <= path);
            weights.sum(usable.map(|(signer, _)| *signer)) >= weights.quorum()
        })
    }

    /// Whether the block cannot be opened with what this node has.
    pub fn needs_help(&self, chain: &Chain) -> bool {
        !self.envelopes.is_empty()
            && self.opened.is_waiting()
            && self.offer.is_none()
            && self.quorum(chain).is_none()
    }
}

impl Replica {
    /// The rule that keeps the mempool private. A share leaves with or after this validator's own
    /// commit vote, if the scheme binds shares to their block, and otherwise after the commit.
    /// Never with the first vote: a block that has only a QC can still be abandoned.
    fn may_release(&self, slot: &Slot) -> Option<Path> {
        if self.chain.options.shares_after_commit {
            return Some(Path::Slow).filter(|_| slot.is_committed());
        }
        let bound = self.chain.rules.decryptor.sharing() == Sharing::FastPath;
        if bound && self.shares.commit_voted.contains(&slot.block.reference()) {
            Some(Path::Fast)
        } else {
            slot.is_committed().then_some(Path::Slow)
        }
    }

    /// This validator's share, the first time that it is both computed and free to leave.
    fn take_share(&mut self, block: BlockRef) -> Option<(SignedShare, Path)> {
        let slot = self.slots.get(&block).filter(|slot| slot.released.is_none())?;
        let (share, path) = (slot.own_share.done()?.clone(), self.may_release(slot)?);
        self.slots.get_mut(&block)?.released = Some(path);
        self.on_share(share.clone(), path);
        Some((share, path))
    }

    /// The share to attach to a commit vote just signed. The vote never waits for it.
    pub(crate) fn on_own_commit_vote(&mut self, block: BlockRef) -> Option<SignedShare> {
        self.shares.commit_voted.insert(block);
        self.take_share(block).map(|(share, _)| share)
    }

    pub(crate) fn release_share(&mut self, block: BlockRef) {
        if let Some((share, path)) = self.take_share(block) {
            let message = Message::Share { share, path };
            self.outbox.push_when_durable(Command::Send { to: Recipients::Validators, message });
        }
    }

    pub(crate) fn on_share(&mut self, share: SignedShare, path: Path) {
        if self.has_sent_bad_share(share.signer) || path == Path::Replay {
            return;
        }
        if let Some(slot) = self.slots.change(&share.block) {
            slot.shares.entry(share.signer).or_insert((share, path));
        } else if share.block.round > self.consensus.committed().round() {
            let early = self.shares.early.entry(share.signer).or_default();
            early.truncate(MAX_EARLY_SHARES - 1);
            early.push_front((share, path));
        }
    }

    pub(crate) fn claim_early_shares(&mut self, block: BlockRef) {
        let mut claimed = Vec::new();
        for early in self.shares.early.values_mut() {
            let position = early.iter().position(|(share, _)| share.block == block);
            claimed.extend(position.and_then(|position| early.remove(position)));
        }
        claimed.into_iter().for_each(|(share, path)| self.on_share(share, path));
    }

    /// Keeps the evidence, and ignores the offenders' shares from now on, so that each offender
    /// costs the slow check once.
    pub(crate) fn on_bad_shares(&mut self, block: BlockRef, offenders: &[ValidatorId]) {
        for offender in offenders {
            let bad = self.slots.get(&block).and_then(|slot| slot.shares.get(offender));
            if let Some((share, _)) = bad {
                self.on_evidence(Evidence::BadShare(Box::new(share.clone())));
            }
            self.slots.iter_mut().for_each(|slot| drop(slot.shares.remove(offender)));
        }
    }

    pub(crate) fn on_share_request(&mut self, from: Peer, commit: Verified<Commit>) {
        let block = commit.block;
        self.run_consensus(consensus::Event::Decided(commit));
        match self.slots.get(&block) {
            Some(slot) => {
                if let (Some(share), Some(path)) = (slot.own_share.done(), slot.released) {
                    let message = Message::Share { share: share.clone(), path };
                    let to = Recipients::One(from);
                    self.outbox.push_when_durable(Command::Send { to, message });
                }
            }
            // The block is executed here, or soon will be: the peer can sync its opening.
            None => self.send_status(from),
        }
    }

    /// While committed blocks wait, asks from time to time for the shares that they lack.
    pub(crate) fn request_shares(&mut self) {
        if self.identity.is_none() || self.backlog.unexecuted().next().is_none() {
            self.shares.request_at = Timestamp::NEVER;
            return;
        }
        let due = self.now >= self.shares.request_at;
        if due || self.shares.request_at == Timestamp::NEVER {
            self.shares.request_at = self.now + REQUEST_INTERVAL;
        }
        if !due {
            return;
        }
        for committed in self.backlog.unexecuted().take(MAX_BLOCKS_REQUESTED) {
            let Some(slot) = self.slots.get(&committed.block.reference()) else { continue };
            let overdue =
                slot.timeline.committed.is_some_and(|at| at + REQUEST_INTERVAL <= self.now);
            if !overdue || !slot.needs_help(&self.chain) {
                continue;
            }
            for &peer in self.peers.connected.keys() {
                if matches!(peer, Peer::Validator(id) if !slot.shares.contains_key(&id)) {
                    let message = Message::ShareRequest(committed.commit());
                    self.outbox
                        .push_when_durable(Command::Send { to: Recipients::One(peer), message });
                }
            }
        }
    }
}
