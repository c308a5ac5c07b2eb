//! The operations in Fp2 from which the rest of the tower is built.

use super::{
    Ifma,
    lanes::Lanes,
    limbs::{self, add, biased_sub, carry, product},
};
use crate::kernel::{
    Fp2,
    lazy::{Lazy, WidePair},
    unrolled::{for_each_limb, vectorized},
};

impl<L: Lanes> Lazy for Ifma<L> {
    type Lanes = L;
    type Word = L;

    fn wide_product(Fp2([a0, a1]): &Fp2<Self>, Fp2([b0, b1]): &Fp2<Self>) -> WidePair<Self> {
        vectorized!({
            let mut real = product(&a0.0, &b0.0);
            let mut imaginary = product(&a1.0, &b1.0);
            for_each_limb!(wide i => {
                let (low, high) = (real[i], imaginary[i]);
                (real[i], imaginary[i]) = (low.sub(high), L::splat(0).sub(low).sub(high));
            });
            let (a, b) = (carry(add(&a0.0, &a1.0)), carry(add(&b0.0, &b1.0)));
            WidePair([real, limbs::add_product(imaginary, &a, &b)])
        })
    }

    fn wide_square(Fp2([a0, a1]): &Fp2<Self>) -> WidePair<Self> {
        vectorized!({
            let real = product(&carry(add(&a0.0, &a1.0)), &carry(biased_sub(&a0.0, &a1.0)));
            let mut imaginary = product(&a0.0, &a1.0);
            for_each_limb!(wide i => imaginary[i] = imaginary[i].add(imaginary[i]));
            WidePair([real, imaginary])
        })
    }

    fn sum(Fp2([a0, a1]): &Fp2<Self>, Fp2([b0, b1]): &Fp2<Self>) -> Fp2<Self> {
        vectorized!(Fp2([Self(carry(add(&a0.0, &b0.0))), Self(carry(add(&a1.0, &b1.0)))]))
    }

    fn sum_and_difference<const N: usize>(a: [&Fp2<Self>; N], b: &Fp2<Self>) -> [Fp2<Self>; 2] {
        vectorized!({
            let mut results = [*b; 2];
            for_each_limb!(part in 0 1 => {
                let (first, b) = (&a[0].0[part].0, &b.0[part].0);
                let a = &if N == 1 { *first } else { add(first, &a[N - 1].0[part].0) };
                results[0].0[part].0 = carry(add(a, b));
                results[1].0[part].0 = carry(biased_sub(a, b));
            });
            results
        })
    }

    fn sum_with_xi(Fp2([a0, a1]): &Fp2<Self>, Fp2([b0, b1]): &Fp2<Self>) -> Fp2<Self> {
        vectorized!({
            let real = limbs::shrink(biased_sub(&add(&a0.0, &b0.0), &b1.0));
            Fp2([Self(real), Self(carry(add(&add(&a1.0, &b0.0), &b1.0)))])
        })
    }

    fn reduce(wide: &WidePair<Self>, target: &mut Fp2<Self>) {
        for (wide, target) in wide.0.iter().zip(&mut target.0) {
            vectorized!(target.0 = carry(limbs::reduce(wide)));
        }
    }

    fn add_reduced(wide: &WidePair<Self>, target: &mut Fp2<Self>) {
        for (wide, target) in wide.0.iter().zip(&mut target.0) {
            vectorized!(target.0 = carry(add(&limbs::reduce(wide), &target.0)));
        }
    }

    fn finish_cyclotomic<const ADD: bool>(wide: &WidePair<Self>, target: &mut Fp2<Self>) {
        for (wide, target) in wide.0.iter().zip(&mut target.0) {
            vectorized!({
                let value = limbs::reduce(wide);
                let half = if ADD { add(&value, &target.0) } else { biased_sub(&value, &target.0) };
                target.0 = limbs::shrink(add(&add(&half, &half), &value));
            });
        }
    }
}
