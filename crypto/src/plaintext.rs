//! The baseline: an identity cipher with no shares. It hides nothing.

use std::sync::Arc;

use rand::CryptoRng;
use sotto_types::{Blob, ValidatorId};

use crate::{
    Backend, Batch, BatchKey, BatchTime, Cancel, Ciphertext, CombineError, Dealt, Decryptor,
    Encryptor, InvalidCiphertext, InvalidOpening, Labelled, Opened, Opening, Precomputed,
    SecretKey, Setup, SetupError, Share, Sharer, Sharing,
};

pub(crate) struct Plaintext;

impl Backend for Plaintext {
    fn name(&self) -> &'static str {
        "plaintext"
    }

    fn conceals(&self) -> bool {
        false
    }

    fn deal(&self, setup: &Setup, _: &mut dyn CryptoRng) -> Result<Dealt, SetupError> {
        Ok(Dealt {
            encryption_key: Blob::default(),
            decryption_key: Blob::default(),
            secret_keys: setup.weights.iter().map(|_| SecretKey(Vec::new().into())).collect(),
        })
    }

    fn encryptor(&self, _: &Setup, _: &Blob) -> Result<Arc<dyn Encryptor>, SetupError> {
        Ok(Arc::new(Self))
    }

    fn decryptor(&self, _: &Setup, _: &Blob) -> Result<Arc<dyn Decryptor>, SetupError> {
        Ok(Arc::new(Self))
    }
}

impl Encryptor for Plaintext {
    fn encrypt(&self, _: &[u8], plaintext: &[u8], _: BatchTime, _: &mut dyn CryptoRng) -> Vec<u8> {
        plaintext.to_vec()
    }
}

impl Sharer for Plaintext {
    fn share(&self, _: &Batch) -> Share {
        Share(Blob::default())
    }
}

impl Decryptor for Plaintext {
    fn sharing(&self) -> Sharing {
        Sharing::None
    }

    fn sharer(&self, _: ValidatorId, _: &SecretKey) -> Result<Arc<dyn Sharer>, SetupError> {
        Ok(Arc::new(Self))
    }

    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        ciphertexts.iter().map(|sealed| Ok(Ciphertext::new(sealed.bytes.clone()))).collect()
    }

    fn max_share_bytes(&self, _: ValidatorId) -> usize {
        0
    }

    fn precompute(&self, _: &Batch, _: &Cancel) -> Option<Precomputed> {
        Some(Precomputed::new(()))
    }

    fn combine(
        &self,
        _: &Batch,
        _: &Precomputed,
        _: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError> {
        Ok(BatchKey::new(()))
    }

    fn open(&self, batch: &Batch, _: &Precomputed, _: &BatchKey) -> Opened {
        read(batch)
    }

    fn replay(&self, batch: &Batch, _: &Opening) -> Result<Opened, InvalidOpening> {
        Ok(read(batch))
    }
}

fn read(batch: &Batch) -> Opened {
    let plaintexts = batch.ciphertexts.iter().map(|sealed| Some(sealed.get::<Blob>().to_vec()));
    Opened { plaintexts: plaintexts.collect(), opening: Opening::default() }
}
