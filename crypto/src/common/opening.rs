//! Openings: a seed for each slot, and then the batch key if there is one.
//!
//! A sender derives its witnesses from a seed that travels inside the payload. Whoever is given
//! the seed can check them, and then has the pad as cheaply as the sender had.

use blstrs::Scalar;

use super::{Slot, Verifier, ciphertext::Seed};
use crate::{Batch, InvalidOpening, Opened, Opening, kernel::Kernel};

/// Joins the slots and the encoded key into a result.
pub(crate) fn opened(slots: Vec<Slot>, key: &[u8]) -> Opened {
    let bytes: Vec<u8> = slots.iter().flat_map(|slot| &slot.seed).chain(key).copied().collect();
    let plaintexts = slots.into_iter().map(|slot| slot.plaintext).collect();
    Opened { plaintexts, opening: Opening(bytes.into()) }
}

/// Opens from each slot's witnesses if every seed is right, and otherwise from the encoded key,
/// which `from_key` must check.
pub(crate) fn replay<K: Kernel>(
    verifier: &Verifier<K>,
    batch: &Batch,
    opening: &Opening,
    from_witnesses: impl FnOnce(&[Vec<Scalar>]) -> Vec<Slot>,
    from_key: impl FnOnce(&[u8]) -> Option<Opened>,
) -> Result<Opened, InvalidOpening> {
    let seed_bytes = batch.ciphertexts.len() * size_of::<Seed>();
    let (seeds, key) = opening.0.split_at_checked(seed_bytes).ok_or(InvalidOpening)?;
    let seeds: &[Seed] = seeds.as_chunks().0;
    let Some(witnesses) = verifier.witnesses(batch, seeds) else {
        return from_key(key).ok_or(InvalidOpening);
    };
    let slots = from_witnesses(&witnesses).into_iter().zip(seeds);
    Ok(opened(slots.map(|(slot, &seed)| Slot { seed, ..slot }).collect(), &[]))
}
