//! The encoding of an opening: a seed for each slot, and then the batch key if there is one.

use super::ciphertext::Seed;
use crate::{Opened, Opening, curve::G1_BYTES};

pub(super) struct Hints<'a> {
    pub seeds: &'a [Seed],
    pub key: Option<&'a [u8; G1_BYTES]>,
}

impl<'a> Hints<'a> {
    pub fn decode(opening: &'a Opening, slots: usize) -> Option<Self> {
        let (seeds, key) = opening.0.split_at_checked(slots * size_of::<Seed>())?;
        let key = if key.is_empty() { None } else { Some(key.try_into().ok()?) };
        Some(Self { seeds: seeds.as_chunks().0, key })
    }
}

/// Joins each slot's seed and plaintext, and the key, into a result.
pub(super) fn opened(slots: Vec<(Seed, Option<Vec<u8>>)>, key: Option<[u8; G1_BYTES]>) -> Opened {
    let (seeds, plaintexts): (Vec<Seed>, _) = slots.into_iter().unzip();
    let mut bytes = seeds.into_flattened();
    bytes.extend(key.into_iter().flatten());
    Opened { plaintexts, opening: Opening(bytes.into()) }
}
