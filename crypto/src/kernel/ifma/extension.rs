//! Products in Fp2 and Fp12. They are summed at double width and reduced once per coefficient.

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
        Fp2([Ifma::reduce(&self.0[0]), Ifma::reduce(&self.0[1])])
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
struct Products<L>([WidePair<L>; 6]);

impl<L: Lanes> Products<L> {
    #[inline(always)]
    fn new(a: [&Pair<L>; 3], b: [&Pair<L>; 3]) -> Self {
        Self([
            WidePair::product(a[0], b[0]),
            WidePair::product(a[1], b[1]),
            WidePair::product(a[2], b[2]),
            WidePair::product(&sum(a[1], a[2]), &sum(b[1], b[2])),
            WidePair::product(&sum(a[0], a[1]), &sum(b[0], b[1])),
            WidePair::product(&sum(a[0], a[2]), &sum(b[0], b[2])),
        ])
    }

    /// One limb of each coefficient of the product.
    #[inline(always)]
    fn get(&self, index: usize) -> [Limb<L>; 3] {
        let [t0, t1, t2, t12, t01, t02] = &self.0;
        let (t0, t1, t2) = (t0.get(index), t1.get(index), t2.get(index));
        [
            (t12.get(index) - t1 - t2).times_xi() + t0,
            t01.get(index) - t0 - t1 + t2.times_xi(),
            t02.get(index) - t0 - t2 + t1,
        ]
    }

    /// Reuses the space for one limb of an element of Fp12.
    #[inline(always)]
    fn set(&mut self, index: usize, limbs: [Limb<L>; 6]) {
        for_each_limb!(i in 0 1 2 3 4 5 => self.0[i].set(index, limbs[i]));
    }

    #[inline(always)]
    fn reduce(&self) -> Fp12<Ifma<L>> {
        let [a, b, c, d, e, f] = &self.0;
        Fp12([[a.reduce(), b.reduce(), c.reduce()], [d.reduce(), e.reduce(), f.reduce()]])
    }
}

pub(super) fn mul<L: Lanes>(
    Fp12([a0, a1]): &Fp12<Ifma<L>>,
    Fp12([b0, b1]): &Fp12<Ifma<L>>,
) -> Fp12<Ifma<L>> {
    let low = &Products::new(a0.each_ref(), b0.each_ref());
    let high = &Products::new(a1.each_ref(), b1.each_ref());
    let mut result = Products::new(
        [&sum(&a0[0], &a1[0]), &sum(&a0[1], &a1[1]), &sum(&a0[2], &a1[2])],
        [&sum(&b0[0], &b1[0]), &sum(&b0[1], &b1[1]), &sum(&b0[2], &b1[2])],
    );
    let mixed = &mut result;
    vectorized!(for index in 0..16 {
        let ([l0, l1, l2], [h0, h1, h2]) = (low.get(index), high.get(index));
        let [m0, m1, m2] = mixed.get(index);
        mixed.set(
            index,
            [l0 + h2.times_xi(), l1 + h0, l2 + h1, m0 - l0 - h0, m1 - l1 - h1, m2 - l2 - h2],
        );
    });
    result.reduce()
}

/// With v = w², (a + bw)² = (a + b)(a + vb) − (1 + v)ab + 2ab·w.
pub(super) fn square<L: Lanes>(f: &mut Fp12<Ifma<L>>) {
    let [a, b] = &f.0;
    let cross = &Products::new(a.each_ref(), b.each_ref());
    let mut result = Products::new(
        [&sum(&a[0], &b[0]), &sum(&a[1], &b[1]), &sum(&a[2], &b[2])],
        [&sum_with_xi(&a[0], &b[2]), &sum(&a[1], &b[0]), &sum(&a[2], &b[1])],
    );
    let mixed = &mut result;
    vectorized!(for index in 0..16 {
        let ([c0, c1, c2], [m0, m1, m2]) = (cross.get(index), mixed.get(index));
        mixed.set(
            index,
            [m0 - c0 - c2.times_xi(), m1 - c1 - c0, m2 - c2 - c1, c0 + c0, c1 + c1, c2 + c2],
        );
    });
    for (wide, coefficient) in result.0.iter().zip(f.0.as_flattened_mut()) {
        *coefficient = wide.reduce();
    }
}

