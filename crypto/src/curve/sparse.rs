//! One weighted sum of public points, in few and cheap additions.
//!
//! Each factor is recoded so that few of its digits are not zero. The terms of each place are
//! then added in affine coordinates, all places at once, so that they share their inversions.

use blstrs::{G1Affine, G1Projective};
use group::{Curve, Group as _};

use super::{Affine, Exponent};
use crate::kernel::{Fp, Kernel, pack_all, unpack_all};

/// `None` in the rare case that some addition has equal or opposite points, or the identity.
pub(super) fn sum_vartime<K: Kernel>(
    points: &[Affine<Fp>],
    factors: &[Exponent],
) -> Option<Affine<Fp>> {
    let bits = factors.iter().map(Exponent::bits_vartime).max().unwrap_or_default();
    // A table does not repay its inversions on short factors.
    let width = if bits < 32 { 2 } else { 4 };
    let mut odd_multiples = vec![points.to_vec()];
    if width > 2 {
        let twice = add_all::<K>(points, None)?;
        while odd_multiples.len() < 1 << (width - 2) {
            odd_multiples.push(add_all::<K>(odd_multiples.last()?, Some(&twice))?);
        }
    }

    let mut places = vec![Vec::new(); bits + 1];
    for (index, factor) in factors.iter().enumerate() {
        for (place, digit) in factor.sparse_digits_vartime(width) {
            let multiple = odd_multiples[digit.unsigned_abs() as usize / 2][index];
            places[place].push(if digit < 0 { multiple.negated() } else { multiple });
        }
    }
    while places.iter().any(|terms| terms.len() > 1) {
        let pairs = places.iter().flat_map(|terms| terms.as_chunks().0);
        let (left, right): (Vec<_>, Vec<_>) = pairs.map(|[left, right]| (*left, *right)).unzip();
        let mut sums = add_all::<K>(&left, Some(&right))?.into_iter();
        for terms in &mut places {
            let pairs = terms.len() / 2;
            terms.splice(..2 * pairs, sums.by_ref().take(pairs));
        }
    }

    // What is left is one long chain, with nothing to fill the lanes.
    let horner = |sum: G1Projective, terms: &Vec<Affine<Fp>>| {
        terms.iter().fold(sum.double(), |sum, term| sum + G1Affine::from(term))
    };
    Some((&places.iter().rev().fold(G1Projective::identity(), horner).to_affine()).into())
}

/// Each point plus its addend, or else plus itself.
fn add_all<K: Kernel>(
    points: &[Affine<Fp>],
    addends: Option<&[Affine<Fp>]>,
) -> Option<Vec<Affine<Fp>>> {
    let is_ordinary = |(index, point): (usize, &Affine<Fp>)| {
        let addend = addends.map(|addends| &addends[index]);
        point.identity_lanes() == 0
            && addend.is_none_or(|addend| addend.identity_lanes() == 0 && addend.x != point.x)
    };
    points.iter().enumerate().all(is_ordinary).then(|| {
        let mut sums: Vec<Affine<K>> = pack_all(points);
        Affine::add_all(&mut sums, addends.map(pack_all).as_deref());
        let mut sums = unpack_all(&sums);
        sums.truncate(points.len());
        sums
    })
}
