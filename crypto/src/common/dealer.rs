//! The steps that every trusted dealer takes.

use blstrs::{G1Affine, G2Affine, Scalar};
use ff::Field as _;
use group::CurveAffine;
use rand::CryptoRng;
use serde::Serialize;
use sotto_types::Blob;
use zeroize::Zeroizing;

use super::{
    Audit, ShareForm,
    keys::{self, DecryptionKey, Purpose, VERSION},
};
use crate::{
    Dealt, SecretKey, Setup,
    curve::{Affine, FixedBase, Point},
    kernel::{Field, Fp, Fp2},
    parallel,
    shamir::Polynomial,
};

/// The secrets of one unit.
type Unit = Zeroizing<Vec<Scalar>>;

/// Puts secrets in the exponent, in constant time.
pub(crate) struct Dealer {
    g1: FixedBase<Point<Fp>>,
    g2: FixedBase<Point<Fp2<Fp>>>,
}

impl Dealer {
    pub fn new() -> Self {
        Self {
            g1: FixedBase::new(&Affine::from(&G1Affine::generator()).to_point(), 5),
            g2: FixedBase::new(&Affine::from(&G2Affine::generator()).to_point(), 6),
        }
    }

    pub fn in_g1(&self, logarithms: &[Scalar]) -> Blob {
        publish(&self.g1, logarithms, |point| point.to_bytes())
    }

    pub fn in_g2(&self, logarithms: &[Scalar]) -> Blob {
        publish(&self.g2, logarithms, |point| G2Affine::from(point).to_compressed())
    }

    /// Hands each validator its `units`, and publishes commitments to them beside `scheme`.
    pub fn finish(
        &self,
        setup: &Setup,
        form: ShareForm,
        units: &[Unit],
        encryption_key: Blob,
        scheme: impl Serialize,
    ) -> Dealt {
        let secret_keys: Vec<SecretKey> = (setup.weights.iter())
            .map(|(validator, _)| encode_secret(&units[form.units(&setup.weights, validator)]))
            .collect();
        let commitments = parallel::map(units.len(), |unit| match form.audit {
            Audit::Pairing => self.in_g2(&units[unit]).to_vec(),
            Audit::Proof => self.in_g1(&units[unit]).to_vec(),
        });
        let decryption_key = keys::encode(&DecryptionKey {
            purpose: Purpose::of(setup),
            encryption_key: encryption_key.clone(),
            scheme,
            commitments: commitments.concat().into(),
            secret_digests: secret_keys.iter().map(|key| keys::secret_digest(&key.0)).collect(),
        });
        Dealt { encryption_key, decryption_key, secret_keys }
    }
}

/// For each unit of weight, its share of zero, for masks, and then its shares of `secrets`.
pub(crate) fn share_out(setup: &Setup, secrets: &[Scalar], rng: &mut dyn CryptoRng) -> Vec<Unit> {
    let quorum = setup.weights.quorum().0 as usize;
    let secrets = [&Scalar::ZERO].into_iter().chain(secrets);
    let polynomials: Vec<_> =
        secrets.map(|secret| Polynomial::hiding(*secret, quorum, rng)).collect();
    parallel::map(setup.weights.total().0 as usize, |unit| {
        Zeroizing::new(polynomials.iter().map(|polynomial| polynomial.share(unit)).collect())
    })
}

fn encode_secret(units: &[Unit]) -> SecretKey {
    // Sized at once: growing would leave copies in freed memory.
    let mut bytes = Zeroizing::new(Vec::with_capacity(1 + units.len() * units[0].len() * 32));
    bytes.push(VERSION);
    for share in units.iter().flat_map(|unit| unit.iter()) {
        bytes.extend_from_slice(&share.to_bytes_le());
    }
    SecretKey(bytes)
}

fn publish<F: Field<Kernel = Fp>, const BYTES: usize>(
    generator: &FixedBase<Point<F>>,
    logarithms: &[Scalar],
    encode: impl Fn(&Affine<F>) -> [u8; BYTES] + Sync,
) -> Blob {
    let encodings = parallel::map_runs(logarithms.len(), 64, |run| {
        let points: Vec<_> = logarithms[run].iter().map(|scalar| generator.times(scalar)).collect();
        Point::to_affine_all(&points).iter().map(&encode).collect()
    });
    encodings.into_flattened().into()
}
