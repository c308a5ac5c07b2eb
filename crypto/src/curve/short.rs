//! Weighted sums of points from strangers, where the weights are short multiples of one scalar.
//!
//! Checking that each point is in G1 would cost more than the sum. Only the sum is checked.

use blstrs::Scalar;
use ff::Field as _;

use super::{
    Affine, Exponent, Multiples, Point, Split, SplitBase, encoding::OnCurve, linear_combinations,
    multiply::best_width, split_sum, weighted_sum,
};
use crate::{
    kernel::{Fp, Kernel, MAX_LANES, pack, unpack_all},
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
        let magnitudes = [magnitudes];
        parallel::map(rows.len(), |row| linear_combinations::<K>(&rows[row], &magnitudes, bits)[0])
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
