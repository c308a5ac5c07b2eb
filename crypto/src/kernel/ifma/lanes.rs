//! The few vector operations that the kernel is written in.

use crate::kernel::{LaneMask, lazy::Word, unrolled::Enter};

pub(super) const LIMB_BITS: u32 = 52;
pub(super) const LIMB_MASK: u64 = (1 << LIMB_BITS) - 1;

/// Eight signed 64-bit words.
pub(crate) trait Lanes: Word + Enter + Send + Sync + 'static {
    fn splat(word: u64) -> Self;
    /// `max` is the most that a word could be, on any input.
    fn from_words(words: [u64; 8], max: u64) -> Self;
    fn to_words(self) -> [u64; 8];
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize);
    /// States a bound that holds by an argument which intervals cannot follow.
    fn known_at_most(self, max: u64) -> Self;

    /// The word modulo 2⁵².
    fn low_limb(self) -> Self;
    /// The word divided by 2⁵², rounded down.
    fn overflow(self) -> Self;
    /// Adds ab modulo 2⁵². Both factors are below 2⁵².
    fn add_low_product(self, a: Self, b: Self) -> Self;
    /// Adds ab divided by 2⁵², rounded down. Both factors are below 2⁵².
    fn add_high_product(self, a: Self, b: Self) -> Self;
    /// Takes the lanes in `mask` from `other`.
    fn blend(self, mask: LaneMask, other: Self) -> Self;
    fn equal_lanes(self, other: Self) -> LaneMask;
}
