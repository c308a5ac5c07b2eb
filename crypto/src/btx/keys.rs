//! The encodings of keys. Each starts with a format version.

use serde::{Deserialize, Serialize};
use sotto_types::{Blob, Weight, codec};

use crate::{
    Setup, SetupError,
    curve::G2_BYTES,
    kernel::{Fp, Fp12, Packed},
    scalars::hash,
    toeplitz::Table,
};

pub(super) const VERSION: u8 = 1;

/// The dealer publishes a point for each slot and unit of weight. This many keep the key within
/// the codec's limit.
const MAX_COMMITMENTS: usize = 1 << 19;

pub(super) fn check_size(setup: &Setup) -> Result<(), SetupError> {
    let (weight, batch) = (setup.weights.total().0 as usize, setup.max_batch);
    if weight * batch > MAX_COMMITMENTS {
        return Err(SetupError::Parameter(format!(
            "btx needs the total weight ({weight}) times the largest batch ({batch}) to be at most \
             {MAX_COMMITMENTS}; lower one of them"
        )));
    }
    Ok(())
}

fn after_version(bytes: &[u8]) -> Result<&[u8], SetupError> {
    let rest = bytes.strip_prefix(&[VERSION]);
    rest.ok_or(SetupError::Key("it is not a btx key of a format version that this program reads"))
}

pub(super) type KeyId = [u8; 32];

/// [τⁿ⁺¹] in the target group.
pub(super) struct EncryptionKey {
    pub element: Fp12<Fp>,
    pub id: KeyId,
}

impl EncryptionKey {
    pub fn encode(element: &Fp12<Fp>) -> Blob {
        [&[VERSION][..], &element.to_bytes()].concat().into()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, SetupError> {
        let element = Fp12::from_bytes(after_version(bytes)?)
            .filter(|element| *element != Fp12::blank())
            .ok_or(SetupError::Key("the encryption key does not generate the target group"))?;
        Ok(Self { element, id: hash("sotto btx key", &[bytes]) })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct DecryptionKey {
    pub max_batch: u32,
    pub weights: Vec<Weight>,
    pub encryption_key: Blob,
    /// h[−n − 1] to h[n − 1], with the identity for h[0].
    pub powers: Blob,
    pub tables: Vec<Table>,
    /// For each unit of weight, its secrets in G2: the share of zero, then those of τ to τⁿ.
    pub commitments: Blob,
    /// For each validator, [`secret_digest`] of its key.
    pub secret_digests: Vec<[u8; 32]>,
}

impl DecryptionKey {
    pub fn encode(&self) -> Blob {
        codec::encode(&(VERSION, self)).into()
    }

    /// Checks the sizes of the parts, and none of their points.
    pub fn decode(setup: &Setup, bytes: &[u8]) -> Result<Self, SetupError> {
        let damaged = SetupError::Key("the decryption key is damaged");
        let key: Self = codec::decode(after_version(bytes)?).map_err(|_| damaged.clone())?;
        let weights = setup.weights.iter().map(|(_, weight)| weight);
        if key.max_batch as usize != setup.max_batch || !weights.eq(key.weights.iter().copied()) {
            return Err(SetupError::Key("it was dealt for other weights or another batch size"));
        }
        let units = setup.weights.total().0 as usize;
        let sizes_match = key.powers.len() == (2 * setup.max_batch + 1) * G2_BYTES
            && key.commitments.len() == units * (setup.max_batch + 1) * G2_BYTES
            && key.secret_digests.len() == key.weights.len();
        if sizes_match { Ok(key) } else { Err(damaged) }
    }
}

/// Lets a validator check its key at once, where the commitments would take seconds.
pub(super) fn secret_digest(secret: &[u8]) -> [u8; 32] {
    hash("sotto btx secret key", &[secret])
}
