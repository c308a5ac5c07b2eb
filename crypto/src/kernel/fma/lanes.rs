//! The few vector operations that the kernel is written in.

use std::mem::MaybeUninit;

use crate::kernel::{LaneMask, lazy::Word, unrolled::Enter};

pub(super) const LIMB_BITS: u32 = 48;
pub(super) const RADIX: f64 = (1_u64 << LIMB_BITS) as f64;

/// Eight limbs, least significant first. In a carried number all but the last are within
/// 2⁴⁷ + 2¹² of zero.
pub(super) type Limbs<L> = [L; 8];

/// Four doubles. They hold integers, and operations on them are exact, unless said otherwise.
pub(crate) trait Lanes: Enter + Copy + Send + Sync + 'static {
    type Word: Word;
    /// Where `N` words are summed. They are read one at a time, since moving them is a copy.
    type Sums<const N: usize>;

    fn splat(value: f64) -> Self;
    /// `max` is the most that a magnitude could be, on any input.
    fn from_array(values: [f64; 4], max: f64) -> Self;
    fn to_array(self) -> [f64; 4];
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize);
    /// States a bound on the magnitude that holds by an argument which intervals cannot follow.
    #[inline(always)]
    fn known_at_most(self, _max: f64) -> Self {
        self
    }

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn add_product(self, a: Self, b: Self) -> Self;
    /// The same for any real numbers, with one rounding.
    fn add_estimate(self, a: Self, b: Self) -> Self;
    /// The integer nearest to `self` times `factor`, which must be within 2⁵¹ of zero.
    fn rounded_product(self, factor: f64) -> Self;
    /// The remainder and the quotient by 2⁴⁸, with the remainder nearest to zero.
    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let quotient = self.rounded_product(1.0 / RADIX);
        (self.add_product(quotient, Self::splat(-RADIX)), quotient)
    }
    /// Takes the lanes in `mask` from `other`.
    fn blend(self, mask: LaneMask, other: Self) -> Self;
    fn zero_lanes(self) -> LaneMask;

    /// The product of two numbers. For each k, the products of limbs i and k − i must add up to
    /// less than 2⁹⁹ in magnitude.
    fn product<'a>(
        a: &Limbs<Self>,
        b: &Limbs<Self>,
        space: &'a mut MaybeUninit<Self::Sums<16>>,
    ) -> &'a Self::Sums<16>;
    fn square<'a>(
        a: &Limbs<Self>,
        space: &'a mut MaybeUninit<Self::Sums<16>>,
    ) -> &'a Self::Sums<16> {
        Self::product(a, a, space)
    }
    /// The sum of each digit times its row, modulo 2³⁸⁴, under the same limit.
    fn combine<'a, const N: usize>(
        digits: &[Self; N],
        rows: &[Limbs<Self>; N],
        space: &'a mut MaybeUninit<Self::Sums<8>>,
    ) -> &'a Self::Sums<8>;
    /// [`FOLDS`](super::constants::FOLDS), in every lane.
    fn folds() -> &'static [Limbs<Self>; 8];
    fn word<const N: usize>(sums: &Self::Sums<N>, index: usize) -> Self::Word;
    /// For a value within 2⁵¹ of zero.
    fn to_word(self) -> Self::Word;
    /// The remainder of `word` by 2⁴⁸ that is nearest to zero, plus the matching quotient of the
    /// word `below`. Both words must be within 2⁶² of zero.
    fn digit(word: Self::Word, below: Self::Word) -> Self;
    /// The same with all of `word`, which must be within 2⁵⁰·⁹ of zero.
    fn last_digit(word: Self::Word, below: Self::Word) -> Self;
}
