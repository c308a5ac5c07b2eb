//! A short memory of the envelopes that left the pool without a block, so that wallets can ask.

use std::collections::{HashMap, VecDeque};

use sotto_types::TxId;

const REMEMBERED: usize = 16_384;

/// Only `Expired` and `NonceUsed` are final: after the others, another node may still include it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DropReason {
    Expired,
    /// Another envelope with the same nonce was committed.
    NonceUsed,
    /// Another envelope with the same nonce pays a higher fee.
    Replaced,
    /// The pool was full.
    Evicted,
    /// The sender's balance no longer covers the fee.
    CannotPayFee,
}

#[derive(Default)]
pub(crate) struct Dropped {
    reasons: HashMap<TxId, DropReason>,
    order: VecDeque<TxId>,
}

impl Dropped {
    pub fn note(&mut self, id: TxId, reason: DropReason) {
        if self.reasons.insert(id, reason).is_none() {
            self.order.push_back(id);
        }
        if self.order.len() > REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.reasons.remove(&oldest);
        }
    }

    pub fn reason(&self, id: &TxId) -> Option<DropReason> {
        self.reasons.get(id).copied()
    }
}
