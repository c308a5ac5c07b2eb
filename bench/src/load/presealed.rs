//! Load that is sealed beforehand, so that making it takes nothing from the measured chain.

use std::collections::{HashMap, VecDeque};

use rayon::prelude::*;
use sotto_api::ErrorCode;
use sotto_ledger::Envelope;
use sotto_types::{Nonce, TxId};

use super::{Offer, Reply, Source, senders::Transfers};
use crate::progress;

/// Senders take turns, each with one request at most under way. One whose envelope was refused
/// offers it again in its next turn, since every later nonce would be useless without it.
#[derive(Default)]
pub struct Presealed {
    nodes: usize,
    /// For each sender, the envelopes that no node has taken yet.
    stock: Vec<VecDeque<Envelope>>,
    free: VecDeque<usize>,
    /// What became of each slot.
    pub replies: Vec<Reply>,
    /// For each envelope that a node may hold: the first slot in which it did, and that node.
    pub entered: HashMap<TxId, (u64, usize)>,
}

impl Presealed {
    pub async fn seal(transfers: Transfers, slots: u64, nodes: usize) -> anyhow::Result<Self> {
        let senders = transfers.senders();
        let bar = progress::bar(format!("sealing {slots} transfers"), senders as u64);
        let sealed = bar.downgrade();
        let stock_of = move |sender: usize| {
            let turns = (sender as u64..slots).step_by(senders).count() as u64;
            let stock = (0..turns).map(|nonce| transfers.seal(sender, Nonce(nonce))).collect();
            sealed.upgrade().inspect(|bar| bar.inc(1));
            stock
        };
        let seal_all = move || (0..senders).into_par_iter().map(stock_of).collect();
        let stock: Vec<VecDeque<_>> = tokio::task::spawn_blocking(seal_all).await?;
        Ok(Self {
            nodes,
            free: (0..senders).filter(|&sender| !stock[sender].is_empty()).collect(),
            stock,
            replies: vec![Reply::Unsent; slots as usize],
            entered: HashMap::with_capacity(slots as usize),
        })
    }
}

impl Source for Presealed {
    fn offer(&mut self, slot: u64) -> Option<Offer> {
        let sender = self.free.pop_front()?;
        let envelope = self.stock[sender].pop_front()?;
        Some(Offer { slot, sender, node: sender % self.nodes, envelope })
    }

    fn settle(&mut self, Offer { slot, sender, node, envelope }: Offer, reply: Reply) {
        self.replies[slot as usize] = reply;
        if matches!(reply, Reply::Accepted | Reply::Unanswered) {
            self.entered.entry(envelope.id()).or_insert((slot, node));
        }
        // A used nonce means that an unanswered request had got through after all.
        if !matches!(reply, Reply::Accepted | Reply::Refused(ErrorCode::NonceUsed)) {
            self.stock[sender].push_front(envelope);
        }
        if !self.stock[sender].is_empty() {
            self.free.push_back(sender);
        }
    }
}
