//! The phases of decryption.

use std::{sync::Arc, time::Duration};

use blstrs::{G2Affine, Scalar};
use group::CurveAffine;
use sotto_types::{Blob, Timestamp, ValidatorId};

use super::{
    epoch::Schedule,
    keys::{self, ALPHA, SHARE_FORM, epoch_point, pad_points, tag},
    kzg::{Kzg, Value},
};
use crate::{
    Batch, BatchKey, BatchRules, BatchTime, Cancel, Ciphertext, CombineError, Decryptor,
    InvalidCiphertext, InvalidOpening, Labelled, Opened, Opening, Precomputed, SecretKey, Setup,
    SetupError, Share, Sharer, Sharing,
    common::{self, Committee, Quorum, Slot, Verified, Verifier, is_weighted_sum, mask, opened},
    curve::{
        Affine, Group, Lines, PACKS_PER_RUN, Partners, decode_g1_exactly, miller_loop,
        pairings_less,
    },
    kernel::{Fp, Fp12, Kernel, pack, splat},
    parallel,
};

pub(super) struct CgpwDecryptor<K> {
    schedule: Schedule,
    committee: Committee,
    verifier: Verifier<K>,
    committer: Arc<Committer>,
    public_key: G2Affine,
    generator: Partners<K>,
}

/// What turns a batch into the message that the committee signs.
struct Committer {
    key: [u8; 32],
    kzg: Kzg,
}

impl Committer {
    fn epoch_point(&self, batch: &Batch) -> Affine<Fp> {
        epoch_point(&self.key, batch.ciphertexts[0].get::<Verified>().header.epoch)
    }

    /// δ
    fn message<K: Kernel>(&self, batch: &Batch, values: &[Value]) -> Affine<Fp> {
        let commitment = self.kzg.commit::<K>(values).to_point();
        self.epoch_point(batch).to_point().plus(&commitment.negated()).to_affine()
    }
}

pub(super) fn values(batch: &Batch) -> Vec<Value> {
    let value =
        |sealed: &Verified| Value { index: sealed.header.indices[0], tag: tag(&sealed.in_g1[0]) };
    Verified::all_of(batch).map(value).collect()
}

/// A pad is e(proof, ct₂) + e(δ, ct₃) − e(σ, ct₄), of which only σ has to wait for shares.
struct Prepared<K> {
    message: Affine<Fp>,
    /// For each pack of slots, the lines of ct₄, and the inverse of the first two pairings before
    /// reduction.
    packs: Vec<(Lines<K>, Fp12<K>)>,
}

/// σ, checked.
struct Signature(Affine<Fp>);

impl<K: Kernel> CgpwDecryptor<K> {
    pub fn load(setup: &Setup, bytes: &[u8]) -> Result<Self, SetupError> {
        let key = common::keys::load::<Blob>(setup, SHARE_FORM, bytes)?;
        let (relation, public_key) = keys::decode(setup, &key.encryption_key)?;
        let kzg = Kzg::load(keys::domain(setup), &key.scheme)?;
        Ok(Self {
            schedule: Schedule::new(setup),
            committee: key.committee,
            committer: Arc::new(Committer { key: relation.key, kzg }),
            verifier: Verifier::new(relation),
            public_key,
            generator: Partners::new(vec![G2Affine::generator()]),
        })
    }

    fn prepare(&self, batch: &Batch, cancel: &Cancel) -> Option<Prepared<K>> {
        let values = values(batch);
        let message = self.committer.message::<K>(batch, &values);
        let proofs = self.committer.kzg.prove::<K>(&values, cancel)?;
        let slots: Vec<_> = Verified::all_of(batch).collect();
        let packs: Vec<_> = slots.chunks(K::LANES).collect();
        let negated_message: Affine<K> = splat(&message.negated());
        let packs = parallel::map_runs(packs.len(), PACKS_PER_RUN, |run| {
            if cancel.is_raised() {
                return Vec::new();
            }
            let points = packs[run.clone()].iter().flat_map(|slots| {
                [0, 1, 2]
                    .map(|at| pack(&slots.iter().map(|slot| slot.in_g2[at]).collect::<Vec<_>>()))
            });
            let mut lines = Lines::of_all(&points.collect::<Vec<_>>()).into_iter();
            let prepare = |proofs: &Affine<K>| {
                let [first, second, last] =
                    [(); 3].map(|()| lines.next().expect("a slot has three points"));
                (last, miller_loop(&[(proofs.negated(), &first), (negated_message, &second)]))
            };
            proofs[run].iter().map(prepare).collect()
        });
        (!cancel.is_raised()).then_some(Prepared { message, packs })
    }

