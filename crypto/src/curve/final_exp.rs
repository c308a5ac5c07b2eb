//! The final exponentiation, to the same power as blst's: 3(p¹² − 1)/r.
//!
//! It takes many packs at once, so that they share their inversions. The hard part follows
//! Hayashida, Hayasaka and Teruya, "Efficient Final Exponentiation via Cyclotomic Structure for
//! Pairings over Families of Elliptic Curves"; long runs of squarings follow Karabina, "Squaring
//! in cyclotomic subgroups".

use super::{Group, MINUS_X};
use crate::kernel::{Field, Fp2, Fp12, Kernel, Packed};

/// So many packs make their shared inversions cheap, and still stay in the cache.
pub(crate) const PACKS_PER_RUN: usize = 8;

/// Above this bit of x, ones are too dense to pay for their decompression.
const LAST_COMPRESSED_BIT: u32 = 57;
const _: () = assert!(MINUS_X >> LAST_COMPRESSED_BIT == 105);

pub(crate) fn final_exponentiation<K: Kernel>(values: &[Fp12<K>]) -> Vec<Fp12<K>> {
    // 3(p⁴ − p² + 1)/r = (x − 1)²(x + p)(x² + p² − 1) + 3
    let f = easy_part(values);
    let g = times_each(to_the_x(&f), &f, Fp12::conjugate);
    let g = times_each(to_the_x(&g), &g, Fp12::conjugate);
    let g = times_each(to_the_x(&g), &g, |g| g.frobenius(1));
    let g = times_each(to_the_x(&to_the_x(&g)), &g, |g| g.frobenius(2).mul(&g.conjugate()));
    times_each(g, &f, |f| {
        let mut square = *f;
        K::square_cyclotomic(&mut square);
        square.mul(f)
    })
}

fn times_each<K: Kernel>(
    mut products: Vec<Fp12<K>>,
    values: &[Fp12<K>],
    factor: impl Fn(&Fp12<K>) -> Fp12<K>,
) -> Vec<Fp12<K>> {
    for (product, value) in products.iter_mut().zip(values) {
        *product = product.mul(&factor(value));
    }
    products
}

/// Raises to (p⁶ − 1)(p² + 1), which lands in the cyclotomic subgroup.
fn easy_part<K: Kernel>(values: &[Fp12<K>]) -> Vec<Fp12<K>> {
    // f^(p⁶ − 1) is the square of f's conjugate over f's norm, which lies in Fp6.
    let (adjugates, mut determinants): (Vec<[Fp2<K>; 3]>, Vec<Fp2<K>>) = values
        .iter()
        .map(|f| {
            let [a, b, c] = &f.mul(&f.conjugate()).0[0];
            let adjugate = [
                a.square().sub(&b.mul(c).times_xi()),
                c.square().times_xi().sub(&a.mul(b)),
                b.square().sub(&a.mul(c)),
            ];
            let wrapped = Fp2::sum_of_products(c, &adjugate[1], b, &adjugate[2]).times_xi();
            (adjugate, a.mul(&adjugate[0]).add(&wrapped))
        })
        .unzip();
    Fp2::invert_all(&mut determinants);
    let parts = values.iter().zip(&adjugates).zip(&determinants);
    parts
        .map(|((f, adjugate), inverse)| {
            let inverse_norm =
                Fp12([adjugate.each_ref().map(|c| c.mul(inverse)), [Fp2::blank(); 3]]);
            let unitary = f.conjugate().doubled().mul(&inverse_norm);
            unitary.frobenius(2).mul(&unitary)
        })
        .collect()
}

fn to_the_x<K: Kernel>(values: &[Fp12<K>]) -> Vec<Fp12<K>> {
    let mut powers = low_powers(values, K::square_compressed);
    if decompress(&mut powers).is_none() {
        powers = low_powers(values, K::square_cyclotomic);
    }
    let finish = |powers: &[Fp12<K>]| {
        let (highest, lower) = powers.split_last().expect("x is not zero");
        // The bits from there up are 105, which is (2³ − 1)(2⁴ − 1).
        let product = [3, 4].into_iter().fold(*highest, |base, squarings| {
            let mut power = base;
            (0..squarings).for_each(|_| K::square_cyclotomic(&mut power));
            power.mul(&base.conjugate())
        });
        lower.iter().fold(product, |product, power| product.mul(power)).conjugate()
    };
    powers.chunks(LOW_POWERS).map(finish).collect()
}

const LOW_POWERS: usize = (MINUS_X << (63 - LAST_COMPRESSED_BIT)).count_ones() as usize;

/// Each value to the power of each set bit of −x, up to the last compressed one.
fn low_powers<K: Kernel>(values: &[Fp12<K>], square: impl Fn(&mut Fp12<K>)) -> Vec<Fp12<K>> {
    let mut powers = Vec::with_capacity(values.len() * LOW_POWERS);
    for value in values {
        let mut power = *value;
        for bit in 1..=LAST_COMPRESSED_BIT {
            square(&mut power);
            if MINUS_X >> bit & 1 == 1 {
                powers.push(power);
            }
        }
    }
    powers
}

/// Recovers the coefficients of 1 and w³. Fails if some lane, other than one that holds the
/// identity, would divide by zero.
fn decompress<K: Kernel>(values: &mut [Fp12<K>]) -> Option<()> {
    let mut inverses = Vec::with_capacity(values.len());
    for Fp12([[_, w2, w4], [w1, _, w5]]) in &*values {
        let zeros = w1.zero_lanes();
        // With all four zero the value is one, and so is what the formulas below give.
        if zeros != 0 && zeros & !(w2.zero_lanes() & w4.zero_lanes() & w5.zero_lanes()) != 0 {
            return None;
        }
        inverses.push(w1.times::<4>());
    }
    Fp2::invert_all(&mut inverses);
    for (Fp12([[w0, w2, w4], [w1, w3, w5]]), inverse) in values.iter_mut().zip(&inverses) {
        let squares = w5.square().times_xi().add(&w2.square().times::<3>());
        *w3 = squares.sub(&w4.times::<2>()).mul(inverse);
        let products = w3.square().times::<2>().add(&w1.mul(w5)).sub(&w4.mul(w2).times::<3>());
        *w0 = products.times_xi().add(&Fp2::one());
    }
    Some(())
}
