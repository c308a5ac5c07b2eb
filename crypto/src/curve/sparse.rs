//! One weighted sum of public points, in few and cheap additions.
//!
//! Each factor is recoded so that few of its digits are not zero. The terms of each place are
//! then added in affine coordinates, all places at once, so that they share their inversions.

use std::ops::Range;

use blstrs::{G1Affine, G1Projective};
use group::{Curve, Group as _};

use super::{Affine, Exponent};
use crate::kernel::{Fp, Kernel, gather, pack_all, unpack_all};

/// `None` in the rare case that some addition has equal or opposite points, or the identity.
pub(super) fn sum_vartime<K: Kernel>(
    points: &[Affine<Fp>],
    factors: &[Exponent],
) -> Option<Affine<Fp>> {
    let bits = factors.iter().map(Exponent::bits_vartime).max().unwrap_or_default();
    // A table does not repay its inversions on short factors.
    let width = if bits < 32 { 2 } else { 4 };
    let mut packs: Vec<Affine<K>> = pack_all(points);
    let (count, stride) = (points.len(), packs.len() * K::LANES);
    let entries = |table: usize| table * stride..table * stride + count;
    if points.iter().any(|point| point.identity_lanes() != 0) {
        return None;
    }
    // Table 0 holds the points, table 1 twice them, and tables 2 to 4 three, five and seven times.
    if width > 2 {
        let mut twice = packs.clone();
        Affine::add_all(&mut twice, None);
        packs.extend(twice);
        for table in [0, 2, 3] {
            append_sums(
                &mut packs,
                &entries(table).zip(entries(1)).map(<[_; 2]>::from).collect::<Vec<_>>(),
            )?;
        }
    }
    let negatives = packs.len() * K::LANES;
    packs.extend(packs.iter().map(Affine::negated).collect::<Vec<_>>());

    let mut places = vec![Vec::new(); bits + 1];
    for (index, factor) in factors.iter().enumerate() {
        for (place, digit) in factor.sparse_digits_vartime(width) {
            let table = [0, 2, 3, 4][usize::from(digit.unsigned_abs() / 2)];
            places[place].push(table * stride + index + if digit < 0 { negatives } else { 0 });
        }
    }
    while places.iter().any(|terms| terms.len() > 1) {
        let pairs: Vec<_> = places.iter().flat_map(|terms| terms.as_chunks().0).copied().collect();
        let mut sums = append_sums(&mut packs, &pairs)?;
        for terms in &mut places {
            let pairs = terms.len() / 2;
            terms.splice(..2 * pairs, sums.by_ref().take(pairs));
        }
    }

    // What is left is one long chain, with nothing to fill the lanes.
    let term = |places: &[Vec<usize>]| gather(&packs, |lane| places.get(lane)?.first().copied());
    let terms: Vec<Affine<Fp>> = unpack_all(&places.chunks(K::LANES).map(term).collect::<Vec<_>>());
    let horner = |sum: G1Projective, term| sum.double() + G1Affine::from(term);
    Some((&terms.iter().rev().fold(G1Projective::identity(), horner).to_affine()).into())
}

/// Appends the sum of each pair of elements of `packs`, and says where they are.
fn append_sums<K: Kernel>(
    packs: &mut Vec<Affine<K>>,
    pairs: &[[usize; 2]],
) -> Option<Range<usize>> {
    // Spare lanes repeat a pair, so that no lane has equal points unless a pair does.
    let side = |side: usize| -> Vec<Affine<K>> {
        let pack =
            |pairs: &[[usize; 2]]| gather(packs, |lane| Some(pairs[lane % pairs.len()][side]));
        pairs.chunks(K::LANES).map(pack).collect()
    };
    let (mut sums, addends) = (side(0), side(1));
    if sums.iter().zip(&addends).any(|(a, b)| a.x.sub(&b.x).zero_lanes() != 0) {
        return None;
    }
    Affine::add_all(&mut sums, Some(&addends));
    let start = packs.len() * K::LANES;
    packs.append(&mut sums);
    Some(start..start + pairs.len())
}
