//! Refusals.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The body of every reply that is not a success.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ApiError {
    pub code: ErrorCode,
    /// The cause, for people. Its wording may change.
    pub message: String,
}

/// The cause of a refusal, for programs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    /// The path, query or JSON body cannot be read.
    BadRequest,
    NotFound,
    MethodNotAllowed,
    /// The body did not arrive in time.
    RequestTimeout,
    /// The body, the array or an envelope is over its limit.
    TooLarge,
    MalformedEnvelope,
    WrongChain,
    BadSignature,
    /// The ciphertext is malformed, its proof is wrong, or it was made for another envelope.
    BadCiphertext,
    Expired,
    ExpiryTooFar,
    NonceUsed,
    /// Below the chain's minimum, or not enough to replace a pending envelope.
    FeeTooLow,
    /// The sender's balance does not cover the fees of its pending envelopes.
    InsufficientFunds,
    /// The nonce is further ahead than one sender may queue.
    SenderLimit,
    MempoolFull,
    RateLimited,
    /// The node has more work than it can take.
    Busy,
    /// The node is catching up, cut off or stopping.
    NotReady,
    NoFaucet,
    FaucetEmpty,
    /// The node could not read its own disk.
    Internal,
}

impl ErrorCode {
    pub fn http_status(self) -> u16 {
        match self {
            Self::BadRequest
            | Self::MalformedEnvelope
            | Self::WrongChain
            | Self::BadSignature
            | Self::BadCiphertext
            | Self::Expired
            | Self::ExpiryTooFar => 400,
            Self::NotFound | Self::NoFaucet => 404,
            Self::MethodNotAllowed => 405,
            Self::RequestTimeout => 408,
            Self::NonceUsed | Self::FeeTooLow | Self::InsufficientFunds | Self::FaucetEmpty => 409,
            Self::TooLarge => 413,
            Self::SenderLimit | Self::RateLimited => 429,
            Self::Internal => 500,
            Self::MempoolFull | Self::Busy | Self::NotReady => 503,
        }
    }

    /// Whether the same request may succeed later. Such replies carry `Retry-After`.
    pub fn is_push_back(self) -> bool {
        matches!(self.http_status(), 429 | 503)
    }
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string() }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}
