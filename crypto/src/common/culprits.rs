//! Finding wrong shares by pairing, in few checks.
//!
//! A check costs a Miller loop for each base. So each sender's units are folded into one with
//! random factors, and senders are then checked in groups, by halves. Right shares pass in any
//! group; a wrong one slips through with probability 2⁻⁶⁴.

use blst::{MultiPoint, blst_p1_affine, blst_p2_affine};
use blstrs::{G1Affine, G1Projective, G2Affine, G2Projective};
use group::{Curve, CurveAffine, Group};
use rand::Rng;

use super::{Bases, blame::is_weighted_sum};
use crate::{
    curve::{Affine, G2_BYTES},
    kernel::{Fp, Kernel},
    parallel,
};

const FACTOR_BYTES: usize = 8;

/// A random combination of one sender's units.
pub(super) struct Folded {
    /// One for each row.
    points: Vec<G1Projective>,
    /// One for each base in a row.
    commitments: Vec<G2Projective>,
}

impl Folded {
    /// `points` has a row after another, and `units` each unit's commitments, of which the first
    /// `columns` count. Fails if one of those is not on the curve.
    pub fn new(points: &[Affine<Fp>], units: &[&[u8]], columns: usize) -> Option<Self> {
        let mut factors = vec![0; units.len() * FACTOR_BYTES];
        rand::rng().fill_bytes(&mut factors);
        let fold_row = |row: &[Affine<Fp>]| {
            let row: Vec<blst_p1_affine> =
                row.iter().map(|p| *G1Affine::from(p).as_ref()).collect();
            let mut sum = G1Projective::identity();
            *sum.as_mut() = row.mult(&factors, 8 * FACTOR_BYTES);
            sum
        };
        // Subgroup checks would double the cost, and could only convict the dealer.
        let fold_column = |column: usize| {
            let decode = |unit: &&[u8]| {
                let encoding = &unit.as_chunks::<G2_BYTES>().0[column];
                G2Affine::from_compressed_unchecked(encoding).into_option().map(|q| *q.as_ref())
            };
            let column: Vec<blst_p2_affine> = units.iter().map(decode).collect::<Option<_>>()?;
            let mut sum = G2Projective::identity();
            *sum.as_mut() = column.mult(&factors, 8 * FACTOR_BYTES);
            Some(sum)
        };
        Some(Self {
            points: points.chunks(units.len()).map(fold_row).collect(),
            commitments: parallel::map(columns, fold_column).into_iter().collect::<Option<_>>()?,
        })
    }
}

/// Whether each sender is right, where at least one is expected not to be.
pub(super) fn verdicts<K: Kernel>(bases: &Bases, senders: &[Folded]) -> Vec<bool> {
    search(senders, true, &|group| {
        let point =
            |row: usize| group.iter().map(|sender| sender.points[row]).sum::<G1Projective>();
        let points: Vec<_> =
            (0..bases.len()).map(|row| Affine::from(&point(row).to_affine())).collect();
        let sum = |column: usize| group.iter().map(|sender| sender.commitments[column]).sum();
        let sums: Vec<G2Projective> = parallel::map(bases[0].len(), sum);
        let mut commitments = vec![G2Affine::identity(); sums.len()];
        G2Projective::batch_normalize(&sums, &mut commitments);
        is_weighted_sum::<K>(&points, bases, &commitments)
    })
}

/// A group that must hold a wrong member is split unchecked, but no one is convicted unchecked.
fn search<T>(group: &[T], must_fail: bool, passes: &dyn Fn(&[T]) -> bool) -> Vec<bool> {
    match group {
        [_] => vec![passes(group)],
        _ if group.is_empty() || !must_fail && passes(group) => vec![true; group.len()],
        _ => {
            let (first, second) = group.split_at(group.len() / 2);
            let mut verdicts = search(first, false, passes);
            verdicts.extend(search(second, !verdicts.contains(&false), passes));
            verdicts
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::search;

    /// The verdicts, and the number of checks.
    fn run(truth: &[bool]) -> (Vec<bool>, usize) {
        let checks = Cell::new(0);
        let passes = |group: &[bool]| {
            checks.set(checks.get() + 1);
            !group.contains(&false)
        };
        (search(truth, true, &passes), checks.get())
    }

    #[test]
    fn the_search_names_exactly_the_wrong_senders() {
        for wrong in 0..1 << 7 {
            let truth: Vec<bool> = (0..7).map(|sender| wrong >> sender & 1 == 0).collect();
            assert_eq!(run(&truth).0, truth);
        }
    }

    #[test]
    fn one_culprit_among_256_takes_at_most_16_checks() {
        for culprit in 0..256 {
            let truth: Vec<bool> = (0..256).map(|sender| sender != culprit).collect();
            assert!(run(&truth).1 <= 16);
        }
    }
}
