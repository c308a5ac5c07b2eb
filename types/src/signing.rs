//! Ed25519 signatures, each bound to one chain and one kind of message.

use std::fmt;

use ed25519_dalek::Signer as _;
use rand::CryptoRng;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{ChainId, Digest, blob::bytes32, codec};

bytes32! {
    /// An Ed25519 public key. It is checked to be a curve point when a signature is.
    PublicKey
}

/// The two halves of an Ed25519 signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature(pub [Digest; 2]);

/// What a key signs. It can only be made with a chain and a kind, so no signature is good on
/// another chain or as another kind of message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement(Vec<u8>);

impl Statement {
    pub fn new(chain: ChainId, kind: &'static str, content: &impl Serialize) -> Self {
        Self(codec::encode(&(kind, chain, content)))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Signs. The simulator has a cheap stand-in; a real node always uses [`SigningKey`].
pub trait Signer: Send + Sync {
    fn public_key(&self) -> PublicKey;
    /// Deterministic: signing a statement again gives the same signature.
    fn sign(&self, statement: &Statement) -> Signature;
}

/// Checks signatures. The simulator has a cheap stand-in; a real node always uses [`Ed25519`].
pub trait Verifier: Send + Sync {
    fn verify(&self, key: &PublicKey, statement: &Statement, signature: &Signature) -> bool;
}

/// Strict verification, one signature at a time. Batch verification accepts some signatures
/// that this refuses, and differently from batch to batch, which would split a chain.
#[derive(Debug, Clone, Copy)]
pub struct Ed25519;

impl Verifier for Ed25519 {
    fn verify(&self, key: &PublicKey, statement: &Statement, signature: &Signature) -> bool {
        let [r, s] = signature.0;
        let signature = ed25519_dalek::Signature::from_components(r.0, s.0);
        ed25519_dalek::VerifyingKey::from_bytes(&key.0)
            .is_ok_and(|key| key.verify_strict(statement.as_bytes(), &signature).is_ok())
    }
}

/// An Ed25519 secret key, wiped when dropped.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    pub fn generate(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        let mut seed = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *seed);
        Self::from_seed(&seed)
    }

    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(seed))
    }

    pub fn seed(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }
}

impl Signer for SigningKey {
    fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    fn sign(&self, statement: &Statement) -> Signature {
        let signature = self.0.sign(statement.as_bytes());
        Signature([Digest(*signature.r_bytes()), Digest(*signature.s_bytes())])
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey(of {:?})", self.public_key())
    }
}
