//! Numbers as signed 48-bit limbs, and their reduction modulo p. `docs/arithmetic.md` has the
//! bounds.
//!
//! Everything that is generic here must be inlined into `vectorized!`.

use std::mem::MaybeUninit;

use super::{
    constants::{FOLD_RATIOS, P, TOP_RATIO},
    lanes::{LIMB_BITS, Lanes, Limbs, RADIX},
};
use crate::kernel::{lazy::Word, unrolled::for_each_limb};

/// The top limb of a number that is within 1.1p of zero.
pub(super) const TOP_MAX: f64 = 1.1 * P[7];

/// A number made ready to multiply many others.
pub(crate) struct Factor<L> {
    /// Row i is the residue of the number times 2^(48i) that is nearest to zero. The last is −p.
    pub rows: [Limbs<L>; 9],
    /// About each of those residues over p.
    pub ratios: [L; 8],
}

/// The unsigned limbs of a number below 2³⁸⁴.
pub(super) fn split(words: &[u64; 6]) -> [f64; 8] {
    let mut limbs = [0.0; 8];
    for (limbs, &[a, b, c]) in limbs.as_chunks_mut().0.iter_mut().zip(words.as_chunks().0) {
        let shifted = [a, a >> 48 | b << 16, b >> 32 | c << 32, c >> 16];
        *limbs = shifted.map(|bits| (bits & ((1 << LIMB_BITS) - 1)) as i64 as f64);
    }
    limbs
}

/// The words of a number from 0 to 2³⁸⁴.
pub(super) fn join(limbs: &[f64; 8]) -> [u64; 6] {
    let mut carry = 0;
    let limbs = limbs.map(|limb| {
        let sum = limb as i64 + carry;
        carry = sum >> LIMB_BITS;
        sum as u64 & ((1 << LIMB_BITS) - 1)
    });
    let mut words = [0; 6];
    for (words, &[a, b, c, d]) in words.as_chunks_mut().0.iter_mut().zip(limbs.as_chunks().0) {
        *words = [a | b << 48, b >> 16 | c << 32, c >> 32 | d << 16];
    }
    words
}

#[inline(always)]
pub(super) fn constant<L: Lanes>(limbs: &[f64; 8]) -> Limbs<L> {
    let mut result = [L::splat(0.0); 8];
    for_each_limb!(i => result[i] = L::splat(limbs[i]));
    result
}

#[inline(always)]
pub(super) fn add<L: Lanes>(a: &Limbs<L>, b: &Limbs<L>) -> Limbs<L> {
    let mut sum = *a;
    for_each_limb!(i => sum[i] = a[i].add(b[i]));
    sum
}

#[inline(always)]
pub(super) fn sub<L: Lanes>(a: &Limbs<L>, b: &Limbs<L>) -> Limbs<L> {
    let mut difference = *a;
    for_each_limb!(i => difference[i] = a[i].sub(b[i]));
    difference
}

#[inline(always)]
pub(super) fn times<L: Lanes>(a: &Limbs<L>, factor: f64) -> Limbs<L> {
    let mut multiple = *a;
    // Adding a negative zero changes nothing, so this compiles to a plain product.
    for_each_limb!(i => multiple[i] = L::splat(-0.0).add_product(a[i], L::splat(factor)));
    multiple
}

/// Limbs need not be exactly within 48 bits, so no carry waits for the one below.
#[inline(always)]
pub(super) fn carry<L: Lanes>(mut limbs: Limbs<L>) -> Limbs<L> {
    for_each_limb!(i in 6 5 4 3 2 1 0 => {
        let (remainder, quotient) = limbs[i].split();
        (limbs[i], limbs[i + 1]) = (remainder, limbs[i + 1].add(quotient));
    });
    limbs
}

/// Takes a small multiple of an element to the residue nearest to zero, carried.
#[inline(always)]
pub(super) fn shrink<L: Lanes>(mut limbs: Limbs<L>) -> Limbs<L> {
    let quotient = limbs[7].rounded_product(TOP_RATIO);
    for_each_limb!(i => limbs[i] = limbs[i].add_product(quotient, L::splat(-P[i])));
    limbs[7] = limbs[7].known_at_most(0.501 * P[7]);
    carry(limbs)
}

