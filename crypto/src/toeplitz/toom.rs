//! One level of Toom-Cook: evaluating a polynomial of k coefficients at 2k − 1 cheap points.
//!
//! The points are zero, and then cosets of the twelfth roots of unity. On a coset, evaluation is
//! a scaling by powers of a small constant and then a Fourier transform that only adds.

use std::{array, sync::OnceLock};

use blstrs::Scalar;
use ff::Field;

use super::circuit::{Builder, Circuit, Term};

/// The constant 2^`twos` · √−3^`roots`, or its inverse.
#[derive(Clone, Copy)]
struct Coset {
    twos: usize,
    roots: usize,
    inverted: bool,
}

/// Cheapest first.
const COSETS: [Coset; 8] = [
    Coset { twos: 0, roots: 0, inverted: false },
    Coset { twos: 1, roots: 0, inverted: false },
    Coset { twos: 1, roots: 0, inverted: true },
    Coset { twos: 0, roots: 1, inverted: false },
    Coset { twos: 0, roots: 1, inverted: true },
    Coset { twos: 2, roots: 0, inverted: false },
    Coset { twos: 2, roots: 0, inverted: true },
    Coset { twos: 0, roots: 2, inverted: false },
];

/// The most coefficients that the cosets have points for.
pub(super) const MAX_WAYS: usize = 6 * COSETS.len() + 1;

pub(super) struct Toom {
    pub ways: usize,
    /// One for zero and one for each coset; they can run side by side.
    pub circuits: Vec<Circuit>,
}

impl Toom {
    /// For 2 to [`MAX_WAYS`] ways.
    pub fn get(ways: usize) -> &'static Self {
        static ALL: [OnceLock<Toom>; MAX_WAYS + 1] = [const { OnceLock::new() }; MAX_WAYS + 1];
        ALL[ways].get_or_init(|| {
            let mut at_zero = Builder::default();
            let constant = at_zero.input(0);
            let mut circuits = vec![at_zero.finish(&[constant])];
            for (coset, done) in COSETS.iter().zip((0..2 * ways - 2).step_by(12)) {
                circuits.push(coset.evaluation(ways, (2 * ways - 2 - done).min(12)));
            }
            Self { ways, circuits }
        })
    }

    pub fn points(&self) -> usize {
        2 * self.ways - 1
    }

    /// See `Level::moments`.
    pub fn moments(&self) -> Vec<Vec<Scalar>> {
        let monomial = |degree: usize| -> Vec<Scalar> {
            let coefficient = |index| Scalar::from(u64::from(index == degree));
            self.circuits.iter().flat_map(|circuit| circuit.run(coefficient)).collect()
        };
        let monomials: Vec<_> = (0..self.ways).map(monomial).collect();
        let row = |s: usize| {
            let (low, high) = (&monomials[s / 2], &monomials[s - s / 2]);
            low.iter().zip(high).map(|(a, b)| a * b).collect()
        };
        (0..self.points()).map(row).collect()
    }

    /// The inverse of [`Self::moments`], by Gauss-Jordan elimination.
    pub fn interpolation(&self) -> Vec<Vec<Scalar>> {
        let size = self.points();
        let mut rows = self.moments();
        for (index, row) in rows.iter_mut().enumerate() {
            row.extend((0..size).map(|column| Scalar::from(u64::from(column == index))));
        }
        for column in 0..size {
            let (pivot, inverse) = (column..size)
                .find_map(|row| Some((row, rows[row][column].invert().into_option()?)))
                .expect("the points are distinct");
            rows.swap(column, pivot);
            let scaled: Vec<Scalar> = rows[column].iter().map(|entry| entry * inverse).collect();
            for row in &mut rows {
                let factor = row[column];
                for (entry, scaled) in row.iter_mut().zip(&scaled).skip(column) {
                    *entry -= factor * scaled;
                }
            }
            rows[column] = scaled;
        }
        rows.into_iter().map(|mut row| row.split_off(size)).collect()
    }
}

/// `None` is zero.
type Value = Option<Term>;

impl Coset {
    /// Evaluates at the first `points` points of the coset. An inverted coset evaluates the
    /// reversed polynomial, which gives the same values up to a constant.
    fn evaluation(self, ways: usize, points: usize) -> Circuit {
        let mut builder = Builder::default();
        // Horner's rule folds the polynomial modulo X¹² − c¹².
        let folded: [Value; 12] = array::from_fn(|residue| {
            let mut sum = None;
            for degree in (residue..ways).step_by(12).rev() {
                let input = builder.input(if self.inverted { ways - 1 - degree } else { degree });
                let higher = sum.map(|sum| self.scale(&mut builder, sum, 12));
                sum = add(&mut builder, Some(input), higher);
            }
            sum.map(|sum| self.scale(&mut builder, sum, residue))
        });
        let even = fourier6(&mut builder, array::from_fn(|index| folded[2 * index]));
        let odd = fourier6(&mut builder, array::from_fn(|index| folded[2 * index + 1]));
        // Odd powers of x come last, because in G1 they are not free.
        let outputs = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11][..points].iter().map(|&power| {
            add(&mut builder, even[power % 6], rotate(odd[power % 6], power))
                .expect("a polynomial has a coefficient")
        });
        let outputs: Vec<Term> = outputs.collect();
        builder.finish(&outputs)
    }

    /// Multiplies by the coset's constant to the power `exponent`.
    fn scale(self, builder: &mut Builder, term: Term, exponent: usize) -> Term {
        let mut term = builder.shift(term, self.twos * exponent);
        let mut roots = self.roots * exponent;
        // With ω = x⁴ the root is 1 − ω. Its fourth power is 9ω², and its square −3ω.
        while roots >= 4 {
            let eight = builder.shift(term, 3);
            (term, roots) = (builder.sum(term, eight).rotated(8), roots - 4);
        }
        if roots >= 2 {
            let two = builder.shift(term, 1);
            term = builder.sum(term, two).rotated(4).negated();
        }
        if roots % 2 == 1 { builder.sum(term, term.rotated(4).negated()) } else { term }
    }
}

fn add(builder: &mut Builder, a: Value, b: Value) -> Value {
    match (a, b) {
        (Some(a), Some(b)) => Some(builder.sum(a, b)),
        _ => a.or(b),
    }
}

fn rotate(value: Value, power: usize) -> Value {
    value.map(|term| term.rotated(power))
}

/// Evaluates at the powers of x², by Good and Thomas's method, which needs no twiddle factors.
fn fourier6(builder: &mut Builder, c: [Value; 6]) -> [Value; 6] {
    let even = fourier3(builder, [c[0], c[4], c[2]]);
    let odd = fourier3(builder, [c[3], c[1], c[5]]);
    // x² = −ω², so its jth power is (−1)ʲ · ω^(2j).
    array::from_fn(|j| add(builder, even[2 * j % 3], rotate(odd[2 * j % 3], 6 * (j % 2))))
}

/// Evaluates at 1, ω and ω².
fn fourier3(builder: &mut Builder, [a, b, c]: [Value; 3]) -> [Value; 3] {
    let mut sum = |terms: &[Value]| terms.iter().fold(None, |sum, &term| add(builder, sum, term));
    if a.is_none() || b.is_none() || c.is_none() {
        return array::from_fn(|j| sum(&[a, rotate(b, 4 * j), rotate(c, 8 * j)]));
    }
    // ω² = −1 − ω lets the last two share one rotation.
    let shared = rotate(sum(&[b, rotate(c, 6)]), 4);
    [sum(&[a, b, c]), sum(&[a, rotate(c, 6), shared]), sum(&[a, rotate(b, 6), rotate(shared, 6)])]
}
