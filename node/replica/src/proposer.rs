//! When a leader proposes, and what.

use sotto_consensus::{self as consensus, Turn};
use sotto_crypto::BatchTime;
use sotto_ledger::{CheckedEnvelope, Envelope};
use sotto_types::{Blob, Round, Timestamp};

use crate::{Ordering, ProposerView, Replica};

/// With this many unexecuted blocks of envelopes behind it, a leader waits for execution, as long
/// as its turn allows. Blocks come less often, and fuller, which costs less for each envelope.
const SLOW_AT_BLOCKS: usize = 4;
/// With this many, it proposes an empty block, and the API pushes back.
pub(crate) const STOP_AT_BLOCKS: usize = 6;

pub(crate) struct Proposer {
    /// The round in which the mempool was found to hold nothing to propose, and the time at which
    /// the scheme's batch rules may take what they refused then.
    found_empty: Option<(Round, Timestamp)>,
    pub searches: u64,
    pub wake_at: Timestamp,
    pub ordering: Option<Box<dyn Ordering>>,
}

impl Proposer {
    pub fn new() -> Self {
        Self { found_empty: None, searches: 0, wake_at: Timestamp::NEVER, ordering: None }
    }

    /// Something has happened that may make an envelope fit to propose.
    pub fn look_again(&mut self) {
        self.found_empty = None;
    }
}

impl Replica {
    /// Nothing else in the pool has changed, so a waiting leader tries this envelope alone. To
    /// search the pool after each admission would be quadratic.
    pub(crate) fn on_admitted(&mut self, envelope: &CheckedEnvelope) {
        let would_start_block = |turn: Turn| {
            let ancestors = self.slots.branch(&turn.parent.reference());
            let nonces = |sender: &_| ancestors.next_nonce(&self.ledger, sender);
            !ancestors.has_sender(&envelope.sender())
                && self.chain.rules.draft(batch_time(&turn), &nonces).try_add(envelope).is_ok()
        };
        if self.proposer.found_empty.is_some()
            && self.consensus.turn(self.now).is_none_or(would_start_block)
        {
            self.proposer.look_again();
        }
    }

    /// Proposes if it is time to, and says whether it did.
    pub(crate) fn try_propose(&mut self) -> bool {
        self.proposer.wake_at = Timestamp::NEVER;
        let Some(turn) = self.consensus.turn(self.now).filter(|_| !self.is_overloaded()) else {
            return false;
        };
        if self.now < turn.opens {
            self.proposer.wake_at = turn.opens;
            return false;
        }
        let (round, must) = (self.consensus.round(), self.now >= turn.closes);
        let time = batch_time(&turn);
        let change = self.chain.rules.decryptor.rules_change_at(time);
        let worth_looking = must || self.proposer.found_empty != Some((round, change));
        let payload =
            if worth_looking { self.choose_payload(&turn, time, must) } else { Vec::new() };
        if payload.is_empty() && !must {
            self.proposer.found_empty = Some((round, change));
            self.proposer.wake_at = turn.closes.min(change);
            return false;
        }
        self.run_consensus(consensus::Event::Propose(payload));
        true
    }

    fn choose_payload(&mut self, turn: &Turn, time: BatchTime, must: bool) -> Vec<Blob> {
        let ancestors = self.slots.branch(&turn.parent.reference());
        if ancestors.blocks() >= if must { STOP_AT_BLOCKS } else { SLOW_AT_BLOCKS } {
            return Vec::new();
        }
        let nonces = |sender: &_| ancestors.next_nonce(&self.ledger, sender);
        // A sealed transfer in an ancestor may empty the account, and its queue would ride free.
        let budget = |sender: &_| {
            (!ancestors.has_sender(sender)).then(|| self.ledger.account(sender).balance)
        };
        self.proposer.searches += 1;
        let chosen = self.mempool.select(self.chain.rules.draft(time, &nonces), budget);
        let mut chosen: Vec<_> = chosen.iter().map(|checked| Envelope::clone(checked)).collect();
        if let Some(ordering) = self.proposer.ordering.as_mut().filter(|_| !chosen.is_empty()) {
            let (ledger, max_envelopes) = (&self.ledger, self.chain.max_block_envelopes());
            let unexecuted = ancestors.oldest_first();
            chosen =
                ordering.arrange(ProposerView { chosen, unexecuted, ledger, time, max_envelopes });
        }
        chosen.iter().map(|envelope| envelope.bytes().clone()).collect()
    }
}

fn batch_time(turn: &Turn) -> BatchTime {
    BatchTime { block: turn.time, last_batch: turn.parent.latest_payload_time() }
}
