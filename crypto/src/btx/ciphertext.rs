//! The layout of a ciphertext, and the hashes that its maker and its checkers share.

use blstrs::Scalar;
use ff::Field;

use super::keys::KeyId;
use crate::{
    Batch,
    curve::{Affine, G1_BYTES, curve_parameter},
    kernel::{Fp, Fp12},
    payload::{PayloadKey, TAG_BYTES},
    scalars::{hash, hash_to_scalar},
};

pub(super) type Seed = [u8; 16];

/// A ciphertext's fields, in order.
pub(super) struct Fields<'a> {
    /// [r]₁
    pub point: &'a [u8; G1_BYTES],
    /// With `response`, a Schnorr proof of r.
    pub challenge: Challenge,
    pub response: &'a [u8; 32],
    /// The seed and then the plaintext, sealed under the pad.
    pub payload: &'a [u8],
}

impl<'a> Fields<'a> {
    pub fn split(bytes: &'a [u8]) -> Option<Self> {
        let (point, rest) = bytes.split_first_chunk()?;
        let (challenge, rest) = rest.split_first_chunk()?;
        let (response, payload) = rest.split_first_chunk()?;
        let fields = Self { point, challenge: Challenge(*challenge), response, payload };
        (payload.len() >= size_of::<Seed>() + TAG_BYTES).then_some(fields)
    }

    pub fn join(&self) -> Vec<u8> {
        [&self.point[..], &self.challenge.0, self.response, self.payload].concat()
    }
}

/// The digest of the key and the label that a ciphertext is made for.
#[derive(Clone, Copy)]
pub(super) struct Binding([u8; 32]);

impl Binding {
    pub fn new(key: &KeyId, label: &[u8]) -> Self {
        Self(hash("sotto btx binding", &[key, label]))
    }

    /// The r that `seed` stands for.
    pub fn randomness(&self, seed: &Seed) -> Scalar {
        hash_to_scalar("sotto btx randomness", &[&self.0, seed])
    }

    pub fn payload_key(&self, pad: &Fp12<Fp>) -> PayloadKey {
        PayloadKey::derive(pad, &self.0)
    }

    pub fn challenge(
        &self,
        point: &[u8; G1_BYTES],
        commitment: &Affine<Fp>,
        payload: &[u8],
    ) -> Challenge {
        let digest =
            hash("sotto btx challenge", &[&self.0, point, &commitment.to_bytes(), payload]);
        Challenge(digest.as_chunks().0[0])
    }
}

/// Four 32-bit digits in base x. They name 2¹²⁸ distinct scalars, and a verifier, who has a
/// point's multiples by the powers of x from its subgroup check, multiplies with 32 doublings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Challenge([u8; 16]);

impl Challenge {
    pub const DIGITS: usize = 4;

    pub fn digit(&self, place: usize) -> u64 {
        u32::from_le_bytes(self.0.as_chunks().0[place]).into()
    }

    pub fn to_scalar(self) -> Scalar {
        let digits = (0..Self::DIGITS).rev().map(|place| Scalar::from(self.digit(place)));
        digits.fold(Scalar::ZERO, |sum, digit| sum * curve_parameter() + digit)
    }
}

/// A ciphertext whose proof holds, and whose point is in G1 and is not the identity.
pub(super) struct Verified {
    pub point: Affine<Fp>,
    pub binding: Binding,
    pub payload: Box<[u8]>,
}

impl Verified {
    pub fn all_of(batch: &Batch) -> impl Iterator<Item = &Self> {
        batch.ciphertexts.iter().map(|ciphertext| ciphertext.get())
    }

    pub fn points_of(batch: &Batch) -> Vec<Affine<Fp>> {
        Self::all_of(batch).map(|ciphertext| ciphertext.point).collect()
    }

    /// The seed that the payload claims, and the plaintext. A false seed does not spoil the
    /// plaintext: if it did, a pad from a true seed and one from the batch key would still have
    /// to agree, and every opening would pay to check it.
    pub fn unseal(&self, pad: &Fp12<Fp>) -> Option<(Seed, Vec<u8>)> {
        let contents = self.binding.payload_key(pad).open(&self.payload)?;
        contents.split_first_chunk().map(|(seed, plaintext)| (*seed, plaintext.to_vec()))
    }
}
