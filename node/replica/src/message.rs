//! What nodes send each other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sotto_consensus::{self as consensus, Block, BlockRef, Commit, FinalBlock, QuorumCertificate};
use sotto_crypto::{Opening, Share};
use sotto_ledger::{MAX_ENVELOPE_BYTES, Parameters};
use sotto_types::{Blob, ChainId, Height, Signature, Statement, ValidatorId};

pub(crate) const MAX_GOSSIP_ENVELOPES: usize = 128;
pub(crate) const MAX_RANGE_BLOCKS: usize = 64;
/// A range ends with the first block that takes it past this.
const RANGE_BYTES: usize = 512 << 10;
/// Room for a frame's certificates, headers, share or opening, with the largest committee.
const FRAME_SLACK_BYTES: usize = 2 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Message {
    /// Only a commit vote may have a share, and only its sender's, for the same block.
    Consensus {
        message: consensus::Message,
        share: Option<SignedShare>,
    },
    /// A share that was not ready for its commit vote, or that follows the commit.
    Share {
        share: SignedShare,
        path: Path,
    },
    /// Asks for the receiver's share of a block, with the proof that it may be given.
    ShareRequest(Commit),
    /// For a validator who seems to have missed it.
    Qc(QuorumCertificate),
    BlockRequest(BlockRef),
    Block(Arc<Block>),
    Envelopes(Vec<Blob>),
    /// The height up to which the sender can serve ranges.
    Status(Height),
    RangeRequest(Height),
    Range(Vec<ChainEntry>),
}

/// Each lane has its own queue, so that consensus never waits behind bulk data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    Consensus,
    Transactions,
    Sync,
}

/// How a share was released, or a block opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Path {
    /// With or after a commit vote. For a block: by such shares alone.
    Fast,
    /// After the commit.
    Slow,
    /// From the opening that a peer served.
    Replay,
}

/// Signed, so that a wrong share is evidence against its sender.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedShare {
    pub block: BlockRef,
    pub signer: ValidatorId,
    pub share: Share,
    pub signature: Signature,
}

/// All that a node needs to check and execute a block that it did not see being made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChainEntry {
    pub committed: FinalBlock,
    pub opening: Opening,
}

impl Message {
    pub fn lane(&self) -> Lane {
        match self {
            Self::Consensus { .. } | Self::Share { .. } | Self::ShareRequest(_) => Lane::Consensus,
            Self::Qc(_) | Self::BlockRequest(_) | Self::Block(_) => Lane::Consensus,
            Self::Envelopes(_) => Lane::Transactions,
            Self::Status(_) | Self::RangeRequest(_) | Self::Range(_) => Lane::Sync,
        }
    }

    /// The answer to a range request. It takes no more of `entries` than fit.
    pub fn range(entries: impl IntoIterator<Item = ChainEntry>) -> Self {
        let (mut range, mut bytes) = (Vec::new(), 0);
        for entry in entries.into_iter().take(MAX_RANGE_BLOCKS) {
            bytes += entry.committed.size_bytes() + entry.opening.0.len();
            range.push(entry);
            if bytes >= RANGE_BYTES {
                break;
            }
        }
        Self::Range(range)
    }
}

impl Lane {
    pub const ALL: [Self; 3] = [Self::Consensus, Self::Transactions, Self::Sync];

    /// No honest node's encoded message on this lane is longer.
    pub fn max_frame_bytes(self, parameters: &Parameters) -> usize {
        let envelopes = |count: usize| count * (8 + MAX_ENVELOPE_BYTES);
        let block = envelopes(parameters.max_block_envelopes as usize) + FRAME_SLACK_BYTES;
        match self {
            Self::Consensus => block,
            Self::Transactions => envelopes(MAX_GOSSIP_ENVELOPES + 1),
            Self::Sync => block + RANGE_BYTES,
        }
    }
}

impl SignedShare {
    pub fn statement(chain: ChainId, block: BlockRef, share: &Share) -> Statement {
        Statement::new(chain, "share", &(block, share))
    }
}
