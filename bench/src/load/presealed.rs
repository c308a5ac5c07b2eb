//! Load that is sealed beforehand, so that making it takes nothing from the measured chain.

use std::collections::VecDeque;

use rayon::prelude::*;
use sotto_api::ErrorCode;
use sotto_ledger::Envelope;
use sotto_types::Nonce;

use super::{Offer, Reply, Source, Transfers};
use crate::progress;

/// Senders take turns, each with one request at most under way. One whose envelope was refused
/// offers it again in its next turn, since every later nonce would be useless without it.
pub struct Presealed {
    nodes: usize,
    /// For each sender, the envelopes that no node has taken yet.
    stock: Vec<VecDeque<Envelope>>,
    free: VecDeque<usize>,
}

impl Presealed {
    pub async fn seal(transfers: Transfers, slots: u64, nodes: usize) -> anyhow::Result<Self> {
        let (senders, now) = (transfers.senders(), transfers.now());
        let bar = progress::bar(format!("sealing {slots} transfers"), senders as u64);
        let sealed = bar.downgrade();
        let stock_of = move |sender: usize| {
            let turns = (sender as u64..slots).step_by(senders).count() as u64;
            let stock = (0..turns).map(|nonce| transfers.seal(sender, Nonce(nonce), now)).collect();
            sealed.upgrade().inspect(|bar| bar.inc(1));
            stock
        };
        let seal_all = move || (0..senders).into_par_iter().map(stock_of).collect();
        let stock: Vec<VecDeque<_>> = tokio::task::spawn_blocking(seal_all).await?;
        Ok(Self {
            nodes,
            free: (0..senders).filter(|&sender| !stock[sender].is_empty()).collect(),
            stock,
        })
    }
}

impl Source for Presealed {
    fn offer(&mut self, slot: u64) -> Option<Offer> {
        let sender = self.free.pop_front()?;
        let envelope = self.stock[sender].pop_front()?;
        Some(Offer { slot, sender, node: sender % self.nodes, envelope })
    }

    fn settle(&mut self, Offer { sender, envelope, .. }: Offer, reply: Reply) {
        // A used nonce means that an unanswered request had got through after all.
        if !matches!(reply, Reply::Accepted | Reply::Refused(ErrorCode::NonceUsed)) {
            self.stock[sender].push_front(envelope);
        }
        if !self.stock[sender].is_empty() {
            self.free.push_back(sender);
        }
    }
}
