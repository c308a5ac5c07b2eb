//! The layout of a ciphertext, and the hashes that its maker and its checkers share.

use blstrs::Scalar;
use ff::Field;

use super::Relation;
use crate::{
    Batch,
    curve::{Affine, G1_BYTES, G2_BYTES, curve_parameter},
    kernel::{Fp, Fp2},
    parallel,
    payload::{LINK_BYTES, Pad, PayloadKey, TAG_BYTES},
    scalars::{hash, hash_to_scalar},
};

pub(super) type Seed = [u8; 16];

/// The public choices of a sender.
#[derive(Clone, Default)]
pub(crate) struct Header {
    /// Zero in a scheme without epochs.
    pub epoch: u64,
    pub indices: Vec<usize>,
}

impl Header {
    pub(super) fn encode(&self, relation: &Relation) -> Vec<u8> {
        let epoch = relation.has_epoch.then(|| self.epoch.to_le_bytes());
        let indices = self.indices.iter().flat_map(|&index| (index as u16).to_le_bytes());
        epoch.into_iter().flatten().chain(indices).collect()
    }

    fn links(&self) -> usize {
        self.indices.len().saturating_sub(1)
    }
}

/// A ciphertext's fields, in order.
pub(super) struct Fields<'a> {
    /// The header and the points, which are the next three fields.
    pub statement: &'a [u8],
    pub header: Header,
    pub in_g1: &'a [[u8; G1_BYTES]],
    pub in_g2: &'a [[u8; G2_BYTES]],
    /// With `responses`, the proof.
    pub challenge: Challenge,
    pub responses: &'a [[u8; 32]],
    /// A link for each index after the first; then the seed and the plaintext, sealed.
    pub payload: &'a [u8],
}

impl<'a> Fields<'a> {
    pub fn split(relation: &Relation, bytes: &'a [u8]) -> Option<Self> {
        let mut rest = bytes;
        let epoch = take(&mut rest, relation.has_epoch.into())?.first().copied();
        let indices = take(&mut rest, relation.choices)?.iter();
        let header = Header {
            epoch: epoch.map_or(0, u64::from_le_bytes),
            indices: indices.map(|&index| u16::from_le_bytes(index).into()).collect(),
        };
        let in_g1 = take(&mut rest, relation.in_g1.sums.len())?;
        let in_g2 = take(&mut rest, relation.in_g2.sums.len())?;
        let statement = &bytes[..bytes.len() - rest.len()];
        let challenge = Challenge(take(&mut rest, 1)?[0]);
        let responses = take(&mut rest, relation.witnesses)?;
        let least = header.links() * LINK_BYTES + size_of::<Seed>() + TAG_BYTES;
        let fields = Self { statement, header, in_g1, in_g2, challenge, responses, payload: rest };
        (rest.len() >= least).then_some(fields)
    }
}

fn take<'a, const N: usize>(bytes: &mut &'a [u8], count: usize) -> Option<&'a [[u8; N]]> {
    Some(bytes.split_off(..count * N)?.as_chunks().0)
}

/// The digest of the key and the label that a ciphertext is made for.
#[derive(Clone, Copy)]
pub(super) struct Binding([u8; 32]);

impl Binding {
    pub fn new(relation: &Relation, label: &[u8]) -> Self {
        Self(hash("sotto binding", &[&relation.key, label]))
    }

    /// The witnesses that `seed` stands for.
    pub fn witnesses(&self, relation: &Relation, seed: &Seed) -> Vec<Scalar> {
        let witness = |number| hash_to_scalar("sotto witness", &[&self.0, seed, &[number as u8]]);
        (0..relation.witnesses).map(witness).collect()
    }

    pub fn payload_key(&self, pad: &impl Pad) -> PayloadKey {
        PayloadKey::derive(pad, &self.0)
    }

    pub fn challenge(&self, statement: &[u8], commitments: &[u8], payload: &[u8]) -> Challenge {
        Challenge::of("sotto challenge", &[&self.0, statement, commitments, payload])
    }
}

/// Four 32-bit digits in base x. They name 2¹²⁸ distinct scalars, and a verifier, who has a
/// point's multiples by the powers of x from its subgroup check, multiplies with 32 doublings.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Challenge(pub [u8; 16]);

impl Challenge {
    pub const DIGITS: usize = 4;

    pub fn of(domain: &str, parts: &[&[u8]]) -> Self {
        Self(hash(domain, parts).as_chunks().0[0])
    }

    pub fn digit(&self, place: usize) -> u64 {
        u32::from_le_bytes(self.0.as_chunks().0[place]).into()
    }

    pub fn to_scalar(self) -> Scalar {
        let digits = (0..Self::DIGITS).rev().map(|place| Scalar::from(self.digit(place)));
        digits.fold(Scalar::ZERO, |sum, digit| sum * curve_parameter() + digit)
    }

    /// A prover's answer, encoded.
    pub fn responses(self, nonces: &[Scalar], witnesses: &[Scalar]) -> Vec<u8> {
        let challenge = self.to_scalar();
        let pairs = nonces.iter().zip(witnesses);
        pairs.flat_map(|(nonce, witness)| (nonce - challenge * witness).to_bytes_le()).collect()
    }
}

/// A ciphertext whose proof holds, whose indices are in the domain, and whose points are in their
/// groups and are not the identity.
pub(crate) struct Verified {
    pub header: Header,
    pub in_g1: Vec<Affine<Fp>>,
    pub in_g2: Vec<Affine<Fp2<Fp>>>,
    pub(super) binding: Binding,
    pub(super) payload: Box<[u8]>,
}

/// One ciphertext, opened.
#[derive(Default)]
pub(crate) struct Slot {
    /// What the payload claims, or zeros.
    pub(super) seed: Seed,
    pub plaintext: Option<Vec<u8>>,
}

impl Verified {
    pub fn all_of(batch: &Batch) -> impl Iterator<Item = &Self> {
        batch.ciphertexts.iter().map(|ciphertext| ciphertext.get())
    }

    /// The first point of each ciphertext.
    pub fn points_of(batch: &Batch) -> Vec<Affine<Fp>> {
        Self::all_of(batch).map(|ciphertext| ciphertext.in_g1[0]).collect()
    }

    /// Opens each ciphertext of `batch` with its only pad.
    pub fn unseal_all(batch: &Batch, pads: &[impl Pad + Sync]) -> Vec<Slot> {
        parallel::map(pads.len(), |slot| batch.ciphertexts[slot].get::<Self>().unseal(&pads[slot]))
    }

    /// Opens the payload with the only pad, or that of the first index.
    pub fn unseal(&self, pad: &impl Pad) -> Slot {
        self.unseal_at(0, pad)
    }

    /// A false seed does not spoil the plaintext: if it did, a pad from a true seed and one from
    /// the batch key would still have to agree, and every opening would pay to check it.
    pub fn unseal_at(&self, choice: usize, pad: &impl Pad) -> Slot {
        let (links, sealed) = self.payload.split_at(self.header.links() * LINK_BYTES);
        let mut key = self.binding.payload_key(pad);
        if let Some(link) = choice.checked_sub(1) {
            key = key.follow(&links.as_chunks().0[link]);
        }
        let contents = key.open(sealed);
        match contents.as_deref().and_then(<[u8]>::split_first_chunk) {
            Some((seed, plaintext)) => Slot { seed: *seed, plaintext: Some(plaintext.to_vec()) },
            None => Slot::default(),
        }
    }
}
