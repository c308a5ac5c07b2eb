//! The papers' method, for comparison: evaluating at m roots of unity with an FFT.
//!
//! With zero as one more point it is a level of Toom-Cook of m/2 + 1 ways. Its butterflies
//! multiply by full-size scalars, in G1 and then in Fp12, and that is where its time goes.

use blstrs::Scalar;
use ff::{Field, PrimeField};

use super::{
    level::Matrix,
    product::{cancellable, rearrange},
};
use crate::{
    Cancel,
    curve::{Exponent, Multiples, Rotate, Split, SplitBase, split_sum, weighted_sum},
    kernel::{Kernel, Packed, gather},
    scalars::powers,
};

const WIDTH: usize = 4;

/// The powers of a root of unity of order m.
pub(crate) struct Fourier(Vec<Scalar>);

impl Fourier {
    pub fn new(log_order: u8) -> Self {
        let root = Scalar::ROOT_OF_UNITY.pow_vartime([1 << (Scalar::S - u32::from(log_order))]);
        Self(powers(root).take(1 << log_order).collect())
    }

    pub fn roots(&self) -> &[Scalar] {
        &self.0
    }

    pub(super) fn moments(self) -> Matrix {
        let order = self.0.len();
        Box::new(move |s, point| match point == order {
            true => Scalar::from(u64::from(s == 0)),
            false => self.0[s * point % order],
        })
    }

    pub(super) fn interpolation(self) -> Matrix {
        let order = self.0.len();
        let share = Scalar::TWO_INV.pow_vartime([order.ilog2().into()]);
        // The roots of unity give entries 1 to m, and zero mends entry 0, which aliases entry m.
        Box::new(move |point, s| match (point == order, s) {
            (true, _) => Scalar::from(u64::from(s == 0)) - Scalar::from(u64::from(s == order)),
            (false, 0) => Scalar::ZERO,
            (false, _) => self.0[(order - s * point % order) % order] * share,
        })
    }

    pub fn evaluate<G: Rotate + Packed>(
        &self,
        coefficients: &[G],
        cancel: &Cancel,
    ) -> Option<Vec<G>> {
        let (order, lanes) = (self.0.len(), G::Kernel::LANES);
        let mut padded = rearrange(coefficients, order / 2 + 1, |index| index);
        padded.resize(order.div_ceil(lanes), G::blank());
        let mut values = self.transform(padded, cancel)?;
        let at_zero = values.len() * lanes;
        values.push(coefficients[0]);
        Some(rearrange(&values, order + 1, |point| if point < order { point } else { at_zero }))
    }

    pub fn evaluate_transposed<G: Rotate + Packed>(
        &self,
        values: &[G],
        cancel: &Cancel,
    ) -> Option<Vec<G>> {
        let order = self.0.len();
        let mut rows = self.transform(rearrange(values, order, |point| point), cancel)?;
        rows[0] = rows[0].plus(&gather(values, |lane| (lane == 0).then_some(order)));
        Some(rearrange(&rows, order / 2 + 1, |row| row))
    }

    /// In Stockham's order, which keeps butterflies with the same twiddle factor in one pack.
    pub fn transform<G: Rotate + Packed>(
        &self,
        mut values: Vec<G>,
        cancel: &Cancel,
    ) -> Option<Vec<G>> {
        let (half, lanes) = (self.0.len() / 2, G::Kernel::LANES);
        for gap in (0..=half.ilog2()).rev().map(|level| 1 << level) {
            let pairs = cancellable(half.div_ceil(lanes), cancel, |pack| {
                let butterflies = pack * lanes..half.min((pack + 1) * lanes);
                let twiddles: Vec<usize> = butterflies.clone().map(|b| b - b % gap).collect();
                let operand = |offset: usize| {
                    gather(&values, |lane| {
                        Some(butterflies.start + lane + twiddles.get(lane)? + offset)
                    })
                };
                let (even, odd) = (operand(0), self.twiddle(operand(gap), &twiddles));
                [even.plus(&odd), even.plus(&odd.negated())]
            })?;
            values = rearrange(pairs.as_flattened(), 2 * half, |index| {
                let butterfly = index % half;
                (butterfly / lanes * 2 + index / half) * lanes + butterfly % lanes
            });
        }
        Some(values)
    }

    /// Takes as many scalars as there are roots, or a power of two fewer.
    pub fn transform_scalars(&self, values: &[Scalar]) -> Vec<Scalar> {
        if values.len() == 1 {
            return values.to_vec();
        }
        let half = |first| values.iter().skip(first).step_by(2).copied().collect::<Vec<_>>();
        let [even, odd] = [0, 1].map(|first| self.transform_scalars(&half(first)));
        let roots = self.0.iter().step_by(self.0.len() / values.len()).enumerate();
        roots.map(|(at, root)| even[at % even.len()] + odd[at % odd.len()] * root).collect()
    }

    /// Multiplies each lane by a power of the root, through the endomorphisms.
    fn twiddle<G: Rotate + Packed>(&self, value: G, powers: &[usize]) -> G {
        if powers.iter().all(|&power| power == 0) {
            return value;
        }
        if powers.iter().all(|&power| 4 * power == self.0.len()) {
            // x³ is a fourth root of unity too.
            let rotated = value.rotated(3);
            return if self.0[powers[0]] == Scalar::ONE.rotated(3) {
                rotated
            } else {
                rotated.negated()
            };
        }
        if !G::ALL_POWERS_ARE_CHEAP {
            let factors = Split::each(powers.iter().map(|&power| self.0[power]));
            return split_sum([(&SplitBase::new(&value), &factors)]);
        }
        let digits: Vec<_> =
            powers.iter().map(|&power| Exponent::split_vartime(&self.0[power])).collect();
        let by_place = [0, 1, 2, 3].map(|place| digits.iter().map(|d| d[place].into()).collect());
        let multiples = Multiples::with_endomorphism(&value, &value.rotated(1).negated(), WIDTH);
        let terms: Vec<_> = multiples.iter().zip(by_place.iter().map(Vec::as_slice)).collect();
        weighted_sum(&terms, u64::BITS as usize)
    }
}
