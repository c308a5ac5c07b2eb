//! Submitting transactions and following them.

use std::fmt;

use serde::{Deserialize, Serialize};
use sotto_ledger::{Action, Address, Amount, Envelope, Outcome, Terms};
use sotto_types::{Blob, Height, Nonce, Timestamp, TxId};
use utoipa::{IntoParams, ToSchema};

use crate::ApiError;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    /// The envelope's bytes, in hexadecimal.
    #[schema(value_type = String)]
    pub envelope: Blob,
}

/// The node holds the envelope. Until it is executed, submitting it again gives the same reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Submitted {
    #[schema(value_type = String)]
    pub id: TxId,
}

/// The result for one item of an array of submissions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Verdict {
    Accepted(Submitted),
    Refused { error: ApiError },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TxStatus {
    /// Sealed, and without a final place.
    Pending,
    /// Its place is final, but it has not run yet.
    Committed,
    Executed,
    /// It used up its nonce without effect: `outcome` says why.
    Failed,
    /// It left this node's mempool: `reason` says why. Another leader can still commit it, until
    /// its nonce is used or the committed block time passes its expiry.
    Dropped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    /// By an envelope with the same nonce and a higher fee.
    Replaced,
    /// The mempool was full, or the sender's balance no longer covers the fee.
    Evicted,
    Expired,
    /// By another envelope, which was committed.
    NonceUsed,
}

/// What anyone can see of an envelope before it is opened.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Sealed {
    #[schema(value_type = String)]
    pub sender: Address,
    #[schema(value_type = u64)]
    pub nonce: Nonce,
    #[schema(value_type = String)]
    pub fee: Amount,
    #[schema(value_type = u64)]
    pub expiry: Timestamp,
    #[schema(value_type = String)]
    pub ciphertext: Blob,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Transaction {
    #[schema(value_type = String)]
    pub id: TxId,
    pub status: TxStatus,
    /// Absent once dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub envelope: Option<Sealed>,
    /// The block's height, once committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u64>)]
    pub height: Option<Height>,
    /// The place in the block, from 0, once committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<u32>,
    /// Once run: `executed`, `fee_unpaid`, `undecryptable`, `malformed`, `insufficient_funds` or
    /// `slippage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub outcome: Option<Outcome>,
    /// Once run, if it held one: `{"transfer": {"to", "amount", "memo"}}` or
    /// `{"swap": {"sell", "amount", "min_out"}}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub action: Option<Action>,
    /// What the pool paid, for a swap that was executed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub bought: Option<Amount>,
    /// Why it was dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<DropReason>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MempoolQuery {
    /// How many envelopes to skip.
    pub offset: Option<usize>,
    /// 1 to 100, and 100 by default.
    pub limit: Option<usize>,
}

/// A page of the mempool, as any observer sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Mempool {
    /// How many envelopes the whole mempool holds.
    pub total: usize,
    pub bytes: usize,
    /// The fee that holds the next block's last place, or null if that block has room.
    #[schema(value_type = Option<String>)]
    pub to_beat: Option<Amount>,
    pub transactions: Vec<Transaction>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ActivityQuery {
    /// The `next` of the page before. By default the page starts at the latest transaction.
    pub from: Option<u64>,
    /// 1 to 100, and 20 by default.
    pub limit: Option<usize>,
}

/// A page of the transactions that an account sent or was paid by, the newest first. It has only
/// those that have run, and a failed one only for its sender.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    pub transactions: Vec<PastTransaction>,
    /// The `from` that gives the next page, on any node of the chain, or null on the last.
    pub next: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PastTransaction {
    /// Its block's time.
    #[schema(value_type = u64)]
    pub time: Timestamp,
    #[serde(flatten)]
    pub transaction: Transaction,
}

impl From<&Envelope> for Submission {
    fn from(envelope: &Envelope) -> Self {
        Self { envelope: envelope.bytes().clone() }
    }
}

impl From<&Envelope> for Sealed {
    fn from(envelope: &Envelope) -> Self {
        let Terms { nonce, fee, expiry } = envelope.terms();
        let ciphertext = envelope.ciphertext().clone();
        Self { sender: envelope.sender(), nonce, fee, expiry, ciphertext }
    }
}

impl From<Result<TxId, ApiError>> for Verdict {
    fn from(result: Result<TxId, ApiError>) -> Self {
        result.map_or_else(|error| Self::Refused { error }, |id| Self::Accepted(Submitted { id }))
    }
}

impl Verdict {
    pub fn into_result(self) -> Result<TxId, ApiError> {
        match self {
            Self::Accepted(Submitted { id }) => Ok(id),
            Self::Refused { error } => Err(error),
        }
    }
}

impl From<Outcome> for TxStatus {
    fn from(outcome: Outcome) -> Self {
        if outcome == Outcome::Executed { Self::Executed } else { Self::Failed }
    }
}

impl fmt::Display for TxStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Committed => "committed",
            Self::Executed => "executed",
            Self::Failed => "failed",
            Self::Dropped => "dropped",
        })
    }
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Replaced => "replaced",
            Self::Evicted => "evicted",
            Self::Expired => "expired",
            Self::NonceUsed => "nonce used",
        })
    }
}
