//! Hashing, and making scalars.

use std::iter;

use blstrs::Scalar;
use ff::Field;
use rand::CryptoRng;
use sha2::{Digest, Sha256, Sha512};
use zeroize::Zeroizing;

/// Each part goes in after its length, so no two lists of parts give the same bytes.
fn absorb<D: Digest>(domain: &str, parts: &[&[u8]]) -> D {
    let mut hasher = D::new();
    for part in iter::once(&domain.as_bytes()).chain(parts) {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher
}

pub(crate) fn hash(domain: &str, parts: &[&[u8]]) -> [u8; 32] {
    absorb::<Sha256>(domain, parts).finalize().into()
}

pub(crate) fn hash_to_scalar(domain: &str, parts: &[&[u8]]) -> Scalar {
    let wide: Zeroizing<[u8; 64]> =
        Zeroizing::new(absorb::<Sha512>(domain, parts).finalize().into());
    Scalar::from_be_bytes_mod_order(&*wide)
}

pub(crate) fn random_scalar(rng: &mut dyn CryptoRng) -> Scalar {
    let mut wide = Zeroizing::new([0; 64]);
    rng.fill_bytes(&mut *wide);
    Scalar::from_be_bytes_mod_order(&*wide)
}

/// 1, base, base², …
pub(crate) fn powers(base: Scalar) -> impl Iterator<Item = Scalar> {
    iter::successors(Some(Scalar::ONE), move |power| Some(power * base))
}

/// Refuses a number that is not below the order of the groups.
pub(crate) fn decode_scalars(encodings: &[[u8; 32]]) -> Option<Vec<Scalar>> {
    // Sized at once: growing would leave copies of secrets in freed memory.
    let mut scalars = Vec::with_capacity(encodings.len());
    for encoding in encodings {
        scalars.push(Scalar::from_bytes_le(encoding).into_option()?);
    }
    Some(scalars)
}

/// Collects secrets into memory that is sized at once, since growing would leave copies behind.
pub(crate) fn secrets(values: impl ExactSizeIterator<Item = Scalar>) -> Zeroizing<Vec<Scalar>> {
    let mut secrets = Zeroizing::new(Vec::with_capacity(values.len()));
    secrets.extend(values);
    secrets
}
