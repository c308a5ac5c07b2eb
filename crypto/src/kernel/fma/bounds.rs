//! Lanes that hold no values, only the most that their magnitudes could be.
//!
//! Each operation checks its limits on those. The arithmetic has no branch on values, so running
//! a path once checks its worst case.

use std::{array, mem::MaybeUninit, sync::LazyLock};

use super::{
    constants::FOLDS,
    lanes::{Lanes, Limbs, RADIX},
    limbs::constant,
};
use crate::kernel::{LaneMask, lazy::Word, unrolled::Enter};

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub max: f64,
    /// How far an estimate could be from the real number that it stands for.
    error: f64,
}

#[derive(Clone, Copy)]
pub(super) struct WordBound(f64);

fn within(magnitude: f64, bits: i32, what: &str) -> f64 {
    assert!(magnitude < 2_f64.powi(bits), "{what} can reach 2^{}", magnitude.log2());
    magnitude
}

impl Bound {
    fn exact(max: f64) -> Self {
        Self { max: within(max, 53, "an integer"), error: 0.0 }
    }

    fn times(self, other: Self) -> f64 {
        assert!(self.error == 0.0 && other.error == 0.0, "an estimate is used as an integer");
        self.max * other.max
    }
}

/// The words of columns that each sum these products.
fn words<const N: usize>(products: impl Fn(usize) -> Vec<f64>) -> [WordBound; N] {
    let low = |column| within(products(column).len() as f64 * RADIX / 2.0, 51, "a low part");
    let high = |column| within(products(column).iter().sum::<f64>() + low(column), 99, "a column");
    // The last high part is not read, but its low part is exact only within the limit.
    high(N - 1);
    array::from_fn(|k| WordBound(low(k) + k.checked_sub(1).map_or(0.0, high) / RADIX))
}

impl WordBound {
    fn quotient(self) -> f64 {
        (within(self.0, 62, "a word") / RADIX).round()
    }
}

impl Word for WordBound {
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    fn sub(self, other: Self) -> Self {
        self.add(other)
    }
}

impl Enter for Bound {
    #[inline(never)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}

impl Lanes for Bound {
    type Word = WordBound;
    type Sums<const N: usize> = [WordBound; N];

    fn splat(value: f64) -> Self {
        Self::exact(value.abs())
    }

    fn from_array(_: [f64; 4], max: f64) -> Self {
        Self::exact(max)
    }

    fn to_array(self) -> [f64; 4] {
        [0.0; 4]
    }

    fn copy_lane(&mut self, _: usize, source: &Self, _: usize) {
        *self = self.blend(1, *source);
    }

    fn known_at_most(self, max: f64) -> Self {
        Self::exact(max)
    }

    fn add(self, other: Self) -> Self {
        self.add_product(other, Self::splat(1.0))
    }

    fn sub(self, other: Self) -> Self {
        self.add(other)
    }

    fn add_product(self, a: Self, b: Self) -> Self {
        Self::exact(self.times(Self::splat(1.0)) + a.times(b))
    }

    fn add_estimate(self, a: Self, b: Self) -> Self {
        // Half of the last place of a double.
        let rounding = |max: f64| max.log2().floor().exp2() * f64::EPSILON / 2.0;
        let b_error = if b.max == 1.0 { 0.0 } else { b.error.max(rounding(b.max)) };
        let max = self.max + a.max * b.max;
        Self { max, error: self.error + a.error * b.max + a.max * b_error + rounding(max) }
    }

    fn rounded_product(self, factor: f64) -> Self {
        // So a quotient is within 1.1 of the truth, which is what `limbs::TOP_MAX` rests on.
        assert!(self.error * factor < 0.599, "a quotient can be {} off", self.error * factor);
        Self::exact(within(self.max * factor, 51, "a quotient").round())
    }

    fn split(self) -> (Self, Self) {
        (Self::exact(self.max.min(RADIX / 2.0)), self.rounded_product(1.0 / RADIX))
    }

    fn blend(self, _: LaneMask, other: Self) -> Self {
        Self::exact(self.max.max(other.max))
    }

    fn zero_lanes(self) -> LaneMask {
        0
    }

    fn product<'a>(
        a: &Limbs<Self>,
        b: &Limbs<Self>,
        space: &'a mut MaybeUninit<[WordBound; 16]>,
    ) -> &'a [WordBound; 16] {
        let term = |k: usize, i: usize| Some(a[i].times(*b.get(k.checked_sub(i)?)?));
        space.write(words(|k| (0..8).filter_map(|i| term(k, i)).collect()))
    }

    fn combine<'a, const N: usize>(
        digits: &[Self; N],
        rows: &[Limbs<Self>; N],
        space: &'a mut MaybeUninit<[WordBound; 8]>,
    ) -> &'a [WordBound; 8] {
        space.write(words(|k| (0..N).map(|i| digits[i].times(rows[i][k])).collect()))
    }

    fn folds() -> &'static [Limbs<Self>; 8] {
        static ROWS: LazyLock<[Limbs<Bound>; 8]> = LazyLock::new(|| FOLDS.each_ref().map(constant));
        &ROWS
    }

    fn word<const N: usize>(sums: &[WordBound; N], index: usize) -> WordBound {
        sums[index]
    }

    fn to_word(self) -> WordBound {
        WordBound(within(self.times(Self::splat(1.0)), 51, "a limb that becomes a word"))
    }

    fn digit(word: WordBound, below: WordBound) -> Self {
        Self::exact(within(word.0, 62, "a word").min(RADIX / 2.0) + below.quotient())
    }

    fn last_digit(word: WordBound, below: WordBound) -> Self {
        Self::exact(within(word.0 + below.quotient(), 51, "the last digit"))
    }
}
