//! Shamir's secret sharing with weights: a validator of weight w holds w consecutive units.

use std::{iter, ops::Range};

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

/// The same factors as coprime integers, and the scale that they share. Among a hundred units
/// the integers have about two thirds of the length of a scalar.
pub(crate) fn short_coefficients(units: &[usize]) -> (Vec<Scalar>, Scalar) {
    /// Past this unit the integers are no shorter than a scalar.
    const LAST_SHORT: usize = 144;

    let coefficients = lagrange_coefficients(units);
    let Some(&last @ ..=LAST_SHORT) = units.iter().max() else {
        return (coefficients, Scalar::ONE);
    };
    // The least common multiple of the denominators above, a prime at a time.
    let primes = (2..=last + 1).filter(|n| (2..=n.isqrt()).all(|divisor| n % divisor != 0));
    let factors = primes.flat_map(|prime| {
        let mut exponents = vec![0; units.len()];
        for power in iter::successors(Some(prime), |n| Some(n * prime).filter(|&n| n <= last + 1)) {
            let mut congruent = vec![0; power];
            units.iter().for_each(|unit| congruent[(unit + 1) % power] += 1);
            for (exponent, unit) in exponents.iter_mut().zip(units) {
                let residue = (unit + 1) % power;
                *exponent += congruent[residue] - usize::from(residue != 0);
            }
        }
        iter::repeat_n(prime, exponents.into_iter().max().unwrap_or_default())
    });
    let mut both = [product_of_small(factors), product_of_small(units.iter().map(|unit| unit + 1))];
    let [multiple, numerator] = both;
    both.iter_mut().batch_invert();
    let (scale, inverse) = (numerator * both[0], multiple * both[1]);
    (coefficients.into_iter().map(|coefficient| coefficient * inverse).collect(), scale)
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

#[cfg(test)]
mod tests {
    use rand::seq::index;

    use super::*;
    use crate::{curve::Exponent, testing::seeded};

    #[test]
    fn short_coefficients_are_short_and_give_the_secret() {
        let rng = &mut seeded(1);
        for (total, most_bits) in [(1, 1), (4, 4), (10, 14), (100, 200), (400, 255)] {
            for _ in 0..5 {
                let (quorum, secret) = (2 * total / 3 + 1, random_scalar(rng));
                let polynomial = Polynomial::hiding(secret, quorum, rng);
                let units = index::sample(rng, total, quorum).into_vec();
                let (factors, scale) = short_coefficients(&units);
                let terms = units.iter().zip(&factors).map(|(&unit, f)| polynomial.share(unit) * f);
                assert_eq!(terms.sum::<Scalar>() * scale, secret);
                let bits = |factor| Exponent::signed_vartime(factor).1.bits_vartime();
                assert!(factors.iter().all(|factor| bits(factor) <= most_bits), "{units:?}");
            }
        }
    }
}
