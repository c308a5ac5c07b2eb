//! The eight-lane kernel against blst, on random values and with limbs at their bounds.

use rand::RngExt;
use sotto_types::ValidatorId;

use super::*;
use crate::{
    Batch, Cancel,
    kernel::{checks, unpack_all},
    testing::{Chain, messages, seeded},
};

/// The most that a top limb may be.
const TOP_MAX: u64 = (1 << 26) - 1;

/// Each lane is one kind of value, in an order that `seed` picks. To the model, every limb spans
/// all that the invariant allows.
fn extremes<L: Lanes>(seed: u64) -> Ifma<L> {
    let mut rng = seeded(seed);
    let max = |limb| if limb == 7 { TOP_MAX } else { LIMB_MASK };
    let mut lanes: [[u64; 8]; 8] = [
        [0; 8],
        P,
        array::from_fn(|limb| P[limb] - u64::from(limb == 0)),
        array::from_fn(max),
        array::from_fn(|limb| if limb == 7 { TOP_MAX } else { 0 }),
        array::from_fn(|limb| if rng.random() { max(limb) } else { 0 }),
        array::from_fn(|limb| rng.random_range(0..=max(limb))),
        array::from_fn(|limb| rng.random_range(0..=reduced_max(limb))),
    ];
    lanes.rotate_left(rng.random_range(0..8));
    Ifma(array::from_fn(|limb| L::from_words(lanes.map(|lane| lane[limb]), max(limb))))
}

fn matches_blst<L: Lanes>() {
    checks::matches_blst(extremes::<L>);
}

fn keeps_values<L: Lanes>() {
    checks::keeps_values::<Ifma<L>>();
}

fn knows_zero<L: Lanes>() {
    let extremes = extremes::<L>(0);
    let lanes: Vec<Fp> = unpack_all(&[extremes]);
    let zeros = (0..8).map(|lane| lanes[lane].zero_lanes() << lane).sum::<u8>();
    assert_eq!((extremes.zero_lanes(), zeros.count_ones() >= 2), (zeros, true));
    let mut multiple = Ifma::<L>(constant(&P));
    for _ in 0..600 {
        assert_eq!((multiple.zero_lanes(), multiple.add(&Ifma::one()).zero_lanes()), (0xff, 0));
        multiple = multiple.add(&Ifma(constant(&P)));
    }
}

/// Runs a generic test on the model, and on the real lanes where the processor has them.
macro_rules! on_all_lanes {
    ($test:ident) => {
        $test::<Model>();
        #[cfg(target_arch = "x86_64")]
        if Avx512::is_supported() {
            $test::<Avx512>();
        }
    };
}

#[test]
fn every_operation_matches_blst_with_limbs_at_their_bounds() {
    on_all_lanes!(matches_blst);
}

#[test]
fn packing_keeps_every_value() {
    on_all_lanes!(keeps_values);
}

#[test]
fn every_multiple_of_p_is_zero() {
    on_all_lanes!(knows_zero);
}

#[test]
fn results_stay_within_the_documented_bounds_on_any_input() {
    let (f, g) = (checks::fp12(extremes::<Model>, 1), checks::fp12(extremes::<Model>, 2));
    let below = |value: &Ifma<Model>, multiple: u64| value.0[7].max() < multiple * (P[7] + 1);
    let (a, b) = (f.part(0), g.part(0));
    let [scaled, _] = Ifma::mul_by_factor(&f.0[0][0], &b.to_factor()).0;
    assert!(below(&a.sub(b), 2) && below(&a.mul(b), 6) && below(&scaled, 9));
    let product = f.mul(&g);
    assert!((0..12).all(|part| below(product.part(part), 6)));
}

#[test]
#[should_panic = "a factor can lie outside 52 bits"]
fn the_model_refuses_an_uncarried_factor_whatever_its_value() {
    let zero = Ifma::<Model>::splat(&Fp::blank());
    product(&add(&zero.0, &zero.0), &zero.0);
}

#[test]
#[should_panic = "a factor can lie outside 52 bits"]
fn the_model_refuses_to_subtract_what_could_have_grown_too_far() {
    let zero = Ifma::<Model>::splat(&Fp::blank());
    zero.sub(&zero.times::<12>().times::<12>().times::<12>());
}

/// Counts are the same on every machine, so this holds the kernel's speed where it cannot run.
#[test]
fn a_batch_keeps_to_its_count_of_multiplications() {
    const SIZE: usize = 63;
    let chain = Chain::on_every_kernel("btx".parse().unwrap(), &[1], SIZE).last().unwrap();
    let (node, sealed) =
        (&chain.node, (0..SIZE).map(|index| chain.seal(index)).collect::<Vec<_>>());
    let sharer = node.sharer(ValidatorId(0), &chain.keys.secret_keys[0]).unwrap();
    // The first batch also builds the lines.
    chain.block(0, &sealed).open();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    one_thread.install(|| {
        let (verdicts, verify) = Model::counted(|| node.verify(&sealed));
        let ciphertexts = verdicts.into_iter().map(Result::unwrap).collect();
        let batch = Batch { context: Default::default(), time: Default::default(), ciphertexts };
        let (shares, share) = Model::counted(|| [(ValidatorId(0), sharer.share(&batch))]);
        let (cross, precompute) =
            Model::counted(|| node.precompute(&batch, &Cancel::default()).unwrap());
        let (key, combine) = Model::counted(|| node.combine(&batch, &cross, &shares).unwrap());
        let (opened, open) = Model::counted(|| node.open(&batch, &cross, &key));
        assert_eq!(opened.plaintexts, messages(SIZE));

        for (phase, count, limit) in [
            ("verify", verify, 90_000),
            ("share", share, 33_000),
            ("precompute", precompute, 380_000),
            ("combine and open", combine + open, 260_000),
        ] {
            let each = count / SIZE as u64;
            println!("{phase}: {each} IFMA instructions a ciphertext");
            assert!((limit / 2..limit).contains(&each), "{phase} takes {each}");
        }
    });
}
