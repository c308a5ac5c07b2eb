//! The operations in Fp2 from which the rest of the tower is built.

use super::{
    Fma,
    lanes::Lanes,
    limbs::{add, carry, let_products, reduce, shrink, sub},
};
use crate::kernel::{
    Fp2,
    lazy::{Lazy, WidePair, Word},
    unrolled::{for_each_limb, vectorized},
};

impl<L: Lanes> Lazy for Fma<L> {
    type Lanes = L;
    type Word = L::Word;

    fn wide_product(Fp2([a0, a1]): &Fp2<Self>, Fp2([b0, b1]): &Fp2<Self>) -> WidePair<Self> {
        vectorized!({
            // A column has room for one sum on each side that is not carried.
            let (a, b) = (&add(&a0.0, &a1.0), &add(&b0.0, &b1.0));
            let_products! { low = &a0.0, &b0.0; high = &a1.0, &b1.0; mixed = a, b; }
            let mut pair = WidePair([[L::word(low, 0); 16]; 2]);
            for_each_limb!(wide i => {
                let (low, high) = (L::word(low, i), L::word(high, i));
                (pair.0[0][i], pair.0[1][i]) = (low.sub(high), L::word(mixed, i).sub(low).sub(high));
            });
            pair
        })
    }

    fn wide_square(Fp2([a0, a1]): &Fp2<Self>) -> WidePair<Self> {
        vectorized!({
            let (sum, difference) = (&add(&a0.0, &a1.0), &sub(&a0.0, &a1.0));
            let_products! { half = &a0.0, &a1.0; real = sum, difference; }
            let mut pair = WidePair([[L::word(half, 0); 16]; 2]);
            for_each_limb!(wide i => pair.0[1][i] = L::word(half, i).add(L::word(half, i)));
            for_each_limb!(wide i => pair.0[0][i] = L::word(real, i));
            pair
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
                let (sum, difference) = (add(a, b), sub(a, b));
                // Three top limbs would not leave room for the sums that follow.
                results[0].0[part].0 = if N == 1 { carry(sum) } else { shrink(sum) };
                results[1].0[part].0 = if N == 1 { carry(difference) } else { shrink(difference) };
            });
            results
        })
    }

    fn sum_with_xi(Fp2([a0, a1]): &Fp2<Self>, Fp2([b0, b1]): &Fp2<Self>) -> Fp2<Self> {
        vectorized!({
            let real = shrink(sub(&add(&a0.0, &b0.0), &b1.0));
            Fp2([Self(real), Self(shrink(add(&add(&a1.0, &b0.0), &b1.0)))])
        })
    }

    fn reduce(wide: &WidePair<Self>, Fp2([a, b]): &mut Fp2<Self>) {
        vectorized!(reduce(
            [&mut a.0, &mut b.0],
            #[inline(always)]
            |n, i, _| wide.0[n][i]
        ));
    }

    fn add_reduced(wide: &WidePair<Self>, Fp2([a, b]): &mut Fp2<Self>) {
        vectorized!(reduce(
            [&mut a.0, &mut b.0],
            #[inline(always)]
            |n, i, old| { if i < 8 { wide.0[n][i].add(old[i].to_word()) } else { wide.0[n][i] } }
        ));
    }

    fn finish_cyclotomic<const ADD: bool>(wide: &WidePair<Self>, Fp2([a, b]): &mut Fp2<Self>) {
        vectorized!(reduce(
            [&mut a.0, &mut b.0],
            #[inline(always)]
            |n, i, old| {
                let word = wide.0[n][i];
                let half = match i {
                    8.. => word,
                    _ if ADD => word.add(old[i].to_word()),
                    _ => word.sub(old[i].to_word()),
                };
                half.add(half).add(word)
            }
        ));
    }
}
