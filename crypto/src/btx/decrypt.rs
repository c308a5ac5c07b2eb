//! The phases of decryption.

use std::{ops::Range, sync::Arc};

use blstrs::Scalar;
use sotto_types::ValidatorId;

use super::keys::{EncryptionKey, Powers, share_form};
use crate::{
    Batch, BatchKey, Cancel, Ciphertext, CombineError, Decryptor, InvalidCiphertext,
    InvalidOpening, Labelled, Opened, Opening, Precomputed, SecretKey, Setup, SetupError, Share,
    Sharer, Sharing,
    common::{self, Bases, Committee, Slot, Verified, Verifier, keys, mask, opened},
    curve::{
        Affine, LineTable, PACKS_PER_RUN, WideBase, decode_g1_exactly, final_exponentiation,
        miller_loop_unprepared, pairings_less,
    },
    kernel::{Fp, Fp12, Kernel, Packed, unpack_all},
    parallel,
    toeplitz::{Diagonals, Engine},
};

pub(super) struct BtxDecryptor<K> {
    max_batch: usize,
    committee: Committee,
    verifier: Verifier<K>,
    /// The encryption key.
    element: WideBase<Fp12<K>, Fp12<Fp>>,
    engine: Engine<K>,
    /// For slot l, the lines of h[−l − 1].
    slot_lines: LineTable<K>,
}

/// For each slot, and the empty one after the last, its cross terms before reduction.
struct CrossTerms<K>(Vec<Fp12<K>>);

struct CheckedKey {
    point: Affine<Fp>,
    /// The pads of the last slots, which shared a pack with the check.
    last_pads: Vec<Fp12<Fp>>,
}

impl<K: Kernel> BtxDecryptor<K> {
    pub fn load(setup: &Setup, bytes: &[u8]) -> Result<Self, SetupError> {
        let key = keys::load::<Powers>(setup, share_form(setup), bytes)?;
        let EncryptionKey { element, relation } =
            EncryptionKey::decode(setup, &key.encryption_key)?;
        let slots = setup.max_batch + 1;
        let points = keys::points_in_g2(&key.scheme.points, 2 * slots - 1)?;
        let slot_lines = LineTable::new(points[..slots].iter().rev().copied());
        let diagonals = Diagonals { first: -(slots as isize), points };
        Ok(Self {
            max_batch: setup.max_batch,
            committee: key.committee,
            verifier: Verifier::new(relation),
            element: WideBase::new(element),
            engine: Engine::new(diagonals, key.scheme.tables, slots)?,
            slot_lines,
        })
    }

    /// The pads of every lane of `packs`, if `key` is the batch's.
    fn pads(&self, cross: &CrossTerms<K>, key: &Affine<Fp>, packs: Range<usize>) -> Vec<Fp12<Fp>> {
        pairings_less(key, packs.map(|pack| (self.slot_lines.get(pack), &cross.0[pack])))
    }

    /// The slot after the last holds no ciphertext, so only the right key makes its pad one.
    fn check(
        &self,
        batch: &Batch,
        precomputed: &Precomputed,
        point: Affine<Fp>,
    ) -> Option<BatchKey> {
        let (pack, lane) = (batch.ciphertexts.len() / K::LANES, batch.ciphertexts.len() % K::LANES);
        let cross: &CrossTerms<K> = precomputed.get();
        let mut last_pads = if lane == 0 && K::LANES > 1 {
            // With no slot beside it, as in a full block, the check is quicker outside the lanes.
            let pairing =
                miller_loop_unprepared(&[(point, self.slot_lines.point(pack * K::LANES))]);
            let divisor: Fp12<Fp> = unpack_all(&cross.0[pack..=pack])[0];
            final_exponentiation(&[pairing.mul(&divisor.conjugate())])
        } else {
            self.pads(cross, &point, pack..pack + 1)
        };
        let is_right = last_pads[lane] == Fp12::blank();
        last_pads.truncate(lane);
        is_right.then(|| BatchKey::new(CheckedKey { point, last_pads }))
    }

    fn open_from_witnesses(&self, batch: &Batch, witnesses: &[Vec<Scalar>]) -> Vec<Slot> {
        let randomness: Vec<_> = witnesses.iter().map(|witnesses| witnesses[0]).collect();
        Verified::unseal_all(batch, &self.element.times_all_vartime(&randomness))
    }

    fn open_from_key(&self, batch: &Batch, key: &[u8]) -> Option<Opened> {
        let point = decode_g1_exactly::<K>(key, 1)?[0];
        let precomputed = self.precompute(batch, &Cancel::default())?;
        Some(self.open(batch, &precomputed, &self.check(batch, &precomputed, point)?))
    }
}

/// The one row that a unit's secrets weight: the block's mask, then the ciphertexts.
fn bases(batch: &Batch) -> Bases {
    vec![[vec![mask(batch, 0)], Verified::points_of(batch)].concat()]
}

impl<K: Kernel> Decryptor for BtxDecryptor<K> {
    fn sharing(&self) -> Sharing {
        Sharing::FastPath
    }

    fn sharer(
        &self,
        validator: ValidatorId,
        secret: &SecretKey,
    ) -> Result<Arc<dyn Sharer>, SetupError> {
        self.committee.sharer::<K>(validator, secret, bases)
    }

    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        self.verifier.verify(ciphertexts)
    }

    fn max_share_bytes(&self, validator: ValidatorId) -> usize {
        self.committee.max_share_bytes(validator)
    }

    fn warm_up(&self, size: usize) {
        let slots = size.min(self.max_batch) + 1;
        self.verifier.warm_up();
        self.slot_lines.warm_up(slots.div_ceil(K::LANES));
        self.engine.warm_up(slots);
    }

    fn precompute(&self, batch: &Batch, cancel: &Cancel) -> Option<Precomputed> {
        assert!(batch.ciphertexts.len() <= self.max_batch, "a batch is within the setup's size");
        let column = Verified::points_of(batch);
        let rows = self.engine.multiply(&column, column.len() + 1, cancel)?;
        Some(Precomputed::new(CrossTerms(rows)))
    }

    fn combine(
        &self,
        batch: &Batch,
        precomputed: &Precomputed,
        shares: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError> {
        self.committee.combine::<K, _>(
            1,
            shares,
            || bases(batch),
            |quorum| self.check(batch, precomputed, quorum.interpolate::<K>()?[0]),
        )
    }

    fn open(&self, batch: &Batch, precomputed: &Precomputed, key: &BatchKey) -> Opened {
        let key: &CheckedKey = key.get();
        let unseal = |first: usize, pads: &[Fp12<Fp>]| -> Vec<_> {
            let slots = batch.ciphertexts[first..].iter().zip(pads);
            slots.map(|(slot, pad)| slot.get::<Verified>().unseal(pad)).collect()
        };
        let mut slots =
            parallel::map_runs(batch.ciphertexts.len() / K::LANES, PACKS_PER_RUN, |run| {
                unseal(run.start * K::LANES, &self.pads(precomputed.get(), &key.point, run))
            });
        slots.extend(unseal(slots.len(), &key.last_pads));
        opened(slots, &key.point.to_bytes())
    }

    fn replay(&self, batch: &Batch, opening: &Opening) -> Result<Opened, InvalidOpening> {
        common::replay(
            &self.verifier,
            batch,
            opening,
            |witnesses| self.open_from_witnesses(batch, witnesses),
            |key| self.open_from_key(batch, key),
        )
    }
}
