//! The four things that a validator signs, and proof that it signed two that conflict.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};
use sotto_types::{ChainId, Round, Signature, Statement, ValidatorId};

use crate::BlockRef;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Claim {
    Proposal(BlockRef),
    Vote(BlockRef),
    CommitVote(BlockRef),
    Timeout { round: Round, qc_round: Round },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedClaim {
    pub claim: Claim,
    pub signer: ValidatorId,
    pub signature: Signature,
}

/// Two different claims of one kind, for one round, from one validator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Equivocation {
    pub first: SignedClaim,
    pub second: SignedClaim,
}

impl Claim {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Proposal(_) => "proposal",
            Self::Vote(_) => "vote",
            Self::CommitVote(_) => "commit vote",
            Self::Timeout { .. } => "timeout",
        }
    }

    pub fn round(&self) -> Round {
        match *self {
            Self::Proposal(block) | Self::Vote(block) | Self::CommitVote(block) => block.round,
            Self::Timeout { round, .. } => round,
        }
    }

    pub fn statement(&self, chain: ChainId) -> Statement {
        Statement::new(chain, self.kind(), self)
    }
}

impl Equivocation {
    /// The evidence, if the two claims conflict.
    pub fn between(first: SignedClaim, second: SignedClaim) -> Option<Self> {
        let place = |signed: &SignedClaim| {
            (signed.signer, signed.claim.round(), discriminant(&signed.claim))
        };
        let conflict = place(&first) == place(&second) && first.claim != second.claim;
        conflict.then_some(Self { first, second })
    }
}
