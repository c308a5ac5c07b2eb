//! The groups and the pairing of BLS12-381, on any kernel.

mod encoding;
mod encoding_g2;
mod exponent;
mod final_exp;
mod miller;
mod multiply;
mod partners;
mod point;
mod short;
mod sparse;
mod split;
#[cfg(test)]
mod tests;

use blstrs::Scalar;
pub(crate) use encoding::{
    BadPoint, G1_BYTES, decode_g1, decode_g1_all, decode_g1_exactly, decode_on_curve, encode_g1,
};
pub(crate) use encoding_g2::{G2_BYTES, decode_g2, decode_g2_all};
pub(crate) use exponent::Exponent;
use ff::Field as _;
pub(crate) use final_exp::{PACKS_PER_RUN, final_exponentiation};
pub(crate) use miller::{
    LineTable, Lines, miller_loop, miller_loop_unprepared, pairing, pairings_less, secret_pairing,
};
pub(crate) use multiply::{FixedBase, Multiples, WideBase, linear_combinations, weighted_sum};
pub(crate) use partners::Partners;
pub(crate) use point::{Affine, Point};
pub(crate) use short::scaled_sums_vartime;
pub(crate) use split::{Split, SplitBase, split_sum, weighted_rows};

use crate::kernel::{Fp12, Kernel};

/// The curve's parameter x is minus this.
pub(crate) const MINUS_X: u64 = 0xd201_0000_0001_0000;

/// x, which is a primitive twelfth root of unity among scalars.
pub(crate) fn curve_parameter() -> Scalar {
    -Scalar::from(MINUS_X)
}

/// A group of order r, written additively.
pub(crate) trait Group: Copy {
    fn plus(&self, other: &Self) -> Self;
    fn doubled(&self) -> Self;
    fn negated(&self) -> Self;
}

/// A group in which multiplying by powers of x is much cheaper than by other scalars.
pub(crate) trait Rotate: Group {
    /// Otherwise only even powers are, and an odd one takes 63 doublings.
    const ALL_POWERS_ARE_CHEAP: bool = true;

    /// Multiplies by x^`power`, for a power below 6.
    fn rotated(&self, power: usize) -> Self;
}

impl Group for Scalar {
    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    fn doubled(&self) -> Self {
        self.double()
    }

    fn negated(&self) -> Self {
        -self
    }
}

impl Rotate for Scalar {
    fn rotated(&self, power: usize) -> Self {
        let x = curve_parameter();
        (0..power).fold(*self, |value, _| value * x)
    }
}

/// The target group. These operations commute with the final exponentiation, so they also serve
/// for outputs of the Miller loop.
impl<K: Kernel> Group for Fp12<K> {
    fn plus(&self, other: &Self) -> Self {
        self.mul(other)
    }

    fn doubled(&self) -> Self {
        let mut square = *self;
        K::square_fp12(&mut square);
        square
    }

    fn negated(&self) -> Self {
        self.conjugate()
    }
}

impl<K: Kernel> Rotate for Fp12<K> {
    fn rotated(&self, power: usize) -> Self {
        // p ≡ x (mod r)
        self.frobenius(power)
    }
}
