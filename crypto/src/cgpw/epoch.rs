//! Epochs, which are slots of block time, and the rules of a batch.

use std::{collections::HashSet, time::Duration};

use sotto_types::Timestamp;

use crate::{BatchRules, BatchTime, Ciphertext, Setup, common::Verified};

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    epoch_micros: u64,
    /// How far the chain may have moved on since the latest block that a sender knows of.
    lead: Duration,
}

impl Schedule {
    pub fn new(setup: &Setup) -> Self {
        Self {
            epoch_micros: 1000 * setup.backend.number("epoch-ms") as u64,
            lead: Duration::from_millis(setup.backend.number("lead-ms") as u64),
        }
    }

    pub fn epoch_at(&self, time: Timestamp) -> u64 {
        time.0 / self.epoch_micros
    }

    /// The first epoch that cannot have begun yet, for all that a sender knows. In one that has
    /// begun, the one batch may be gone.
    pub fn target(&self, time: BatchTime) -> u64 {
        self.epoch_at(time.block + self.lead) + 1
    }

    pub fn last_moment(&self, epoch: u64) -> Timestamp {
        let start = epoch.saturating_mul(self.epoch_micros);
        Timestamp(start.saturating_add(self.epoch_micros - 1))
    }

    pub fn rules(&self, time: BatchTime) -> Rules {
        let epoch = self.epoch_at(time.block);
        // Batch keys are linear in the tags, so two of one epoch give the key of any blend of
        // their batches, and with it the epoch's other ciphertexts.
        let is_unused = self.epoch_at(time.last_batch) < epoch;
        Rules { epoch: is_unused.then_some(epoch), taken: HashSet::new() }
    }
}

pub(super) struct Rules {
    /// `None` if the block must be empty.
    epoch: Option<u64>,
    taken: HashSet<usize>,
}

impl BatchRules for Rules {
    fn try_add(&mut self, ciphertext: &Ciphertext) -> bool {
        let header = &ciphertext.get::<Verified>().header;
        self.epoch == Some(header.epoch) && self.taken.insert(header.indices[0])
    }
}
