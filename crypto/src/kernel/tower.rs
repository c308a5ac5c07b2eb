//! The extension fields, laid out as blst lays them out: u² = −1, and w⁶ = ξ = 1 + u.

use std::{array, sync::LazyLock};

use super::{Field, Fp, Kernel, LaneMask, Packed, splat};

/// a + bu
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
#[repr(transparent)]
pub(crate) struct Fp2<K>(pub [K; 2]);

/// `self.0[h][i]` is the coefficient of w^(2i + h). The blank value is one.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
#[repr(transparent)]
pub(crate) struct Fp12<K>(pub [[Fp2<K>; 3]; 2]);

impl<K: Kernel> Fp2<K> {
    pub fn conjugate(&self) -> Self {
        Self([self.0[0], self.0[1].neg()])
    }

    pub fn scale(&self, factor: &K) -> Self {
        Self([self.0[0].mul(factor), self.0[1].mul(factor)])
    }

    pub fn times_xi(&self) -> Self {
        let [a, b] = &self.0;
        Self([a.sub(b), a.add(b)])
    }
}

impl<K: Kernel> Packed for Fp2<K> {
    type Kernel = K;
    const PARTS: usize = 2;

    fn blank() -> Self {
        Self([K::blank(); 2])
    }

    fn part(&self, index: usize) -> &K {
        &self.0[index]
    }

    fn part_mut(&mut self, index: usize) -> &mut K {
        &mut self.0[index]
    }
}

impl<K: Kernel> Field for Fp2<K> {
    fn one() -> Self {
        Self([K::one(), K::blank()])
    }

    fn add(&self, other: &Self) -> Self {
        Self([self.0[0].add(&other.0[0]), self.0[1].add(&other.0[1])])
    }

    fn sub(&self, other: &Self) -> Self {
        Self([self.0[0].sub(&other.0[0]), self.0[1].sub(&other.0[1])])
    }

    fn neg(&self) -> Self {
        Self([self.0[0].neg(), self.0[1].neg()])
    }

    fn mul(&self, other: &Self) -> Self {
        K::mul_fp2(self, other)
    }

    fn square(&self) -> Self {
        K::square_fp2(self)
    }

    fn times<const FACTOR: u64>(&self) -> Self {
        Self([self.0[0].times::<FACTOR>(), self.0[1].times::<FACTOR>()])
    }

    fn times_3b(&self) -> Self {
        self.times::<12>().times_xi()
    }

    fn zero_lanes(&self) -> LaneMask {
        self.0[0].zero_lanes() & self.0[1].zero_lanes()
    }

    fn invert_all(values: &mut [Self]) {
        let mut norms: Vec<K> =
            values.iter().map(|Self([a, b])| K::sum_of_products(a, a, b, b)).collect();
        K::invert_all(&mut norms);
        for (value, inverse_norm) in values.iter_mut().zip(&norms) {
            *value = value.conjugate().scale(inverse_norm);
        }
    }
}

/// Entry n holds the factor by which raising to pⁿ multiplies each power of w.
static FROBENIUS: LazyLock<[Fp12<Fp>; 6]> = LazyLock::new(|| {
    let mut next = Fp12([[Fp2::one(); 3]; 2]);
    array::from_fn(|_| {
        let factors = next;
        next = next.frobenius_by_blst();
        factors
    })
});

impl<K: Kernel> Fp12<K> {
    /// 1 + 2(aw² + bw³ + cw⁴ + dw⁵)
    pub fn from_lines(abcd: &[Fp2<K>; 4]) -> Self {
        let [a, b, c, d] = abcd.each_ref().map(|coefficient| coefficient.add(coefficient));
        Self([[Fp2::one(), a, c], [Fp2::blank(), b, d]])
    }

    pub fn mul(&self, other: &Self) -> Self {
        K::mul_fp12(self, other)
    }

    /// Raises to p⁶, which inverts a member of the cyclotomic subgroup.
    pub fn conjugate(&self) -> Self {
        let mut conjugate = *self;
        for part in 6..12 {
            *conjugate.part_mut(part) = self.part(part).neg();
        }
        conjugate
    }

    /// Raises to p^`power`, for a power below 6.
    pub fn frobenius(&self, power: usize) -> Self {
        let mut image = *self;
        let factors = FROBENIUS[power].0.as_flattened();
        for (value, factor) in image.0.as_flattened_mut().iter_mut().zip(factors) {
            if power % 2 == 1 {
                *value = value.conjugate();
            }
            if factor.0[1].zero_lanes() == 0 {
                *value = value.mul(&splat(factor));
            } else if factor.0[0].add(&Fp::one()).zero_lanes() != 0 {
                *value = value.neg();
            } else if factor.0[0].sub(&Fp::one()).zero_lanes() == 0 {
                *value = value.scale(&K::splat(&factor.0[0]));
            }
        }
        image
    }
}

impl<K: Kernel> Packed for Fp12<K> {
    type Kernel = K;
    const PARTS: usize = 12;

    fn blank() -> Self {
        let mut one = Self([[Fp2::blank(); 3]; 2]);
        one.0[0][0].0[0] = K::one();
        one
    }

    fn part(&self, index: usize) -> &K {
        &self.0.as_flattened()[index / 2].0[index % 2]
    }

    fn part_mut(&mut self, index: usize) -> &mut K {
        &mut self.0.as_flattened_mut()[index / 2].0[index % 2]
    }
}