/// f + f·w²·(a + bw), with Karatsuba's method on each pair of neighbouring coefficients.
pub(super) fn mul_by_line<L: Lanes>(f: &mut Fp12<Ifma<L>>, a: &Pair<L>, b: &Pair<L>) {
    let ([even, odd], a_plus_b) = (&f.0, &sum(a, b));
    let mixed = |i: usize| WidePair::product(&sum(&even[i], &odd[i]), a_plus_b);
    let [e0, e1, e2] = even;
    let mut result = Products([
        WidePair::product(e0, a),
        WidePair::product(e1, a),
        WidePair::product(e2, a),
        mixed(0),
        mixed(1),
        mixed(2),
    ]);
    let [o0, o1, o2] = odd;
    let high = &[WidePair::product(o0, b), WidePair::product(o1, b), WidePair::product(o2, b)];
    let terms = &mut result;
    vectorized!(for index in 0..16 {
        let [l0, l1, l2, m0, m1, m2] = &terms.0;
        let (l0, l1, l2) = (l0.get(index), l1.get(index), l2.get(index));
        let (h0, h1, h2) = (high[0].get(index), high[1].get(index), high[2].get(index));
        let (w3, w5, w7) =
            (m0.get(index) - l0 - h0, m1.get(index) - l1 - h1, m2.get(index) - l2 - h2);
        terms
            .set(index, [(l2 + h1).times_xi(), l0 + h2.times_xi(), l1 + h0, w7.times_xi(), w3, w5]);
    });
    for (wide, coefficient) in result.0.iter().zip(f.0.as_flattened_mut()) {
        wide.add_to(coefficient);
    }
}

/// (x + yw³)², as its coefficients of 1 and w³; the second times ξ if `WRAP`.
struct Square4<L>([WidePair<L>; 3]);

impl<L: Lanes> Square4<L> {
    #[inline(always)]
    fn parts(x: &Pair<L>, y: &Pair<L>) -> Self {
        Self([WidePair::square(x), WidePair::square(&sum(x, y)), WidePair::square(y)])
    }

    fn combine<const WRAP: bool>(&mut self) -> [&WidePair<L>; 2] {
        let [first, second, third] = &mut self.0;
        vectorized!(for index in 0..16 {
            let (xx, yy) = (first.get(index), third.get(index));
            let cross = second.get(index) - xx - yy;
            first.set(index, xx + yy.times_xi());
            second.set(index, if WRAP { cross.times_xi() } else { cross });
        });
        [&self.0[0], &self.0[1]]
    }
}

/// Granger and Scott, "Faster squaring in the cyclotomic subgroup of sixth degree extensions".
pub(super) fn square_cyclotomic<L: Lanes>(f: &mut Fp12<Ifma<L>>) {
    let [[w0, _, _], [_, w3, _]] = &mut f.0;
    let mut square = Square4::parts(w0, w3);
    let [for_w0, for_w3] = square.combine::<false>();
    for_w0.finish_cyclotomic::<false>(w0);
    for_w3.finish_cyclotomic::<true>(w3);
    square_compressed(f);
}

pub(super) fn square_compressed<L: Lanes>(f: &mut Fp12<Ifma<L>>) {
    let [[_, w2, w4], [w1, _, w5]] = &mut f.0;
    let mut first = Square4::parts(w1, w4);
    let mut second = Square4::parts(w2, w5);
    let ([for_w2, for_w5], [for_w4, for_w1]) = (first.combine::<false>(), second.combine::<true>());
    for_w1.finish_cyclotomic::<true>(w1);
    for_w2.finish_cyclotomic::<false>(w2);
    for_w4.finish_cyclotomic::<false>(w4);
    for_w5.finish_cyclotomic::<true>(w5);
}
