//! Weighted sums of points from strangers, where the weights are short multiples of one scalar.
//!
//! Checking that each point is in G1 would cost more than the sum. Only the sum is checked.

use blstrs::Scalar;
use ff::Field as _;

use super::{
    Affine, Exponent, Group, Multiples, Point, Split, SplitBase, encoding::OnCurve,
    linear_combinations, sparse, split_sum, weighted_sum,
};
use crate::{
    kernel::{Fp, Kernel, MAX_LANES, Packed, pack, unpack_all},
    parallel,
};

/// For each row of `points`, `scale` times its sum weighted by `factors`, unless some sum is
/// outside G1. The time follows the longest factor, as a number of either sign.
pub(crate) fn scaled_sums_vartime<K: Kernel>(
    points: &[OnCurve],
    factors: &[Scalar],
    scale: &Scalar,
) -> Option<Vec<Affine<Fp>>> {
    let (negative, magnitudes): (Vec<bool>, Vec<Exponent>) =
        factors.iter().map(Exponent::signed_vartime).unzip();
    let bits = magnitudes.iter().map(Exponent::bits_vartime).max().unwrap_or_default();
    let signed = |(OnCurve(point), &negative): (&OnCurve, &bool)| match negative {
        true => point.negated(),
        false => *point,
    };
    let rows = points.chunks(factors.len()).map(|row| row.iter().zip(&negative).map(signed));
    let rows: Vec<Vec<Affine<Fp>>> = rows.map(Iterator::collect).collect();

    let sums = if rows.len() < K::LANES {
        parallel::map(rows.len(), |row| lone_sum::<K>(&rows[row], &magnitudes))
    } else {
        let splat: Vec<_> = magnitudes.into_iter().map(|factor| vec![factor; MAX_LANES]).collect();
        parallel::map_packs::<K, _, _>(
            &rows,
            |pack| sums_in_lanes::<K>(pack, &splat, bits),
            |single| sums_in_lanes::<Fp>(single, &splat, bits),
        )
    };
    let scaled = parallel::map_packs::<K, _, _>(
        &sums,
        |pack| checked_and_scaled::<K>(pack, scale),
        |single| checked_and_scaled::<Fp>(single, scale),
    );
    scaled.into_iter().collect()
}

fn lone_sum<K: Kernel>(points: &[Affine<Fp>], factors: &[Exponent]) -> Affine<Fp> {
    /// Each thread repeats the doublings, which cost as much as this many points.
    const POINTS_PER_TASK: usize = 8;

    let sums = parallel::map_runs(points.len().div_ceil(POINTS_PER_TASK), usize::MAX, |run| {
        let run = run.start * POINTS_PER_TASK..points.len().min(run.end * POINTS_PER_TASK);
        let (points, factors) = (&points[run.clone()], &factors[run]);
        let any_points = || linear_combinations::<K>(points, &[factors.to_vec()])[0];
        vec![sparse::sum_vartime::<K>(points, factors).unwrap_or_else(any_points)]
    });
    sums.iter().fold(Point::blank(), |sum, part| sum.plus(&part.to_point())).to_affine()
}

/// The width of window that takes the fewest additions, table and all.
fn best_width(bits: usize) -> usize {
    let additions = |&width: &usize| Exponent::digits(bits, width) + (1 << (width - 1));
    (2..=5).min_by_key(additions).expect("there are widths")
}

fn sums_in_lanes<K: Kernel>(
    rows: &[Vec<Affine<Fp>>],
    factors: &[Vec<Exponent>],
    bits: usize,
) -> Vec<Affine<Fp>> {
    let multiples = |column| Multiples::new(&Point::<K>::column(rows, column), best_width(bits));
    let multiples: Vec<_> = (0..factors.len()).map(multiples).collect();
    let terms: Vec<_> = multiples.iter().zip(factors.iter().map(Vec::as_slice)).collect();
    let mut sums = unpack_all(&[weighted_sum(&terms, bits).to_affine()]);
    sums.truncate(rows.len());
    sums
}

fn checked_and_scaled<K: Kernel>(points: &[Affine<Fp>], scale: &Scalar) -> Vec<Option<Affine<Fp>>> {
    let mut packed = pack::<Affine<K>, _>(points).to_point();
    let in_g1 = packed.lanes_in_g1(&packed.times_x());
    if *scale != Scalar::ONE {
        packed = split_sum([(&SplitBase::new(&packed), &Split::splat(scale))]);
    }
    let lanes = unpack_all(&[packed.to_affine()]).into_iter().take(points.len()).enumerate();
    lanes.map(|(lane, point)| (in_g1 >> lane & 1 == 1).then_some(point)).collect()
}
