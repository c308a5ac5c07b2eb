//! Load for schemes whose ciphertexts expire within moments, and so cannot be sealed beforehand.

use std::collections::{HashMap, VecDeque};

use sotto_api::{ErrorCode, ExecutedBlock};
use sotto_types::{Nonce, Timestamp, TxId};
use tokio::sync::watch;

use super::{Offer, Reply, Source, Transfers};

/// Seals each transfer when it falls due, and again whenever it expires, as a wallet does.
pub struct Perishable {
    transfers: Transfers,
    nodes: usize,
    /// Senders with no transfer under way, and their next nonces.
    free: VecDeque<(usize, Nonce)>,
    under_way: HashMap<TxId, Offer>,
    /// Those under way that have had their reply, roughly in order of expiry.
    answered: VecDeque<TxId>,
    blocks: watch::Receiver<Vec<ExecutedBlock>>,
    blocks_read: usize,
    chain_time: Timestamp,
}

impl Perishable {
    /// `blocks` grows by each block that one validator executes.
    pub fn new(
        transfers: Transfers,
        nodes: usize,
        blocks: watch::Receiver<Vec<ExecutedBlock>>,
    ) -> Self {
        Self {
            free: (0..transfers.senders()).map(|sender| (sender, Nonce(0))).collect(),
            chain_time: transfers.now(),
            transfers,
            nodes,
            under_way: HashMap::new(),
            answered: VecDeque::new(),
            blocks,
            blocks_read: 0,
        }
    }

    fn seal(&mut self, slot: u64, sender: usize, nonce: Nonce) -> Offer {
        // By the clock: once execution lags, an envelope for the latest block's time is too late.
        let envelope = self.transfers.seal(sender, nonce, self.transfers.now());
        let offer = Offer { slot, sender, node: sender % self.nodes, envelope };
        self.under_way.insert(offer.envelope.id(), offer.clone());
        offer
    }

    fn read_blocks(&mut self) {
        for block in &self.blocks.borrow()[self.blocks_read..] {
            let ours = block.transactions.iter().filter_map(|tx| self.under_way.remove(&tx.id));
            self.free.extend(ours.map(|done| (done.sender, done.envelope.terms().nonce.next())));
            self.chain_time = block.time;
            self.blocks_read += 1;
        }
    }
}

impl Source for Perishable {
    fn offer(&mut self, slot: u64) -> Option<Offer> {
        let (sender, nonce) = self.free.pop_front()?;
        Some(self.seal(slot, sender, nonce))
    }

    fn settle(&mut self, Offer { sender, envelope, .. }: Offer, reply: Reply) {
        if matches!(reply, Reply::Accepted | Reply::Unanswered | Reply::Refused(ErrorCode::Expired))
        {
            self.answered.push_back(envelope.id());
        } else if self.under_way.remove(&envelope.id()).is_some() {
            self.free.push_back((sender, envelope.terms().nonce));
        }
    }

    fn reseal(&mut self) -> Option<(TxId, Offer)> {
        self.read_blocks();
        while self.answered.pop_front_if(|id| !self.under_way.contains_key(id)).is_some() {}
        let is_expired = |id: &mut _| self.under_way[id].envelope.terms().expiry < self.chain_time;
        let id = self.answered.pop_front_if(is_expired)?;
        let Offer { slot, sender, envelope, .. } = self.under_way.remove(&id)?;
        Some((id, self.seal(slot, sender, envelope.terms().nonce)))
    }

    fn may_reseal(&self) -> bool {
        !self.under_way.is_empty()
    }
}
