//! The trusted dealer.

use blstrs::Scalar;
use ff::Field;
use rand::CryptoRng;
use zeroize::Zeroizing;

use super::{
    Beat,
    keys::{EncodedKey, NodeKey},
    plan::Plan,
};
use crate::{
    Dealt, Setup,
    common::{Dealer, keys, share_out},
    scalars::{powers, random_scalar, secrets},
    shamir::{self, Polynomial},
    toeplitz::{self, Method, Table},
};

type Secrets = Zeroizing<Vec<Scalar>>;

/// The logarithms of a pseudorandom function. With key k, its value at a position is
/// k·`values[position]`, and k punctured there is k·`punctures[position]`.
struct Function {
    values: Secrets,
    punctures: Secrets,
    /// The ratios of each value to each puncture but its own, as `Cross` lays them out.
    cross: Secrets,
    tables: Vec<Table>,
}

pub(super) fn deal(setup: &Setup, plan: Plan, rng: &mut dyn CryptoRng) -> Dealt {
    let (domain, dealer) = (plan.domain(), Dealer::new());
    let function = match plan.scheme {
        Beat::Mev => quadratic(domain, rng),
        Beat::Plus | Beat::Weighted => toeplitz(domain, &dealer, rng),
    };
    let master = Zeroizing::new(random_scalar(rng));
    let (encryption_key, for_keys, units) = if plan.is_weighted() {
        let punctures = secrets(function.punctures.iter().map(|puncture| puncture * *master));
        // Pads come from a key punctured at the spare position, by the cross terms from there.
        let key = EncodedKey {
            master: dealer.in_g1(&punctures[..1]),
            punctures: dealer.in_g1(&punctures[1..]),
            partners: dealer.in_g2(&function.cross[domain + 1..]),
        };
        let (blinded, units) = blind_shares(setup, &master, rng);
        let mut products = Zeroizing::new(Vec::with_capacity((domain + 1) * blinded.len()));
        for value in function.values.iter() {
            products.extend(blinded.iter().map(|share| share * value));
        }
        (key, dealer.in_g2(&products), units)
    } else {
        let key = EncodedKey {
            master: dealer.in_g1(&[*master]),
            punctures: dealer.in_g1(&function.punctures[1..]),
            partners: dealer.in_g2(&function.values[1..]),
        };
        (key, dealer.in_g2(&function.values[..1]), share_out(setup, &[*master], rng))
    };
    let node_key =
        NodeKey { cross: dealer.in_g2(&function.cross), tables: function.tables, for_keys };
    dealer.finish(setup, plan.share_form(), &units, keys::encode(&encryption_key), node_key)
}

/// Appendix A.1 of BEAT-MEV: independent values and punctures.
fn quadratic(domain: usize, rng: &mut dyn CryptoRng) -> Function {
    let positions = domain + 1;
    let values = secrets((0..positions).map(|_| random_scalar(rng)));
    let punctures = secrets((0..positions).map(|_| random_scalar(rng)));
    let inverses = secrets(punctures.iter().map(inverse));
    let cross = secrets((0..positions * domain).map(|entry| {
        let (row, column) = (entry / domain, entry % domain + 1);
        if row == column { Scalar::ZERO } else { values[row] * inverses[column] }
    }));
    Function { values, punctures, cross, tables: Vec::new() }
}

/// §2.2 of the weighted paper: with m positions, puncture p is τᵖ⁺¹ and value p is τᵐ⁺ᵖ⁺².
fn toeplitz(domain: usize, dealer: &Dealer, rng: &mut dyn CryptoRng) -> Function {
    let m = domain + 1;
    let mut tau_to_the = Zeroizing::new(Vec::with_capacity(2 * m + 2));
    tau_to_the.extend(powers(random_scalar(rng)).take(2 * m + 2));
    // In G2 this power would open every ciphertext, so nothing below may depend on it.
    tau_to_the[m + 1] = Scalar::ZERO;
    let cross = secrets(tau_to_the[2..=2 * m].iter().copied());
    let diagonal = |offset: isize| {
        let entry = domain.checked_add_signed(-offset).and_then(|entry| cross.get(entry));
        entry.copied().unwrap_or(Scalar::ZERO)
    };
    Function {
        tables: toeplitz::deal_tables(m, Method::Toom, diagonal, |logs| dealer.in_g2(logs)),
        values: secrets(tau_to_the[m + 2..].iter().copied()),
        punctures: secrets(tau_to_the[1..=m].iter().copied()),
        cross,
    }
}

/// Figure 2 of the weighted paper: each unit's Shamir share times its validator's key, and for
/// each validator the inverse of that key, which is all that it holds.
fn blind_shares(
    setup: &Setup,
    master: &Scalar,
    rng: &mut dyn CryptoRng,
) -> (Secrets, Vec<Secrets>) {
    let polynomial = Polynomial::hiding(*master, setup.weights.quorum().0 as usize, rng);
    let mut blinded = Zeroizing::new(Vec::with_capacity(setup.weights.total().0 as usize));
    let mut held = Vec::new();
    for (validator, _) in setup.weights.iter() {
        let key = Zeroizing::new(random_scalar(rng));
        let units = shamir::units(&setup.weights, validator);
        blinded.extend(units.map(|unit| polynomial.share(unit) * *key));
        held.push(Zeroizing::new(vec![inverse(&key)]));
    }
    (blinded, held)
}

fn inverse(scalar: &Scalar) -> Scalar {
    scalar.invert().expect("a random scalar is not zero")
}

#[cfg(test)]
mod tests {
    use sotto_types::{Weight, Weights};

    use super::*;
    use crate::testing::{interpolate, seeded};

    #[test]
    fn blinded_shares_give_the_master_key_from_a_quorum_and_no_less() {
        let weights = Weights::new([3, 1, 2, 1].map(Weight).into()).unwrap();
        let setup = Setup { backend: "beat-weighted".parse().unwrap(), weights, max_batch: 2 };
        let master = Scalar::from(77);
        let (blinded, held) = blind_shares(&setup, &master, &mut seeded(0));
        let share = |unit: usize| blinded[unit] * held[[0, 0, 0, 1, 2, 2, 3][unit]][0];
        assert_eq!([interpolate(0..5, share), interpolate(2..7, share)], [master; 2]);
        assert_ne!(interpolate(0..4, share), master);
    }
}
