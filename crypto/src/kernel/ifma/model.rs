//! The lanes in software, so that any processor can test the eight-lane kernel.
//!
//! Beside its words, a vector carries the interval in which they would lie on any input. Every
//! operation checks its limits on that interval, so a test that runs a path once has checked the
//! path's worst case.

use std::{array, cell::Cell};

use super::lanes::{LIMB_BITS, LIMB_MASK, Lanes};
use crate::kernel::{LaneMask, lazy::Word, unrolled::Enter};

const LIMB_MAX: i64 = LIMB_MASK as i64;

thread_local! {
    static MULTIPLY_ADDS: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Copy)]
pub(crate) struct Model {
    words: [i64; 8],
    min: i64,
    max: i64,
}

impl Model {
    /// The result of `work`, and how many IFMA instructions it would run on this thread.
    pub fn counted<T>(work: impl FnOnce() -> T) -> (T, u64) {
        let before = MULTIPLY_ADDS.get();
        (work(), MULTIPLY_ADDS.get() - before)
    }

    pub fn max(self) -> u64 {
        self.max as u64
    }

    /// The interval is checked and the words wrap, as they do in hardware.
    #[inline(always)]
    fn new(word: impl Fn(usize) -> i64, min: Option<i64>, max: Option<i64>) -> Self {
        let (min, max) = min.zip(max).expect("a word can overflow 64 bits");
        Self { words: array::from_fn(word), min, max }
    }

    #[inline(always)]
    fn add_product(self, a: Self, b: Self, shift: u32, min: i64, max: i64) -> Self {
        assert!(a.min >= 0 && a.max <= LIMB_MAX, "a factor can lie outside 52 bits");
        assert!(b.min >= 0 && b.max <= LIMB_MAX, "a factor can lie outside 52 bits");
        MULTIPLY_ADDS.set(MULTIPLY_ADDS.get() + 1);
        let half = |lane: usize| (product(a.words[lane], b.words[lane]) >> shift) as i64 & LIMB_MAX;
        let word = |lane: usize| self.words[lane].wrapping_add(half(lane));
        Self::new(word, self.min.checked_add(min), self.max.checked_add(max))
    }
}

#[inline(always)]
fn product(a: i64, b: i64) -> u128 {
    u128::from(a as u64).wrapping_mul(u128::from(b as u64))
}

impl Enter for Model {
    #[inline(never)]
    fn enter<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}

impl Word for Model {
    fn add(self, other: Self) -> Self {
        let word = |lane: usize| self.words[lane].wrapping_add(other.words[lane]);
        Self::new(word, self.min.checked_add(other.min), self.max.checked_add(other.max))
    }

    fn sub(self, other: Self) -> Self {
        let word = |lane: usize| self.words[lane].wrapping_sub(other.words[lane]);
        Self::new(word, self.min.checked_sub(other.max), self.max.checked_sub(other.min))
    }
}

impl Lanes for Model {
    fn splat(word: u64) -> Self {
        let word = word as i64;
        Self { words: [word; 8], min: word, max: word }
    }

    fn from_words(words: [u64; 8], max: u64) -> Self {
        Self { words: words.map(|word| word as i64), min: 0, max: i64::MAX }.known_at_most(max)
    }

    fn to_words(self) -> [u64; 8] {
        assert!(self.words.iter().all(|word| (self.min..=self.max).contains(word)));
        self.words.map(|word| word as u64)
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        self.words[lane] = source.words[source_lane];
        (self.min, self.max) = (self.min.min(source.min), self.max.max(source.max));
    }

    fn known_at_most(self, max: u64) -> Self {
        assert!(self.to_words().iter().all(|&word| word <= max), "a stated bound is false");
        Self { max: max as i64, ..self }
    }

    fn low_limb(self) -> Self {
        let max = if self.min >= 0 { self.max.min(LIMB_MAX) } else { LIMB_MAX };
        Self::new(|lane| self.words[lane] & LIMB_MAX, Some(0), Some(max))
    }

    fn overflow(self) -> Self {
        let (min, max) = (self.min >> LIMB_BITS, self.max >> LIMB_BITS);
        Self::new(|lane| self.words[lane] >> LIMB_BITS, Some(min), Some(max))
    }

    fn add_low_product(self, a: Self, b: Self) -> Self {
        self.add_product(a, b, 0, 0, product(a.max, b.max).min(LIMB_MASK.into()) as i64)
    }

    fn add_high_product(self, a: Self, b: Self) -> Self {
        let high = |a, b| (product(a, b) >> LIMB_BITS) as i64;
        self.add_product(a, b, LIMB_BITS, high(a.min, b.min), high(a.max, b.max))
    }

    fn blend(self, mask: LaneMask, other: Self) -> Self {
        let word = |lane: usize| if mask >> lane & 1 == 1 { other } else { self }.words[lane];
        Self::new(word, Some(self.min.min(other.min)), Some(self.max.max(other.max)))
    }

    fn equal_lanes(self, other: Self) -> LaneMask {
        (0..8).map(|lane| u8::from(self.words[lane] == other.words[lane]) << lane).sum()
    }
}
