//! The phases of decryption.

use std::sync::Arc;

use blstrs::Scalar;
use sotto_types::ValidatorId;

use super::{
    cross::{self, Cross, Row},
    keys::{EncryptionKey, NodeKey, Part, key_of},
    placement::{Cuckoo, Member, place},
    plan::Plan,
    weighted::{Shares, Weighted},
};
use crate::{
    Batch, BatchKey, BatchRules, BatchTime, Cancel, Ciphertext, CombineError, Decryptor,
    InvalidCiphertext, InvalidOpening, Labelled, Opened, Opening, Precomputed, SecretKey, Setup,
    SetupError, Share, Sharer, Sharing,
    common::{self, Bases, Committee, Quorum, Slot, Verified, Verifier, keys, mask, opened},
    curve::{Affine, Group, Partners, Point, WideBase, decode_g1_exactly, encode_g1},
    kernel::{Fp, Fp12, Kernel, Packed},
    parallel,
};

pub(super) struct BeatDecryptor<K> {
    plan: Plan,
    domain: usize,
    committee: Committee,
    verifier: Verifier<K>,
    cross: Cross<K>,
    pad_base: WideBase<Point<K>, Point<Fp>>,
    /// For each position, what k times `pad_base` is paired with to evaluate the function.
    partners: Partners<K>,
    weighted: Option<Weighted<K>>,
}

/// A batch, laid out in sub-batches.
struct Layout {
    sub_batches: Vec<Vec<Member>>,
    /// The spare positions come first.
    rows: Vec<Row>,
    /// For each row, its cross terms before reduction.
    cross: Vec<Fp12<Fp>>,
}

enum Key {
    /// For each sub-batch, the sum of its keys in G1.
    Sums(Vec<Affine<Fp>>),
    Shares(Shares),
}

impl<K: Kernel> BeatDecryptor<K> {
    pub fn load(setup: &Setup, plan: Plan, bytes: &[u8]) -> Result<Self, SetupError> {
        let mut key = keys::load::<NodeKey>(setup, plan.share_form(), bytes)?;
        let EncryptionKey { relation, pad_base, partners } =
            EncryptionKey::decode(setup, plan, &key.encryption_key)?;
        let (domain, for_keys) = (relation.domain, &key.scheme.for_keys);
        let (spare, weighted) = match plan.is_weighted() {
            true => (Default::default(), Some(Weighted::load(&setup.weights, domain, for_keys)?)),
            false => (keys::generators_of_g2(for_keys, 1)?[0], None),
        };
        Ok(Self {
            plan,
            domain,
            committee: key.committee,
            verifier: Verifier::new(relation),
            cross: Cross::load(plan.scheme, domain, &mut key.scheme)?,
            pad_base: WideBase::new(pad_base),
            partners: Partners::new([vec![spare], partners].concat()),
            weighted,
        })
    }

    fn lay_out(&self, batch: &Batch, cancel: &Cancel) -> Option<Layout> {
        let sub_batches = place(self.plan, self.domain, batch);
        let rows = cross::rows(&sub_batches);
        let cross = self.cross.multiply(batch, &sub_batches, &rows, cancel)?;
        Some(Layout { sub_batches, rows, cross })
    }

    fn key_from(&self, batch: &Batch, layout: &Layout, quorum: Quorum) -> Option<Key> {
        if let Some(weighted) = &self.weighted {
            return weighted.prepare(quorum, &layout.rows).map(Key::Shares);
        }
        let blinded = sums(batch, &layout.sub_batches, Part::Blinded);
        let unblind =
            |(sum, blinding): (&Point<Fp>, Affine<Fp>)| sum.plus(&blinding.to_point().negated());
        let sums: Vec<_> = blinded.iter().zip(quorum.interpolate::<K>()?).map(unblind).collect();
        Some(Key::Sums(Point::to_affine_all(&sums)))
    }

    fn pads(&self, key: &Key, rows: &[Row], cross: &[Fp12<Fp>]) -> Vec<Fp12<Fp>> {
        match key {
            Key::Sums(sums) => {
                let terms = |row: usize| vec![(sums[rows[row].sub_batch], rows[row].position)];
                self.partners.reduced(rows.len(), &terms, cross)
            }
            Key::Shares(shares) => {
                let weighted = self.weighted.as_ref().expect("only beat-weighted has such keys");
                weighted.pads(shares, rows, cross)
            }
        }
    }

    /// The spare position holds no ciphertext, so only the right key makes its pad one.
    fn check(&self, layout: &Layout, key: Key) -> Option<Key> {
        let spares = ..layout.sub_batches.len();
        let pads = self.pads(&key, &layout.rows[spares], &layout.cross[spares]);
        pads.iter().all(|pad| *pad == Fp12::blank()).then_some(key)
    }

    fn open_with(&self, batch: &Batch, layout: &Layout, key: &Key) -> Opened {
        let members = layout.sub_batches.len()..;
        let pads = self.pads(key, &layout.rows[members.clone()], &layout.cross[members]);
        let encoded = match key {
            Key::Sums(sums) => encode_g1(sums),
            Key::Shares(shares) => shares.encode(),
        };
        opened(unseal(batch, &layout.sub_batches.concat(), &pads), &encoded)
    }

