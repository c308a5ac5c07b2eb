//! Signatures of quorum weight. Signers are listed in rising order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sotto_types::{Round, Signature, ValidatorId};

use crate::{Block, BlockRef, Header};

pub(crate) type Signatures = Arc<[(ValidatorId, Signature)]>;

/// Votes for one block (a QC). The genesis has one with no votes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuorumCertificate {
    pub block: BlockRef,
    pub signatures: Signatures,
}

/// Timeouts for one round (a TC).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeoutCertificate {
    pub round: Round,
    /// Each signer, with the round of the QC that its timeout named.
    pub signatures: Arc<[(ValidatorId, Round, Signature)]>,
    /// The highest of the QCs named.
    pub high_qc: QuorumCertificate,
}

/// Shows anyone who knows the committee that a block is committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitProof {
    /// The headers from the block's child up to the block that was signed; none if the block
    /// itself was.
    pub descendants: Vec<Header>,
    pub rule: CommitRule,
    pub signatures: Signatures,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommitRule {
    /// The signatures are commit votes.
    CommitVotes,
    /// The signatures are votes for a block in the round right after its parent's.
    TwoChain,
}

/// A block's name, with the proof that it is committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub block: BlockRef,
    pub proof: CommitProof,
}

/// A whole block, with the proof that it is committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinalBlock {
    pub block: Arc<Block>,
    pub proof: CommitProof,
}

impl FinalBlock {
    pub fn size_bytes(&self) -> usize {
        self.block.size_bytes() + self.proof.size_bytes()
    }

    pub fn commit(&self) -> Commit {
        Commit { block: self.block.reference(), proof: self.proof.clone() }
    }
}

impl QuorumCertificate {
    pub fn genesis(block: BlockRef) -> Self {
        Self { block, signatures: Arc::default() }
    }

    pub fn round(&self) -> Round {
        self.block.round
    }
}

impl CommitProof {
    /// At least the length of the proof's encoding, for budgets.
    pub fn size_bytes(&self) -> usize {
        let headers: usize = self.descendants.iter().map(Header::size_bytes).sum();
        size_of::<Self>() + headers + size_of_val(&*self.signatures)
    }

    /// The proof for the parent of the block that this proves, whose header is `header`.
    pub(crate) fn for_parent(&self, header: &Header) -> Self {
        let descendants = std::iter::once(header).chain(&self.descendants).cloned().collect();
        Self { descendants, rule: self.rule, signatures: self.signatures.clone() }
    }
}
