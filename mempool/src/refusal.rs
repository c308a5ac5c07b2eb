//! Why an envelope was not admitted.

use std::time::Duration;

use sotto_ledger::{Amount, InvalidEnvelope};
use sotto_types::Nonce;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Invalid(#[from] InvalidEnvelope),
    #[error("the nonce is already used; the sender's next one is {next}")]
    NonceUsed { next: Nonce },
    #[error("a sender may queue {limit} envelopes, from its next nonce, which is {next}")]
    NonceTooFar { next: Nonce, limit: u64 },
    #[error("the envelope has expired")]
    Expired,
    #[error("the expiry is more than {} seconds away", .limit.as_secs())]
    ExpiryTooFar { limit: Duration },
    #[error("the envelope expires before the epoch that its ciphertext was made for")]
    ExpiresBeforeEpoch,
    #[error("the ciphertext's epoch ends more than {} seconds from now", .limit.as_secs())]
    EpochTooFar { limit: Duration },
    #[error("the fee is below this chain's minimum of {minimum}")]
    FeeTooLow { minimum: Amount },
    #[error("the sender's balance of {balance} does not cover the fees of its queued envelopes")]
    CannotPayFee { balance: Amount },
    #[error("a pending envelope has this nonce; replacing it takes a fee above {fee}")]
    Underpriced { fee: Amount },
    #[error("the mempool is full; try again later, or pay a fee above {fee}")]
    Full { fee: Amount },
    #[error("the node is busy: {0}; try again shortly")]
    Busy(&'static str),
}
