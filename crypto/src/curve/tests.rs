//! Every kernel against plain blstrs.

use blstrs::{G1Affine, G1Projective, G2Affine, Scalar, pairing};
use ff::Field as _;
use group::{CurveAffine, Group as _};
use rand::{Rng, RngExt};

use super::*;
use crate::{
    kernel::{Field, Fp, Fp2, Packed, pack, pack_all, unpack_all},
    testing::{from_gt, g1, g2, gt, kernel_tests, scalars, seeded, stray_point},
};

/// Eleven scalars, so that a second pack is part-filled.
fn edge_scalars() -> Vec<Scalar> {
    let small = [0, 1, 16, 128, u64::MAX].map(Scalar::from);
    let half = Scalar::from(2).invert().unwrap();
    [&small[..], &[-Scalar::ONE, half, curve_parameter()], &scalars(3, 7)].concat()
}

fn points<K: Kernel>(logarithms: &[Scalar]) -> Vec<Point<K>> {
    pack_all(&logarithms.iter().map(|&scalar| g1(scalar).to_point()).collect::<Vec<_>>())
}

#[track_caller]
fn assert_logarithms<K: Kernel>(points: &[Point<K>], logarithms: impl Iterator<Item = Scalar>) {
    let expected: Vec<_> = logarithms.map(g1).collect();
    assert_eq!(
        unpack_all::<_, Affine<Fp>>(&Point::to_affine_all(points))[..expected.len()],
        expected
    );
}

fn exponents(scalars: &[Scalar]) -> Vec<Exponent> {
    scalars.iter().map(Exponent::from).collect()
}

fn reduce<K: Kernel>(values: &[Fp12<K>], count: usize) -> Vec<Fp12<Fp>> {
    unpack_all(&final_exponentiation(values))[..count].to_vec()
}

