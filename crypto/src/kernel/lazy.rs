//! Products in Fp2 and Fp12. They are summed at double width and reduced once per coefficient.
//!
//! A double-width value is 1 or 2 KiB, and moving one into an array or a struct compiles to a copy.
//! So each stays where it was made, and the arrays here hold references.

use std::ops::{Add, Sub};

use super::{
    Fp2, Fp12, Tower,
    unrolled::{Enter, for_each_limb, vectorized},
};

/// One limb of a number of double width, in each lane: a signed word, which needs no carrying.
pub(crate) trait Word: Copy {
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
}

/// A product before its reduction.
pub(super) type Wide<W> = [W; 16];

/// A kernel that can put off reduction. Its whole [`Tower`] follows from these operations.
///
/// A factor is an element, or a sum made here of elements or of such sums.
pub(crate) trait Lazy: Copy {
    type Lanes: Enter;
    type Word: Word;

    fn wide_product(a: &Fp2<Self>, b: &Fp2<Self>) -> WidePair<Self>;
    fn wide_square(a: &Fp2<Self>) -> WidePair<Self>;
    fn sum(a: &Fp2<Self>, b: &Fp2<Self>) -> Fp2<Self>;
    /// a + b and a − b, where `a` is the sum of its one or two terms.
    fn sum_and_difference<const N: usize>(a: [&Fp2<Self>; N], b: &Fp2<Self>) -> [Fp2<Self>; 2];
    /// a + ξb
    fn sum_with_xi(a: &Fp2<Self>, b: &Fp2<Self>) -> Fp2<Self>;
    fn reduce(wide: &WidePair<Self>, target: &mut Fp2<Self>);
    fn add_reduced(wide: &WidePair<Self>, target: &mut Fp2<Self>);
    /// Sets `target` to three times `wide`, with twice `target` added or taken away.
    fn finish_cyclotomic<const ADD: bool>(wide: &WidePair<Self>, target: &mut Fp2<Self>);
}

impl<L: Lazy> Enter for L {
    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        L::Lanes::enter(body)
    }
}

/// An element of Fp2 before its reduction.
pub(crate) struct WidePair<L: Lazy>(pub [Wide<L::Word>; 2]);

/// One limb of a [`WidePair`]. Sums need no carries, so they are taken one limb at a time.
#[derive(Clone, Copy)]
struct Limb<W>(W, W);

impl<W: Word> Add for Limb<W> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.add(other.0), self.1.add(other.1))
    }
}

impl<W: Word> Sub for Limb<W> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.sub(other.0), self.1.sub(other.1))
    }
}

impl<W: Word> Limb<W> {
    #[inline(always)]
    fn times_xi(self) -> Self {
        Self(self.0.sub(self.1), self.0.add(self.1))
    }
}

impl<L: Lazy> WidePair<L> {
    #[inline(always)]
    fn get(&self, index: usize) -> Limb<L::Word> {
        Limb(self.0[0][index], self.0[1][index])
    }

    #[inline(always)]
    fn set(&mut self, index: usize, limb: Limb<L::Word>) {
        (self.0[0][index], self.0[1][index]) = (limb.0, limb.1);
    }
}

impl<L: Lazy> Tower for L {
    fn mul_fp2(a: &Fp2<L>, b: &Fp2<L>) -> Fp2<L> {
        let mut product = *a;
        L::reduce(&L::wide_product(a, b), &mut product);
        product
    }

    fn square_fp2(a: &Fp2<L>) -> Fp2<L> {
        let mut square = *a;
        L::reduce(&L::wide_square(a), &mut square);
        square
    }

    fn mul_fp12(a: &Fp12<L>, b: &Fp12<L>) -> Fp12<L> {
        let mut product = *a;
        mul(&mut product, b);
        product
    }

    fn square_fp12(f: &mut Fp12<L>) {
        square(f);
    }

    fn mul_by_lines(f: &mut Fp12<L>, abcd: &[Fp2<L>; 4]) {
        mul_by_lines(f, abcd);
    }

    fn square_cyclotomic(f: &mut Fp12<L>) {
        square_cyclotomic(f);
    }

    fn square_compressed(f: &mut Fp12<L>) {
        square_compressed(f);
    }
}

