//! The four-lane kernel against blst, and its bounds on any input.

use rand::RngExt;

use super::{
    bounds::Bound,
    constants::{FOLD_RATIOS, FOLDS},
    limbs::TOP_MAX,
    *,
};
use crate::{
    kernel::{MODULUS, checks, unpack_all},
    testing::seeded,
};

/// The most that the magnitude of a limb may be.
fn max(limb: usize) -> f64 {
    if limb == 7 { TOP_MAX.floor() } else { RADIX / 2.0 + 4096.0 }
}

/// Each lane is one kind of value, which `seed` picks.
fn extremes(seed: u64) -> Fma<Avx2> {
    let mut rng = seeded(seed);
    let lanes: [[f64; 8]; 4] = array::from_fn(|lane| {
        let kind = if seed == 0 { lane } else { rng.random_range(0..8) };
        array::from_fn(|limb| match kind {
            0 => max(limb),
            1 => -max(limb),
            2 => P[limb],
            3 => 0.0,
            4 | 5 => max(limb) * if rng.random() { 1.0 } else { -1.0 },
            _ => rng.random_range(-max(limb)..max(limb)).round(),
        })
    });
    Fma(array::from_fn(|limb| Avx2::new(lanes.map(|lane| lane[limb]))))
}

#[test]
fn the_instructions_match_blst_with_limbs_at_their_bounds() {
    if Avx2::is_supported() {
        checks::matches_blst(extremes);
        checks::keeps_values::<Fma<Avx2>>();
        let multiples = [extremes(0), extremes(0).neg()];
        assert_eq!(multiples.map(|multiple| multiple.zero_lanes()), [0b1100; 2]);
        assert_eq!(unpack_all::<_, Fp>(&multiples)[6..], [Fp::blank(); 2]);
    }
}

/// The bounds take it on trust that a quotient is the one nearest to the truth, or next to it.
#[test]
fn results_from_extreme_values_keep_the_invariant() {
    for seed in (0..200).filter(|_| Avx2::is_supported()) {
        let (f, g) = (checks::fp12(extremes, seed), checks::fp12(extremes, seed * 7));
        for (index, Fma(limbs)) in checks::all_operations(&f, &g).iter().enumerate() {
            let fits = |limb: usize| limbs[limb].to_array().iter().all(|v| v.abs() <= max(limb));
            assert!((0..8).all(fits), "result {index}, seed {seed}");
        }
    }
}

fn largest() -> Fma<Bound> {
    Fma(array::from_fn(|limb| Bound::splat(max(limb))))
}

/// So does any chain of them, by induction.
#[test]
fn every_operation_keeps_its_limits_and_the_invariant_on_any_input() {
    let f = checks::fp12(|_| largest(), 0);
    let mut results = checks::all_operations(&f, &f);
    results.push(Fma::splat(&Fp::one()));
    for (index, Fma(limbs)) in results.iter().enumerate() {
        assert!((0..8).all(|limb| limbs[limb].max.floor() <= max(limb)), "result {index}");
    }
}

#[test]
#[should_panic = "a column can reach"]
fn the_bounds_refuse_a_factor_of_three_uncarried_terms() {
    let twice = add(&largest().0, &largest().0);
    Fma(twice).mul(&Fma(add(&twice, &largest().0)));
}

#[test]
fn the_constants_are_what_they_claim() {
    let value = |limbs: &[f64; 8]| {
        Fp::from_words(&limbs::join(&array::from_fn(|limb| limbs[limb] + P[limb])))
    };
    assert_eq!(limbs::join(&P), MODULUS);
    assert_eq!(FOLDS[7], P.map(|limb| -limb));
    let radix = Fp::from_words(&[1 << 48, 0, 0, 0, 0, 0]);
    let top = |limbs: &[f64; 8]| limbs[7] + limbs[6] / RADIX;
    let is_near = |ratio: f64, to: f64| (ratio / to - 1.0).abs() <= 2.0 * f64::EPSILON;
    assert!(is_near(TOP_RATIO, 1.0 / top(&P)));
    for (index, ratio) in FOLD_RATIOS.into_iter().enumerate() {
        let power = (0..9 + index).fold(Fp::one(), |power, _| power.mul(&radix));
        assert_eq!(value(&FOLDS[index]), power);
        assert!(is_near(ratio, top(&FOLDS[index]) / top(&P)));
    }
}
