//! Products in Fp2 and Fp12. They are summed at double width and reduced once per coefficient.
//!
//! A double-width value is 2 KiB, and moving one into an array or a struct compiles to a copy.
//! So each stays where it was made, and the arrays here hold references.

use std::ops::{Add, Sub};

use super::{
    Ifma,
    lanes::{Lanes, for_each_limb, vectorized},
    limbs::{self, Wide, add, biased_sub, carry, product},
};
use crate::kernel::{Fp2, Fp12};

type Pair<L> = Fp2<Ifma<L>>;

/// An element of Fp2 before its reduction.
pub(super) struct WidePair<L>([Wide<L>; 2]);

/// One limb of a [`WidePair`]. Sums need no carries, so they are taken one limb at a time.
#[derive(Clone, Copy)]
struct Limb<L>(L, L);

impl<L: Lanes> Add for Limb<L> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.add(other.0), self.1.add(other.1))
    }
}

impl<L: Lanes> Sub for Limb<L> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.sub(other.0), self.1.sub(other.1))
    }
}

impl<L: Lanes> Limb<L> {
    #[inline(always)]
    fn times_xi(self) -> Self {
        Self(self.0.sub(self.1), self.0.add(self.1))
    }
}

impl<L: Lanes> WidePair<L> {
    #[inline(always)]
    fn get(&self, index: usize) -> Limb<L> {
        Limb(self.0[0][index], self.0[1][index])
    }

    #[inline(always)]
    fn set(&mut self, index: usize, limb: Limb<L>) {
        (self.0[0][index], self.0[1][index]) = (limb.0, limb.1);
    }

    pub fn product(Fp2([a0, a1]): &Pair<L>, Fp2([b0, b1]): &Pair<L>) -> Self {
        vectorized!({
            let mut real = product(&a0.0, &b0.0);
            let mut imaginary = product(&a1.0, &b1.0);
            for_each_limb!(i in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 => {
                let (low, high) = (real[i], imaginary[i]);
                (real[i], imaginary[i]) = (low.sub(high), L::splat(0).sub(low).sub(high));
            });
            let (a, b) = (carry(add(&a0.0, &a1.0)), carry(add(&b0.0, &b1.0)));
            Self([real, limbs::add_product(imaginary, &a, &b)])
        })
    }

    pub fn square(Fp2([a0, a1]): &Pair<L>) -> Self {
        vectorized!({
            let real = product(&carry(add(&a0.0, &a1.0)), &carry(biased_sub(&a0.0, &a1.0)));
            let mut imaginary = product(&a0.0, &a1.0);
            for_each_limb!(i in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 => {
                imaginary[i] = imaginary[i].add(imaginary[i]);
            });
            Self([real, imaginary])
        })
    }

    pub fn reduce(&self) -> Pair<L> {
        vectorized!({
            let (real, imaginary) = (limbs::reduce(&self.0[0]), limbs::reduce(&self.0[1]));
            Fp2([Ifma(carry(real)), Ifma(carry(imaginary))])
        })
    }

    fn reduce_into(&self, target: &mut Pair<L>) {
        for (wide, target) in self.0.iter().zip(&mut target.0) {
            vectorized!(target.0 = carry(limbs::reduce(wide)));
        }
    }

    fn add_to(&self, target: &mut Pair<L>) {
        for (wide, target) in self.0.iter().zip(&mut target.0) {
            vectorized!(target.0 = carry(add(&limbs::reduce(wide), &target.0)));
        }
    }

    /// Sets `target` to three times `self`, with twice `target` added or taken away.
    fn finish_cyclotomic<const ADD: bool>(&self, target: &mut Pair<L>) {
        for (wide, target) in self.0.iter().zip(&mut target.0) {
            vectorized!({
                let value = limbs::reduce(wide);
                let half = if ADD { add(&value, &target.0) } else { biased_sub(&value, &target.0) };
                target.0 = limbs::shrink(add(&add(&half, &half), &value));
            });
        }
    }
}

fn sum<L: Lanes>(Fp2([a0, a1]): &Pair<L>, Fp2([b0, b1]): &Pair<L>) -> Pair<L> {
    vectorized!(Fp2([Ifma(carry(add(&a0.0, &b0.0))), Ifma(carry(add(&a1.0, &b1.0)))]))
}