/// The six products from which Karatsuba's method makes one in Fp6.
type Products<'a, L> = [&'a mut WidePair<L>; 6];

/// A macro, because a function could return its products only by moving them.
macro_rules! products {
    ($a:expr, $b:expr) => {
        [
            &mut L::wide_product($a[0], $b[0]),
            &mut L::wide_product($a[1], $b[1]),
            &mut L::wide_product($a[2], $b[2]),
            &mut product_of_sums([$a[1], $a[2]], [$b[1], $b[2]]),
            &mut product_of_sums([$a[0], $a[1]], [$b[0], $b[1]]),
            &mut product_of_sums([$a[0], $a[2]], [$b[0], $b[2]]),
        ]
    };
}

// Not inlined, so that every call keeps its two sums in the same few lines of the cache.
#[inline(never)]
fn product_of_sums<L: Lazy>(a: [&Fp2<L>; 2], b: [&Fp2<L>; 2]) -> WidePair<L> {
    L::wide_product(&L::sum(a[0], a[1]), &L::sum(b[0], b[1]))
}

/// One limb of each coefficient of the product in Fp6.
#[inline(always)]
fn karatsuba<L: Lazy>(
    [t0, t1, t2, t12, t01, t02]: &Products<L>,
    index: usize,
) -> [Limb<L::Word>; 3] {
    let (t0, t1, t2) = (t0.get(index), t1.get(index), t2.get(index));
    [
        (t12.get(index) - t1 - t2).times_xi() + t0,
        t01.get(index) - t0 - t1 + t2.times_xi(),
        t02.get(index) - t0 - t2 + t1,
    ]
}

/// Reuses the products' space for one limb of an element of Fp12.
#[inline(always)]
fn overwrite<L: Lazy>(products: &mut Products<L>, index: usize, limbs: [Limb<L::Word>; 6]) {
    for_each_limb!(i in 0 1 2 3 4 5 => products[i].set(index, limbs[i]));
}

fn reduce_all<L: Lazy>(wide: &Products<L>, f: &mut Fp12<L>) {
    for (wide, coefficient) in wide.iter().zip(f.0.as_flattened_mut()) {
        L::reduce(wide, coefficient);
    }
}

