//! Kernels: arithmetic on packs of independent field elements.
//!
//! Everything above this module is written once, over [`Kernel`]. The portable kernel has one
//! lane and calls blst, `fma` has four lanes of AVX2, and `ifma` eight of AVX-512.

#[cfg(test)]
mod checks;
mod choice;
#[cfg(target_arch = "x86_64")]
mod fma;
#[cfg(any(target_arch = "x86_64", test))]
mod ifma;
#[cfg(any(target_arch = "x86_64", test))]
mod lazy;
mod packed;
mod portable;
mod tower;
#[cfg(any(target_arch = "x86_64", test))]
mod unrolled;

pub use choice::{KernelChoice, KernelError};
pub(crate) use choice::{Kind, with_kernel};
#[cfg(target_arch = "x86_64")]
pub(crate) use fma::{Avx2, Fma};
#[cfg(target_arch = "x86_64")]
pub(crate) use ifma::Avx512;
#[cfg(any(target_arch = "x86_64", test))]
pub(crate) use ifma::Ifma;
#[cfg(test)]
pub(crate) use ifma::Model;
pub(crate) use packed::{Packed, assign_if, gather, pack, pack_all, splat, unpack_all};
pub(crate) use portable::Fp;
pub(crate) use tower::{Fp2, Fp12};

/// p, least significant word first.
#[cfg(any(target_arch = "x86_64", test))]
const MODULUS: [u64; 6] = [
    0xb9fe_ffff_ffff_aaab,
    0x1eab_fffe_b153_ffff,
    0x6730_d2a0_f6b0_f624,
    0x6477_4b84_f385_12bf,
    0x4b1b_a7b6_434b_acd7,
    0x1a01_11ea_397f_e69a,
];

/// No kernel has more lanes.
pub(crate) const MAX_LANES: usize = 8;

/// One bit for each lane.
pub(crate) type LaneMask = u8;

/// A pack of elements of Fp or Fp2. The blank value is zero.
///
/// Only `add` and `times` let the representation grow, so a chain of them must be short:
/// `docs/arithmetic.md` has the bound.
pub(crate) trait Field: Packed {
    fn one() -> Self;
    fn add(&self, other: &Self) -> Self;
    fn sub(&self, other: &Self) -> Self;
    fn mul(&self, other: &Self) -> Self;
    fn square(&self) -> Self;
    fn times<const FACTOR: u64>(&self) -> Self;
    /// Multiplies by 3b, where y² = x³ + b is the curve over this field.
    fn times_3b(&self) -> Self;
    fn zero_lanes(&self) -> LaneMask;
    /// Inverts every lane with one inversion in all. Zero stays zero.
    fn invert_all(values: &mut [Self]);

    fn neg(&self) -> Self {
        Self::blank().sub(self)
    }

    /// ab + cd
    fn sum_of_products(a: &Self, b: &Self, c: &Self, d: &Self) -> Self {
        a.mul(b).add(&c.mul(d))
    }

    /// ad + bc, given ac and bd.
    fn cross_sum([a, b]: [&Self; 2], [c, d]: [&Self; 2], [ac, bd]: [&Self; 2]) -> Self {
        a.add(b).mul(&c.add(d)).sub(&ac.add(bd))
    }
}

/// A pack of elements of Fp.
pub(crate) trait Kernel: Field<Kernel = Self> + Tower {
    const LANES: usize;
    /// So few values take no longer one by one on the portable kernel than together in a pack.
    const FEW: usize;
    const ALL_LANES: LaneMask = LaneMask::MAX >> (MAX_LANES - Self::LANES);

    /// A value made ready to multiply many others.
    type Factor;

    /// Takes exactly `LANES` values.
    fn from_lanes(lanes: &[Fp]) -> Self;
    /// Fills exactly `LANES` values.
    fn to_lanes(&self, lanes: &mut [Fp]);
    fn splat(value: &Fp) -> Self;
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize);
    /// Copies from each source in turn the lanes in its mask. Constant-time in the masks.
    fn assign_each_if<'a>(&mut self, sources: impl Iterator<Item = (LaneMask, &'a Self)>);

    fn to_factor(&self) -> Self::Factor;
    fn mul_by_factor(a: &Fp2<Self>, factor: &Self::Factor) -> Fp2<Self>;
}

/// The products in Fp2 and Fp12 that are worth tuning.
pub(crate) trait Tower: Sized {
    fn mul_fp2(a: &Fp2<Self>, b: &Fp2<Self>) -> Fp2<Self>;
    fn square_fp2(a: &Fp2<Self>) -> Fp2<Self>;
    fn mul_fp12(a: &Fp12<Self>, b: &Fp12<Self>) -> Fp12<Self>;
    fn square_fp12(f: &mut Fp12<Self>);
    /// Multiplies `f` by 1 + 2(aw² + bw³ + cw⁴ + dw⁵).
    fn mul_by_lines(f: &mut Fp12<Self>, abcd: &[Fp2<Self>; 4]);
    /// Squares a member of the cyclotomic subgroup.
    fn square_cyclotomic(f: &mut Fp12<Self>);
    /// The same for the coefficients of w, w², w⁴ and w⁵, which depend on no other.
    fn square_compressed(f: &mut Fp12<Self>);
}

/// Montgomery's trick along the packs, and again across the lanes of their product.
fn invert_packs<K: Kernel>(values: &mut [K]) {
    let one = K::one();
    let mut product = one;
    let mut earlier = Vec::with_capacity(values.len());
    for value in values.iter_mut() {
        let zeros = value.zero_lanes();
        assign_if(value, zeros, &one);
        earlier.push((product, zeros));
        product = product.mul(value);
    }
    let lanes = &mut [Fp::blank(); MAX_LANES][..K::LANES];
    product.to_lanes(lanes);
    match lanes {
        [only] => *only = only.inverse(),
        _ => invert_packs(lanes),
    }
    let mut inverse = K::from_lanes(lanes);
    for (value, (earlier, zeros)) in values.iter_mut().zip(&earlier).rev() {
        (*value, inverse) = (inverse.mul(earlier), inverse.mul(value));
        assign_if(value, *zeros, &K::blank());
    }
}
