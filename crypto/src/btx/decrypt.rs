//! The phases of decryption.

use std::{ops::Range, sync::Arc};

use sotto_types::ValidatorId;

use super::{
    ciphertext::{Seed, Verified},
    combine::Committee,
    keys::{self, DecryptionKey, EncryptionKey},
    opening::{Hints, opened},
    share::BtxSharer,
    verify::Verifier,
};
use crate::{
    Batch, BatchKey, Cancel, Ciphertext, CombineError, Decryptor, InvalidCiphertext,
    InvalidOpening, Labelled, Opened, Opening, Precomputed, SecretKey, Setup, SetupError, Share,
    Sharer, Sharing,
    curve::{
        Affine, G1_BYTES, LineTable, decode_g1_all, decode_g2, final_exponentiation, miller_loop,
    },
    kernel::{Fp, Fp12, Kernel, Packed, splat, unpack_all},
    parallel,
    toeplitz::{Diagonals, Engine},
};

/// So many packs share the inversions of their final exponentiations.
const PACKS_PER_RUN: usize = 8;

pub(super) struct BtxDecryptor<K> {
    max_batch: usize,
    committee: Committee,
    secret_digests: Vec<[u8; 32]>,
    verifier: Verifier<K>,
    /// For ciphertexts too few to fill a pack.
    single_verifier: Verifier<Fp>,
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
        let key = DecryptionKey::decode(setup, bytes)?;
        let slots = setup.max_batch + 1;
        let points = decode_g2(&key.powers)
            .ok_or(SetupError::Key("a point of the decryption key is not in G2"))?;
        Ok(Self {
            max_batch: setup.max_batch,
            committee: Committee { weights: setup.weights.clone(), commitments: key.commitments },
            secret_digests: key.secret_digests,
            verifier: Verifier::new(EncryptionKey::decode(&key.encryption_key)?),
            single_verifier: Verifier::new(EncryptionKey::decode(&key.encryption_key)?),
            slot_lines: LineTable::new(points[..slots].iter().rev().copied()),
            engine: Engine::new(Diagonals { first: -(slots as isize), points }, key.tables, slots)?,
        })
    }

    /// The pads of every lane of `packs`, if `key` is the batch's.
    fn pads(&self, cross: &CrossTerms<K>, key: &Affine<Fp>, packs: Range<usize>) -> Vec<Fp12<Fp>> {
        let key: Affine<K> = splat(key);
        let unreduced = |pack: usize| {
            miller_loop(&[(&key, self.slot_lines.get(pack))]).mul(&cross.0[pack].conjugate())
        };
        unpack_all(&final_exponentiation(&packs.map(unreduced).collect::<Vec<_>>()))
    }

    /// The slot after the last holds no ciphertext, so only the right key makes its pad one.
    fn check(
        &self,
        batch: &Batch,
        precomputed: &Precomputed,
        point: Affine<Fp>,
    ) -> Option<BatchKey> {
        let (pack, lane) = (batch.ciphertexts.len() / K::LANES, batch.ciphertexts.len() % K::LANES);
        let mut last_pads = self.pads(precomputed.get(), &point, pack..pack + 1);
        let is_right = last_pads[lane] == Fp12::blank();
        last_pads.truncate(lane);
        is_right.then(|| BatchKey::new(CheckedKey { point, last_pads }))
    }

    fn open_from_seeds(&self, batch: &Batch, seeds: &[Seed]) -> Option<Opened> {
        fn open<K: Kernel>(
            verifier: &Verifier<K>,
            slots: &[(&Verified, &Seed)],
        ) -> Vec<Option<(Seed, Option<Vec<u8>>)>> {
            let pads = slots.iter().zip(verifier.pads_from_seeds(slots));
            pads.map(|((slot, seed), pad)| Some((**seed, slot.unseal(&pad?).map(|(_, text)| text))))
                .collect()
        }
        let slots: Vec<_> = Verified::all_of(batch).zip(seeds).collect();
        let slots = parallel::map_packs::<K, _, _>(
            &slots,
            |pack| open(&self.verifier, pack),
            |single| open(&self.single_verifier, single),
        );
        Some(opened(slots.into_iter().collect::<Option<_>>()?, None))
    }

    fn open_from_key(&self, batch: &Batch, key: &[u8; G1_BYTES]) -> Option<Opened> {
        let point = decode_g1_all::<K>(&[*key])?[0];
        let precomputed = self.precompute(batch, &Cancel::default())?;
        Some(self.open(batch, &precomputed, &self.check(batch, &precomputed, point)?))
    }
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
        if self.secret_digests.get(validator.index()) != Some(&keys::secret_digest(&secret.0)) {
            return Err(SetupError::Key(
                "the secret key was not dealt to this validator of this chain",
            ));
        }
        let weight = self.committee.weights.of(validator).0 as usize;
        Ok(Arc::new(BtxSharer::<K>::decode(secret, weight, self.max_batch)?))
    }

    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        let verdicts = parallel::map_packs::<K, _, _>(
            ciphertexts,
            |pack| self.verifier.verify(pack),
            |single| self.single_verifier.verify(single),
        );
        verdicts.into_iter().map(|verdict| verdict.map(Ciphertext::new)).collect()
    }

    fn max_share_bytes(&self, validator: ValidatorId) -> usize {
        self.committee.weights.of(validator).0 as usize * G1_BYTES
    }

    fn warm_up(&self, size: usize) {
        let slots = size.min(self.max_batch) + 1;
        self.verifier.generator();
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
        self.committee.combine::<K, _>(batch, shares, |point| self.check(batch, precomputed, point))
    }

    fn open(&self, batch: &Batch, precomputed: &Precomputed, key: &BatchKey) -> Opened {
        let key: &CheckedKey = key.get();
        let unseal = |first: usize, pads: &[Fp12<Fp>]| -> Vec<_> {
            let slots = batch.ciphertexts[first..].iter().zip(pads);
            let contents = slots.map(|(slot, pad)| slot.get::<Verified>().unseal(pad).unzip());
            contents.map(|(seed, plaintext)| (seed.unwrap_or_default(), plaintext)).collect()
        };
        let mut slots =
            parallel::map_runs(batch.ciphertexts.len() / K::LANES, PACKS_PER_RUN, |run| {
                unseal(run.start * K::LANES, &self.pads(precomputed.get(), &key.point, run))
            });
        slots.extend(unseal(slots.len(), &key.last_pads));
        opened(slots, Some(key.point.to_bytes()))
    }

    fn replay(&self, batch: &Batch, opening: &Opening) -> Result<Opened, InvalidOpening> {
        let hints = Hints::decode(opening, batch.ciphertexts.len()).ok_or(InvalidOpening)?;
        self.open_from_seeds(batch, hints.seeds)
            .or_else(|| self.open_from_key(batch, hints.key?))
            .ok_or(InvalidOpening)
    }
}
