//! The eight-lane kernel against blst, on random values and with limbs at their bounds.

use rand::RngExt;
use sotto_types::ValidatorId;

use super::*;
use crate::{
    Batch, Cancel,
    kernel::{pack, unpack_all},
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

fn extreme_fp12<L: Lanes>(seed: u64) -> Fp12<Ifma<L>> {
    let mut value = Fp12::blank();
    for part in 0..12 {
        // Under seed zero all parts are alike, so that some lane has every limb at its bound.
        *value.part_mut(part) = extremes(seed * (12 + part as u64));
    }
    value
}

/// Every operation of a kernel on the same operands, in one list.
fn all_operations<K: Kernel>(f: &Fp12<K>, g: &Fp12<K>) -> Vec<K> {
    let ([a, b], [c, d]) = (&f.0[0][0].0, &g.0[0][0].0);
    let mut inverses = [*a, *b, *c];
    K::invert_all(&mut inverses);
    let mut results = vec![a.add(c), a.sub(c), a.neg(), a.mul(c), a.square(), K::one()];
    results.extend([a.times::<2>(), a.times::<3>(), a.times::<8>(), a.times_3b()]);
    results.push(K::sum_of_products(a, b, c, d));
    results.extend(K::mul_by_factor(&f.0[0][0], &c.to_factor()).0);
    results.extend(inverses);
    results.extend([f.0[0][1].mul(&g.0[1][2]).0, f.0[1][0].square().0].as_flattened());

    let mut wide = [f.mul(g), *f, *f, *f, *f];
    K::square_fp12(&mut wide[1]);
    K::mul_by_line(&mut wide[2], &g.0[0][1], &g.0[1][1]);
    K::square_cyclotomic(&mut wide[3]);
    K::square_compressed(&mut wide[4]);
    results.extend(wide.iter().flat_map(|value| (0..12).map(|part| *value.part(part))));
    results
}

fn matches_blst<L: Lanes>() {
    for (first, second) in (0..40).map(|seed| (seed, seed * 101)) {
        let (f, g) = (extreme_fp12::<L>(first), extreme_fp12::<L>(second));
        let results: Vec<Fp> = unpack_all(&all_operations(&f, &g));
        let operands: Vec<Fp12<Fp>> = unpack_all(&[f, g]);
        for lane in 0..8 {
            let expected = all_operations(&operands[lane], &operands[8 + lane]);
            for (index, expected) in expected.iter().enumerate() {
                assert_eq!(results[8 * index + lane], *expected, "result {index}, seed {first}");
            }
        }
    }
}

fn keeps_values<L: Lanes>() {
    let largest = Fp(blst_fp { l: limbs::join(&array::from_fn(|i| P[i] - u64::from(i == 0))) });
    let smallest = Fp(blst_fp { l: [1, 0, 0, 0, 0, 0] });
    let values = [Fp::blank(), Fp::one(), Fp::one().neg(), largest, smallest, largest.square()];
    let packed: Ifma<L> = pack(&values);
    assert_eq!(unpack_all::<_, Fp>(&[packed]), [&values[..], &[Fp::blank(); 2]].concat());
    assert_eq!(packed.zero_lanes(), 0b1100_0001);
    for value in values {
        assert_eq!(unpack_all::<_, Fp>(&[Ifma::<L>::splat(&value)]), [value; 8]);
    }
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
    let (f, g) = (extreme_fp12::<Model>(1), extreme_fp12::<Model>(2));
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
            ("share", share, 39_000),
            ("precompute", precompute, 520_000),
            ("combine and open", combine + open, 285_000),
        ] {
            let each = count / SIZE as u64;
            println!("{phase}: {each} IFMA instructions a ciphertext");
            assert!((limit / 2..limit).contains(&each), "{phase} takes {each}");
        }
    });
}
