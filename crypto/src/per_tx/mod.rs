//! Threshold ElGamal with a proof of knowledge: the baseline that batching replaces.
//!
//! With a secret s, a ciphertext is [r]₁ and its pad is [rs]₁. Each ciphertext is a sub-batch of
//! its own, with its own mask, so a share has a point for every ciphertext. [s]₂ is public, which
//! lets two pairings check all the pads; the pad is hashed, so the scheme rests on the gap
//! Diffie-Hellman assumption and does not need DDH.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use blstrs::{G2Affine, Scalar};
use rand::CryptoRng;
use sotto_types::{Blob, ValidatorId};
use zeroize::Zeroizing;

use crate::{
    Backend, Batch, BatchKey, Cancel, Ciphertext, CombineError, Dealt, Decryptor, Encryptor,
    InvalidCiphertext, InvalidOpening, KernelChoice, Labelled, Opened, Opening, Precomputed,
    SecretKey, Setup, SetupError, Share, Sharer, Sharing,
    common::{
        self, Audit, Bases, Committee, Dealer, Encapsulation, Header, Holding, Relation,
        SECRET_WIDTH, Sender, ShareForm, Verified, Verifier, is_weighted_sum, keys, mask, opened,
        share_out,
    },
    curve::{Affine, FixedBase, Point, WideBase, decode_g1_exactly, encode_g1},
    kernel::{Fp, Kernel, with_kernel},
    parallel,
    payload::Pad,
    scalars::random_scalar,
};

pub(crate) struct PerTx;

fn share_form(setup: &Setup) -> ShareForm {
    let max_rows = setup.max_batch;
    ShareForm { secrets: 2, max_rows, holding: Holding::Weight, audit: Audit::Pairing }
}

impl Backend for PerTx {
    fn name(&self) -> &'static str {
        "per-tx"
    }

    fn check(&self, setup: &Setup) -> Result<(), SetupError> {
        share_form(setup).check(setup)
    }

    fn deal(&self, setup: &Setup, rng: &mut dyn CryptoRng) -> Result<Dealt, SetupError> {
        let (form, dealer) = (share_form(setup), Dealer::new());
        let secret = Zeroizing::new([random_scalar(rng)]);
        let encryption_key = keys::encode(&dealer.in_g1(&*secret));
        let units = share_out(setup, &*secret, rng);
        Ok(dealer.finish(setup, form, &units, encryption_key, dealer.in_g2(&*secret)))
    }

    fn encryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Encryptor>, SetupError> {
        let (relation, point) = decode_encryption_key(setup, key)?;
        Ok(Arc::new(Sender::new(relation, PublicKey(FixedBase::new(&point, SECRET_WIDTH)))))
    }

    fn decryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Decryptor>, SetupError> {
        let key = keys::load::<Blob>(setup, share_form(setup), key)?;
        let (relation, point) = decode_encryption_key(setup, &key.encryption_key)?;
        let in_g2 = keys::points_in_g2(&key.scheme, 1)?[0];
        with_kernel!(KernelChoice::selected()?, K => Ok(Arc::new(PerTxDecryptor::<K> {
            committee: key.committee,
            verifier: Verifier::new(relation),
            in_g1: WideBase::new(point),
            in_g2,
        })))
    }
}

fn decode_encryption_key(setup: &Setup, key: &Blob) -> Result<(Relation, Point<Fp>), SetupError> {
    let point = keys::generators_of_g1(&keys::decode::<Blob>(key)?, 1)?[0];
    Ok((Relation::logarithm(keys::digest(setup, key)), point.to_point()))
}

struct PublicKey(FixedBase<Point<Fp>>);

impl Encapsulation for PublicKey {
    fn pads(&self, _: &Header, witnesses: &[Scalar], _: &[Affine<Fp>]) -> Vec<impl Pad> {
        vec![self.0.times(&witnesses[0]).to_affine()]
    }
}

struct PerTxDecryptor<K> {
    committee: Committee,
    verifier: Verifier<K>,
    /// The public key, in each group.
    in_g1: WideBase<Point<K>, Point<Fp>>,
    in_g2: G2Affine,
}

/// The batch key is the list of pads.
struct Pads(Vec<Affine<Fp>>);

fn bases(batch: &Batch) -> Bases {
    let points = Verified::points_of(batch);
    parallel::map(points.len(), |slot| vec![mask(batch, slot), points[slot]])
}

fn open(batch: &Batch, Pads(pads): &Pads) -> Opened {
    opened(Verified::unseal_all(batch, pads), &encode_g1(pads))
}

impl<K: Kernel> PerTxDecryptor<K> {
    fn check(&self, batch: &Batch, pads: Vec<Affine<Fp>>) -> Option<Pads> {
        let bases = Verified::points_of(batch).into_iter().map(|point| vec![point]).collect();
        is_weighted_sum::<K>(&pads, &bases, &[self.in_g2]).then_some(Pads(pads))
    }
}

impl<K: Kernel> Decryptor for PerTxDecryptor<K> {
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

    fn warm_up(&self, _: usize) {
        self.verifier.warm_up();
    }

    fn precompute(&self, _: &Batch, cancel: &Cancel) -> Option<Precomputed> {
        (!cancel.is_raised()).then(|| Precomputed::new(()))
    }

    fn combine(
        &self,
        batch: &Batch,
        _: &Precomputed,
        shares: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError> {
        let check = |quorum: common::Quorum| self.check(batch, quorum.interpolate::<K>()?);
        let rows = batch.ciphertexts.len();
        self.committee.combine::<K, _>(rows, shares, || bases(batch), check).map(BatchKey::new)
    }

    fn open(&self, batch: &Batch, _: &Precomputed, key: &BatchKey) -> Opened {
        open(batch, key.get())
    }

    fn replay(&self, batch: &Batch, opening: &Opening) -> Result<Opened, InvalidOpening> {
        let from_witnesses = |witnesses: &[Vec<Scalar>]| {
            let pads = self.in_g1.times_all_vartime(&witnesses.concat());
            Verified::unseal_all(batch, &Point::to_affine_all(&pads))
        };
        common::replay(&self.verifier, batch, opening, from_witnesses, |key| {
            let pads = decode_g1_exactly::<K>(key, batch.ciphertexts.len())?;
            Some(open(batch, &self.check(batch, pads)?))
        })
    }
}
