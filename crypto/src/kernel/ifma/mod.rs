//! The eight-lane kernel, for AVX-512's 52-bit multiply-add (IFMA).

#[cfg(target_arch = "x86_64")]
mod avx512;
mod lanes;
mod limbs;
#[cfg(test)]
mod model;
mod pairs;
#[cfg(test)]
mod tests;

use std::array;

#[cfg(target_arch = "x86_64")]
pub(crate) use avx512::Avx512;
use blst::blst_fp;
use lanes::{LIMB_MASK, Lanes};
use limbs::{Limbs, ONE, P, add, add_row, biased_sub, carry, constant, drop_limb, product, shrink};
#[cfg(test)]
pub(crate) use model::Model;

use super::{
    Field, Fp, Fp2, Kernel, LaneMask, Packed, invert_packs,
    unrolled::{for_each_limb, vectorized},
};

/// Eight elements of Fp in Montgomery form with radix 2⁴¹⁶: carried, and below 2³⁹⁰.
#[derive(Clone, Copy)]
pub(crate) struct Ifma<L>(Limbs<L>);

impl<L: Lanes> Ifma<L> {
    /// From blst's radix of 2³⁸⁴.
    fn from_blst_limbs(limbs: &Limbs<L>) -> Self {
        vectorized!({
            let mut sum = [L::splat(0); 9];
            add_row(&mut sum, 0, L::splat(1 << 32), limbs);
            // The ninth limb is zero. The bias lifts even zero into the range that `shrink` takes.
            let [shifted @ .., _] = sum;
            Self(shrink(biased_sub(&shifted, &constant(&[0; 8]))))
        })
    }
}

/// The most that limb `index` of a fully reduced number can be.
fn reduced_max(index: usize) -> u64 {
    if index == 7 { P[7] } else { LIMB_MASK }
}

impl<L: Lanes> Packed for Ifma<L> {
    type Kernel = Self;
    const PARTS: usize = 1;

    fn blank() -> Self {
        Self([L::splat(0); 8])
    }

    fn part(&self, _: usize) -> &Self {
        self
    }

    fn part_mut(&mut self, _: usize) -> &mut Self {
        self
    }
}

impl<L: Lanes> Field for Ifma<L> {
    fn one() -> Self {
        vectorized!(Self(constant(&ONE)))
    }

    fn add(&self, other: &Self) -> Self {
        vectorized!(Self(carry(add(&self.0, &other.0))))
    }

    fn sub(&self, other: &Self) -> Self {
        vectorized!(Self(shrink(biased_sub(&self.0, &other.0))))
    }

    fn neg(&self) -> Self {
        vectorized!(Self(shrink(biased_sub(&constant(&[0; 8]), &self.0))))
    }

    fn mul(&self, other: &Self) -> Self {
        vectorized!(Self(carry(limbs::reduce(&product(&self.0, &other.0)))))
    }

    fn square(&self) -> Self {
        vectorized!(Self(carry(limbs::reduce(&limbs::square(&self.0)))))
    }

    fn sum_of_products(a: &Self, b: &Self, c: &Self, d: &Self) -> Self {
        vectorized!({
            let sum = limbs::add_product(product(&a.0, &b.0), &c.0, &d.0);
            Self(carry(limbs::reduce(&sum)))
        })
    }

    fn times<const FACTOR: u64>(&self) -> Self {
        vectorized!({
            let mut multiple = self.0;
            for_each_limb!(bit in 2 1 0 => if bit < FACTOR.ilog2() as usize {
                multiple = add(&multiple, &multiple);
                if FACTOR >> bit & 1 == 1 {
                    multiple = add(&multiple, &self.0);
                }
            });
            const { assert!(FACTOR < 16) };
            Self(carry(multiple))
        })
    }

    fn times_3b(&self) -> Self {
        self.times::<12>()
    }

    fn zero_lanes(&self) -> LaneMask {
        // A negation is below 2p.
        let negated = &self.neg();
        vectorized!({
            let (mut is_zero, mut is_p) = (LaneMask::MAX, LaneMask::MAX);
            for_each_limb!(i => {
                is_zero &= negated.0[i].equal_lanes(L::splat(0));
                is_p &= negated.0[i].equal_lanes(L::splat(P[i]));
            });
            is_zero | is_p
        })
    }

    fn invert_all(values: &mut [Self]) {
        invert_packs(values);
    }
}

impl<L: Lanes> Kernel for Ifma<L> {
    const LANES: usize = 8;
    const FEW: usize = 3;

    /// Entry i is the factor times 2^(52(i − 7)), so a product needs one step of reduction.
    type Factor = [Self; 8];

    fn from_lanes(lanes: &[Fp]) -> Self {
        let lanes: [[u64; 8]; 8] = array::from_fn(|lane| limbs::split(&lanes[lane].0.l));
        let limb =
            |index| L::from_words(array::from_fn(|lane| lanes[lane][index]), reduced_max(index));
        Self::from_blst_limbs(&array::from_fn(limb))
    }

    fn to_lanes(&self, lanes: &mut [Fp]) {
        // Dividing by 2³² also brings the value below 2p.
        let limbs = vectorized!({
            let mut sum = [L::splat(0); 9];
            add_row(&mut sum, 0, L::splat(1 << 20), &self.0);
            carry(drop_limb(&sum))
        });
        let limbs = limbs.map(L::to_words);
        for (lane, value) in lanes.iter_mut().enumerate() {
            let l = limbs::join(&array::from_fn(|index| limbs[index][lane]));
            // blst ends an addition by subtracting p if it can.
            *value = Fp(blst_fp { l }).add(&Fp::blank());
        }
    }

    fn splat(value: &Fp) -> Self {
        let limbs = limbs::split(&value.0.l);
        Self::from_blst_limbs(&array::from_fn(|i| L::from_words([limbs[i]; 8], reduced_max(i))))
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

    fn to_factor(&self) -> [Self; 8] {
        let mut factor = [*self; 8];
        for index in (0..7).rev() {
            let above = &factor[index + 1];
            factor[index] = vectorized!({
                let mut sum = [L::splat(0); 9];
                for_each_limb!(i => sum[i] = above.0[i]);
                Self(carry(drop_limb(&sum)))
            });
        }
        factor
    }

    fn mul_by_factor(Fp2([a, b]): &Fp2<Self>, factor: &[Self; 8]) -> Fp2<Self> {
        vectorized!({
            let (mut real, mut imaginary) = ([L::splat(0); 9], [L::splat(0); 9]);
            for_each_limb!(i => {
                add_row(&mut real, 0, a.0[i], &factor[i].0);
                add_row(&mut imaginary, 0, b.0[i], &factor[i].0);
            });
            Fp2([Self(carry(drop_limb(&real))), Self(carry(drop_limb(&imaginary)))])
        })
    }
}
