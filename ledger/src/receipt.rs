//! What became of each committed envelope.

use std::fmt;

use serde::{Deserialize, Serialize};
use sotto_types::{Nonce, TxId};

use crate::{Address, Amount, Content, Envelope, Terms};

/// A committed envelope with what it held: all that execution needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revealed {
    pub id: TxId,
    pub sender: Address,
    pub nonce: Nonce,
    pub fee: Amount,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub transaction: Revealed,
    pub outcome: Outcome,
    /// What the pool paid, for a swap that was executed.
    pub bought: Option<Amount>,
}

/// Whatever the outcome, the nonce is used up. The fee is burned in all but `FeeUnpaid`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Executed,
    FeeUnpaid,
    Undecryptable,
    Malformed,
    InsufficientFunds,
    /// The pool would have paid less than the swap's minimum, or nothing.
    Slippage,
}

impl Revealed {
    /// `plaintext` is `None` if the envelope did not decrypt.
    pub fn new(envelope: &Envelope, plaintext: Option<&[u8]>) -> Self {
        let Terms { nonce, fee, .. } = envelope.terms();
        let content = Content::from_plaintext(plaintext);
        Self { id: envelope.id(), sender: envelope.sender(), nonce, fee, content }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Executed => "executed",
            Self::FeeUnpaid => "fee unpaid",
            Self::Undecryptable => "undecryptable",
            Self::Malformed => "malformed",
            Self::InsufficientFunds => "insufficient funds",
            Self::Slippage => "slippage",
        })
    }
}