/// a + ξb
fn sum_with_xi<L: Lanes>(Fp2([a0, a1]): &Pair<L>, Fp2([b0, b1]): &Pair<L>) -> Pair<L> {
    vectorized!({
        let real = limbs::shrink(biased_sub(&add(&a0.0, &b0.0), &b1.0));
        Fp2([Ifma(real), Ifma(carry(add(&add(&a1.0, &b0.0), &b1.0)))])
    })
}

/// The six products from which Karatsuba's method makes one in Fp6.
type Products<'a, L> = [&'a mut WidePair<L>; 6];

/// A macro, because a function could return its products only by moving them.
macro_rules! products {
    ($a:expr, $b:expr) => {
        [
            &mut WidePair::product($a[0], $b[0]),
            &mut WidePair::product($a[1], $b[1]),
            &mut WidePair::product($a[2], $b[2]),
            &mut product_of_sums([$a[1], $a[2]], [$b[1], $b[2]]),
            &mut product_of_sums([$a[0], $a[1]], [$b[0], $b[1]]),
            &mut product_of_sums([$a[0], $a[2]], [$b[0], $b[2]]),
        ]
    };
}

// Not inlined, so that every call keeps its two sums in the same few lines of the cache.
#[inline(never)]
fn product_of_sums<L: Lanes>(a: [&Pair<L>; 2], b: [&Pair<L>; 2]) -> WidePair<L> {
    WidePair::product(&sum(a[0], a[1]), &sum(b[0], b[1]))
}

/// One limb of each coefficient of the product in Fp6.
#[inline(always)]
fn karatsuba<L: Lanes>([t0, t1, t2, t12, t01, t02]: &Products<L>, index: usize) -> [Limb<L>; 3] {
    let (t0, t1, t2) = (t0.get(index), t1.get(index), t2.get(index));
    [
        (t12.get(index) - t1 - t2).times_xi() + t0,
        t01.get(index) - t0 - t1 + t2.times_xi(),
        t02.get(index) - t0 - t2 + t1,
    ]
}

/// Reuses the products' space for one limb of an element of Fp12.
#[inline(always)]
fn overwrite<L: Lanes>(products: &mut Products<L>, index: usize, limbs: [Limb<L>; 6]) {
    for_each_limb!(i in 0 1 2 3 4 5 => products[i].set(index, limbs[i]));
}

fn reduce_all<L: Lanes>(wide: &Products<L>, f: &mut Fp12<Ifma<L>>) {
    for (wide, coefficient) in wide.iter().zip(f.0.as_flattened_mut()) {
        wide.reduce_into(coefficient);
    }
}

pub(super) fn mul<L: Lanes>(f: &mut Fp12<Ifma<L>>, Fp12([b0, b1]): &Fp12<Ifma<L>>) {
    let [a0, a1] = &f.0;
    let (low, high) =
        (&products!(a0.each_ref(), b0.each_ref()), &products!(a1.each_ref(), b1.each_ref()));
    let a = [&sum(&a0[0], &a1[0]), &sum(&a0[1], &a1[1]), &sum(&a0[2], &a1[2])];
    let b = [&sum(&b0[0], &b1[0]), &sum(&b0[1], &b1[1]), &sum(&b0[2], &b1[2])];
    let mut result = products!(a, b);
    let mixed = &mut result;
    vectorized!(for index in 0..16 {
        let ([l0, l1, l2], [h0, h1, h2]) = (karatsuba(low, index), karatsuba(high, index));
        let [m0, m1, m2] = karatsuba(mixed, index);
        let (w1, w3, w5) = (m0 - l0 - h0, m1 - l1 - h1, m2 - l2 - h2);
        overwrite(mixed, index, [l0 + h2.times_xi(), l1 + h0, l2 + h1, w1, w3, w5]);
    });
    reduce_all(&result, f);
}