kernel_tests! {
    fn addition_is_right_for_equal_opposite_and_identity_points<K>() {
        let (a, b, zero) = (scalars(1, 1)[0], scalars(1, 2)[0], Scalar::ZERO);
        let rotated = a.rotated(4);
        let left = [a, a, a, a, zero, zero, a, a, b];
        let right = [b, a, -a, zero, b, zero, rotated, -rotated, a];
        let pairs = points::<K>(&left).into_iter().zip(points(&right));
        let sums: Vec<_> = pairs.map(|(left, right)| left.plus(&right)).collect();
        assert_logarithms(&sums, left.iter().zip(right).map(|(left, right)| left + right));
        let doubles: Vec<_> = sums.iter().map(Point::doubled).collect();
        assert_logarithms(&doubles, left.iter().zip(right).map(|(left, right)| (left + right).double()));
    }

    fn rotation_multiplies_by_powers_of_x_in_both_groups<K>() {
        let logarithms = &edge_scalars()[..3];
        let elements: Vec<Fp12<K>> = pack_all(&logarithms.iter().copied().map(gt).collect::<Vec<_>>());
        for power in 0..6 {
            let expected = logarithms.iter().map(|scalar| scalar.rotated(power));
            let points: Vec<_> = points::<K>(logarithms).iter().map(|p| p.rotated(power)).collect();
            assert_logarithms(&points, expected.clone());
            let elements: Vec<_> = elements.iter().map(|element| element.rotated(power)).collect();
            assert_eq!(unpack_all::<_, Fp12<Fp>>(&elements)[..3], expected.map(gt).collect::<Vec<_>>());
        }
    }

    fn a_fixed_base_takes_any_scalar<K>() {
        let (base, scalars) = (scalars(1, 3)[0], edge_scalars());
        for width in [3, 5, 8] {
            let table = FixedBase::<Point<K>>::new(&g1(base).to_point(), width);
            let products: Vec<_> =
                exponents(&scalars).chunks(K::LANES).map(|pack| table.times_vartime(pack)).collect();
            assert_logarithms(&products, scalars.iter().map(|scalar| scalar * base));
        }
    }

    fn linear_combinations_match_blstrs<K>() {
        let repeated = [edge_scalars(), edge_scalars()].concat();
        for count in [1, 7, 8, 9, 22] {
            let logarithms = &repeated[..count];
            let rows = [repeated.iter().rev().copied().collect(), scalars(count, 4), vec![Scalar::ZERO; count]];
            let sums = linear_combinations::<K>(
                &logarithms.iter().copied().map(g1).collect::<Vec<_>>(),
                &rows.each_ref().map(|row| exponents(row)),
            );
            assert_eq!(sums, rows.map(|row| g1(row.iter().zip(logarithms).map(|(a, b)| a * b).sum())));
        }
    }

    fn short_sums_match_blstrs_and_only_a_sum_outside_g1_is_refused<K>() {
        let scale = scalars(1, 7)[0];
        let factors = [Scalar::from(3), -Scalar::from(u64::MAX), Scalar::ZERO, -Scalar::ONE];
        // (0, 2) has order three.
        let torsion = Affine { x: Fp::blank(), y: Fp::one().times::<2>() }.to_point();
        for rows in [1, 2, 9] {
            let logarithms = scalars(4 * rows, 8);
            let sums = |shifted: Option<usize>| {
                let mut points: Vec<_> = logarithms.iter().copied().map(g1).collect();
                if let Some(at) = shifted {
                    points[at] = points[at].to_point().plus(&torsion).to_affine();
                }
                let points = decode_on_curve::<K>(encode_g1(&points).as_chunks().0).unwrap();
                scaled_sums_vartime::<K>(&points, &factors, &scale)
            };
            let sum = |row: &[Scalar]| row.iter().zip(factors).map(|(a, b)| a * b).sum::<Scalar>();
            let expected = Some(logarithms.chunks(4).map(|row| g1(sum(row) * scale)).collect());
            assert_eq!(sums(None), expected);
            assert_eq!(sums(Some(0)), expected, "three times the shift is nothing");
            assert_eq!(sums(Some(4 * rows - 1)), None);
        }
    }

    fn a_short_sum_takes_any_factor_and_equal_or_opposite_points<K>() {
        let (distinct, one) = (scalars(11, 9), Scalar::ONE);
        for (logarithms, factors) in [
            (&distinct[..], &edge_scalars()[..]),
            (&distinct, &(1..12).map(|n| Scalar::from(n * n * n)).collect::<Vec<_>>()),
            (&edge_scalars(), &distinct),
            (&[one, one], &[one, one]),
            (&[one, -one, one], &[one; 3]),
            (&[one, -one.double()], &[one.double(), one]),
        ] {
            let points: Vec<_> = logarithms.iter().copied().map(g1).collect();
            let points = decode_on_curve::<K>(encode_g1(&points).as_chunks().0).unwrap();
            let sum = g1(logarithms.iter().zip(factors).map(|(a, b)| a * b).sum());
            assert_eq!(scaled_sums_vartime::<K>(&points, factors, &one), Some(vec![sum]));
        }
    }

    fn pairings_match_blstrs_bit_for_bit<K>() {
        let left: Vec<_> = edge_scalars().into_iter().map(g1).collect();
        let mut right: Vec<_> = edge_scalars().into_iter().map(g2).collect();
        right.rotate_left(1);
        let lines = LineTable::<K>::new(right.iter().copied());
        let packs: Vec<Affine<K>> = pack_all(&left);
        let loops: Vec<_> = (0..packs.len()).map(|i| miller_loop(&[(packs[i], lines.get(i))])).collect();
        let expected = left.iter().zip(&right).map(|(p, q)| from_gt(pairing(&p.into(), q)));
        assert_eq!(reduce(&loops, left.len()), expected.collect::<Vec<_>>());
    }

    fn terms_of_a_miller_loop_add_up<K>() {
        // As many as the largest leaf has, so that the model sees the longest run of lines.
        let (left, right) = (scalars(16, 5), scalars(16, 6));
        let points: Vec<Affine<K>> = left.iter().map(|&scalar| pack(&[g1(scalar)])).collect();
        let fixed: Vec<Affine<Fp2<K>>> = right.iter().map(|&s| pack(&[Affine::from(&g2(s))])).collect();
        let lines = Lines::of_all(&fixed);
        let product = miller_loop(&points.into_iter().zip(&lines).collect::<Vec<_>>());
        assert_eq!(reduce(&[product], 1), [gt(left.iter().zip(&right).map(|(a, b)| a * b).sum())]);
    }

    fn decoding_agrees_with_blstrs_on_any_bytes<K>() {
        let mut rng = seeded(8);
        let mut encodings: Vec<_> = edge_scalars().into_iter().map(|s| g1(s).to_bytes()).collect();
        for flags in 0..8 {
            // Zero is also the abscissa of the points of order three.
            for mut encoding in [encodings[1], [0; G1_BYTES], [0xff; G1_BYTES]] {
                encoding[0] = encoding[0] & 0x1f | flags << 5;
                encodings.push(encoding);
            }
            let mut random = [0; G1_BYTES];
            rng.fill_bytes(&mut random);
            random[0] = rng.random_range(0x80..0x9a);
            encodings.push(random);
        }
        for pack in encodings.chunks(K::LANES) {
            for (encoding, point) in pack.iter().zip(decode_g1::<K>(pack).points) {
                let expected = G1Affine::from_compressed(encoding).into_option();
                assert_eq!(point.ok(), expected.as_ref().map(Affine::from), "{encoding:02x?}");
            }
        }
    }

    fn decoding_in_g2_agrees_with_blstrs_on_any_bytes<K>() {
        let mut encodings: Vec<_> = edge_scalars().into_iter().map(|s| g2(s).to_compressed()).collect();
        for flags in 0..8 {
            for mut encoding in [encodings[1], [0; G2_BYTES], [0xff; G2_BYTES]] {
                encoding[0] = encoding[0] & 0x1f | flags << 5;
                encodings.push(encoding);
            }
            // Of small abscissas, some are off the curve and the others outside G2.
            for first in [0x80, 0xc0] {
                let mut small = [0; G2_BYTES];
                (small[0], small[G2_BYTES - 1]) = (first, flags);
                encodings.push(small);
            }
        }
        let is_on_curve = |bytes| bool::from(G2Affine::from_compressed_unchecked(bytes).is_some());
        let expected: Vec<_> = encodings.iter().map(|e| G2Affine::from_compressed(e).into_option()).collect();
        assert!(encodings.iter().zip(&expected).any(|(e, point)| is_on_curve(e) && point.is_none()));
        assert_eq!(encodings.chunks(K::LANES).flat_map(decode_g2::<K>).collect::<Vec<_>>(), expected);
    }

    fn decoding_says_what_is_wrong<K>() {
        let stray = G1Affine::from_compressed_unchecked(&stray_point(true)).unwrap();
        let shifted = (G1Projective::generator() + stray).to_compressed();
        for (encoding, fault) in [
            ([0xff; G1_BYTES], BadPoint::Encoding),
            (stray_point(false), BadPoint::OffCurve),
            (stray_point(true), BadPoint::OutsideSubgroup),
            (shifted, BadPoint::OutsideSubgroup),
        ] {
            assert_eq!(decode_g1::<K>(&[encoding]).points, [Err(fault)]);
        }
    }
}

