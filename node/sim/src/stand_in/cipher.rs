//! A cipher with a real scheme's rules: a ciphertext is bound to its label, a share to its
//! validator and block, and only right shares of quorum weight, or a right opening, open a batch.

use std::{collections::BTreeSet, sync::Arc};

use rand::CryptoRng;
use sotto_crypto::{
    Batch, BatchKey, BatchTime, Cancel, Ciphertext, CombineError, Decryptor, Encryptor, Flaw,
    InvalidCiphertext, InvalidOpening, Labelled, Opened, Opening, Precomputed, SecretKey,
    SetupError, Share, Sharer, Sharing,
};
use sotto_types::{Blob, ValidatorId, Weights};

use super::tag;

const PROOF_BYTES: usize = 8;

pub(crate) struct Cipher(pub Weights);

struct Holder(ValidatorId);

/// A ciphertext is its proof, a byte that says whether it decrypts, and its plaintext.
fn seal(label: &[u8], plaintext: &[u8], decrypts: bool) -> Vec<u8> {
    let body = [&[u8::from(decrypts)], plaintext].concat();
    [&tag((label, &body[..]))[..], &body].concat()
}

fn opened(batch: &Batch) -> Opened {
    let open = |ciphertext: &Ciphertext| {
        let body = ciphertext.get::<Blob>();
        body.strip_prefix(&[1]).map(<[u8]>::to_vec)
    };
    let opening = Opening(tag(("opening", batch.context.block))[..].into());
    Opened { plaintexts: batch.ciphertexts.iter().map(open).collect(), opening }
}

impl Encryptor for Cipher {
    fn encrypt(&self, label: &[u8], text: &[u8], _: BatchTime, _: &mut dyn CryptoRng) -> Vec<u8> {
        seal(label, text, true)
    }

    fn encrypt_flawed(
        &self,
        label: &[u8],
        plaintext: &[u8],
        _: BatchTime,
        flaw: Flaw,
        _: &mut dyn CryptoRng,
    ) -> Option<Vec<u8>> {
        (flaw == Flaw::Undecryptable).then(|| seal(label, plaintext, false))
    }
}

impl Sharer for Holder {
    fn share(&self, batch: &Batch) -> Share {
        Share(tag((self.0, batch.context.block))[..].into())
    }
}

impl Decryptor for Cipher {
    fn sharing(&self) -> Sharing {
        Sharing::FastPath
    }

    fn sharer(&self, validator: ValidatorId, _: &SecretKey) -> Result<Arc<dyn Sharer>, SetupError> {
        Ok(Arc::new(Holder(validator)))
    }

    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        let verify =
            |Labelled { label, bytes }: &Labelled| match bytes.split_at_checked(PROOF_BYTES) {
                Some((proof, body)) if proof == tag((&label[..], body)) => {
                    Ok(Ciphertext::new(bytes.slice(PROOF_BYTES..bytes.len())))
                }
                _ => Err(InvalidCiphertext::Proof),
            };
        ciphertexts.iter().map(verify).collect()
    }

    fn max_share_bytes(&self, _: ValidatorId) -> usize {
        8
    }

    fn precompute(&self, _: &Batch, cancel: &Cancel) -> Option<Precomputed> {
        (!cancel.is_raised()).then(|| Precomputed::new(()))
    }

    fn combine(
        &self,
        batch: &Batch,
        _: &Precomputed,
        shares: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError> {
        let senders: BTreeSet<_> = shares.iter().map(|(validator, _)| *validator).collect();
        if self.0.sum(senders) < self.0.quorum() {
            return Err(CombineError::BelowQuorum);
        }
        let wrong = shares.iter().filter(|(sender, share)| Holder(*sender).share(batch) != *share);
        let wrong: Vec<_> = wrong.map(|(sender, _)| *sender).collect();
        if wrong.is_empty() { Ok(BatchKey::new(())) } else { Err(CombineError::Blame(wrong)) }
    }

    fn open(&self, batch: &Batch, _: &Precomputed, _: &BatchKey) -> Opened {
        opened(batch)
    }

    fn replay(&self, batch: &Batch, opening: &Opening) -> Result<Opened, InvalidOpening> {
        Some(opened(batch)).filter(|right| right.opening == *opening).ok_or(InvalidOpening)
    }
}
