//! What a node keeps on disk.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sotto_consensus::{self as consensus, Block};
use sotto_ledger::{Changes, Ledger, Receipt};
use sotto_types::{Height, StateRoot, Timestamp, ValidatorId};

use crate::{ChainEntry, Evidence, Path};

/// An entry of the journal, which holds all that is not yet in the archive.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    Consensus(consensus::Record),
    Evidence(Evidence),
}

/// An entry of the archive: one executed block.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArchivedBlock {
    pub entry: ChainEntry,
    pub receipts: Vec<Receipt>,
    pub state_root: StateRoot,
    /// `None` for an empty block.
    pub path: Option<Path>,
    /// Whose shares this node had in hand when it opened the block.
    pub sharers: Vec<ValidatorId>,
    pub timeline: Timeline,
}

/// When this node saw a block pass each stage, by its own clock. A stage that the block skipped
/// here is `None`. The block's own time is when its leader sent it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    pub received: Option<Timestamp>,
    pub voted: Option<Timestamp>,
    pub certified: Option<Timestamp>,
    pub committed: Option<Timestamp>,
    pub share_quorum: Option<Timestamp>,
    pub precomputed: Option<Timestamp>,
    pub opened: Option<Timestamp>,
    pub executed: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("replaying block {0} does not give the state root that was stored with it")]
pub struct Diverged(pub Height);

impl ArchivedBlock {
    pub fn block(&self) -> &Arc<Block> {
        &self.entry.committed.block
    }

    /// Brings a ledger that is at the block before up to this one, with no cryptography.
    pub fn replay(&self, ledger: &mut Ledger) -> Result<Changes, Diverged> {
        let revealed = self.receipts.iter().map(|receipt| receipt.transaction.clone());
        let (_, changes) = ledger.execute(revealed.collect());
        if ledger.root() == self.state_root {
            Ok(changes)
        } else {
            Err(Diverged(self.block().height()))
        }
    }
}
