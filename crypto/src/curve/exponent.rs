//! Numbers to multiply by, and their digits. All is constant-time unless its name says `vartime`.

use std::array;

use blstrs::Scalar;
use zeroize::{Zeroize, ZeroizeOnDrop};

use super::MINUS_X;

/// A number below 2²⁵⁵, least significant byte first.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub(crate) struct Exponent([u8; 32]);

/// A digit of Booth's recoding, between −2^(width − 1) and 2^(width − 1).
#[derive(Clone, Copy, Default)]
pub(super) struct Digit {
    pub magnitude: u16,
    pub negative: u8,
}

impl Exponent {
    pub const BITS: usize = 255;

    /// The digits of `scalar` in base −x, lowest first.
    pub fn split_vartime(scalar: &Scalar) -> [u64; 4] {
        let bytes = scalar.to_bytes_le();
        let mut words: [u64; 4] = array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i]));
        array::from_fn(|_| {
            words.iter_mut().rev().fold(0, |remainder, word| {
                let dividend = u128::from(remainder) << 64 | u128::from(*word);
                *word = (dividend / u128::from(MINUS_X)) as u64;
                (dividend % u128::from(MINUS_X)) as u64
            })
        })
    }

    /// Whether `scalar` is nearer to r than to zero, and how far it is from the nearer.
    pub fn signed_vartime(scalar: &Scalar) -> (bool, Self) {
        let (above, below) = (Self::from(scalar), Self::from(&-scalar));
        if below.bits_vartime() < above.bits_vartime() { (true, below) } else { (false, above) }
    }

    pub fn bits_vartime(&self) -> usize {
        let top = self.0.iter().rposition(|&byte| byte != 0);
        top.map_or(0, |top| 8 * top + self.0[top].ilog2() as usize + 1)
    }

    /// The places and digits, other than zeros, of the non-adjacent form of this width. They are
    /// odd, and smaller than 2^(width − 1).
    pub fn sparse_digits_vartime(&self, width: usize) -> Vec<(usize, i8)> {
        let bit =
            |place: usize| self.0.get(place / 8).map_or(0, |byte| byte >> (place % 8) & 1) as i8;
        let (mut digits, mut place, mut carry, end) = (Vec::new(), 0, 0, self.bits_vartime());
        while place <= end {
            if bit(place) == carry {
                place += 1;
                continue;
            }
            let window = carry + (0..width).map(|offset| bit(place + offset) << offset).sum::<i8>();
            carry = window >> (width - 1);
            digits.push((place, window - (carry << width)));
            place += width;
        }
        digits
    }

    pub fn from_u128(number: u128) -> Self {
        let mut exponent = Self::default();
        exponent.0[..16].copy_from_slice(&number.to_le_bytes());
        exponent
    }

    /// How many digits a number of `bits` bits has.
    pub(super) fn digits(bits: usize, width: usize) -> usize {
        (bits + 1).div_ceil(width)
    }

    pub(super) fn digit(&self, place: usize, width: usize) -> Digit {
        // The window's bits, and below them the top bit of the window before.
        let start = place * width + 7;
        let byte = |index: usize| self.0.get(index.wrapping_sub(1)).map_or(0, |&byte| byte.into());
        let bytes: u32 = (0..3).map(|offset| byte(start / 8 + offset) << (8 * offset)).sum();
        let window = bytes >> (start % 8) & ((2 << width) - 1);
        let negative = window >> width;
        let folded = (window ^ negative.wrapping_neg()) & ((1 << width) - 1);
        Digit { magnitude: (folded.wrapping_add(1) >> 1) as u16, negative: negative as u8 }
    }
}

impl From<&Scalar> for Exponent {
    fn from(scalar: &Scalar) -> Self {
        Self(scalar.to_bytes_le())
    }
}

impl From<u64> for Exponent {
    fn from(number: u64) -> Self {
        Self::from_u128(number.into())
    }
}
