//! Numbers as 52-bit limbs, and their reduction modulo p. `docs/arithmetic.md` has the bounds.
//!
//! Everything here must be inlined into `vectorized!`.

use super::lanes::{LIMB_BITS, LIMB_MASK, Lanes};
use crate::kernel::{MODULUS, lazy::Wide, unrolled::for_each_limb};

/// Eight limbs, least significant first. They are signed and may exceed 52 bits, unless the
/// number is said to be carried.
pub(super) type Limbs<L> = [L; 8];

pub(super) const P: [u64; 8] = split(&MODULUS);
/// −1/p modulo 2⁵²
const MINUS_P_INVERSE: u64 = 0x3_fffc_fffc_fffd;
/// 2⁴¹⁶/p, rounded down.
const RECIPROCAL: u64 = 0x9_d835_d2f3;
/// 2⁴¹⁶ mod p, which is one in Montgomery form.
pub(super) const ONE: [u64; 8] = [
    0x6_480e_a8e9_b9af,
    0x6_5766_c8fe_444f,
    0x8_b540_fea9_6f7d,
    0x3_b2ee_82ef_d422,
    0xa_6723_e5f0_ade5,
    0xf_f6eb_6fdd_4230,
    0xe_06ef_23c2_4a25,
    0x1_4c8e,
];

/// 2¹¹·p, which makes any difference that we take positive.
const BIAS: [u64; 8] = scaled(&P, 1 << 11);
/// 2⁴¹⁶ − p
const MINUS_P: [u64; 8] = scaled(&P, -1);
/// Entry i is 2^(52(i − 7)) mod p.
const FOLDS: [[u64; 8]; 7] = {
    let (mut folds, mut index) = ([[0; 8]; 7], 7);
    let mut power = [1, 0, 0, 0, 0, 0, 0, 0];
    while index > 0 {
        index -= 1;
        power = over_limb(&power);
        folds[index] = power;
    }
    folds
};

/// From blst's 64-bit words.
pub(super) const fn split(words: &[u64; 6]) -> [u64; 8] {
    let (mut limbs, mut index) = ([0; 8], 0);
    while index < 8 {
        let (word, shift) = (index * 52 / 64, index * 52 % 64);
        let next = if word < 5 && shift > 0 { words[word + 1] << (64 - shift) } else { 0 };
        limbs[index] = (words[word] >> shift | next) & LIMB_MASK;
        index += 1;
    }
    limbs
}

/// To blst's 64-bit words, from a carried number below 2³⁸⁴.
pub(super) fn join(limbs: &[u64; 8]) -> [u64; 6] {
    let mut words = [0; 6];
    for (index, limb) in limbs.iter().enumerate() {
        let (word, shift) = (index * 52 / 64, index * 52 % 64);
        words[word] |= limb << shift;
        if word < 5 && shift > 12 {
            words[word + 1] |= limb >> (64 - shift);
        }
    }
    words
}

/// A constant times `factor`, modulo 2⁴¹⁶.
const fn scaled(limbs: &[u64; 8], factor: i128) -> [u64; 8] {
    let (mut result, mut carry, mut index) = ([0; 8], 0, 0);
    while index < 8 {
        carry += limbs[index] as i128 * factor;
        result[index] = carry as u64 & LIMB_MASK;
        carry >>= LIMB_BITS;
        index += 1;
    }
    result
}

/// A constant divided by 2⁵², modulo p.
const fn over_limb(limbs: &[u64; 8]) -> [u64; 8] {
    let factor = (limbs[0].wrapping_mul(MINUS_P_INVERSE) & LIMB_MASK) as u128;
    let mut carry = (limbs[0] as u128 + factor * P[0] as u128) >> LIMB_BITS;
    let (mut result, mut index) = ([0; 8], 1);
    while index < 8 {
        carry += limbs[index] as u128 + factor * P[index] as u128;
        result[index - 1] = carry as u64 & LIMB_MASK;
        carry >>= LIMB_BITS;
        index += 1;
    }
    result[7] = carry as u64;
    result
}

#[inline(always)]
pub(super) fn constant<L: Lanes>(limbs: &[u64; 8]) -> Limbs<L> {
    let mut result = [L::splat(0); 8];
    for_each_limb!(i => result[i] = L::splat(limbs[i]));
    result
}

#[inline(always)]
pub(super) fn add<L: Lanes>(a: &Limbs<L>, b: &Limbs<L>) -> Limbs<L> {
    let mut sum = *a;
    for_each_limb!(i => sum[i] = a[i].add(b[i]));
    sum
}

/// a − b, plus a multiple of p that keeps it positive.
#[inline(always)]
pub(super) fn biased_sub<L: Lanes>(a: &Limbs<L>, b: &Limbs<L>) -> Limbs<L> {
    let mut difference = *a;
    for_each_limb!(i => difference[i] = a[i].add(L::splat(BIAS[i])).sub(b[i]));
    difference
}