    fn check(&self, message: Affine<Fp>, signature: Affine<Fp>) -> Option<Signature> {
        is_weighted_sum::<K>(&[signature], &vec![vec![message]], &[self.public_key])
            .then_some(Signature(signature))
    }

    fn open_with(
        batch: &Batch,
        prepared: &Prepared<K>,
        Signature(signature): &Signature,
    ) -> Opened {
        let mut pads = parallel::map_runs(prepared.packs.len(), PACKS_PER_RUN, |run| {
            let packs = prepared.packs[run].iter().map(|(lines, divisor)| (lines, divisor));
            pairings_less(&signature.negated(), packs)
        });
        pads.truncate(batch.ciphertexts.len());
        opened(Verified::unseal_all(batch, &pads), &signature.to_bytes())
    }

    fn open_from_witnesses(&self, batch: &Batch, witnesses: &[Vec<Scalar>]) -> Vec<Slot> {
        let slots = witnesses.iter().zip(values(batch));
        let slots: Vec<_> = slots.map(|(witnesses, value)| [witnesses[ALPHA], value.tag]).collect();
        let points = pad_points::<K>(&self.committer.epoch_point(batch), &slots);
        Verified::unseal_all(
            batch,
            &self.generator.reduced(slots.len(), &|slot| vec![(points[slot], 0)], &[]),
        )
    }

    fn open_from_key(&self, batch: &Batch, key: &[u8]) -> Option<Opened> {
        let signature = decode_g1_exactly::<K>(key, 1)?[0];
        let signature =
            self.check(self.committer.message::<K>(batch, &values(batch)), signature)?;
        Some(Self::open_with(batch, &self.prepare(batch, &Cancel::default())?, &signature))
    }
}

impl<K: Kernel> Decryptor for CgpwDecryptor<K> {
    fn sharing(&self) -> Sharing {
        Sharing::FastPath
    }

    fn sharer(
        &self,
        validator: ValidatorId,
        secret: &SecretKey,
    ) -> Result<Arc<dyn Sharer>, SetupError> {
        let committer = self.committer.clone();
        self.committee.sharer::<K>(validator, secret, move |batch| {
            vec![vec![mask(batch, 0), committer.message::<K>(batch, &values(batch))]]
        })
    }

    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        self.verifier.verify(ciphertexts)
    }

    fn expiry(&self, ciphertext: &Ciphertext) -> Timestamp {
        self.schedule.last_moment(ciphertext.get::<Verified>().header.epoch)
    }

    fn batch_rules(&self, time: BatchTime) -> Box<dyn BatchRules + '_> {
        Box::new(self.schedule.rules(time))
    }

    fn rules_change_at(&self, time: BatchTime) -> Timestamp {
        self.schedule.last_moment(self.schedule.epoch_at(time.block)) + Duration::from_micros(1)
    }

    fn max_share_bytes(&self, validator: ValidatorId) -> usize {
        self.committee.max_share_bytes(validator)
    }

    fn warm_up(&self, _: usize) {
        self.verifier.warm_up();
    }

    fn precompute(&self, batch: &Batch, cancel: &Cancel) -> Option<Precomputed> {
        self.prepare(batch, cancel).map(Precomputed::new)
    }

    fn combine(
        &self,
        batch: &Batch,
        precomputed: &Precomputed,
        shares: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError> {
        let message = precomputed.get::<Prepared<K>>().message;
        let bases = || vec![vec![mask(batch, 0), message]];
        let check = |quorum: Quorum| self.check(message, quorum.interpolate::<K>()?[0]);
        self.committee.combine::<K, _>(1, shares, bases, check).map(BatchKey::new)
    }

    fn open(&self, batch: &Batch, precomputed: &Precomputed, key: &BatchKey) -> Opened {
        Self::open_with(batch, precomputed.get(), key.get())
    }

    fn replay(&self, batch: &Batch, opening: &Opening) -> Result<Opened, InvalidOpening> {
        let from_witnesses = |witnesses: &[_]| self.open_from_witnesses(batch, witnesses);
        let from_key = |key: &[u8]| self.open_from_key(batch, key);
        common::replay(&self.verifier, batch, opening, from_witnesses, from_key)
    }
}
