//! The keys, and the ciphertexts that senders make from them.

use std::slice;

use blstrs::{G1Affine, G1Projective, G2Affine, Scalar};
use group::CurveAffine;
use rand::CryptoRng;
use sotto_types::{Blob, Timestamp};
use zeroize::Zeroizing;

use super::{epoch::Schedule, kzg};
use crate::{
    BatchTime, Dealt, Setup, SetupError,
    common::{
        Audit, Dealer, Encapsulation, Equations, Header, Holding, Relation, Sender, ShareForm,
        Term, keys, share_out,
    },
    curve::{Affine, Point, Split, SplitBase, secret_pairing, split_sum},
    kernel::{Fp, Kernel, splat, unpack_all},
    parallel,
    payload::Pad,
    scalars::{hash_to_scalar, random_scalar},
    toeplitz::Fourier,
};

const EPOCH_DOMAIN: &[u8] = b"SOTTO-CGPW-EPOCH-V01-CS01-with-BLS12381G1_XMD:SHA-256_SSWU_RO_";

/// Even a chain of tiny blocks gets this many indices, so that few senders lose theirs.
const MIN_DOMAIN: usize = 64;

/// A unit holds a share of zero and one of the signing key.
pub(super) const SHARE_FORM: ShareForm =
    ShareForm { secrets: 2, max_rows: 1, holding: Holding::Weight, audit: Audit::Pairing };

// The witnesses, by the paper's names.
pub(super) const ALPHA: usize = 0;
const BETA: usize = 1;
const S: usize = 2;

/// The indices are roots of unity.
pub(super) fn domain(setup: &Setup) -> Fourier {
    let size = setup.max_batch.next_power_of_two() * setup.backend.number("spread");
    Fourier::new(size.max(MIN_DOMAIN).ilog2() as u8)
}

pub(super) fn deal(setup: &Setup, rng: &mut dyn CryptoRng) -> Dealt {
    let dealer = Dealer::new();
    let secrets = Zeroizing::new([random_scalar(rng), random_scalar(rng)]);
    let (tau, signing_key) = (&secrets[0], &secrets[1..]);
    let reference = dealer.in_g1(&kzg::reference_logarithms(&domain(setup), tau));
    let units = share_out(setup, signing_key, rng);
    dealer.finish(setup, SHARE_FORM, &units, keys::encode(&dealer.in_g2(&*secrets)), reference)
}

/// The relation of a ciphertext, and the committee's public key.
pub(super) fn decode(setup: &Setup, key: &Blob) -> Result<(Relation, G2Affine), SetupError> {
    let points = keys::generators_of_g2(&keys::decode::<Blob>(key)?, 2)?;
    let (h, h_tau, public_key) = (0, 1, 2);
    let fixed = |witness, base| Term::Fixed { witness, base };
    let domain = domain(setup);
    let relation = Relation {
        key: keys::digest(setup, key),
        has_epoch: true,
        choices: 1,
        domain: domain.roots().len(),
        witnesses: 3,
        in_g1: Equations {
            fixed: vec![Affine::from(&G1Affine::generator())],
            sums: vec![vec![fixed(S, 0)]],
            ..Equations::default()
        },
        in_g2: Equations {
            fixed: [G2Affine::generator(), points[0], points[1]].iter().map(Affine::from).collect(),
            indexed: Vec::new(),
            factors: domain.roots().iter().map(|root| -root).collect(),
            sums: vec![
                vec![fixed(ALPHA, h_tau), Term::Scaled { witness: ALPHA, base: h }],
                vec![fixed(ALPHA, h), fixed(BETA, public_key)],
                vec![fixed(BETA, h)],
            ],
        },
    };
    Ok((relation, points[1]))
}

pub(super) fn sender(
    setup: &Setup,
    key: &Blob,
) -> Result<Sender<impl Encapsulation + use<>>, SetupError> {
    let (relation, _) = decode(setup, key)?;
    let scheme = Witness { key: relation.key, schedule: Schedule::new(setup) };
    Ok(Sender::new(relation, scheme))
}

/// The tag of a ciphertext whose point in G1 is [s]₁. To copy a tag is to know its s.
pub(super) fn tag(point: &Affine<Fp>) -> Scalar {
    hash_to_scalar("sotto cgpw tag", &[&point.to_bytes()])
}

pub(super) fn epoch_point(key: &[u8; 32], epoch: u64) -> Affine<Fp> {
    let hashed = G1Projective::hash_to_curve(&epoch.to_le_bytes(), EPOCH_DOMAIN, key);
    Affine::from(&G1Affine::from(hashed))
}

/// For each (α, tag), α·(`epoch` − [tag]₁), which gives the pad when paired with the generator.
/// Constant-time.
pub(super) fn pad_points<K: Kernel>(epoch: &Affine<Fp>, slots: &[[Scalar; 2]]) -> Vec<Affine<Fp>> {
    let [epoch, generator] = [*epoch, Affine::from(&G1Affine::generator())]
        .map(|point| SplitBase::new(&splat::<Affine<K>, _>(&point).to_point()));
    let packs: Vec<_> = slots.chunks(K::LANES).collect();
    let points = parallel::map(packs.len(), |pack| {
        let on_epoch = Split::each(packs[pack].iter().map(|[alpha, _]| *alpha));
        let on_generator = Split::each(packs[pack].iter().map(|[alpha, tag]| -(alpha * tag)));
        split_sum([(&epoch, &on_epoch), (&generator, &on_generator)])
    });
    unpack_all(&Point::to_affine_all(&points))
}

/// Encryption to a witness: a signature and an opening proof.
struct Witness {
    key: [u8; 32],
    schedule: Schedule,
}

impl Encapsulation for Witness {
    fn pads(&self, header: &Header, witnesses: &[Scalar], points: &[Affine<Fp>]) -> Vec<impl Pad> {
        let slot = Zeroizing::new([witnesses[ALPHA], tag(&points[0])]);
        let epoch = epoch_point(&self.key, header.epoch);
        let mut points = pad_points::<Fp>(&epoch, slice::from_ref(&*slot));
        let pad = secret_pairing(&points[0], &G2Affine::generator());
        points[0].wipe();
        vec![pad]
    }

    fn epoch(&self, time: BatchTime) -> (u64, Timestamp) {
        let epoch = self.schedule.target(time);
        (epoch, self.schedule.last_moment(epoch))
    }
}