/// Brings every limb of a positive number within 52 bits.
#[inline(always)]
pub(super) fn carry<L: Lanes>(mut limbs: Limbs<L>) -> Limbs<L> {
    for_each_limb!(i in 0 1 2 3 4 5 6 => {
        limbs[i + 1] = limbs[i + 1].add(limbs[i].overflow());
        limbs[i] = limbs[i].low_limb();
    });
    limbs
}

/// Takes a number between 2p and 2⁴¹⁴ to a carried one below 2p, by Barrett's method on its top
/// limb alone.
#[inline(always)]
pub(super) fn shrink<L: Lanes>(mut limbs: Limbs<L>) -> Limbs<L> {
    // The lower limbs can take up to 2¹¹ away from the top one.
    let top = limbs[7].sub(L::splat(1 << 12));
    let quotient = L::splat(0).add_high_product(top, L::splat(RECIPROCAL));
    for_each_limb!(i => limbs[i] = limbs[i].add_low_product(quotient, L::splat(MINUS_P[i])));
    for_each_limb!(i in 0 1 2 3 4 5 6 => {
        limbs[i + 1] = limbs[i + 1].add_high_product(quotient, L::splat(MINUS_P[i]));
    });
    let mut limbs = carry(limbs);
    limbs[7] = limbs[7].low_limb().known_at_most(2 * P[7] - 1);
    limbs
}

/// Adds digit·factor to the nine limbs of `sum` from `offset` on. Both are carried.
#[inline(always)]
pub(super) fn add_row<L: Lanes, const N: usize>(
    sum: &mut [L; N],
    offset: usize,
    digit: L,
    factor: &Limbs<L>,
) {
    for_each_limb!(i => sum[offset + i] = sum[offset + i].add_low_product(digit, factor[i]));
    for_each_limb!(i => sum[offset + i + 1] = sum[offset + i + 1].add_high_product(digit, factor[i]));
}

/// `sum` + ab, for carried a and b.
#[inline(always)]
pub(super) fn add_product<L: Lanes>(mut sum: Wide<L>, a: &Limbs<L>, b: &Limbs<L>) -> Wide<L> {
    for_each_limb!(i => add_row(&mut sum, i, a[i], b));
    sum
}

#[inline(always)]
pub(super) fn product<L: Lanes>(a: &Limbs<L>, b: &Limbs<L>) -> Wide<L> {
    add_product([L::splat(0); 16], a, b)
}

#[inline(always)]
pub(super) fn square<L: Lanes>(a: &Limbs<L>) -> Wide<L> {
    let mut sum = [L::splat(0); 16];
    for_each_limb!(i => for j in i + 1..8 {
        sum[i + j] = sum[i + j].add_low_product(a[i], a[j]);
        sum[i + j + 1] = sum[i + j + 1].add_high_product(a[i], a[j]);
    });
    for_each_limb!(i => {
        sum[2 * i] = sum[2 * i].add(sum[2 * i]).add_low_product(a[i], a[i]);
        sum[2 * i + 1] = sum[2 * i + 1].add(sum[2 * i + 1]).add_high_product(a[i], a[i]);
    });
    sum
}

/// One step of Montgomery's reduction: divides the top nine limbs by 2⁵² modulo p. The result is
/// not carried, and is less than p above the exact quotient.
#[inline(always)]
pub(super) fn drop_limb<L: Lanes>(sum: &[L; 9]) -> Limbs<L> {
    let factor = L::splat(0).add_low_product(sum[0].low_limb(), L::splat(MINUS_P_INVERSE));
    let mut limbs = [sum[0]; 8];
    for_each_limb!(i => limbs[i] = sum[i + 1].add_high_product(factor, L::splat(P[i])));
    for_each_limb!(i in 1 2 3 4 5 6 7 => limbs[i - 1] = limbs[i - 1].add_low_product(factor, L::splat(P[i])));
    // The product that is left out would round the lowest limb up to a multiple of 2⁵².
    limbs[0] = limbs[0].add(sum[0].add(L::splat(LIMB_MASK)).overflow());
    limbs
}

/// Divides by 2⁴¹⁶ modulo p. The result is positive and below 6p, but not carried.
///
/// Montgomery's eight steps would each wait for the one before. Here seven limbs are folded in
/// at once by constants, which also takes fewer multiplications.
#[inline(always)]
pub(super) fn reduce<L: Lanes>(wide: &Wide<L>) -> Limbs<L> {
    let mut sum = [wide[7]; 9];
    // A wide number can be a little below zero.
    for_each_limb!(i => sum[i + 1] = wide[i + 8].add(L::splat(P[i])));
    let mut digit = wide[0];
    for_each_limb!(i in 0 1 2 3 4 5 6 => {
        add_row(&mut sum, 0, digit.low_limb(), &constant(&FOLDS[i]));
        digit = if i < 6 { wide[i + 1].add(digit.overflow()) } else { digit.overflow() };
    });
    sum[0] = sum[0].add(digit);
    drop_limb(&sum)
}
