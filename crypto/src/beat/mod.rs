//! The schemes that follow BEAT-MEV (Bormet, Faust, Othman and Qu): `beat-mev` itself, and
//! `beat-plus` and `beat-weighted` from the paper on weighted batched threshold encryption.
//!
//! A sender picks an index and a key k of a pseudorandom function, whose value at that index is
//! the pad. It publishes k punctured there, which gives the function's value at every other
//! index. In a sub-batch the indices are distinct, and the committee reveals the function under
//! the sum of the keys. Each pad is that value less the cross terms from the other punctured keys.
//!
//! | | punctured key | cross terms | the sum of the keys |
//! | --- | --- | --- | --- |
//! | `beat-mev` | [k·xᵢ]₁ | a table of [zⱼ/xᵢ]₂ | ElGamal in G1 |
//! | `beat-plus` | [k·τⁱ]₁ | a Toeplitz product | ElGamal in G1 |
//! | `beat-weighted` | [k·s·τⁱ]₁ | a Toeplitz product | one point from each validator |
//!
//! Where this departs from the papers:
//! - The pad keys an AEAD, and the proof covers the key, a label and the payload.
//! - The function has one more index than senders can use. Its pad there must be the identity,
//!   which checks a sub-batch's key at once; the proofs on shares are read only if that fails.
//! - ElGamal shares carry a mask that cancels only among shares for one block.
//! - The keys come from a seed inside the payload, with which anyone can open a slot again.

mod bounds;
mod cross;
mod deal;
mod decrypt;
mod keys;
mod merge;
mod placement;
mod plan;
mod quoted;
#[cfg(test)]
mod tests;
mod weighted;

use std::sync::Arc;

use plan::Plan;
use rand::CryptoRng;
use sotto_types::Blob;

use crate::{
    Backend, Dealt, Decryptor, Encryptor, KernelChoice, Quoted, Setup, SetupError,
    kernel::with_kernel,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Beat {
    Mev,
    Plus,
    Weighted,
}

impl Backend for Beat {
    fn name(&self) -> &'static str {
        match self {
            Self::Mev => "beat-mev",
            Self::Plus => "beat-plus",
            Self::Weighted => "beat-weighted",
        }
    }

    fn parameters(&self) -> &'static [(&'static str, &'static [&'static str])] {
        match self {
            Self::Mev => &[("setting", &["opt-2", "opt-1", "one-batch"])],
            Self::Plus | Self::Weighted => &[("sub-batches", &["16", "8", "1"])],
        }
    }

    fn quoted(&self, setup: &Setup, batch: usize) -> Option<Quoted> {
        match self {
            Self::Mev => quoted::mev(setup, batch),
            Self::Plus => quoted::plus(batch),
            Self::Weighted => quoted::weighted(setup, batch),
        }
    }

    fn check(&self, setup: &Setup) -> Result<(), SetupError> {
        Plan::new(*self, setup).check(setup)
    }

    fn deal(&self, setup: &Setup, rng: &mut dyn CryptoRng) -> Result<Dealt, SetupError> {
        Ok(deal::deal(setup, Plan::new(*self, setup), rng))
    }

    fn encryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Encryptor>, SetupError> {
        Ok(Arc::new(keys::EncryptionKey::decode(setup, Plan::new(*self, setup), key)?.sender()))
    }

    fn decryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Decryptor>, SetupError> {
        with_kernel!(KernelChoice::selected()?, K => {
            Ok(Arc::new(decrypt::BeatDecryptor::<K>::load(setup, Plan::new(*self, setup), key)?))
        })
    }
}
