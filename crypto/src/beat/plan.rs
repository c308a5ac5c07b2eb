//! What follows from a scheme's parameters: indices, sub-batches and the form of shares.

use super::{
    Beat,
    bounds::{TARGET_BITS, one_index_bits, two_index_bits},
};
use crate::{
    Setup, SetupError,
    common::{Audit, Holding, ShareForm},
};

const MIN_DOMAIN: usize = 8;
/// The key of `beat-mev` has a point for each pair of indices: 25 MB at this domain.
const MAX_QUADRATIC_DOMAIN: usize = 512;
/// `beat-weighted` has a point of G2 for each position and unit of weight: 25 MB at this many.
const MAX_WEIGHTED_POINTS: usize = 1 << 18;
/// A sub-batch costs about as much as the cross terms among this many ciphertexts.
const SMALLEST_SUB_BATCH: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub scheme: Beat,
    max_batch: usize,
    split: Split,
}

#[derive(Clone, Copy)]
enum Split {
    /// This many times √B sub-batches, or one, and more where indices collide.
    Growing { roots: usize },
    /// At most this many. A ciphertext that has no place in them waits for another block.
    Capped(usize),
}

impl Plan {
    pub fn new(scheme: Beat, setup: &Setup) -> Self {
        let split = match (scheme, setup.backend.parameter("setting")) {
            (Beat::Mev, Some("one-batch")) => Split::Growing { roots: 0 },
            (Beat::Mev, Some("opt-1")) => Split::Growing { roots: 1 },
            (Beat::Mev, _) => Split::Growing { roots: 2 },
            _ => Split::Capped(setup.backend.number("sub-batches")),
        };
        Self { scheme, max_batch: setup.max_batch, split }
    }

    /// How many indices a ciphertext names.
    pub fn choices(&self) -> usize {
        if matches!(self.split, Split::Capped(2..)) { 2 } else { 1 }
    }

    /// The most ciphertexts at one index, and so the most sub-batches.
    pub fn capacity(&self) -> usize {
        match self.split {
            Split::Growing { .. } => self.max_batch,
            Split::Capped(capacity) => capacity,
        }
    }

    /// The sub-batches of a batch of `size`, unless collisions call for more.
    pub fn sub_batches(&self, size: usize) -> usize {
        match self.split {
            Split::Growing { roots } => (roots * roots * size).isqrt().min(size).max(1),
            Split::Capped(capacity) => size.div_ceil(SMALLEST_SUB_BATCH).min(capacity),
        }
    }

    /// The least domain in which a full batch of random indices fits its sub-batches, but for a
    /// chance of 2⁻⁴⁰. Where that takes more indices than a batch has ciphertexts, it is that many.
    pub fn domain(&self) -> usize {
        let (batch, capacity) = (self.max_batch, self.sub_batches(self.max_batch));
        let (largest, bits): (_, &dyn Fn(usize) -> f64) = match self.split {
            Split::Growing { .. } => {
                (batch.min(MAX_QUADRATIC_DOMAIN), &move |n| one_index_bits(batch, n, capacity))
            }
            Split::Capped(1) => return batch,
            Split::Capped(capacity) => (batch, &move |n| two_index_bits(batch, n, capacity)),
        };
        let enough = (MIN_DOMAIN..largest).find(|&domain| bits(domain) > TARGET_BITS);
        enough.unwrap_or(largest.max(MIN_DOMAIN))
    }

    pub fn check(&self, setup: &Setup) -> Result<(), SetupError> {
        let (positions, weight) = (self.domain() + 1, setup.weights.total().0 as usize);
        if self.is_weighted() && positions * weight > MAX_WEIGHTED_POINTS {
            return Err(SetupError::Parameter(format!(
                "beat-weighted needs the total weight ({weight}) times the index domain \
                 ({positions}) to be at most {MAX_WEIGHTED_POINTS}; lower the total weight or the \
                 largest batch, or use more sub-batches"
            )));
        }
        self.share_form().check(setup)
    }

    pub fn is_weighted(&self) -> bool {
        self.scheme == Beat::Weighted
    }

    pub fn share_form(&self) -> ShareForm {
        let (secrets, holding) =
            if self.is_weighted() { (1, Holding::One) } else { (2, Holding::Weight) };
        let max_rows = self.capacity().min(self.max_batch);
        ShareForm { secrets, max_rows, holding, audit: Audit::Proof }
    }
}
