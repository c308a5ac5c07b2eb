//! The scheme of Choudhuri, Garg, Policharla and Wang, "Practical Mempool Privacy via One-time
//! Setup Batched Threshold Encryption".
//!
//! A sender picks an epoch, an index and a tag. The batch of an epoch is a KZG commitment to the
//! polynomial that has each ciphertext's tag at its index, and the batch key is the committee's
//! BLS signature on δ, the epoch's hash less that commitment. A ciphertext opens with the
//! signature and a proof that the polynomial has its tag at its index.
//!
//! Where this departs from the paper:
//! - The pad keys an AEAD, and the proof covers the key, a label and the payload.
//! - A batch need not fill the domain: the polynomial is zero at the empty indices.
//! - Each share carries a mask that cancels only among shares for one block.
//! - The secrets come from a seed inside the payload, with which anyone can open a slot again.

mod decrypt;
mod epoch;
mod keys;
mod kzg;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rand::CryptoRng;
use sotto_types::Blob;

use crate::{
    Backend, Dealt, Decryptor, Encryptor, KernelChoice, Quoted, Setup, SetupError,
    kernel::with_kernel,
};

pub(crate) struct Cgpw;

impl Backend for Cgpw {
    fn name(&self) -> &'static str {
        "cgpw"
    }

    fn parameters(&self) -> &'static [(&'static str, &'static [&'static str])] {
        &[
            ("epoch-ms", &["250", "100", "500", "1000", "2000"]),
            ("lead-ms", &["500", "0", "250", "1000", "2000"]),
            ("spread", &["1", "2", "4", "8"]),
        ]
    }

    fn quoted(&self, _: &Setup, batch: usize) -> Option<Quoted> {
        let row = [(49.2, 60.5), (199.8, 168.1), (809.9, 646.1), (3203.9, 3026.5)];
        let (partial_decryption, decryption) = Quoted::cell([8, 32, 128, 512], row, batch)?;
        let source = "Table 2 of Choudhuri, Garg, Policharla and Wang, whose verify includes the \
                      share: arkworks on a 2.4 GHz Intel Core i9";
        Some(Quoted {
            source: source.into(),
            verify: Some(partial_decryption),
            decryption,
            ..Quoted::default()
        })
    }

    fn deal(&self, setup: &Setup, rng: &mut dyn CryptoRng) -> Result<Dealt, SetupError> {
        Ok(keys::deal(setup, rng))
    }

    fn encryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Encryptor>, SetupError> {
        Ok(Arc::new(keys::sender(setup, key)?))
    }

    fn decryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Decryptor>, SetupError> {
        with_kernel!(KernelChoice::selected()?, K => {
            Ok(Arc::new(decrypt::CgpwDecryptor::<K>::load(setup, key)?))
        })
    }
}