fn mul<L: Lazy>(f: &mut Fp12<L>, Fp12([b0, b1]): &Fp12<L>) {
    let [a0, a1] = &f.0;
    let (low, high) =
        (&products!(a0.each_ref(), b0.each_ref()), &products!(a1.each_ref(), b1.each_ref()));
    let a = [&L::sum(&a0[0], &a1[0]), &L::sum(&a0[1], &a1[1]), &L::sum(&a0[2], &a1[2])];
    let b = [&L::sum(&b0[0], &b1[0]), &L::sum(&b0[1], &b1[1]), &L::sum(&b0[2], &b1[2])];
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
fn square<L: Lazy>(f: &mut Fp12<L>) {
    let [a, b] = &f.0;
    let cross = &products!(a.each_ref(), b.each_ref());
    let left = [&L::sum(&a[0], &b[0]), &L::sum(&a[1], &b[1]), &L::sum(&a[2], &b[2])];
    let right = [&L::sum_with_xi(&a[0], &b[2]), &L::sum(&a[1], &b[0]), &L::sum(&a[2], &b[1])];
    let mut result = products!(left, right);
    let mixed = &mut result;
    vectorized!(for index in 0..16 {
        let ([c0, c1, c2], [m0, m1, m2]) = (karatsuba(cross, index), karatsuba(mixed, index));
        let (w0, w2, w4) = (m0 - c0 - c2.times_xi(), m1 - c1 - c0, m2 - c2 - c1);
        overwrite(mixed, index, [w0, w2, w4, c0 + c0, c1 + c1, c2 + c2]);
    });
    reduce_all(&result, f);
}

/// Twice the coefficients of a cubic, from its values at 0, 1, −1 and infinity.
#[inline(always)]
fn interpolate<W: Word>([zero, plus, minus, infinity]: [Limb<W>; 4]) -> [Limb<W>; 4] {
    let (lowest, highest) = (zero + zero, infinity + infinity);
    [lowest, plus - minus - highest, plus + minus - lowest, highest]
}

/// With v = w², adds 2v · f · ((a + cv) + (b + dv)w) to f. That is Karatsuba's method in w, over
/// Toom's in v: twelve products.
fn mul_by_lines<L: Lazy>(f: &mut Fp12<L>, [a, b, c, d]: &[Fp2<L>; 4]) {
    let [[e0, e1, e2], [o0, o1, o2]] = &f.0;
    let ([ep, em], [op, om]) =
        (&L::sum_and_difference([e0, e2], e1), &L::sum_and_difference([o0, o2], o1));
    let ([ap, am], [bp, bm]) = (&L::sum_and_difference([a], c), &L::sum_and_difference([b], d));
    let mut result = [
        &mut L::wide_product(e0, a),
        &mut L::wide_product(ep, ap),
        &mut L::wide_product(em, am),
        &mut L::wide_product(e2, c),
        &mut L::wide_product(o0, b),
        &mut L::wide_product(op, bp),
    ];
    let rest = &[
        &L::wide_product(om, bm),
        &L::wide_product(o2, d),
        &product_of_sums([e0, o0], [a, b]),
        &product_of_sums([ep, op], [ap, bp]),
        &product_of_sums([em, om], [am, bm]),
        &product_of_sums([e2, o2], [c, d]),
    ];
    let first = &mut result;
    vectorized!(for index in 0..16 {
        let low =
            [first[0].get(index), first[1].get(index), first[2].get(index), first[3].get(index)];
        let high =
            [first[4].get(index), first[5].get(index), rest[0].get(index), rest[1].get(index)];
        let mut mixed = low;
        for_each_limb!(i in 0 1 2 3 => mixed[i] = rest[2 + i].get(index) - low[i] - high[i]);
        let ([l0, l1, l2, l3], [h0, h1, h2, h3]) = (interpolate(low), interpolate(high));
        let [m0, m1, m2, m3] = interpolate(mixed);
        let (w0, w2, w4) =
            ((l2 + h1).times_xi(), l0 + (l3 + h2).times_xi(), l1 + h0 + h3.times_xi());
        overwrite(first, index, [w0, w2, w4, m2.times_xi(), m0 + m3.times_xi(), m1]);
    });
    for (wide, coefficient) in result.iter().zip(f.0.as_flattened_mut()) {
        L::add_reduced(wide, coefficient);
    }
}

/// From x², (x + y)² and y², makes the coefficients of 1 and w³ in (x + yw³)², in the first two
/// places. With `WRAP`, the second is multiplied by ξ.
fn square_fp4<L: Lazy, const WRAP: bool>([first, second, third]: &mut [&mut WidePair<L>; 3]) {
    vectorized!(for index in 0..16 {
        let (xx, yy) = (first.get(index), third.get(index));
        let cross = second.get(index) - xx - yy;
        first.set(index, xx + yy.times_xi());
        second.set(index, if WRAP { cross.times_xi() } else { cross });
    });
}

macro_rules! squares {
    ($x:expr, $y:expr) => {
        [&mut L::wide_square($x), &mut L::wide_square(&L::sum($x, $y)), &mut L::wide_square($y)]
    };
}

/// Granger and Scott, "Faster squaring in the cyclotomic subgroup of sixth degree extensions".
fn square_cyclotomic<L: Lazy>(f: &mut Fp12<L>) {
    let [[w0, _, _], [_, w3, _]] = &mut f.0;
    let square = &mut squares!(w0, w3);
    square_fp4::<L, false>(square);
    L::finish_cyclotomic::<false>(square[0], w0);
    L::finish_cyclotomic::<true>(square[1], w3);
    square_compressed(f);
}

fn square_compressed<L: Lazy>(f: &mut Fp12<L>) {
    let [[_, w2, w4], [w1, _, w5]] = &mut f.0;
    let (first, second) = (&mut squares!(w1, w4), &mut squares!(w2, w5));
    square_fp4::<L, false>(first);
    square_fp4::<L, true>(second);
    L::finish_cyclotomic::<false>(first[0], w2);
    L::finish_cyclotomic::<true>(first[1], w5);
    L::finish_cyclotomic::<false>(second[0], w4);
    L::finish_cyclotomic::<true>(second[1], w1);
}
