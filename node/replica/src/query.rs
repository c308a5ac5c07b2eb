//! What the API reads from a replica. Archived blocks and receipts are the driver's to serve, so
//! ask here first and the archive second: nothing is forgotten here before it is archived.

use std::sync::Arc;

use sotto_consensus::Block;
use sotto_ledger::{Address, Amount, Envelope, Ledger};
use sotto_mempool::{DropReason, Mempool};
use sotto_types::{Height, Nonce, Round, StateRoot, Timestamp, TxId, ValidatorId};

use crate::{Evidence, Peer, Replica};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    /// `None` for a follower.
    pub validator: Option<ValidatorId>,
    pub round: Round,
    pub committed_height: Height,
    /// The time of the latest committed block, by which wallets judge expiry.
    pub committed_time: Timestamp,
    /// The time of the latest committed block that held envelopes.
    pub last_batch_time: Timestamp,
    pub executed_height: Height,
    /// The state root at `executed_height`.
    pub state_root: StateRoot,
    pub archived_height: Height,
    /// The greatest height that a peer claims to have archived; it may be lying.
    pub best_peer_height: Height,
    /// Each connected peer, with the height that it claims.
    pub peers: Vec<(Peer, Height)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AccountView {
    /// After the executed blocks.
    pub balance: Amount,
    pub gold: Amount,
    /// After the executed blocks.
    pub nonce: Nonce,
    /// The nonce for a new envelope: committed and pending ones are counted.
    pub next_nonce: Nonce,
}

#[derive(Debug, Clone)]
pub enum TransactionView {
    Pending(Envelope),
    Committed(Envelope, Height),
    /// The archive overrules this: another leader may have included the envelope since.
    Dropped(DropReason),
}

impl Replica {
    pub fn status(&self) -> Status {
        let committed = self.committed_block(self.backlog.durable).unwrap_or(&self.backlog.tip);
        Status {
            validator: self.identity.as_ref().map(|identity| identity.id),
            round: self.consensus.round(),
            committed_height: committed.height(),
            committed_time: committed.header().time,
            last_batch_time: committed.latest_payload_time(),
            executed_height: self.backlog.executed,
            state_root: self.ledger.root(),
            archived_height: self.backlog.archived,
            best_peer_height: self.sync.best_claim,
            peers: self.peers.connected.iter().map(|(peer, state)| (*peer, state.height)).collect(),
        }
    }

    /// The highest block whose commit is on this node's disk.
    pub fn committed_height(&self) -> Height {
        self.backlog.durable
    }

    pub fn account(&self, address: &Address) -> AccountView {
        let account = self.ledger.account(address);
        let committed = self.slots.branch(&self.backlog.top());
        let next_nonce =
            self.mempool.free_nonce(address, committed.next_nonce(&self.ledger, address));
        AccountView {
            balance: account.balance,
            gold: account.gold,
            nonce: account.nonce,
            next_nonce,
        }
    }

    pub fn transaction(&self, id: &TxId) -> Option<TransactionView> {
        match self.backlog.transaction(id).cloned() {
            Some((height, envelope)) if height <= self.backlog.durable => {
                Some(TransactionView::Committed(envelope, height))
            }
            Some((_, envelope)) => Some(TransactionView::Pending(envelope)),
            None => (self.mempool.get(id))
                .map(|pooled| TransactionView::Pending(Envelope::clone(pooled)))
                .or_else(|| self.mempool.drop_reason(id).map(TransactionView::Dropped)),
        }
    }

    /// A block that is committed but not yet archived.
    pub fn committed_block(&self, height: Height) -> Option<&Arc<Block>> {
        let found = self.backlog.above(Height(height.0.checked_sub(1)?)).next()?;
        Some(&found.block)
            .filter(|block| block.height() == height && height <= self.backlog.durable)
    }

    /// The blocks above the committed height, the latest round first, each with whether this node
    /// has seen it certified. Any of them may still be abandoned.
    pub fn proposals(&self) -> impl Iterator<Item = (&Block, bool)> {
        let open =
            self.slots.iter().rev().filter(|slot| slot.block.height() > self.backlog.durable);
        open.map(|slot| (&*slot.block, slot.timeline.certified.is_some()))
    }

    pub fn mempool(&self) -> &Mempool {
        &self.mempool
    }

    /// How often this node, as a leader, has searched its mempool for a block's envelopes.
    pub fn mempool_searches(&self) -> u64 {
        self.proposer.searches
    }

    /// The state after the executed blocks.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// In order of offender; at most one piece of each kind against each.
    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.evidence.values()
    }
}
