//! Fetching single blocks that are certified but never arrived. Older ones come by range sync.

use std::{sync::Arc, time::Duration};

use sotto_consensus::{self as consensus, Block, BlockRef, QuorumCertificate, Verified};
use sotto_types::Timestamp;

use crate::{Message, Peer, Replica};

/// The proposal is usually just behind the votes for it.
const FIRST_WAIT: Duration = Duration::from_millis(50);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// For one peer between two heartbeats: a request is tiny, and its answer may be megabytes.
const MAX_SERVED_BYTES: usize = 4 << 20;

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
        let peer = self.peers.connected.get_mut(&from);
        let Some(peer) = peer.filter(|peer| peer.served_bytes < MAX_SERVED_BYTES) else { return };
        let unarchived =
            self.backlog.above(self.backlog.archived).map(|committed| &committed.block);
        // The next leader needs the latest block, however soon it was archived.
        let mut recent = unarchived.chain([&self.backlog.tip]);
        let block = self.slots.get(&wanted).map(|slot| &slot.block);
        match block.or_else(|| recent.find(|block| block.reference() == wanted)) {
            Some(block) => {
                peer.served_bytes += block.size_bytes();
                self.outbox.send(from, Message::Block(block.clone()));
            }
            None => self.outbox.send(from, Message::Status(self.backlog.archived)),
        }
    }

    pub(crate) fn on_block(&mut self, from: Peer, block: Arc<Block>) {
        if self.is_overloaded() || !self.consensus.missing().contains(&block.reference()) {
            return;
        }
        let parent = block.header().parent;
        self.run_consensus(consensus::Event::Fetched(block));
        self.ask_if_missing(from, parent);
    }

    pub(crate) fn on_reminder(&mut self, from: Peer, qc: Verified<QuorumCertificate>) {
        let block = qc.block;
        self.run_consensus(consensus::Event::Qc(qc));
        self.ask_if_missing(from, block);
    }

    /// A peer who has just shown that it knows of a block most likely has it.
    fn ask_if_missing(&mut self, peer: Peer, block: BlockRef) {
        if self.consensus.missing().contains(&block) {
            self.outbox.send(peer, Message::BlockRequest(block));
        }
    }
}
