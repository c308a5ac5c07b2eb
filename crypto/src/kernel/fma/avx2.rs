//! The lanes in hardware.

use std::{
    arch::x86_64::*,
    array,
    mem::{MaybeUninit, transmute},
    ptr,
};

use super::{
    columns::{self, BIAS},
    constants::FOLDS,
    lanes::{LIMB_BITS, Lanes, Limbs, RADIX},
    limbs::add,
};
use crate::kernel::{
    LaneMask,
    lazy::Word,
    unrolled::{Enter, instruction},
};

/// From here to twice as much, doubles are the integers, and their bits count up with them.
const INTEGERS: f64 = (1_u64 << 52) as f64;
/// Adding this rounds to an integer.
pub(super) const ROUNDER: f64 = 1.5 * INTEGERS;
const QUOTIENT_BIAS: u64 = BIAS >> LIMB_BITS;

static FOLD_ROWS: [Limbs<Avx2>; 8] = {
    let (mut rows, mut index) = ([[Avx2::new([0.0; 4]); 8]; 8], 0);
    while index < 64 {
        rows[index / 8][index % 8] = Avx2::new([FOLDS[index / 8][index % 8]; 4]);
        index += 1;
    }
    rows
};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Avx2(__m256d);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Words(__m256i);

impl Avx2 {
    pub fn is_supported() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
    }

    #[inline(always)]
    pub(super) const fn new(values: [f64; 4]) -> Self {
        // SAFETY: both types are 32 bytes, of which any are valid.
        Self(unsafe { transmute::<[f64; 4], __m256d>(values) })
    }

    #[inline(always)]
    fn to_bits(self) -> Words {
        Words(instruction!(_mm256_castpd_si256(self.0)))
    }
}

impl Words {
    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self(instruction!(_mm256_set1_epi64x(word as i64)))
    }

    #[inline(always)]
    fn to_doubles(self) -> Avx2 {
        Avx2(instruction!(_mm256_castsi256_pd(self.0)))
    }

    /// Positive, and 2⁴⁷ higher modulo 2⁴⁸, so that a shift rounds to nearest.
    #[inline(always)]
    fn lifted(self) -> Self {
        self.add(Self::splat(BIAS + (1 << (LIMB_BITS - 1))))
    }

    /// The nearest quotient by 2⁴⁸, plus [`QUOTIENT_BIAS`].
    #[inline(always)]
    fn quotient(self) -> Self {
        Self(instruction!(_mm256_srli_epi64::<{ LIMB_BITS as i32 }>(self.lifted().0)))
    }
}

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
fn with_fma<R>(body: impl FnOnce() -> R) -> R {
    body()
}

impl Enter for Avx2 {
    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        // SAFETY: the processor has both features (see `instruction!`).
        unsafe { with_fma(body) }
    }
}

impl Word for Words {
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(instruction!(_mm256_add_epi64(self.0, other.0)))
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(instruction!(_mm256_sub_epi64(self.0, other.0)))
    }
}

impl Lanes for Avx2 {
    type Word = Words;
    type Sums<const N: usize> = [__m256i; N];

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self::from_array([value; 4], value)
    }

    #[inline(always)]
    fn from_array(values: [f64; 4], _: f64) -> Self {
        Self::new(values)
    }

    #[inline(always)]
    fn to_array(self) -> [f64; 4] {
        // SAFETY: both types are 32 bytes, of which any are valid.
        unsafe { transmute::<__m256d, [f64; 4]>(self.0) }
    }

    #[inline(always)]
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        // SAFETY: a vector is four doubles, more strictly aligned, and the borrows carry over.
        let (target, source) = unsafe {
            (
                &mut *ptr::from_mut(self).cast::<[f64; 4]>(),
                &*ptr::from_ref(source).cast::<[f64; 4]>(),
            )
        };
        target[lane] = source[source_lane];
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(instruction!(_mm256_add_pd(self.0, other.0)))
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(instruction!(_mm256_sub_pd(self.0, other.0)))
    }

    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        self.add_estimate(a, b)
    }

    #[inline(always)]
    fn add_estimate(self, a: Self, b: Self) -> Self {
        Self(instruction!(_mm256_fmadd_pd(a.0, b.0, self.0)))
    }

    #[inline(always)]
    fn rounded_product(self, factor: f64) -> Self {
        Self::splat(ROUNDER).add_estimate(self, Self::splat(factor)).sub(Self::splat(ROUNDER))
    }

    #[inline(always)]
    fn blend(self, mask: LaneMask, other: Self) -> Self {
        let mask = Words::splat(mask.into());
        Self(instruction!({
            let signs = _mm256_sllv_epi64(mask.0, _mm256_setr_epi64x(63, 62, 61, 60));
            _mm256_blendv_pd(self.0, other.0, _mm256_castsi256_pd(signs))
        }))
    }

    #[inline(always)]
    fn zero_lanes(self) -> LaneMask {
        let zero = Self::splat(0.0);
        instruction!(_mm256_movemask_pd(_mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, zero.0))) as LaneMask
    }

    #[inline(always)]
    fn product<'a>(
        a: &Limbs<Self>,
        b: &Limbs<Self>,
        space: &'a mut MaybeUninit<[__m256i; 16]>,
    ) -> &'a [__m256i; 16] {
        columns::sum(a, array::from_ref(b), space)
    }

    #[inline(always)]
    fn square<'a>(a: &Limbs<Self>, space: &'a mut MaybeUninit<[__m256i; 16]>) -> &'a [__m256i; 16] {
        columns::sum(a, &[add(a, a), *a], space)
    }

    #[inline(always)]
    fn combine<'a, const N: usize>(
        digits: &[Self; N],
        rows: &[Limbs<Self>; N],
        space: &'a mut MaybeUninit<[__m256i; 8]>,
    ) -> &'a [__m256i; 8] {
        columns::sum(digits, rows, space)
    }

    #[inline(always)]
    fn folds() -> &'static [Limbs<Self>; 8] {
        &FOLD_ROWS
    }

    #[inline(always)]
    fn word<const N: usize>(sums: &[__m256i; N], index: usize) -> Words {
        // The compiler merges this with the constants of later steps.
        Words(sums[index]).sub(Words::splat(BIAS))
    }

    #[inline(always)]
    fn to_word(self) -> Words {
        self.add(Self::splat(ROUNDER)).to_bits().sub(Self::splat(ROUNDER).to_bits())
    }

    #[inline(always)]
    fn digit(word: Words, below: Words) -> Self {
        const OFFSET: f64 = INTEGERS + RADIX / 2.0 + QUOTIENT_BIAS as f64;

        let exponent = Self::splat(INTEGERS).to_bits();
        let remainder =
            instruction!(_mm256_blend_epi16::<0b1000_1000>(word.lifted().0, exponent.0));
        Words(remainder).add(below.quotient()).to_doubles().sub(Self::splat(OFFSET))
    }

    #[inline(always)]
    fn last_digit(word: Words, below: Words) -> Self {
        let sum = word.add(below.quotient()).add(Words::splat(ROUNDER.to_bits() - QUOTIENT_BIAS));
        sum.to_doubles().sub(Self::splat(ROUNDER))
    }
}
