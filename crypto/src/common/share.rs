//! A validator's share of a batch key.
//!
//! A batch gives rows of bases, one row for each point of its key. A unit's share of that point
//! is the row weighted by the unit's secrets. Where a row starts with a mask, the first secret is
//! a share of zero, and the masks cancel only among the shares of one block.

use std::{marker::PhantomData, ops::Range};

use blstrs::{G1Affine, G1Projective, Scalar};
use sotto_types::{ValidatorId, Weights, codec};
use zeroize::Zeroizing;

use super::{blame::ShareProof, ciphertext::Challenge};
use crate::{
    Batch, Setup, SetupError, Share, Sharer,
    curve::{Affine, G1_BYTES, G2_BYTES, encode_g1, weighted_rows},
    kernel::{Fp, Kernel},
    shamir,
};

const MASK_DOMAIN: &[u8] = b"SOTTO-MASK-V01-CS01-with-BLS12381G1_XMD:SHA-256_SSWU_RO_";

/// No share may hold more points. With its block's other data it must fit in one message.
const MAX_SHARE_POINTS: usize = 1 << 15;

/// Rows of one length.
pub(crate) type Bases = Vec<Vec<Affine<Fp>>>;

/// The mask of one sub-batch.
pub(crate) fn mask(batch: &Batch, position: usize) -> Affine<Fp> {
    let message = codec::encode(&(batch.context, position as u32));
    Affine::from(&G1Affine::from(G1Projective::hash_to_curve(&message, MASK_DOMAIN, &[])))
}

#[derive(Clone, Copy)]
pub(crate) struct ShareForm {
    /// How many secrets a unit has. No row is longer.
    pub secrets: usize,
    pub max_rows: usize,
    pub holding: Holding,
    pub audit: Audit,
}

/// How many units a validator holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holding {
    /// As many as its weight, each a Shamir share.
    Weight,
    One,
}

/// How a wrong share is told from a right one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audit {
    /// Against commitments in G2.
    Pairing,
    /// By a proof at its start, against commitments in G1. For schemes that need DDH in G1.
    Proof,
}

impl ShareForm {
    /// Refuses a setup whose shares would be too long to send.
    pub fn check(&self, setup: &Setup) -> Result<(), SetupError> {
        let units = |(validator, _)| self.units(&setup.weights, validator).len();
        let most = setup.weights.iter().map(units).max().unwrap_or_default();
        if most * self.max_rows > MAX_SHARE_POINTS {
            return Err(SetupError::Parameter(format!(
                "{} needs the largest weight ({most}) times the most sub-batches in a block ({}) \
                 to be at most {MAX_SHARE_POINTS}; lower the total weight or the largest batch",
                setup.backend.name(),
                self.max_rows,
            )));
        }
        Ok(())
    }

    /// None for anyone outside the committee.
    pub(super) fn units(&self, weights: &Weights, validator: ValidatorId) -> Range<usize> {
        match self.holding {
            Holding::Weight => shamir::units(weights, validator),
            Holding::One => validator.index()..weights.validators().min(validator.index() + 1),
        }
    }

    pub(super) fn proof_bytes(&self) -> usize {
        match self.audit {
            Audit::Pairing => 0,
            Audit::Proof => size_of::<Challenge>() + 32 * self.secrets,
        }
    }

    /// The length of the commitments to one unit's secrets.
    pub(super) fn commitment_bytes(&self) -> usize {
        self.secrets * if self.audit == Audit::Pairing { G2_BYTES } else { G1_BYTES }
    }
}

pub(super) struct KeyHolder<K, B> {
    pub form: ShareForm,
    /// Unit after unit.
    pub secrets: Zeroizing<Vec<Scalar>>,
    /// The dealer's commitments to them, for proofs.
    pub commitments: Vec<u8>,
    pub bases: B,
    pub kernel: PhantomData<K>,
}

impl<K: Kernel, B: Fn(&Batch) -> Bases + Send + Sync> Sharer for KeyHolder<K, B> {
    fn share(&self, batch: &Batch) -> Share {
        let bases = (self.bases)(batch);
        let fits = bases.len() <= self.form.max_rows && bases[0].len() <= self.form.secrets;
        assert!(fits, "a batch is within the setup's size");
        let units: Vec<_> = self.secrets.chunks(self.form.secrets).collect();
        let points = encode_g1(&weighted_rows::<K>(&bases, &units).concat());
        let proof = match self.form.audit {
            Audit::Pairing => Vec::new(),
            Audit::Proof => ShareProof::new(&bases, &self.commitments, &points).prove::<K>(&units),
        };
        Share([proof, points].concat().into())
    }
}
