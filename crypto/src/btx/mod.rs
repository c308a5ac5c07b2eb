//! BTX, from Agarwal, Das, Poorebrahim Gilkalaye, Rindal and Shoup's paper of that name.
//!
//! With a secret τ and batches of up to n, a ciphertext is [r]₁ and its pad is [r·τⁿ⁺¹] in the
//! target group. The key of a batch is σ = Σ τⁱ⁺¹·[rᵢ]₁, of which each validator computes Shamir
//! shares. Let h[d] = [τⁿ⁺¹⁺ᵈ]₂, except that h[0] is withheld. Then the pad of slot l is
//! e(σ, h[−l − 1]) less the cross terms Σ e([rᵢ]₁, h[i − l]), which are a Toeplitz product.
//!
//! Where this departs from the paper:
//! - The pad keys an AEAD, and the proof covers the key, a label and the payload.
//! - Each share carries a mask that cancels only among shares for one block.
//! - The batch key is checked on the slot after the last, whose pad must be the identity.
//! - r comes from a seed inside the payload, with which anyone can open a slot again cheaply.

mod deal;
mod decrypt;
mod keys;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rand::CryptoRng;
use sotto_types::Blob;

use crate::{
    Backend, Dealt, Decryptor, Encryptor, KernelChoice, Quoted, Setup, SetupError,
    kernel::with_kernel, toeplitz::Method,
};

pub(crate) struct Btx;

impl Backend for Btx {
    fn name(&self) -> &'static str {
        "btx"
    }

    fn parameters(&self) -> &'static [(&'static str, &'static [&'static str])] {
        &[("product", &["toom", "fft"])]
    }

    fn quoted(&self, _: &Setup, batch: usize) -> Option<Quoted> {
        let rows = [
            [0.035, 0.644, 0.171],
            [0.029, 0.722, 0.171],
            [0.025, 0.801, 0.171],
            [0.022, 0.880, 0.171],
            [0.019, 0.959, 0.171],
        ];
        let verify =
            Quoted::cell([32, 64, 128, 256, 512], [0.097, 0.097, 0.098, 0.098, 0.100], batch)?;
        Some(Quoted {
            verify: Some(verify * batch as f64),
            ..Quoted::from_btx_paper("columns BTX", rows, batch)?
        })
    }

    fn check(&self, setup: &Setup) -> Result<(), SetupError> {
        keys::check_size(setup)
    }

    fn deal(&self, setup: &Setup, rng: &mut dyn CryptoRng) -> Result<Dealt, SetupError> {
        let is_fft = setup.backend.parameter("product") == Some("fft");
        Ok(deal::deal(setup, if is_fft { Method::Fourier } else { Method::Toom }, rng))
    }

    fn encryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Encryptor>, SetupError> {
        Ok(Arc::new(keys::EncryptionKey::decode(setup, key)?.sender()))
    }

    fn decryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Decryptor>, SetupError> {
        with_kernel!(KernelChoice::selected()?, K => {
            Ok(Arc::new(decrypt::BtxDecryptor::<K>::load(setup, key)?))
        })
    }
}
