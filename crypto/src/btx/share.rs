//! A validator's shares of a batch key, masked so that they serve one block alone.

use std::marker::PhantomData;

use blstrs::{G1Affine, G1Projective, Scalar};
use sotto_types::codec;

use super::ciphertext::Verified;
use crate::{
    Batch, SecretKey, SetupError, Share, Sharer,
    curve::{Affine, Exponent, linear_combinations},
    kernel::{Fp, Kernel},
};

const MASK_DOMAIN: &[u8] = b"SOTTO-BTX-MASK-V01-CS01-with-BLS12381G1_XMD:SHA-256_SSWU_RO_";

/// The points that a unit's secrets multiply: the block's mask, then the ciphertexts.
pub(super) fn bases(batch: &Batch) -> Vec<Affine<Fp>> {
    let mask = G1Projective::hash_to_curve(&codec::encode(&batch.context), MASK_DOMAIN, &[]);
    let mut bases = vec![Affine::from(&G1Affine::from(mask))];
    bases.extend(Verified::points_of(batch));
    bases
}

pub(super) struct BtxSharer<K> {
    /// For each unit of weight, its share of zero and then its shares of τ to τⁿ.
    units: Vec<Vec<Exponent>>,
    kernel: PhantomData<K>,
}

impl<K> BtxSharer<K> {
    /// The secret must have matched its digest.
    pub fn decode(secret: &SecretKey, weight: usize, max_batch: usize) -> Result<Self, SetupError> {
        let malformed = || SetupError::Key("the secret key is malformed");
        let scalars = secret.0.get(1..).ok_or_else(malformed)?.as_chunks().0;
        if scalars.len() != weight * (max_batch + 1) {
            return Err(malformed());
        }
        let mut units = Vec::new();
        for encodings in scalars.chunks(max_batch + 1) {
            // Sized at once: growing would leave copies in freed memory.
            let mut unit = Vec::with_capacity(encodings.len());
            for encoding in encodings {
                unit.push(
                    (&Scalar::from_bytes_le(encoding).into_option().ok_or_else(malformed)?).into(),
                );
            }
            units.push(unit);
        }
        Ok(Self { units, kernel: PhantomData })
    }
}

impl<K: Kernel> Sharer for BtxSharer<K> {
    fn share(&self, batch: &Batch) -> Share {
        let bases = bases(batch);
        assert!(bases.len() <= self.units[0].len(), "a batch is within the setup's size");
        let shares = linear_combinations::<K>(&bases, &self.units);
        Share(shares.iter().flat_map(|share| share.to_bytes()).collect::<Vec<_>>().into())
    }
}