    fn open_from_witnesses(&self, batch: &Batch, witnesses: &[Vec<Scalar>]) -> Vec<Slot> {
        let members = place(self.plan, self.domain, batch).concat();
        let key = |member: &Member| key_of(&witnesses[member.slot], member.choice);
        let keys: Vec<_> = members.iter().map(key).collect();
        let points = Point::to_affine_all(&self.pad_base.times_all_vartime(&keys));
        let terms = |row: usize| vec![(points[row], members[row].index + 1)];
        unseal(batch, &members, &self.partners.reduced(members.len(), &terms, &[]))
    }

    fn open_from_key(&self, batch: &Batch, bytes: &[u8]) -> Option<Opened> {
        let sub_batches = place(self.plan, self.domain, batch);
        let key = match &self.weighted {
            None => Key::Sums(decode_g1_exactly::<K>(bytes, sub_batches.len())?),
            Some(weighted) => {
                let quorum = weighted.decode(bytes, sub_batches.len())?;
                Key::Shares(weighted.prepare(quorum, &cross::rows(&sub_batches))?)
            }
        };
        let layout = self.lay_out(batch, &Cancel::default())?;
        Some(self.open_with(batch, &layout, &self.check(&layout, key)?))
    }
}

/// One part of the ciphertexts, summed over each sub-batch.
fn sums(batch: &Batch, sub_batches: &[Vec<Member>], part: Part) -> Vec<Point<Fp>> {
    let add = |sum: Point<Fp>, member: &Member| sum.plus(&member.point(batch, part).to_point());
    sub_batches.iter().map(|members| members.iter().fold(Point::blank(), add)).collect()
}

fn bases(plan: Plan, domain: usize, batch: &Batch) -> Bases {
    let handles = Point::to_affine_all(&sums(batch, &place(plan, domain, batch), Part::Handle));
    parallel::map(handles.len(), |sub_batch| match plan.is_weighted() {
        true => vec![handles[sub_batch]],
        false => vec![mask(batch, sub_batch), handles[sub_batch]],
    })
}

/// Opens each member with its pad, and puts them back in the batch's order.
fn unseal(batch: &Batch, members: &[Member], pads: &[Fp12<Fp>]) -> Vec<Slot> {
    let mut slots = parallel::map(members.len(), |row| {
        let Member { slot, choice, .. } = members[row];
        (slot, batch.ciphertexts[slot].get::<Verified>().unseal_at(choice, &pads[row]))
    });
    slots.sort_unstable_by_key(|(slot, _)| *slot);
    slots.into_iter().map(|(_, opened)| opened).collect()
}

impl<K: Kernel> Decryptor for BeatDecryptor<K> {
    fn sharing(&self) -> Sharing {
        // A mask would have to cancel at every position, after pairings with different points.
        if self.plan.is_weighted() { Sharing::SlowPath } else { Sharing::FastPath }
    }

    fn sharer(
        &self,
        validator: ValidatorId,
        secret: &SecretKey,
    ) -> Result<Arc<dyn Sharer>, SetupError> {
        let (plan, domain) = (self.plan, self.domain);
        self.committee.sharer::<K>(validator, secret, move |batch| bases(plan, domain, batch))
    }

    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>> {
        self.verifier.verify(ciphertexts)
    }

    fn batch_rules(&self, _: BatchTime) -> Box<dyn BatchRules + '_> {
        Box::new(Cuckoo::new(self.domain, self.plan.capacity()))
    }

    fn max_share_bytes(&self, validator: ValidatorId) -> usize {
        self.committee.max_share_bytes(validator)
    }

    fn warm_up(&self, size: usize) {
        self.verifier.warm_up();
        self.partners.warm_up();
        self.cross.warm_up(size.div_ceil(self.plan.sub_batches(size).max(1)).min(self.domain));
        self.weighted.iter().for_each(Weighted::warm_up);
    }

    fn precompute(&self, batch: &Batch, cancel: &Cancel) -> Option<Precomputed> {
        self.lay_out(batch, cancel).filter(|_| !cancel.is_raised()).map(Precomputed::new)
    }

    fn combine(
        &self,
        batch: &Batch,
        precomputed: &Precomputed,
        shares: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError> {
        let layout: &Layout = precomputed.get();
        let bases = || bases(self.plan, self.domain, batch);
        let check = |quorum| self.check(layout, self.key_from(batch, layout, quorum)?);
        let key = self.committee.combine::<K, _>(layout.sub_batches.len(), shares, bases, check);
        key.map(BatchKey::new)
    }

    fn open(&self, batch: &Batch, precomputed: &Precomputed, key: &BatchKey) -> Opened {
        self.open_with(batch, precomputed.get(), key.get())
    }

    fn replay(&self, batch: &Batch, opening: &Opening) -> Result<Opened, InvalidOpening> {
        let from_witnesses = |witnesses: &[_]| self.open_from_witnesses(batch, witnesses);
        let from_key = |key: &[u8]| self.open_from_key(batch, key);
        common::replay(&self.verifier, batch, opening, from_witnesses, from_key)
    }
}
