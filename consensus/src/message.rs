//! What validators send each other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sotto_types::{Round, Signature, ValidatorId};

use crate::{Block, BlockRef, Claim, QuorumCertificate, SignedClaim, TimeoutCertificate};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Message {
    Proposal(Proposal),
    Vote(Vote),
    Timeout(Timeout),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub block: Arc<Block>,
    /// For the block's parent.
    pub qc: QuorumCertificate,
    /// For the round before the block's, unless the QC is.
    pub tc: Option<TimeoutCertificate>,
    pub signature: Signature,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    /// The first vote, for a proposal.
    Certify,
    /// The commit vote, for a block that has a QC.
    Commit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    pub phase: Phase,
    pub block: BlockRef,
    pub signer: ValidatorId,
    pub signature: Signature,
}

/// Gives up on a round. It carries the certificate that began the round, so it brings along any
/// validator who is behind.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeout {
    pub round: Round,
    pub qc: QuorumCertificate,
    /// For the round before, unless the QC is.
    pub tc: Option<TimeoutCertificate>,
    pub signer: ValidatorId,
    pub signature: Signature,
}

impl Message {
    pub fn claim(&self) -> SignedClaim {
        match self {
            Self::Proposal(proposal) => proposal.claim(),
            Self::Vote(vote) => vote.claim(),
            Self::Timeout(timeout) => timeout.claim(),
        }
    }
}

impl Proposal {
    pub fn claim(&self) -> SignedClaim {
        let claim = Claim::Proposal(self.block.reference());
        SignedClaim { claim, signer: self.block.header().author, signature: self.signature }
    }
}

impl Phase {
    pub fn claim(self, block: BlockRef) -> Claim {
        match self {
            Self::Certify => Claim::Vote(block),
            Self::Commit => Claim::CommitVote(block),
        }
    }
}

impl Vote {
    pub fn claim(&self) -> SignedClaim {
        let claim = self.phase.claim(self.block);
        SignedClaim { claim, signer: self.signer, signature: self.signature }
    }
}

impl Timeout {
    pub fn claim(&self) -> SignedClaim {
        let claim = Claim::Timeout { round: self.round, qc_round: self.qc.round() };
        SignedClaim { claim, signer: self.signer, signature: self.signature }
    }
}
