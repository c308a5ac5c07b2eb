//! Shamir's secret sharing with weights: a validator of weight w holds w consecutive units.

use std::ops::Range;

use blstrs::Scalar;
use ff::{BatchInvert, Field};
use rand::CryptoRng;
use sotto_types::{ValidatorId, Weights};
use zeroize::Zeroizing;

use crate::scalars::random_scalar;

/// The units of `validator`; none for anyone outside the committee.
pub(crate) fn units(weights: &Weights, validator: ValidatorId) -> Range<usize> {
    let before = weights.iter().take(validator.index());
    let start = before.map(|(_, weight)| weight.0 as usize).sum();
    start..start + weights.of(validator).0 as usize
}

fn abscissa(unit: usize) -> Scalar {
    Scalar::from(unit as u64 + 1)
}

/// A random polynomial whose values at any `quorum` units determine its secret.
pub(crate) struct Polynomial {
    /// The secret comes last.
    coefficients: Zeroizing<Vec<Scalar>>,
}

impl Polynomial {
    pub fn hiding(secret: Scalar, quorum: usize, rng: &mut dyn CryptoRng) -> Self {
        let coefficients = (1..quorum).map(|_| random_scalar(rng)).chain([secret]);
        Self { coefficients: Zeroizing::new(coefficients.collect()) }
    }

    pub fn share(&self, unit: usize) -> Scalar {
        let abscissa = abscissa(unit);
        self.coefficients.iter().fold(Scalar::ZERO, |sum, coefficient| sum * abscissa + coefficient)
    }
}

/// The factors that turn the shares of distinct `units` into the secret.
pub(crate) fn lagrange_coefficients(units: &[usize]) -> Vec<Scalar> {
    // The coefficient of a is Πb / (a · Π(b − a)), the second product over all b other than a.
    let denominator = |&unit: &usize| {
        let factors =
            units.iter().map(|&other| if other == unit { unit + 1 } else { other.abs_diff(unit) });
        let magnitude = product_of_small(factors);
        let below = units.iter().filter(|&&other| other < unit).count();
        if below % 2 == 1 { -magnitude } else { magnitude }
    };
    let mut coefficients: Vec<Scalar> = units.iter().map(denominator).collect();
    coefficients.iter_mut().batch_invert();
    let numerator = product_of_small(units.iter().map(|unit| unit + 1));
    coefficients.into_iter().map(|inverse| inverse * numerator).collect()
}

/// Multiplies in machine words for as long as they hold the product.
fn product_of_small(factors: impl Iterator<Item = usize>) -> Scalar {
    let (mut product, mut word) = (Scalar::ONE, 1_u64);
    for factor in factors.map(|factor| factor as u64) {
        word = word.checked_mul(factor).unwrap_or_else(|| {
            product *= Scalar::from(word);
            factor
        });
    }
    product * Scalar::from(word)
}
