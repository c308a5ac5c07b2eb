//! Sums of products of limbs, where nearly all the time goes.
//!
//! A column is summed in two parts. A product is added to the high part, which is so large that
//! it rounds to a multiple of 2⁴⁸. What the rounding lost is exact, and goes to the low part. Each
//! part stays between the same two powers of two, so its bits count up with it as an integer.
//!
//! This is assembly because the compiler takes all the high parts first, and then spends half of
//! the time spilling them.

use std::{
    arch::{asm, x86_64::__m256i},
    mem::MaybeUninit,
};

use super::{
    avx2::{Avx2, ROUNDER},
    lanes::{Limbs, RADIX},
};

const HIGH_START: f64 = ROUNDER * RADIX;
/// The word of an empty column. It is about 2⁶³.
pub(super) const BIAS: u64 = HIGH_START.to_bits() + ROUNDER.to_bits();

static STARTS: [Avx2; 2] = [Avx2::new([HIGH_START; 4]), Avx2::new([HIGH_START + ROUNDER; 4])];

/// Sets word k to the low part of column k, plus the high part of column k − 1, plus [`BIAS`].
///
/// With a row for each digit, column k is the sum of each digit times limb k of its row. With one
/// row, which makes twice the words, it is the sum of each digit i times limb k − i. With twice the
/// digits and the digits as its two rows, it is the same for their square, in fewer products.
#[inline(never)]
pub(super) fn sum<'a, const DIGITS: usize, const ROWS: usize, const WORDS: usize>(
    digits: &[Avx2; DIGITS],
    rows: &[Limbs<Avx2>; ROWS],
    words: &'a mut MaybeUninit<[__m256i; WORDS]>,
) -> &'a [__m256i; WORDS] {
    const { assert!(matches!((DIGITS, ROWS, WORDS), (8, 1 | 2, 16) | (8, 8, 8) | (9, 9, 8))) };
    // SAFETY: the processor has the instructions, as it must for `Avx2` to be in use. Every offset
    // is a constant that the conditions keep within its array, and every word is written.
    unsafe {
        // Four columns at a time: high parts in ymm0-3, and low parts in ymm10-13.
        asm!(
            r"vmovapd ymm7, [rcx]
            vmovapd ymm8, [rcx + 32]
            vmovapd ymm4, ymm7
            .irp first, 0, 4, 8, 12
            .if \first < {WORDS}
              .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8
              .if \i < {DIGITS} && \i * {START} < \first + 4 && \first < \i * {SHIFT} + 8
                vmovapd ymm5, [rdi + 32 * \i]
                .irp c, 3, 2, 1, 0
                .if \i * {START} <= \first + \c && \first + \c < \i * {SHIFT} + 8
                .irp limb, (\i*{STEP}+\first+\c+{SQUARE}*8*((2*\i+1)/(\first+\c+1)))
                  .if \i == 0 || ({SHIFT} && \first + \c == \i + 7)
                    vmovapd ymm\c, ymm7
                    vfmadd231pd ymm\c, ymm5, [rsi + 32 * \limb]
                    vsubpd ymm1\c, ymm8, ymm\c
                    vfmadd231pd ymm1\c, ymm5, [rsi + 32 * \limb]
                  .else
                    vmovapd ymm6, ymm\c
                    vfmadd231pd ymm\c, ymm5, [rsi + 32 * \limb]
                    vsubpd ymm6, ymm6, ymm\c
                    vfmadd231pd ymm6, ymm5, [rsi + 32 * \limb]
                    vaddpd ymm1\c, ymm1\c, ymm6
                  .endif
                .endr
                .endif
                .endr
              .endif
              .endr
              .if \first == 12
                vsubpd ymm13, ymm8, ymm7
              .endif
              .irp c, 0, 1, 2, 3
                vpaddq ymm6, ymm1\c, ymm4
                vmovdqa [rdx + 32 * (\first + \c)], ymm6
                vmovapd ymm4, ymm\c
              .endr
            .endif
            .endr",
            DIGITS = const DIGITS,
            WORDS = const WORDS,
            // Digit i is in the columns from i·START to i·SHIFT + 7.
            START = const if WORDS == 16 { ROWS } else { 0 },
            SHIFT = const (WORDS == 16) as u8,
            STEP = const if WORDS == 16 { -1 } else { 8 },
            // The quotient beside this is one in a digit's first column, and zero after it.
            SQUARE = const (ROWS == 2) as u8,
            in("rdi") digits,
            in("rsi") rows,
            in("rdx") words.as_mut_ptr(),
            in("rcx") &STARTS,
            clobber_abi("sysv64"),
            options(nostack, preserves_flags),
        );
        words.assume_init_ref()
    }
}
