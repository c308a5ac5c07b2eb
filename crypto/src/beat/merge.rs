//! One validator's Σ λ·γ in G2, at many positions at once.
//!
//! The factors are public and the same at every position. So all lanes follow one chain of
//! additions, with few digits that are not zero, in affine coordinates with shared inversions.

use blstrs::Scalar;

use crate::{
    curve::{Affine, Exponent},
    kernel::{Field, Fp2, Kernel},
};

const WIDTH: usize = 5;
/// How many units have their multiples in memory at once.
const UNITS_PER_CHAIN: usize = 8;

/// A point for each position, in packs.
pub(super) type Column<K> = Vec<Affine<Fp2<K>>>;

/// The sum of each unit's column times its factor, or `None` for the identity. The columns must be
/// multiples of one column, which holds no identity but in spare lanes.
pub(super) fn weighted_vartime<K: Kernel>(
    column: impl Fn(usize) -> Column<K>,
    factors: &[Scalar],
) -> Option<Column<K>> {
    let mut total = None;
    for (chain, factors) in factors.chunks(UNITS_PER_CHAIN).enumerate() {
        let mut places = vec![Vec::new(); u64::BITS as usize + 1];
        let mut tables: Vec<Vec<Column<K>>> = Vec::new();
        for (unit, factor) in (chain * UNITS_PER_CHAIN..).zip(factors) {
            for (power, part) in Exponent::split_vartime(factor).into_iter().enumerate() {
                for (place, digit) in Exponent::from(part).sparse_digits_vartime(WIDTH) {
                    places[place].push((tables.len(), digit));
                }
                tables.push(match tables.last().filter(|_| power > 0) {
                    Some(lower) => lower.iter().map(|c| Affine::all_times_minus_x(c)).collect(),
                    None => odd_multiples(column(unit)),
                });
            }
        }
        let mut sum: Option<Column<K>> = None;
        for terms in places.iter().rev() {
            if let Some(sum) = &mut sum {
                Affine::add_all(sum, None);
            }
            for &(table, digit) in terms {
                let multiple = &tables[table][usize::from(digit.unsigned_abs() / 2)];
                sum = match digit {
                    0.. => add(sum, multiple),
                    _ => add(sum, &multiple.iter().map(Affine::negated).collect()),
                };
            }
        }
        if let Some(sum) = sum {
            total = add(total, &sum);
        }
    }
    total
}

fn odd_multiples<K: Kernel>(column: Column<K>) -> Vec<Column<K>> {
    let mut twice = column.clone();
    Affine::add_all(&mut twice, None);
    let mut multiples = vec![column];
    for _ in 1..1 << (WIDTH - 2) {
        multiples.extend(add(multiples.last().cloned(), &twice));
    }
    multiples
}

/// Points that are equal or opposite at one position are so at all, so the first lane decides.
fn add<K: Kernel>(sum: Option<Column<K>>, addend: &Column<K>) -> Option<Column<K>> {
    let Some(mut sum) = sum else { return Some(addend.clone()) };
    let is_same = |a: &Fp2<K>, b| a.sub(b).zero_lanes() & 1 == 1;
    let addend = match is_same(&sum[0].x, &addend[0].x) {
        false => Some(&addend[..]),
        true if is_same(&sum[0].y, &addend[0].y) => None,
        true => return None,
    };
    Affine::add_all(&mut sum, addend);
    Some(sum)
}

#[cfg(test)]
mod tests {
    use ff::Field as _;

    use super::*;
    use crate::{
        kernel::{Fp, pack_all, unpack_all},
        testing::{g2, kernel_tests, scalars},
    };

    kernel_tests! {
        fn sums_match_blstrs_also_where_points_meet_or_cancel<K>() {
            let (positions, one, random) = (scalars(5, 1), Scalar::ONE, scalars(18, 2));
            for (units, factors) in [
                (&random[..9], &random[9..]),
                (&[one, one], &[one, one]),
                (&[one, one, one], &[one, -one, one.double()]),
                (&[one, -one], &[one, one]),
                (&[one], &[-one.double()]),
            ] {
                let at_all = |unit: Scalar| -> Vec<Affine<Fp2<Fp>>> {
                    positions.iter().map(|position| Affine::from(&g2(position * unit))).collect()
                };
                let sum = weighted_vartime::<K>(|unit| pack_all(&at_all(units[unit])), factors);
                let total: Scalar = units.iter().zip(factors).map(|(a, b)| a * b).sum();
                let expected = (total != Scalar::ZERO).then(|| at_all(total));
                assert_eq!(sum.map(|sum| unpack_all(&sum)[..5].to_vec()), expected);
            }
        }
    }
}
