//! Fetching single blocks that are certified but never arrived. Older ones come by range sync.

use std::{sync::Arc, time::Duration};

use sotto_consensus::{self as consensus, Block, BlockRef};
use sotto_types::Timestamp;

use crate::{Message, Peer, Replica};

/// The proposal is usually just behind the votes for it.
const FIRST_WAIT: Duration = Duration::from_millis(50);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

impl Replica {
    pub(crate) fn fetch_missing(&mut self) {
        let missing = if self.is_overloaded() { Vec::new() } else { self.consensus.missing() };
        if missing.is_empty() {
            self.fetch_at = Timestamp::NEVER;
        } else if self.fetch_at == Timestamp::NEVER {
            self.fetch_at = self.now + FIRST_WAIT;
        } else if self.now >= self.fetch_at {
            self.fetch_at = self.now + RETRY_INTERVAL;
            if let Some(peer) = self.peers.next_in_turn().filter(|peer| peer.is_validator()) {
                missing.into_iter().for_each(|b| self.outbox.send(peer, Message::BlockRequest(b)));
            }
        }
    }

    pub(crate) fn on_block_request(&mut self, from: Peer, wanted: BlockRef) {
        let mut unarchived = self.backlog.above(self.backlog.archived).map(|final_| &final_.block);
        let block = self.slots.get(&wanted).map(|slot| &slot.block);
        match block.or_else(|| unarchived.find(|block| block.reference() == wanted)) {
            Some(block) => self.outbox.send(from, Message::Block(block.clone())),
            None => self.outbox.send(from, Message::Status(self.backlog.archived)),
        }
    }

    pub(crate) fn on_block(&mut self, from: Peer, block: Arc<Block>) {
        if self.is_overloaded() || !self.consensus.missing().contains(&block.reference()) {
            return;
        }
        let parent = block.header().parent;
        self.run_consensus(consensus::Event::Fetched(block));
        if self.consensus.missing().contains(&parent) {
            self.outbox.send(from, Message::BlockRequest(parent));
        }
    }
}
