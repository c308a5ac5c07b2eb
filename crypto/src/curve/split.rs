//! Multiplying with half the doublings, by the method of Gallant, Lambert and Vanstone: a scalar
//! is a + b·x², where a and b have 128 bits and multiplying by x² is almost free.
//!
//! Everything here is constant-time in its scalars.

use blstrs::Scalar;
use subtle::{Choice, ConditionallySelectable};
use zeroize::Zeroizing;

use super::{
    Affine, Exponent, MINUS_X, Multiples, Point, Rotate, linear_combinations, weighted_sum,
};
use crate::{
    kernel::{Fp, Kernel, MAX_LANES, Packed, unpack_all},
    parallel,
};

const X_SQUARED: u128 = (MINUS_X as u128).pow(2);
const WIDTH: usize = 5;

/// The two halves of a scalar in each lane.
pub(crate) struct Split([Vec<Exponent>; 2]);

impl Split {
    pub fn each(scalars: impl Iterator<Item = Scalar>) -> Self {
        let mut halves = [(); 2].map(|()| Vec::with_capacity(MAX_LANES));
        for scalar in scalars {
            let [low, high] = divide(&scalar);
            halves[0].push(low);
            halves[1].push(high);
        }
        Self(halves)
    }

    /// The same scalar in every lane.
    pub fn splat(scalar: &Scalar) -> Self {
        Self(divide(scalar).map(|half| vec![half; MAX_LANES]))
    }
}

/// The remainder and the quotient by x², a bit at a time. The groups' order is below x⁴.
fn divide(scalar: &Scalar) -> [Exponent; 2] {
    let bytes = Zeroizing::new(scalar.to_bytes_le());
    let [low, mut remainder] = [0, 1].map(|half| u128::from_le_bytes(bytes.as_chunks().0[half]));
    let mut quotient = 0;
    for bit in (0..u128::BITS).rev() {
        let doubled = remainder << 1 | low >> bit & 1;
        let (reduced, borrow) = doubled.overflowing_sub(X_SQUARED);
        let fits = (remainder >> 127) as u8 | u8::from(!borrow);
        remainder = u128::conditional_select(&doubled, &reduced, Choice::from(fits));
        quotient = quotient << 1 | u128::from(fits);
    }
    [remainder, quotient].map(Exponent::from_u128)
}

/// The multiples of a pack of elements, and of those times x².
pub(crate) struct SplitBase<G>([Multiples<G>; 2]);

impl<G: Rotate> SplitBase<G> {
    pub fn new(base: &G) -> Self {
        let multiples = Multiples::new(base, WIDTH);
        let rotated = multiples.times_x_squared();
        Self([multiples, rotated])
    }
}

/// In each lane, the sum over one or more `terms` of base times scalar.
pub(crate) fn split_sum<'a, G: Rotate + Packed>(
    terms: impl IntoIterator<Item = (&'a SplitBase<G>, &'a Split)>,
) -> G {
    let halves = |(base, split): (&'a SplitBase<G>, &'a Split)| {
        base.0.iter().zip(split.0.iter().map(Vec::as_slice))
    };
    weighted_sum(&terms.into_iter().flat_map(halves).collect::<Vec<_>>(), u128::BITS as usize)
}

/// For each row of points, its sum weighted by each list of scalars. The rows have one length,
/// and no list is shorter.
pub(crate) fn weighted_rows<K: Kernel>(
    rows: &[Vec<Affine<Fp>>],
    lists: &[&[Scalar]],
) -> Vec<Vec<Affine<Fp>>> {
    let width = rows[0].len();
    // A long row fills the lanes alone, and its doublings are shared among enough points.
    if width > if rows.len() < K::LANES { K::FEW + 2 } else { 64 } {
        let exponents = |list: &&[Scalar]| list[..width].iter().map(Exponent::from).collect();
        let exponents: Vec<_> = lists.iter().map(exponents).collect();
        return parallel::map(rows.len(), |row| linear_combinations::<K>(&rows[row], &exponents));
    }
    let split = |list: &&[Scalar]| list[..width].iter().map(Split::splat).collect();
    let lists: Vec<Vec<Split>> = lists.iter().map(split).collect();
    parallel::map_packs::<K, _, _>(
        rows,
        |pack| rows_in_lanes::<K>(pack, &lists),
        |single| rows_in_lanes::<Fp>(single, &lists),
    )
}

fn rows_in_lanes<K: Kernel>(
    rows: &[Vec<Affine<Fp>>],
    lists: &[Vec<Split>],
) -> Vec<Vec<Affine<Fp>>> {
    let base = |column| SplitBase::new(&Point::<K>::column(rows, column));
    let bases: Vec<_> = (0..rows[0].len()).map(base).collect();
    let sums = parallel::map(lists.len(), |list| split_sum(bases.iter().zip(&lists[list])));
    let sums: Vec<Affine<Fp>> = unpack_all(&Point::to_affine_all(&sums));
    (0..rows.len())
        .map(|lane| sums.iter().skip(lane).step_by(K::LANES).copied().collect())
        .collect()
}
