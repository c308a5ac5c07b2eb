//! The trusted dealer.

use blstrs::{G1Affine, G2Affine, Scalar};
use ff::Field;
use group::CurveAffine;
use rand::CryptoRng;
use sotto_types::Blob;
use zeroize::Zeroizing;

use super::keys::{self, DecryptionKey, EncryptionKey, VERSION};
use crate::{
    Dealt, SecretKey, Setup, SetupError,
    curve::{Affine, FixedBase, Point, final_exponentiation, miller_loop_unprepared},
    kernel::{Fp, Fp2, Fp12},
    parallel,
    scalars::{powers, random_scalar},
    shamir::{self, Polynomial},
    toeplitz::{self, Method},
};

pub(super) fn deal(
    setup: &Setup,
    method: Method,
    rng: &mut dyn CryptoRng,
) -> Result<Dealt, SetupError> {
    keys::check_size(setup)?;
    let n = setup.max_batch;
    let mut tau_to_the = Zeroizing::new(Vec::with_capacity(2 * n + 1));
    tau_to_the.extend(powers(random_scalar(rng)).take(2 * n + 1));

    let generators = (Affine::from(&G1Affine::generator()), G2Affine::generator());
    let generator = final_exponentiation(&[miller_loop_unprepared(&[generators])])[0];
    let element = FixedBase::<Fp12<Fp>>::new(&generator, 4).times(&tau_to_the[n + 1]);
    let encryption_key = EncryptionKey::encode(&element);
    // In G2 this power would open every ciphertext, so nothing below may depend on it.
    tau_to_the[n + 1] = Scalar::ZERO;

    let in_g2 = FixedBase::new(&Affine::from(&G2Affine::generator()).to_point(), 6);
    let publish = |logarithms: &[Scalar]| publish(&in_g2, logarithms);
    let diagonal = |offset: isize| {
        let exponent = (n + 1).checked_add_signed(offset);
        exponent.and_then(|exponent| tau_to_the.get(exponent)).copied().unwrap_or(Scalar::ZERO)
    };
    let shares = share_out(setup, &tau_to_the[1..=n], rng);
    let secret_keys: Vec<SecretKey> = (setup.weights.iter())
        .map(|(validator, _)| encode_secret(&shares[shamir::units(&setup.weights, validator)]))
        .collect();
    let commitments: Vec<Blob> = shares.iter().map(|unit| publish(unit)).collect();
    let decryption_key = DecryptionKey {
        max_batch: n as u32,
        weights: setup.weights.iter().map(|(_, weight)| weight).collect(),
        encryption_key: encryption_key.clone(),
        powers: publish(&tau_to_the),
        tables: toeplitz::deal_tables(n + 1, method, diagonal, publish),
        commitments: commitments
            .iter()
            .flat_map(|unit| unit.iter().copied())
            .collect::<Vec<_>>()
            .into(),
        secret_digests: secret_keys.iter().map(|secret| keys::secret_digest(&secret.0)).collect(),
    };
    Ok(Dealt { encryption_key, decryption_key: decryption_key.encode(), secret_keys })
}

/// For each unit of weight, its share of zero and then its shares of `secrets`.
fn share_out(
    setup: &Setup,
    secrets: &[Scalar],
    rng: &mut dyn CryptoRng,
) -> Vec<Zeroizing<Vec<Scalar>>> {
    let quorum = setup.weights.quorum().0 as usize;
    let secrets = [&Scalar::ZERO].into_iter().chain(secrets);
    let polynomials: Vec<_> =
        secrets.map(|secret| Polynomial::hiding(*secret, quorum, rng)).collect();
    parallel::map(setup.weights.total().0 as usize, |unit| {
        Zeroizing::new(polynomials.iter().map(|polynomial| polynomial.share(unit)).collect())
    })
}

fn encode_secret(units: &[Zeroizing<Vec<Scalar>>]) -> SecretKey {
    // Sized at once: growing would leave copies in freed memory.
    let mut bytes = Zeroizing::new(Vec::with_capacity(1 + units.len() * units[0].len() * 32));
    bytes.push(VERSION);
    for share in units.iter().flat_map(|unit| unit.iter()) {
        bytes.extend_from_slice(&share.to_bytes_le());
    }
    SecretKey(bytes)
}

fn publish(generator: &FixedBase<Point<Fp2<Fp>>>, logarithms: &[Scalar]) -> Blob {
    let encodings = parallel::map_runs(logarithms.len(), 64, |run| {
        let points: Vec<_> = logarithms[run].iter().map(|scalar| generator.times(scalar)).collect();
        let points = Point::to_affine_all(&points);
        points.iter().map(|point| G2Affine::from(point).to_compressed()).collect()
    });
    encodings.into_flattened().into()
}
