//! How likely random indices are not to fit, as −log₂ of the probability.
//!
//! The dealer writes the domain that it chose into the keys, so nodes never
//! have to agree on floating-point arithmetic.

use std::f64::consts::LN_2;

/// The level at which both papers set their parameters.
pub(super) const TARGET_BITS: f64 = 40.0;

fn ln_binomial(n: usize, k: usize) -> f64 {
    (0..k).map(|i| ((n - i) as f64 / (i + 1) as f64).ln()).sum()
}

/// That more than `capacity` of `batch` ciphertexts pick one index: §5.3 of BEAT-MEV.
pub(super) fn one_index_bits(batch: usize, domain: usize, capacity: usize) -> f64 {
    if batch <= capacity {
        return f64::INFINITY;
    }
    // 1 − (1 − p)^sets, where p = domain^−capacity may be too small for a float.
    let ln_p = -(capacity as f64) * (domain as f64).ln();
    let ln_rate = if ln_p < -30.0 { ln_p } else { (-(-ln_p.exp()).ln_1p()).ln() };
    let expected = (ln_binomial(batch, capacity + 1) + ln_rate).exp();
    -(-(-expected).exp_m1()).ln() / LN_2
}

/// That `batch` ciphertexts of two indices each have no placement: Equation 8 of the weighted
/// paper, which is Dietzfelbinger and Weidling's bound, with its binomial read as C(domain, j).
pub(super) fn two_index_bits(batch: usize, domain: usize, capacity: usize) -> f64 {
    if batch >= domain * capacity {
        return 0.0;
    }
    let (mut ln_sets, mut sum, all) = (0.0, 0.0, batch as f64);
    for bins in 1..=batch / capacity {
        ln_sets += ((domain - bins + 1) as f64 / bins as f64).ln();
        let (held, expected) =
            ((bins * capacity) as f64, all * (bins as f64 / domain as f64).powi(2));
        let rest = all - held;
        let outside = if rest > 0.0 { rest * ((all - expected) / rest).ln() } else { 0.0 };
        sum += f64::exp(ln_sets + held * (expected / held).ln() + outside);
    }
    -sum.log2()
}
