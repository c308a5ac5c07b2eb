//! What the tests of every vector kernel check against blst.

use super::{Field, Fp, Fp12, Kernel, MODULUS, Packed, pack_all, unpack_all};

/// An element whose parts come from `extremes`. Under seed zero they are all alike, so that some
/// lane has every limb at its bound.
pub fn fp12<K: Kernel>(extremes: impl Fn(u64) -> K, seed: u64) -> Fp12<K> {
    let mut value = Fp12::blank();
    for part in 0..12 {
        *value.part_mut(part) = extremes(seed * (12 + part as u64));
    }
    value
}

/// Every operation of a kernel on the same operands, in one list.
pub fn all_operations<K: Kernel>(f: &Fp12<K>, g: &Fp12<K>) -> Vec<K> {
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
    K::mul_by_lines(&mut wide[2], &[g.0[0][1], g.0[1][1], g.0[0][2], g.0[1][2]]);
    K::square_cyclotomic(&mut wide[3]);
    K::square_compressed(&mut wide[4]);
    results.extend(wide.iter().flat_map(|value| (0..12).map(|part| *value.part(part))));
    results
}

pub fn matches_blst<K: Kernel>(extremes: impl Fn(u64) -> K) {
    for seed in 0..320 / K::LANES as u64 {
        let (f, g) = (fp12(&extremes, seed), fp12(&extremes, seed * 101));
        let results: Vec<Fp> = unpack_all(&all_operations(&f, &g));
        let operands: Vec<Fp12<Fp>> = unpack_all(&[f, g]);
        for lane in 0..K::LANES {
            let expected = all_operations(&operands[lane], &operands[K::LANES + lane]);
            for (index, expected) in expected.iter().enumerate() {
                assert_eq!(
                    results[K::LANES * index + lane],
                    *expected,
                    "result {index}, seed {seed}"
                );
            }
        }
    }
}

pub fn keeps_values<K: Kernel>() {
    let mut largest = Fp(blst::blst_fp { l: MODULUS });
    largest.0.l[0] -= 1;
    let smallest = Fp(blst::blst_fp { l: [1, 0, 0, 0, 0, 0] });
    let values = [Fp::blank(), Fp::one(), Fp::one().neg(), largest, smallest, largest.square()];
    let packs: Vec<K> = pack_all(&values);
    assert_eq!(unpack_all::<_, Fp>(&packs), [&values[..], &[Fp::blank(); 2]].concat());
    let zeros = packs.iter().enumerate().map(|(at, pack)| pack.zero_lanes() << (at * K::LANES));
    assert_eq!(zeros.sum::<u8>(), 0b1100_0001);
    for value in values {
        assert_eq!(unpack_all::<_, Fp>(&[K::splat(&value)]), vec![value; K::LANES]);
    }
}
