//! Load for schemes whose ciphertexts expire within moments, and so cannot be sealed beforehand.

use std::collections::{HashMap, VecDeque};

use sotto_api::{ErrorCode, ExecutedBlock};
use sotto_types::{Nonce, Timestamp, TxId};
use tokio::sync::watch;

use super::{Offer, Reply, Source, Transfers};

/// The node whose blocks are read. It alone is known to have dropped an envelope that they show as
/// expired. Another may be a block behind, and would refuse a new one with the same nonce and fee.
const WATCHED_NODE: usize = 0;

/// Seals each transfer when it falls due, and again whenever it expires, as a wallet does.
pub struct Perishable {
    transfers: Transfers,
    nodes: usize,
    /// Senders with no transfer under way.
    free: VecDeque<Turn>,
    under_way: HashMap<TxId, Offer>,
    /// Those under way that have had their reply, roughly in order of expiry.
    answered: VecDeque<TxId>,
    blocks: watch::Receiver<Vec<ExecutedBlock>>,
    blocks_read: usize,
    chain_time: Timestamp,
}

/// A sender's next envelope, and where it goes.
struct Turn {
    sender: usize,
    nonce: Nonce,
    node: usize,
}

impl Turn {
    fn at_own_node(sender: usize, nonce: Nonce, nodes: usize) -> Self {
        Self { sender, nonce, node: sender % nodes }
    }
}

impl Perishable {
    /// `blocks` grows by each block that the first node executes.
    pub fn new(
        transfers: Transfers,
        nodes: usize,
        blocks: watch::Receiver<Vec<ExecutedBlock>>,
    ) -> Self {
        Self {
            free: (0..transfers.senders())
                .map(|sender| Turn::at_own_node(sender, Nonce(0), nodes))
                .collect(),
            chain_time: transfers.now(),
            transfers,
            nodes,
            under_way: HashMap::new(),
            answered: VecDeque::new(),
            blocks,
            blocks_read: 0,
        }
    }

    fn seal(&mut self, slot: u64, Turn { sender, nonce, node }: Turn) -> Offer {
        // By the clock: once execution lags, an envelope for the latest block's time is too late.
        let envelope = self.transfers.seal(sender, nonce, self.transfers.now());
        let offer = Offer { slot, sender, node, envelope };
        self.under_way.insert(offer.envelope.id(), offer.clone());
        offer
    }

    fn read_blocks(&mut self) {
        for block in &self.blocks.borrow()[self.blocks_read..] {
            let ours = block.transactions.iter().filter_map(|tx| self.under_way.remove(&tx.id));
            self.free.extend(ours.map(|done| {
                Turn::at_own_node(done.sender, done.envelope.terms().nonce.next(), self.nodes)
            }));
            self.chain_time = block.time;
            self.blocks_read += 1;
        }
    }
}

impl Source for Perishable {
    fn offer(&mut self, slot: u64) -> Option<Offer> {
        let turn = self.free.pop_front()?;
        Some(self.seal(slot, turn))
    }

    fn settle(&mut self, Offer { sender, node, envelope, .. }: Offer, reply: Reply) {
        if matches!(reply, Reply::Accepted | Reply::Unanswered | Reply::Refused(ErrorCode::Expired))
        {
            self.answered.push_back(envelope.id());
        } else if self.under_way.remove(&envelope.id()).is_some() {
            self.free.push_back(Turn { sender, nonce: envelope.terms().nonce, node });
        }
    }

    fn reseal(&mut self) -> Option<(TxId, Offer)> {
        self.read_blocks();
        while self.answered.pop_front_if(|id| !self.under_way.contains_key(id)).is_some() {}
        let is_expired = |id: &mut _| self.under_way[id].envelope.terms().expiry < self.chain_time;
        let id = self.answered.pop_front_if(is_expired)?;
        let Offer { slot, sender, envelope, .. } = self.under_way.remove(&id)?;
        let turn = Turn { sender, nonce: envelope.terms().nonce, node: WATCHED_NODE };
        Some((id, self.seal(slot, turn)))
    }

    fn may_reseal(&self) -> bool {
        !self.under_way.is_empty()
    }
}

#[cfg(test)]
#[path = "perishable_tests.rs"]
mod tests;
