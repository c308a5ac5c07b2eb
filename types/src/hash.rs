//! BLAKE3 hashes, with a type for each thing that one names.

use serde::Serialize;

use crate::{blob::bytes32, codec};

bytes32! {
    /// A hash of anything.
    Digest
}
bytes32! {
    /// The hash of a chain's genesis.
    ChainId
}
bytes32! {
    /// The hash of a block's header.
    BlockId
}
bytes32! {
    /// The hash of every byte of an envelope.
    TxId
}
bytes32! {
    /// A commitment to the whole ledger after a block.
    StateRoot
}

impl Digest {
    /// Hashes `bytes` for the purpose that `domain` (at most 32 bytes) names. Hashes made for
    /// different purposes are unrelated.
    pub fn of_bytes(domain: &'static str, bytes: &[u8]) -> Self {
        let mut key = [0; 32];
        key[..domain.len()].copy_from_slice(domain.as_bytes());
        Self(blake3::keyed_hash(&key, bytes).into())
    }

    /// Hashes the canonical encoding of `value`.
    pub fn of<T: Serialize + ?Sized>(domain: &'static str, value: &T) -> Self {
        Self::of_bytes(domain, &codec::encode(value))
    }
}