/// Binds each name to the [`Lanes::product`] of two numbers.
macro_rules! let_products {
    ($($name:ident = $a:expr, $b:expr;)*) => {$(
        let space = &mut std::mem::MaybeUninit::uninit();
        let $name = L::product($a, $b, space);
    )*};
}
pub(super) use let_products;

/// Sets each target to a residue within 1.1p of zero, carried. `wide` gives word i of number n,
/// and may read that number's target.
///
/// The top seven limbs are folded in by constants, and a multiple of p is taken away with them.
/// That leaves so little that whatever lies above the eighth limb cancels, and is not worked out.
/// Each step waits for the one before, so two numbers take turns.
#[inline(always)]
pub(super) fn reduce<L: Lanes, const N: usize>(
    targets: [&mut Limbs<L>; N],
    wide: impl Fn(usize, usize, &Limbs<L>) -> L::Word,
) {
    let mut digits = [[L::splat(0.0); 8]; N];
    let mut low = [[L::splat(0.0).to_word(); 8]; N];
    for_each_limb!(n in 0 1 => if n < N {
        let mut words = [low[n][0]; 16];
        for_each_limb!(wide i => words[i] = wide(n, i, targets[n]));
        let mut quotients = [L::splat(-0.0); 2];
        for_each_limb!(i in 0 1 2 3 4 5 6 => {
            let (word, below) = (words[9 + i], words[8 + i]);
            digits[n][i] = if i < 6 { L::digit(word, below) } else { L::last_digit(word, below) };
            quotients[i % 2] = quotients[i % 2].add_estimate(digits[n][i], L::splat(FOLD_RATIOS[i]));
        });
        // The largest term comes last, so that only one rounding is as coarse as it is.
        digits[n][7] = quotients[1]
            .add_estimate(L::digit(words[7], words[6]), L::splat(TOP_RATIO))
            .add_estimate(quotients[0], L::splat(1.0))
            .add_estimate(L::digit(words[8], words[7]), L::splat(TOP_RATIO * RADIX))
            .rounded_product(1.0);
        for_each_limb!(i => low[n][i] = words[i]);
    });
    let [first, second] = &mut [const { MaybeUninit::uninit() }; 2];
    let first = L::combine(&digits[0], L::folds(), first);
    let sums = [first, if N > 1 { L::combine(&digits[N - 1], L::folds(), second) } else { first }];
    for_each_limb!(n in 0 1 => if n < N {
        for_each_limb!(i => low[n][i] = low[n][i].add(L::word(sums[n], i)));
        *targets[n] = small_residue(&low[n]);
    });
}

/// The products of two numbers by a factor, as [`reduce`] would give them.
#[inline(always)]
pub(super) fn times_factor<L: Lanes>(numbers: [&Limbs<L>; 2], factor: &Factor<L>) -> [Limbs<L>; 2] {
    let mut digits = [[L::splat(-0.0); 9]; 2];
    for_each_limb!(n in 0 1 => {
        let mut quotient = L::splat(-0.0);
        for_each_limb!(i => {
            digits[n][i] = numbers[n][i];
            quotient = quotient.add_estimate(numbers[n][i], factor.ratios[i]);
        });
        digits[n][8] = quotient.rounded_product(1.0);
    });
    let [first, second] = &mut [const { MaybeUninit::uninit() }; 2];
    let sums =
        [L::combine(&digits[0], &factor.rows, first), L::combine(&digits[1], &factor.rows, second)];
    let mut words = [[L::word(sums[0], 0); 8]; 2];
    for_each_limb!(n in 0 1 => for_each_limb!(i => words[n][i] = L::word(sums[n], i)));
    [small_residue(&words[0]), small_residue(&words[1])]
}

/// The number within 1.1p of zero that is `words` modulo 2³⁸⁴.
#[inline(always)]
fn small_residue<L: Lanes>(words: &[L::Word; 8]) -> Limbs<L> {
    let mut limbs = [L::digit(words[0], L::splat(0.0).to_word()); 8];
    for_each_limb!(i in 1 2 3 4 5 6 7 => limbs[i] = L::digit(words[i], words[i - 1]));
    limbs[7] = limbs[7].known_at_most(TOP_MAX);
    limbs
}
