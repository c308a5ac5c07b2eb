//! The vocabulary that every Sotto crate shares: one canonical codec, hashes, signatures, and a
//! type for each kind of number.

mod blob;
pub mod codec;
pub mod file;
mod hash;
mod numbers;
mod signing;
mod weights;

pub use blob::{Blob, HexError};
pub use hash::{BlockId, ChainId, Digest, StateRoot, TxId};
pub use numbers::{Height, Nonce, Round, Timestamp, ValidatorId, Weight};
pub use signing::{Ed25519, PublicKey, Signature, Signer, SigningKey, Statement, Verifier};
pub use weights::{MAX_TOTAL_WEIGHT, MAX_VALIDATORS, Weights, WeightsError};
