//! The fixed side of a product: the matrix, interpolated for one shape.
//!
//! Interpolating in G2 would take a node minutes. The dealer knows the logarithms, and does it
//! among scalars. A table is a public linear function of the matrix, so it gives nothing away,
//! and one random equation checks it.

use blstrs::{G2Affine, G2Projective, Scalar};
use ff::Field;
use group::Group;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sotto_types::Blob;
use zeroize::Zeroizing;

use super::{level::Level, shape::Shape};
use crate::{
    curve::{G2_BYTES, decode_g2_all},
    kernel::Kernel,
    parallel,
    scalars::{hash_to_scalar, powers},
};

/// What the dealer publishes for one shape.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Table {
    pub(super) shape: Shape,
    /// Leaf after leaf, the entries of each leaf's Hankel matrix.
    pub(super) points: Blob,
}

impl Table {
    /// `diagonal` gives the matrix's logarithms, and `publish` encodes their points.
    pub(super) fn deal(
        shape: Shape,
        diagonal: impl Fn(isize) -> Scalar,
        publish: impl Fn(&[Scalar]) -> Blob,
    ) -> Self {
        let mut values =
            Zeroizing::new(diagonals(&shape).into_iter().map(diagonal).collect::<Vec<_>>());
        let mut after = values.len();
        for level in shape.levels() {
            after /= level.points();
            values = apply(level.interpolation(), level.points(), &values, after);
        }
        Self { points: publish(&values), shape }
    }

    pub(super) fn is_well_formed(&self) -> bool {
        self.shape.is_valid() && self.points.len() == self.shape.points() * G2_BYTES
    }

    /// The points, if they are in G2 and stand for the matrix that has these diagonals.
    pub(super) fn checked<K: Kernel>(
        &self,
        diagonal: impl Fn(isize) -> G2Affine,
    ) -> Option<Vec<G2Affine>> {
        let points = decode_g2_all::<K>(&self.points)?;
        let challenge = hash_to_scalar("sotto table check", &[&Sha256::digest(&*self.points)]);
        let on_entries: Vec<Scalar> = powers(challenge).take(points.len()).collect();

        let mut on_points = Zeroizing::new(on_entries.clone());
        let mut after = points.len();
        for level in self.shape.levels() {
            after /= level.points();
            let moments = level.moments();
            on_points =
                apply(|row, column| moments(column, row), level.points(), &on_points, after);
        }
        // Neighbouring leaves repeat diagonals, which need only one term each.
        let reach = self.shape.size() as isize - 1;
        let mut on_diagonals = vec![Scalar::ZERO; 2 * self.shape.size() - 1];
        for (offset, weight) in diagonals(&self.shape).into_iter().zip(on_entries) {
            on_diagonals[(offset + reach) as usize] -= weight;
        }

        let bases = points.iter().copied().chain((-reach..=reach).map(diagonal));
        let (bases, weights): (Vec<G2Projective>, Vec<Scalar>) = bases
            .map(G2Projective::from)
            .zip(on_points.iter().copied().chain(on_diagonals))
            .filter(|(base, _)| !bool::from(base.is_identity()))
            .unzip();
        let sums = parallel::map_runs(bases.len(), usize::MAX, |run| {
            vec![G2Projective::multi_exp(&bases[run.clone()], &weights[run])]
        });
        bool::from(sums.into_iter().sum::<G2Projective>().is_identity()).then_some(points)
    }
}

/// The diagonal that each entry holds before interpolation. With its columns reversed the
/// Toeplitz matrix is a Hankel matrix, and so is each of its blocks at every level.
fn diagonals(shape: &Shape) -> Vec<isize> {
    let mut block = shape.size();
    let mut offsets = vec![block as isize - 1];
    for ways in shape.levels().map(Level::ways).chain([shape.leaf()]) {
        block /= ways;
        let split = |&offset: &isize| (0..2 * ways - 1).map(move |s| offset - (s * block) as isize);
        offsets = offsets.iter().flat_map(split).collect();
    }
    offsets
}

/// Multiplies by a square matrix along the axis whose entries lie `stride` apart.
fn apply(
    matrix: impl Fn(usize, usize) -> Scalar,
    size: usize,
    values: &[Scalar],
    stride: usize,
) -> Zeroizing<Vec<Scalar>> {
    let entry = |index: usize| {
        let row = index / stride % size;
        let first = index - row * stride;
        (0..size).map(|column| matrix(row, column) * values[first + column * stride]).sum()
    };
    Zeroizing::new((0..values.len()).map(entry).collect())
}
