//! The portable kernel: one lane, on blst's constant-time field arithmetic.

use std::{hint::black_box, mem::MaybeUninit, ptr};

use blst::*;

use super::{Field, Fp2, Fp12, Kernel, LaneMask, Packed, Tower, invert_packs};

/// One element of Fp, fully reduced, in Montgomery form with radix 2³⁸⁴.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
#[repr(transparent)]
pub(crate) struct Fp(pub blst_fp);

/// A type that blst can read and write in place.
///
/// # Safety
/// `Self` must have the layout of `Raw`, and be valid whatever its bits.
unsafe trait Blst: Sized {
    type Raw;

    fn raw(&self) -> *const Self::Raw {
        ptr::from_ref(self).cast()
    }
}

// SAFETY: a transparent wrapper.
unsafe impl Blst for Fp {
    type Raw = blst_fp;
}
// SAFETY: both are two `blst_fp` in a row.
unsafe impl Blst for Fp2<Fp> {
    type Raw = blst_fp2;
}
// SAFETY: both are six `blst_fp2` in a row.
unsafe impl Blst for Fp12<Fp> {
    type Raw = blst_fp12;
}

/// Calls a function of blst that writes its result through its first argument.
macro_rules! call {
    ($function:ident($($argument:expr),*) -> $result:ty) => {{
        let mut result = MaybeUninit::<$result>::uninit();
        let target: *mut <$result as Blst>::Raw = result.as_mut_ptr().cast();
        // SAFETY: each argument points to a live value of the type that the function reads, and
        // the function writes the whole of its result.
        unsafe {
            $function(target, $($argument),*);
            result.assume_init()
        }
    }};
}

impl Fp {
    pub const BYTES: usize = 48;

    /// Refuses a number that is not below p.
    pub fn from_be_bytes(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let value = call!(blst_fp_from_bendian(bytes.as_ptr()) -> Fp);
        (value.to_be_bytes() == *bytes).then_some(value)
    }

    pub fn to_be_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        // SAFETY: the function writes 48 bytes.
        unsafe { blst_bendian_from_fp(bytes.as_mut_ptr(), self.raw()) };
        bytes
    }

    /// Reduces any number, given least significant word first.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn from_words(words: &[u64; 6]) -> Self {
        call!(blst_fp_from_uint64(words.as_ptr()) -> Fp)
    }

    #[cfg(target_arch = "x86_64")]
    pub(super) fn to_words(self) -> [u64; 6] {
        let mut words = [0; 6];
        // SAFETY: the function writes six words.
        unsafe { blst_uint64_from_fp(words.as_mut_ptr(), self.raw()) };
        words
    }

    pub fn inverse(&self) -> Self {
        call!(blst_fp_inverse(self.raw()) -> Fp)
    }
}

impl Fp2<Fp> {
    // blst adds both halves in one call, which is quicker than the generic two.
    fn plus(&self, other: &Self) -> Self {
        call!(blst_fp2_add(self.raw(), other.raw()) -> Self)
    }

    fn minus(&self, other: &Self) -> Self {
        call!(blst_fp2_sub(self.raw(), other.raw()) -> Self)
    }
}

impl Fp12<Fp> {
    pub const BYTES: usize = 12 * Fp::BYTES;

    pub fn from_blst(value: &blst_fp12) -> Self {
        Self(value.fp6.map(|half| half.fp2.map(|pair| Fp2(pair.fp.map(Fp)))))
    }

    /// Refuses all but members of the pairing's target group.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let bytes: &[u8; Self::BYTES] = bytes.try_into().ok()?;
        let mut value = Self::blank();
        for (part, bytes) in bytes.as_chunks().0.iter().enumerate() {
            *value.part_mut(part) = Fp::from_be_bytes(bytes)?;
        }
        // SAFETY: the function only reads the value.
        unsafe { blst_fp12_in_group(value.raw()) }.then_some(value)
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        for (part, bytes) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
            *bytes = self.part(part).to_be_bytes();
        }
        bytes
    }

    pub(super) fn frobenius_by_blst(&self) -> Self {
        call!(blst_fp12_frobenius_map(self.raw(), 1) -> Self)
    }
}

impl Packed for Fp {
    type Kernel = Self;
    const PARTS: usize = 1;

    fn blank() -> Self {
        Self(blst_fp::default())
    }

    fn part(&self, _: usize) -> &Self {
        self
    }

    fn part_mut(&mut self, _: usize) -> &mut Self {
        self
    }
}

impl Field for Fp {
    fn one() -> Self {
        // 2³⁸⁴ mod p
        let l = [
            0x7609_0000_0002_fffd,
            0xebf4_000b_c40c_0002,
            0x5f48_9857_53c7_58ba,
            0x77ce_5853_7052_5745,
            0x5c07_1a97_a256_ec6d,
            0x15f6_5ec3_fa80_e493,
        ];
        Self(blst_fp { l })
    }

