//! The encodings of keys. Each starts with a format version.

use blstrs::G2Affine;
use group::CurveAffine;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sotto_types::{Blob, Weight, codec};

use super::{Committee, ShareForm};
use crate::{
    KernelChoice, Setup, SetupError,
    curve::{Affine, G2_BYTES, decode_g1_exactly, decode_g2_all},
    kernel::{Fp, Packed, with_kernel},
    scalars::hash,
};

pub(super) const VERSION: u8 = 1;

pub(crate) const DAMAGED: SetupError = SetupError::Key("it is damaged");

pub(crate) fn encode(key: &impl Serialize) -> Blob {
    codec::encode(&(VERSION, key)).into()
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, SetupError> {
    let rest = bytes.strip_prefix(&[VERSION]);
    let rest = rest.ok_or(SetupError::Key("its format version is not one that this program reads"));
    codec::decode(rest?).map_err(|_| DAMAGED)
}

/// What every proof made for this encryption key covers.
pub(crate) fn digest(setup: &Setup, encryption_key: &[u8]) -> [u8; 32] {
    hash("sotto key", &[setup.backend.name().as_bytes(), encryption_key])
}

/// Lets a validator check its key at once, where the commitments would take seconds.
pub(super) fn secret_digest(secret: &[u8]) -> [u8; 32] {
    hash("sotto secret key", &[secret])
}

#[derive(Serialize, Deserialize)]
pub(super) struct DecryptionKey<T> {
    pub purpose: Purpose,
    pub encryption_key: Blob,
    pub scheme: T,
    /// For each unit, its secrets in the exponent.
    pub commitments: Blob,
    /// For each validator, [`secret_digest`] of its key.
    pub secret_digests: Vec<[u8; 32]>,
}

/// The setup that a key was dealt for.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Purpose {
    backend: String,
    max_batch: u32,
    weights: Vec<Weight>,
}

impl Purpose {
    pub fn of(setup: &Setup) -> Self {
        Self {
            backend: setup.backend.to_string(),
            max_batch: setup.max_batch as u32,
            weights: setup.weights.iter().map(|(_, weight)| weight).collect(),
        }
    }
}

/// A decryption key in its parts, with none of its points checked.
pub(crate) struct Loaded<T> {
    pub committee: Committee,
    pub encryption_key: Blob,
    pub scheme: T,
}

pub(crate) fn load<T: DeserializeOwned>(
    setup: &Setup,
    form: ShareForm,
    bytes: &[u8],
) -> Result<Loaded<T>, SetupError> {
    let key: DecryptionKey<T> = decode(bytes)?;
    if key.purpose != Purpose::of(setup) {
        return Err(SetupError::Key("it was dealt for another backend, weights or batch size"));
    }
    let committee = Committee::new(setup, form, key.commitments, key.secret_digests);
    let committee = committee.ok_or(DAMAGED)?;
    Ok(Loaded { committee, encryption_key: key.encryption_key, scheme: key.scheme })
}

/// Exactly `count` points of G2.
pub(crate) fn points_in_g2(bytes: &[u8], count: usize) -> Result<Vec<G2Affine>, SetupError> {
    let decode = with_kernel!(KernelChoice::selected()?, K => decode_g2_all::<K> as fn(_) -> _);
    (bytes.len() == count * G2_BYTES).then(|| decode(bytes)).flatten().ok_or(DAMAGED)
}

/// The same, none of them the identity.
pub(crate) fn generators_of_g2(bytes: &[u8], count: usize) -> Result<Vec<G2Affine>, SetupError> {
    let points = points_in_g2(bytes, count)?;
    if points.contains(&G2Affine::identity()) { Err(DAMAGED) } else { Ok(points) }
}

pub(crate) fn generators_of_g1(bytes: &[u8], count: usize) -> Result<Vec<Affine<Fp>>, SetupError> {
    let points = decode_g1_exactly::<Fp>(bytes, count);
    points.filter(|points| !points.contains(&Affine::blank())).ok_or(DAMAGED)
}
