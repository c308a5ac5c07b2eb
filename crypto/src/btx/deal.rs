//! The trusted dealer.

use blstrs::{G1Affine, G2Affine, Scalar};
use ff::Field;
use group::CurveAffine;
use rand::CryptoRng;
use zeroize::Zeroizing;

use super::keys::{self, EncryptionKey, Powers};
use crate::{
    Dealt, Setup,
    common::{Dealer, share_out},
    curve::{Affine, FixedBase, pairing},
    kernel::{Fp, Fp12},
    scalars::{powers, random_scalar},
    toeplitz::{self, Method},
};

pub(super) fn deal(setup: &Setup, method: Method, rng: &mut dyn CryptoRng) -> Dealt {
    let n = setup.max_batch;
    let mut tau_to_the = Zeroizing::new(Vec::with_capacity(2 * n + 1));
    tau_to_the.extend(powers(random_scalar(rng)).take(2 * n + 1));

    let generators = (Affine::from(&G1Affine::generator()), G2Affine::generator());
    let generator = pairing(&[generators]);
    let element = FixedBase::<Fp12<Fp>>::new(&generator, 4).times(&tau_to_the[n + 1]);
    let encryption_key = EncryptionKey::encode(&element);
    // In G2 this power would open every ciphertext, so nothing below may depend on it.
    tau_to_the[n + 1] = Scalar::ZERO;

    let dealer = Dealer::new();
    let publish = |logarithms: &[Scalar]| dealer.in_g2(logarithms);
    let diagonal = |offset: isize| {
        let exponent = (n + 1).checked_add_signed(offset);
        exponent.and_then(|exponent| tau_to_the.get(exponent)).copied().unwrap_or(Scalar::ZERO)
    };
    let units = share_out(setup, &tau_to_the[1..=n], rng);
    let powers = Powers {
        points: publish(&tau_to_the),
        tables: toeplitz::deal_tables(n + 1, method, diagonal, publish),
    };
    dealer.finish(setup, keys::share_form(setup), &units, encryption_key, powers)
}