/// With v = w², (a + bw)² = (a + b)(a + vb) − (1 + v)ab + 2ab·w.
pub(super) fn square<L: Lanes>(f: &mut Fp12<Ifma<L>>) {
    let [a, b] = &f.0;
    let cross = &products!(a.each_ref(), b.each_ref());
    let left = [&sum(&a[0], &b[0]), &sum(&a[1], &b[1]), &sum(&a[2], &b[2])];
    let right = [&sum_with_xi(&a[0], &b[2]), &sum(&a[1], &b[0]), &sum(&a[2], &b[1])];
    let mut result = products!(left, right);
    let mixed = &mut result;
    vectorized!(for index in 0..16 {
        let ([c0, c1, c2], [m0, m1, m2]) = (karatsuba(cross, index), karatsuba(mixed, index));
        let (w0, w2, w4) = (m0 - c0 - c2.times_xi(), m1 - c1 - c0, m2 - c2 - c1);
        overwrite(mixed, index, [w0, w2, w4, c0 + c0, c1 + c1, c2 + c2]);
    });
    reduce_all(&result, f);
}

/// f + f·w²·(a + bw), with Karatsuba's method on each pair of neighbouring coefficients.
pub(super) fn mul_by_line<L: Lanes>(f: &mut Fp12<Ifma<L>>, a: &Pair<L>, b: &Pair<L>) {
    let ([[e0, e1, e2], [o0, o1, o2]], a_plus_b) = (&f.0, &sum(a, b));
    let high = [&WidePair::product(o0, b), &WidePair::product(o1, b), &WidePair::product(o2, b)];
    let mut result = [
        &mut WidePair::product(e0, a),
        &mut WidePair::product(e1, a),
        &mut WidePair::product(e2, a),
        &mut WidePair::product(&sum(e0, o0), a_plus_b),
        &mut WidePair::product(&sum(e1, o1), a_plus_b),
        &mut WidePair::product(&sum(e2, o2), a_plus_b),
    ];
    let terms = &mut result;
    vectorized!(for index in 0..16 {
        let [l0, l1, l2, m0, m1, m2] = &*terms;
        let (l0, l1, l2) = (l0.get(index), l1.get(index), l2.get(index));
        let (m0, m1, m2) = (m0.get(index), m1.get(index), m2.get(index));
        let (h0, h1, h2) = (high[0].get(index), high[1].get(index), high[2].get(index));
        let (w0, w2, w4) = ((l2 + h1).times_xi(), l0 + h2.times_xi(), l1 + h0);
        let (w1, w3, w5) = ((m2 - l2 - h2).times_xi(), m0 - l0 - h0, m1 - l1 - h1);
        overwrite(terms, index, [w0, w2, w4, w1, w3, w5]);
    });
    for (wide, coefficient) in result.iter().zip(f.0.as_flattened_mut()) {
        wide.add_to(coefficient);
    }
}

/// From x², (x + y)² and y², makes the coefficients of 1 and w³ in (x + yw³)², in the first two
/// places. With `WRAP`, the second is multiplied by ξ.
fn square_fp4<L: Lanes, const WRAP: bool>([first, second, third]: &mut [&mut WidePair<L>; 3]) {
    vectorized!(for index in 0..16 {
        let (xx, yy) = (first.get(index), third.get(index));
        let cross = second.get(index) - xx - yy;
        first.set(index, xx + yy.times_xi());
        second.set(index, if WRAP { cross.times_xi() } else { cross });
    });
}

macro_rules! squares {
    ($x:expr, $y:expr) => {
        [&mut WidePair::square($x), &mut WidePair::square(&sum($x, $y)), &mut WidePair::square($y)]
    };
}

/// Granger and Scott, "Faster squaring in the cyclotomic subgroup of sixth degree extensions".
pub(super) fn square_cyclotomic<L: Lanes>(f: &mut Fp12<Ifma<L>>) {
    let [[w0, _, _], [_, w3, _]] = &mut f.0;
    let square = &mut squares!(w0, w3);
    square_fp4::<L, false>(square);
    square[0].finish_cyclotomic::<false>(w0);
    square[1].finish_cyclotomic::<true>(w3);
    square_compressed(f);
}

pub(super) fn square_compressed<L: Lanes>(f: &mut Fp12<Ifma<L>>) {
    let [[_, w2, w4], [w1, _, w5]] = &mut f.0;
    let (first, second) = (&mut squares!(w1, w4), &mut squares!(w2, w5));
    square_fp4::<L, false>(first);
    square_fp4::<L, true>(second);
    first[0].finish_cyclotomic::<false>(w2);
    first[1].finish_cyclotomic::<true>(w5);
    second[0].finish_cyclotomic::<false>(w4);
    second[1].finish_cyclotomic::<true>(w1);
}