    fn add(&self, other: &Self) -> Self {
        call!(blst_fp_add(self.raw(), other.raw()) -> Fp)
    }

    fn sub(&self, other: &Self) -> Self {
        call!(blst_fp_sub(self.raw(), other.raw()) -> Fp)
    }

    fn mul(&self, other: &Self) -> Self {
        call!(blst_fp_mul(self.raw(), other.raw()) -> Fp)
    }

    fn square(&self) -> Self {
        call!(blst_fp_sqr(self.raw()) -> Fp)
    }

    fn times<const FACTOR: u64>(&self) -> Self {
        let (odd, shift) = (FACTOR >> FACTOR.trailing_zeros(), FACTOR.trailing_zeros() as usize);
        const { assert!(FACTOR >> FACTOR.trailing_zeros() <= 3) };
        let value = if odd == 3 { call!(blst_fp_mul_by_3(self.raw()) -> Fp) } else { *self };
        if shift == 0 { value } else { call!(blst_fp_lshift(value.raw(), shift) -> Fp) }
    }

    fn times_3b(&self) -> Self {
        self.times::<12>()
    }

    fn zero_lanes(&self) -> LaneMask {
        (self.0.l.iter().fold(0, |bits, limb| bits | limb) == 0).into()
    }

    fn invert_all(values: &mut [Self]) {
        invert_packs(values);
    }
}

impl Kernel for Fp {
    const LANES: usize = 1;
    const FEW: usize = 0;

    type Factor = Self;

    fn from_lanes(lanes: &[Fp]) -> Self {
        lanes[0]
    }

    fn to_lanes(&self, lanes: &mut [Fp]) {
        lanes[0] = *self;
    }

    fn splat(value: &Fp) -> Self {
        *value
    }

    fn copy_lane(&mut self, _: usize, source: &Self, _: usize) {
        *self = *source;
    }

    #[inline]
    fn assign_each_if<'a>(&mut self, sources: impl Iterator<Item = (LaneMask, &'a Self)>) {
        for (mask, source) in sources {
            // Hidden from the optimiser, which could otherwise turn the mask back into a branch.
            let mask = black_box(u64::from(mask & 1).wrapping_neg());
            for (limb, source) in self.0.l.iter_mut().zip(source.0.l) {
                *limb ^= mask & (*limb ^ source);
            }
        }
    }

    fn to_factor(&self) -> Self {
        *self
    }

    fn mul_by_factor(a: &Fp2<Fp>, factor: &Self) -> Fp2<Fp> {
        a.scale(factor)
    }
}

impl Tower for Fp {
    fn mul_fp2(a: &Fp2<Fp>, b: &Fp2<Fp>) -> Fp2<Fp> {
        call!(blst_fp2_mul(a.raw(), b.raw()) -> Fp2<Fp>)
    }

    fn square_fp2(a: &Fp2<Fp>) -> Fp2<Fp> {
        call!(blst_fp2_sqr(a.raw()) -> Fp2<Fp>)
    }

    fn mul_fp12(a: &Fp12<Fp>, b: &Fp12<Fp>) -> Fp12<Fp> {
        call!(blst_fp12_mul(a.raw(), b.raw()) -> Fp12<Fp>)
    }

    fn square_fp12(f: &mut Fp12<Fp>) {
        *f = call!(blst_fp12_sqr(f.raw()) -> Fp12<Fp>);
    }

    fn mul_by_lines(f: &mut Fp12<Fp>, abcd: &[Fp2<Fp>; 4]) {
        // Reducing each smaller product would cost what the two empty places save.
        *f = f.mul(&Fp12::from_lines(abcd));
    }

    fn square_cyclotomic(f: &mut Fp12<Fp>) {
        *f = call!(blst_fp12_cyclotomic_sqr(f.raw()) -> Fp12<Fp>);
    }

    fn square_compressed(f: &mut Fp12<Fp>) {
        // (x + yw³)²
        let square = |x: &Fp2<Fp>, y: &Fp2<Fp>| {
            let (xx, yy) = (x.square(), y.square());
            (xx.plus(&yy.times_xi()), x.plus(y).square().minus(&xx).minus(&yy))
        };
        let twice_plus = |twice: Fp2<Fp>, once: &Fp2<Fp>| twice.plus(&twice).plus(once);
        let [[_, w2, w4], [w1, _, w5]] = &mut f.0;
        let ((for_w2, for_w5), (for_w4, for_w1)) = (square(w1, w4), square(w2, w5));
        let for_w1 = for_w1.times_xi();
        *w1 = twice_plus(for_w1.plus(w1), &for_w1);
        *w2 = twice_plus(for_w2.minus(w2), &for_w2);
        *w4 = twice_plus(for_w4.minus(w4), &for_w4);
        *w5 = twice_plus(for_w5.plus(w5), &for_w5);
    }
}
