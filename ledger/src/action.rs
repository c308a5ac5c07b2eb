//! What a transaction does: the part that stays sealed until its block is committed.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};
use sotto_types::codec;

use crate::{Address, Amount, Asset};

pub const MAX_MEMO_BYTES: usize = 256;
/// Every action is padded to this one length, so its size tells nothing about it.
pub const ACTION_BYTES: usize = 320;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Transfer {
        to: Address,
        amount: Amount,
        memo: Memo,
    },
    /// Sells `amount` to the pool, unless it would pay less than `min_out` of the other asset.
    Swap {
        sell: Asset,
        amount: Amount,
        min_out: Amount,
    },
}

/// The sender's free text. It has no `Display`: escape it for wherever it is shown.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Memo(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the memo is {0} bytes long; the limit is {MAX_MEMO_BYTES}")]
pub struct MemoTooLong(usize);

/// What an envelope turned out to hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Action(Action),
    Undecryptable,
    /// It decrypts, but not to an action.
    Malformed,
}

impl Action {
    pub fn to_plaintext(&self) -> Vec<u8> {
        let mut bytes = codec::encode(self);
        bytes.resize(ACTION_BYTES, 0);
        bytes
    }
}

impl Content {
    pub fn from_plaintext(plaintext: Option<&[u8]>) -> Self {
        let Some(bytes) = plaintext else { return Self::Undecryptable };
        match codec::decode_prefix(bytes) {
            Ok((action, padding))
                if bytes.len() == ACTION_BYTES && padding.iter().all(|&byte| byte == 0) =>
            {
                Self::Action(action)
            }
            _ => Self::Malformed,
        }
    }
}

impl Memo {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Memo {
    type Err = MemoTooLong;

    fn from_str(text: &str) -> Result<Self, MemoTooLong> {
        if text.len() > MAX_MEMO_BYTES {
            return Err(MemoTooLong(text.len()));
        }
        Ok(Self(text.to_owned()))
    }
}

impl<'de> Deserialize<'de> for Memo {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse()
        } else {
            // Borrowed, so that a false length allocates nothing.
            <&str>::deserialize(deserializer)?.parse()
        }
        .map_err(de::Error::custom)
    }
}