#[test]
fn constant_time_multiplication_matches_blstrs_in_all_three_groups() {
    let in_g1 = FixedBase::<Point<Fp>>::new(&g1(Scalar::ONE).to_point(), 5);
    let in_g2 =
        FixedBase::<Point<Fp2<Fp>>>::new(&Affine::from(&G2Affine::generator()).to_point(), 6);
    let in_gt = FixedBase::<Fp12<Fp>>::new(&gt(Scalar::ONE), 4);
    for scalar in edge_scalars() {
        assert_eq!(in_g1.times(&scalar).to_affine(), g1(scalar));
        assert_eq!(G2Affine::from(&in_g2.times(&scalar).to_affine()), g2(scalar));
        assert_eq!(in_gt.times(&scalar), gt(scalar));
    }
}

#[test]
fn an_unprepared_miller_loop_allows_for_the_identity() {
    let [zero, two, three] = [0, 2, 3].map(Scalar::from);
    let terms = [(g1(zero), g2(two)), (g1(two), g2(three)), (g1(three), g2(zero))];
    assert_eq!(reduce(&[miller_loop_unprepared(&terms)], 1), [gt(two * three)]);
    assert_eq!(miller_loop_unprepared(&terms[..1]), Fp12::blank());
}

#[test]
fn inversion_leaves_zero_alone() {
    let two = Fp::one().times::<2>();
    let mut values = [two, Fp::blank(), Fp::one()];
    Fp::invert_all(&mut values);
    assert_eq!(values, [two.inverse(), Fp::blank(), Fp::one()]);
}
