//! The four-lane kernel, for AVX2's fused multiply-add (FMA) of doubles.
//!
//! Two such instructions give all 96 bits of a product of limbs: the first rounds it, and the
//! second finds what the rounding lost. No value comes near the subnormal range, so no
//! instruction's time depends on its operands.

mod avx2;
#[cfg(test)]
mod bounds;
mod columns;
mod constants;
mod lanes;
mod limbs;
mod pairs;
#[cfg(test)]
mod tests;

use std::{array, mem::MaybeUninit};

pub(crate) use avx2::Avx2;
use constants::{P, TOP_RATIO};
use lanes::{Lanes, Limbs, RADIX};
use limbs::{Factor, add, constant, let_products, reduce, shrink, sub, times};

use super::{
    Field, Fp, Fp2, Kernel, LaneMask, Packed, invert_packs,
    lazy::Word,
    unrolled::{for_each_limb, vectorized},
};

/// Four elements of Fp, not in Montgomery form: carried, and within 1.1p of zero.
#[derive(Clone, Copy)]
pub(crate) struct Fma<L>(Limbs<L>);

impl<L: Lanes> Fma<L> {
    /// From the unsigned limbs of numbers below p.
    fn from_reduced(limb: impl Fn(usize) -> [f64; 4]) -> Self {
        let limbs = &array::from_fn(|i| L::from_array(limb(i), if i < 7 { RADIX } else { P[7] }));
        vectorized!(Self(shrink(*limbs)))
    }
}

impl<L: Lanes> Packed for Fma<L> {
    type Kernel = Self;
    const PARTS: usize = 1;

    fn blank() -> Self {
        Self([L::splat(0.0); 8])
    }

    fn part(&self, _: usize) -> &Self {
        self
    }

    fn part_mut(&mut self, _: usize) -> &mut Self {
        self
    }
}

impl<L: Lanes> Field for Fma<L> {
    fn one() -> Self {
        let mut one = Self::blank();
        one.0[0] = L::splat(1.0);
        one
    }

    fn add(&self, other: &Self) -> Self {
        vectorized!(Self(shrink(add(&self.0, &other.0))))
    }

    fn sub(&self, other: &Self) -> Self {
        vectorized!(Self(shrink(sub(&self.0, &other.0))))
    }

    fn neg(&self) -> Self {
        vectorized!(Self(times(&self.0, -1.0)))
    }

    fn mul(&self, other: &Self) -> Self {
        vectorized!({
            let_products! { product = &self.0, &other.0; }
            let mut result = Self::blank();
            reduce(
                [&mut result.0],
                #[inline(always)]
                |_, i, _| L::word(product, i),
            );
            result
        })
    }

    fn square(&self) -> Self {
        vectorized!({
            let space = &mut MaybeUninit::uninit();
            let (square, mut result) = (L::square(&self.0, space), Self::blank());
            reduce(
                [&mut result.0],
                #[inline(always)]
                |_, i, _| L::word(square, i),
            );
            result
        })
    }

    fn sum_of_products(a: &Self, b: &Self, c: &Self, d: &Self) -> Self {
        vectorized!({
            let_products! { first = &a.0, &b.0; second = &c.0, &d.0; }
            let mut result = Self::blank();
            reduce(
                [&mut result.0],
                #[inline(always)]
                |_, i, _| L::word(first, i).add(L::word(second, i)),
            );
            result
        })
    }

    fn cross_sum([a, b]: [&Self; 2], [c, d]: [&Self; 2], _: [&Self; 2]) -> Self {
        // Here a product that is not reduced costs less than the four sums.
        Self::sum_of_products(a, d, b, c)
    }

    fn times<const FACTOR: u64>(&self) -> Self {
        const { assert!(FACTOR < 16) };
        vectorized!(Self(shrink(times(&self.0, FACTOR as f64))))
    }

    fn times_3b(&self) -> Self {
        self.times::<12>()
    }

    fn zero_lanes(&self) -> LaneMask {
        // Carried, zero has no other form, and shrinking leaves no other multiple of p.
        vectorized!({
            let (limbs, mut zeros) = (shrink(self.0), Self::ALL_LANES);
            for_each_limb!(i => zeros &= limbs[i].zero_lanes());
            zeros
        })
    }

    fn invert_all(values: &mut [Self]) {
        invert_packs(values);
    }
}

impl<L: Lanes> Kernel for Fma<L> {
    const LANES: usize = 4;
    const FEW: usize = 1;

    type Factor = Factor<L>;

    fn from_lanes(lanes: &[Fp]) -> Self {
        let lanes: [_; 4] = array::from_fn(|lane| limbs::split(&lanes[lane].to_words()));
        Self::from_reduced(|index| array::from_fn(|lane| lanes[lane][index]))
    }

    fn to_lanes(&self, lanes: &mut [Fp]) {
        let positive = vectorized!(add(&self.0, &times(&constant(&P), 2.0))).map(L::to_array);
        for (lane, value) in lanes.iter_mut().enumerate() {
            *value = Fp::from_words(&limbs::join(&array::from_fn(|index| positive[index][lane])));
        }
    }

    fn splat(value: &Fp) -> Self {
        let limbs = limbs::split(&value.to_words());
        Self::from_reduced(|index| [limbs[index]; 4])
    }

    #[inline]
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        for_each_limb!(i => self.0[i].copy_lane(lane, &source.0[i], source_lane));
    }

    fn assign_each_if<'a>(&mut self, sources: impl Iterator<Item = (LaneMask, &'a Self)>) {
        vectorized!({
            let mut limbs = self.0;
            for (mask, source) in sources {
                for_each_limb!(i => limbs[i] = limbs[i].blend(mask, source.0[i]));
            }
            self.0 = limbs;
        });
    }

    fn to_factor(&self) -> Factor<L> {
        let rows = [vectorized!(times(&constant(&P), -1.0)); 9];
        let mut factor = Factor { rows, ratios: [L::splat(0.0); 8] };
        for (index, (row, ratio)) in factor.rows.iter_mut().zip(&mut factor.ratios).enumerate() {
            let mut power = Self::blank();
            power.0[index] = L::splat(1.0);
            let Self(limbs) = &self.mul(&power);
            vectorized!({
                *row = shrink(*limbs);
                let top = row[7].add_estimate(row[6], L::splat(1.0 / RADIX));
                *ratio = L::splat(0.0).add_estimate(top, L::splat(TOP_RATIO));
            });
        }
        factor
    }

    fn mul_by_factor(Fp2([a, b]): &Fp2<Self>, factor: &Factor<L>) -> Fp2<Self> {
        vectorized!({
            let [real, imaginary] = limbs::times_factor([&a.0, &b.0], factor);
            Fp2([Self(real), Self(imaginary)])
        })
    }
}
