//! Which envelopes compete for the next block.
//!
//! A scheme's batch rules can keep a ready envelope out of blocks that have room, and it pays
//! nothing while they do. Its fee must then neither set the price of a place nor hold the pool.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use sotto_crypto::BatchTime;
use sotto_ledger::{Address, Amount, CheckedEnvelope, Rules};
use sotto_types::Timestamp;

use crate::{Mempool, pool::Rank, select::Selection};

/// A survey may visit the whole pool, so the pause after it grows with the pool.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
const PAUSE_PER_ENVELOPE: Duration = Duration::from_micros(10);

#[derive(Default)]
pub(crate) struct Survey {
    /// The ready envelopes that a block with room would leave out. The latest deadline is first,
    /// so that an envelope for the coming epoch is evicted after those for later ones.
    passed_over: BTreeSet<(Reverse<Timestamp>, Rank)>,
    to_beat: Option<Amount>,
    due_at: Timestamp,
}

impl Survey {
    /// In order of eviction.
    pub fn passed_over(&self) -> impl ExactSizeIterator<Item = &Rank> {
        self.passed_over.iter().map(|(_, rank)| rank)
    }

    pub fn passes_over(&self, rank: Rank, envelope: &CheckedEnvelope) -> bool {
        self.passed_over.contains(&key(rank, envelope))
    }

    pub fn forget(&mut self, rank: Rank, envelope: &CheckedEnvelope) {
        self.passed_over.remove(&key(rank, envelope));
    }
}

impl Mempool {
    /// Tries the pool against a block at `time`, unless it has lately done so. An envelope that
    /// arrives between two surveys is taken to compete.
    pub fn survey(&mut self, rules: &Rules, time: BatchTime) {
        if time.block < self.survey.due_at {
            return;
        }
        let nonces = |sender: &Address| self.queues[sender].next_nonce;
        // The pool holds no fee that its sender cannot pay.
        let Selection { chosen, refused } =
            self.fill(rules.draft(time, &nonces), |_| Some(Amount(u64::MAX)));
        let stuck = refused.iter().flat_map(|(sender, nonce)| {
            let from_there_on = self.queues[sender].entries.range(nonce..).map(|(_, rank)| *rank);
            from_there_on.take_while(|rank| rank.ready)
        });
        let is_full = chosen.len() >= rules.parameters.max_block_envelopes as usize;
        let pause = PAUSE_PER_ENVELOPE.saturating_mul(self.len().try_into().unwrap_or(u32::MAX));
        self.survey = Survey {
            passed_over: stuck.map(|rank| key(rank, &self.ranked[&rank])).collect(),
            to_beat: chosen.iter().map(|envelope| envelope.terms().fee).min().filter(|_| is_full),
            due_at: time.block + LEAST_PAUSE + pause,
        };
    }

    /// The fee that holds the next block's last place, if the latest survey filled that block.
    pub fn fee_to_beat(&self) -> Option<Amount> {
        self.survey.to_beat
    }
}

fn key(rank: Rank, envelope: &CheckedEnvelope) -> (Reverse<Timestamp>, Rank) {
    (Reverse(envelope.deadline()), rank)
}
