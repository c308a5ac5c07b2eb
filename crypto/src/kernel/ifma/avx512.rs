//! The lanes in hardware.

use std::{arch::x86_64::*, mem::transmute, ptr};

use super::lanes::{LIMB_BITS, LIMB_MASK, Lanes};
use crate::kernel::{
    LaneMask,
    lazy::Word,
    unrolled::{Enter, instruction},
};

/// Code reaches this type only through `with_kernel!`, and only on a `KernelChoice` that was made
/// after [`Avx512::is_supported`]. Every use of an instruction below rests on that.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Avx512(__m512i);

impl Avx512 {
    pub fn is_supported() -> bool {
        is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512ifma")
    }
}

#[target_feature(enable = "avx512f,avx512ifma")]
#[inline(never)]
fn with_ifma<R>(body: impl FnOnce() -> R) -> R {
    body()
}

impl Enter for Avx512 {
    #[inline(always)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        // SAFETY: the processor has both features (see `Avx512`).
        unsafe { with_ifma(body) }
    }
}

impl Word for Avx512 {
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(instruction!(_mm512_add_epi64(self.0, other.0)))
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(instruction!(_mm512_sub_epi64(self.0, other.0)))
    }
}

impl Lanes for Avx512 {
    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self::from_words([word; 8], word)
    }

    #[inline(always)]
    fn from_words(words: [u64; 8], _: u64) -> Self {
        // SAFETY: both types are 64 bytes, of which any are valid.
        Self(unsafe { transmute::<[u64; 8], __m512i>(words) })
    }

    #[inline(always)]
    fn to_words(self) -> [u64; 8] {
        // SAFETY: both types are 64 bytes, of which any are valid.
        unsafe { transmute::<__m512i, [u64; 8]>(self.0) }
    }

    #[inline(always)]
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        // SAFETY: a vector is eight words, more strictly aligned, and the borrows carry over.
        let (target, source) = unsafe {
            (
                &mut *ptr::from_mut(self).cast::<[u64; 8]>(),
                &*ptr::from_ref(source).cast::<[u64; 8]>(),
            )
        };
        target[lane] = source[source_lane];
    }

    #[inline(always)]
    fn known_at_most(self, _: u64) -> Self {
        self
    }

    #[inline(always)]
    fn low_limb(self) -> Self {
        let mask = Self::splat(LIMB_MASK);
        Self(instruction!(_mm512_and_si512(self.0, mask.0)))
    }

    #[inline(always)]
    fn overflow(self) -> Self {
        Self(instruction!(_mm512_srai_epi64::<LIMB_BITS>(self.0)))
    }

    #[inline(always)]
    fn add_low_product(self, a: Self, b: Self) -> Self {
        Self(instruction!(_mm512_madd52lo_epu64(self.0, a.0, b.0)))
    }

    #[inline(always)]
    fn add_high_product(self, a: Self, b: Self) -> Self {
        Self(instruction!(_mm512_madd52hi_epu64(self.0, a.0, b.0)))
    }

    #[inline(always)]
    fn blend(self, mask: LaneMask, other: Self) -> Self {
        Self(instruction!(_mm512_mask_blend_epi64(mask, self.0, other.0)))
    }

    #[inline(always)]
    fn equal_lanes(self, other: Self) -> LaneMask {
        instruction!(_mm512_cmpeq_epi64_mask(self.0, other.0))
    }
}
