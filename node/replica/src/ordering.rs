//! A hook that lets a validator arrange its own blocks, for experiments on front-running.
//!
//! It shows what any operator could do by changing their own node. It has no power beyond that:
//! the other validators judge its blocks like any others.

use sotto_crypto::BatchTime;
use sotto_ledger::{Envelope, Ledger};

use crate::Replica;

pub trait Ordering: Send {
    /// The envelopes to propose in place of `view.chosen`.
    fn arrange(&mut self, view: ProposerView<'_>) -> Vec<Envelope>;
}

/// All that a leader knows as it makes a block.
pub struct ProposerView<'a> {
    /// What the node would have proposed. Never empty.
    pub chosen: Vec<Envelope>,
    /// The envelopes of the ancestors that are not yet executed, a block at a time, oldest first.
    pub unexecuted: Vec<&'a [Envelope]>,
    /// The state before those.
    pub ledger: &'a Ledger,
    pub time: BatchTime,
    pub max_envelopes: usize,
}

impl Replica {
    pub fn set_ordering(&mut self, ordering: Box<dyn Ordering>) {
        self.proposer.ordering = Some(ordering);
    }
}
