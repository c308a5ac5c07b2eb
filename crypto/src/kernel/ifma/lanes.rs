//! The few vector operations that the kernel is written in.

use crate::kernel::LaneMask;

pub(super) const LIMB_BITS: u32 = 52;
pub(super) const LIMB_MASK: u64 = (1 << LIMB_BITS) - 1;

/// Eight signed 64-bit words.
///
/// The methods from `add` down compile to one instruction only when they are inlined into
/// [`Lanes::enter`]. Anywhere else each becomes a call, which is right but ten times slower. So
/// every function and closure between the two must be `#[inline(always)]`.
pub(crate) trait Lanes: Copy + Send + Sync + 'static {
    /// Runs `body` in a function of its own that may use the vector instructions.
    fn enter<R>(body: impl FnOnce() -> R) -> R;

    fn splat(word: u64) -> Self;
    /// `max` is the most that a word could be, on any input.
    fn from_words(words: [u64; 8], max: u64) -> Self;
    fn to_words(self) -> [u64; 8];
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize);
    /// States a bound that holds by an argument which intervals cannot follow.
    fn known_at_most(self, max: u64) -> Self;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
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

/// `$body` as the whole of a function that uses the vector instructions.
macro_rules! vectorized {
    ($body:expr) => {
        L::enter(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(super) use vectorized;

/// A loop over `0..8` that is unrolled at every optimisation level, so that limbs stay in
/// registers.
macro_rules! for_each_limb {
    ($index:ident => $body:expr) => {
        for_each_limb!($index in 0 1 2 3 4 5 6 7 => $body)
    };
    ($index:ident in $($value:literal)* => $body:expr) => {{
        $({
            let $index: usize = $value;
            $body;
        })*
    }};
}
pub(super) use for_each_limb;
