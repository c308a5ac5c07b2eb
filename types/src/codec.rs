//! The one binary encoding, for the wire, the disk and everything hashed or signed.
//!
//! It is bincode with fixed-width little-endian integers and no trailing bytes, so a value has
//! exactly one encoding as long as it holds no map, set or float. Carry bytes in a
//! [`Blob`](crate::Blob): its length is checked against the input before anything is allocated.

use bincode::config::{self, Config};
use serde::{Serialize, de::DeserializeOwned};

/// No encoded value may be longer.
pub const MAX_ENCODED_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the bytes end too early")]
    Truncated,
    #[error("{0} bytes follow the end of the value")]
    Trailing(usize),
    #[error("the value is longer than the limit of {MAX_ENCODED_BYTES} bytes")]
    TooLong,
    #[error("{0}")]
    Malformed(String),
}

fn format() -> impl Config {
    config::standard().with_fixed_int_encoding().with_limit::<MAX_ENCODED_BYTES>()
}

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(128);
    encode_into(value, &mut bytes);
    bytes
}

/// Appends the encoding of `value` to `bytes`.
pub fn encode_into<T: Serialize + ?Sized>(value: &T, bytes: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(value, bytes, format())
        .expect("only sequences of unknown length fail to encode, and no Sotto type has one");
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    match decode_prefix(bytes)? {
        (value, []) => Ok(value),
        (_, rest) => Err(DecodeError::Trailing(rest.len())),
    }
}

/// Decodes a value from the front of `bytes`, and returns what follows it.
pub fn decode_prefix<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), DecodeError> {
    use bincode::error::DecodeError as Bincode;
    match bincode::serde::borrow_decode_from_slice(bytes, format()) {
        Ok((value, used)) => Ok((value, &bytes[used..])),
        Err(Bincode::UnexpectedEnd { .. }) => Err(DecodeError::Truncated),
        Err(Bincode::LimitExceeded) => Err(DecodeError::TooLong),
        Err(Bincode::OtherString(reason)) => Err(DecodeError::Malformed(reason)),
        Err(other) => Err(DecodeError::Malformed(other.to_string())),
    }
}
