//! Batched threshold encryption on BLS12-381.
//!
//! Senders encrypt to a committee. Once a batch of ciphertexts is fixed, each member publishes
//! one short share, whatever the size of the batch. Shares of a quorum open that batch, and no
//! ciphertext outside it.
//!
//! ```
//! use sotto_crypto::{Batch, BatchTime, Cancel, Context, Labelled, Setup};
//! use sotto_types::{ValidatorId, Weights};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let setup = Setup { backend: "btx".parse()?, weights: Weights::equal(4)?, max_batch: 8 };
//! let keys = setup.deal(&mut rand::rng())?;
//!
//! // A sender needs only the small encryption key.
//! let (label, time) = (b"alice, nonce 0".as_slice(), BatchTime::default());
//! let encryptor = setup.encryptor(&keys.encryption_key)?;
//! let bytes = encryptor.encrypt(label, b"pay bob 5", time, &mut rand::rng());
//!
//! // Anyone can check ciphertexts, and start on a batch before there is any share.
//! let node = setup.decryptor(&keys.decryption_key)?;
//! let verdicts = node.verify(&[Labelled { label: label.into(), bytes: bytes.into() }]);
//! let ciphertexts = verdicts.into_iter().collect::<Result<_, _>>()?;
//! let batch = Batch { context: Context::default(), time, ciphertexts };
//! let precomputed = node.precompute(&batch, &Cancel::default()).ok_or("cancelled")?;
//!
//! // Three of the four validators open it.
//! let mut shares = Vec::new();
//! for validator in [0, 1, 3].map(ValidatorId) {
//!     let sharer = node.sharer(validator, &keys.secret_keys[validator.index()])?;
//!     shares.push((validator, sharer.share(&batch)));
//! }
//! let key = node.combine(&batch, &precomputed, &shares)?;
//! let opened = node.open(&batch, &precomputed, &key);
//! assert_eq!(opened.plaintexts, [Some(b"pay bob 5".to_vec())]);
//! # Ok(())
//! # }
//! ```
//!
//! From the bottom up: `kernel` has the field arithmetic, `curve` the groups and the pairing,
//! `toeplitz` the product that gives a batch's cross terms, and each backend a module of its own.

#![deny(clippy::undocumented_unsafe_blocks)]

mod backend;
mod batch;
mod beat;
mod btx;
mod cgpw;
mod common;
#[cfg(test)]
mod conformance;
mod curve;
mod kernel;
mod parallel;
mod payload;
mod per_tx;
mod plaintext;
mod quoted;
mod scalars;
mod scheduling;
mod shamir;
mod spec;
#[cfg(test)]
mod testing;
mod toeplitz;

pub use backend::{
    Backend, BatchRules, CombineError, Dealt, Decryptor, Encryptor, Flaw, InvalidCiphertext,
    InvalidOpening, MAX_BATCH, SecretKey, Setup, SetupError, Sharer, Sharing,
};
pub use batch::{
    Batch, BatchKey, BatchTime, Cancel, Ciphertext, Context, Labelled, Opened, Opening,
    Precomputed, Share,
};
pub use kernel::{KernelChoice, KernelError};
pub use quoted::Quoted;
pub use scheduling::lengthen_time_slice;
pub use spec::{BackendSpec, backends};
