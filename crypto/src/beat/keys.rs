//! What the dealer publishes, and the ciphertexts that senders make from it.
//!
//! The function's domain is numbered by position: 0 is the spare, and index i is at i + 1.

use blstrs::{G1Affine, G2Affine, Scalar};
use group::CurveAffine;
use serde::{Deserialize, Serialize};
use sotto_types::Blob;

use super::{placement::Member, plan::Plan};
use crate::{
    Batch, MAX_BATCH, Setup, SetupError,
    common::{
        Encapsulation, Equations, Header, Relation, SECRET_WIDTH, Sender, Term, Verified, keys,
    },
    curve::{Affine, FixedBase, G2_BYTES, Point, secret_pairing},
    kernel::Fp,
    payload::Pad,
    toeplitz::Table,
};

#[derive(Serialize, Deserialize)]
pub(super) struct EncodedKey {
    /// The ElGamal key; in `beat-weighted`, the base of pads.
    pub master: Blob,
    /// For each index, what a key is multiplied into to puncture it there.
    pub punctures: Blob,
    /// For each index, the point that k times the base of pads is paired with.
    pub partners: Blob,
}

/// What nodes need beyond the encryption key.
#[derive(Serialize, Deserialize)]
pub(super) struct NodeKey {
    /// What punctured keys are paired with: see [`Cross`](super::cross::Cross).
    pub cross: Blob,
    pub tables: Vec<Table>,
    /// The spare position's partner; in `beat-weighted`, a point for each position and unit.
    pub for_keys: Blob,
}

pub(super) struct EncryptionKey {
    pub relation: Relation,
    pub pad_base: Point<Fp>,
    pub partners: Vec<G2Affine>,
}

/// The points that a ciphertext has for each of its indices, in order.
#[derive(Clone, Copy)]
pub(super) enum Part {
    /// What the committee's secrets multiply: [u]₁, or [k]₁ in `beat-weighted`.
    Handle,
    Punctured,
    /// [k]₁ + u times the ElGamal key; not in `beat-weighted`.
    Blinded,
}

impl Member {
    pub fn point(&self, batch: &Batch, part: Part) -> Affine<Fp> {
        let sealed: &Verified = batch.ciphertexts[self.slot].get();
        sealed.in_g1[self.choice * sealed.in_g1.len() / sealed.header.indices.len() + part as usize]
    }
}

/// The function's key for one of a ciphertext's indices. The ElGamal randomness comes after all.
pub(super) fn key_of(witnesses: &[Scalar], choice: usize) -> Scalar {
    witnesses[choice]
}

impl EncryptionKey {
    pub fn decode(setup: &Setup, plan: Plan, bytes: &[u8]) -> Result<Self, SetupError> {
        let key: EncodedKey = keys::decode(bytes)?;
        let (choices, domain) = (plan.choices(), key.partners.len() / G2_BYTES);
        if !(1..=MAX_BATCH).contains(&domain) {
            return Err(keys::DAMAGED);
        }
        let generator = Affine::from(&G1Affine::generator());
        let master = keys::generators_of_g1(&key.master, 1)?[0];

        // Each index has its own key and randomness. One key punctured at two indices would give
        // away both pads, since each punctured key evaluates the function at the other's index.
        let sums = (0..choices).flat_map(|choice| {
            let (k, u) = (choice, choices + choice);
            let times_generator = |witness| Term::Fixed { witness, base: 0 };
            let punctured = vec![Term::Indexed { witness: k, choice }];
            if plan.is_weighted() {
                return vec![vec![times_generator(k)], punctured];
            }
            let blinded = vec![times_generator(k), Term::Fixed { witness: u, base: 1 }];
            vec![vec![times_generator(u)], punctured, blinded]
        });
        let (pad_base, fixed) = match plan.is_weighted() {
            true => (master, vec![generator]),
            false => (generator, vec![generator, master]),
        };
        let relation = Relation {
            key: keys::digest(setup, bytes),
            has_epoch: false,
            choices,
            domain,
            witnesses: choices * fixed.len(),
            in_g1: Equations {
                fixed,
                indexed: keys::generators_of_g1(&key.punctures, domain)?,
                factors: Vec::new(),
                sums: sums.collect(),
            },
            in_g2: Equations::default(),
        };
        let partners = keys::generators_of_g2(&key.partners, domain)?;
        Ok(Self { relation, pad_base: pad_base.to_point(), partners })
    }

    pub fn sender(self) -> Sender<impl Encapsulation> {
        let base = FixedBase::new(&self.pad_base, SECRET_WIDTH);
        Sender::new(self.relation, Function { base, partners: self.partners })
    }
}

struct Function {
    base: FixedBase<Point<Fp>>,
    partners: Vec<G2Affine>,
}

impl Encapsulation for Function {
    fn pads(&self, header: &Header, witnesses: &[Scalar], _: &[Affine<Fp>]) -> Vec<impl Pad> {
        let pad = |(choice, &index): (usize, &usize)| {
            let point = self.base.times(&key_of(witnesses, choice)).to_affine();
            secret_pairing(&point, &self.partners[index])
        };
        header.indices.iter().enumerate().map(pad).collect()
    }
}
