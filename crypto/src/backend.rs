//! The interface that every scheme implements.
//!
//! Calls that take many ciphertexts spread their work over the current rayon pool. Values that a
//! backend made ([`Ciphertext`], [`Precomputed`], [`BatchKey`]) go back only to that backend,
//! with the batch that they were made for.

use std::{num::NonZeroI8, sync::Arc};

use rand::CryptoRng;
use sotto_types::{Blob, Timestamp, ValidatorId, Weights};
use zeroize::Zeroizing;

use crate::{
    BackendSpec, Batch, BatchKey, BatchTime, Cancel, Ciphertext, KernelError, Labelled, Opened,
    Opening, Precomputed, Quoted, Share,
};

/// No batch may hold more ciphertexts.
pub const MAX_BATCH: usize = 4096;

/// What keys are dealt for. A quorum of `weights` can decrypt.
#[derive(Debug, Clone)]
pub struct Setup {
    pub backend: BackendSpec,
    pub weights: Weights,
    pub max_batch: usize,
}

/// All that the dealer hands out. Its own secrets are wiped before it returns.
pub struct Dealt {
    /// Small: all that a wallet needs.
    pub encryption_key: Blob,
    /// Large and public: what nodes need to verify, combine and open.
    pub decryption_key: Blob,
    /// One for each validator, in order.
    pub secret_keys: Vec<SecretKey>,
}

/// One validator's key shares, encoded.
pub struct SecretKey(pub Zeroizing<Vec<u8>>);

/// A scheme, before it has keys. [`Setup`] finds the one that its spec names.
pub trait Backend: Sync {
    fn name(&self) -> &'static str;

    /// Each parameter that a spec may set, with the values that it can take, the default first.
    fn parameters(&self) -> &'static [(&'static str, &'static [&'static str])] {
        &[]
    }

    /// Whether a ciphertext hides its plaintext until the batch is opened.
    fn conceals(&self) -> bool {
        true
    }

    /// The figures of the scheme's paper for a batch of this size, if it has any.
    fn quoted(&self, _setup: &Setup, _batch: usize) -> Option<Quoted> {
        None
    }

    /// Refuses a setup that is past the scheme's limits. The methods below are given no other.
    fn check(&self, _setup: &Setup) -> Result<(), SetupError> {
        Ok(())
    }

    fn deal(&self, setup: &Setup, rng: &mut dyn CryptoRng) -> Result<Dealt, SetupError>;
    fn encryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Encryptor>, SetupError>;
    fn decryptor(&self, setup: &Setup, key: &Blob) -> Result<Arc<dyn Decryptor>, SetupError>;
}

impl Setup {
    pub fn deal(&self, rng: &mut dyn CryptoRng) -> Result<Dealt, SetupError> {
        self.checked_backend()?.deal(self, rng)
    }

    pub fn encryptor(&self, encryption_key: &Blob) -> Result<Arc<dyn Encryptor>, SetupError> {
        self.checked_backend()?.encryptor(self, encryption_key)
    }

    pub fn decryptor(&self, decryption_key: &Blob) -> Result<Arc<dyn Decryptor>, SetupError> {
        self.checked_backend()?.decryptor(self, decryption_key)
    }

    /// Whether keys can be dealt for this setup. It takes no time.
    pub fn check(&self) -> Result<(), SetupError> {
        if !(1..=MAX_BATCH).contains(&self.max_batch) {
            return Err(SetupError::BatchSize(self.max_batch));
        }
        self.backend.backend().check(self)
    }

    fn checked_backend(&self) -> Result<&'static dyn Backend, SetupError> {
        self.check()?;
        Ok(self.backend.backend())
    }
}

/// The wallet's side.
pub trait Encryptor: Send + Sync {
    /// Encrypts `plaintext` so that it is valid under `label` alone. `time` is the chain's.
    fn encrypt(
        &self,
        label: &[u8],
        plaintext: &[u8],
        time: BatchTime,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u8>;

    /// Encrypts as a sender who picks its index, in a scheme that has them; the index wraps around
    /// the domain. Ciphertexts at 0, 1, 2, … fit in one batch, up to the setup's size.
    fn encrypt_at(
        &self,
        label: &[u8],
        plaintext: &[u8],
        time: BatchTime,
        _index: usize,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u8> {
        self.encrypt(label, plaintext, time, rng)
    }

    /// The last block time at which a ciphertext made at `time` can join a batch. After it, one
    /// that has not joined is never opened, and its sender can encrypt again.
    fn expiry(&self, _time: BatchTime) -> Timestamp {
        Timestamp::NEVER
    }

    /// What a dishonest sender can do, for tests and simulations: a ciphertext that passes
    /// [`Decryptor::verify`] but has `flaw`. `None` if the scheme has no such ciphertexts.
    fn encrypt_flawed(
        &self,
        _label: &[u8],
        _plaintext: &[u8],
        _time: BatchTime,
        _flaw: Flaw,
        _rng: &mut dyn CryptoRng,
    ) -> Option<Vec<u8>> {
        None
    }
}

/// What can be wrong with a valid ciphertext, and show only once it is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// It opens to no plaintext.
    Undecryptable,
    /// It opens to its plaintext, but its replay hint is false, so a replay takes the long way.
    FalseHint,
    /// Its secret scalars are 1, 2, … times this number, so its hint is false too. The keys of
    /// two such ciphertexts can cancel.
    ChosenKeys(NonZeroI8),
}

/// When a validator may send its share of a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// There are no shares: `combine` succeeds on an empty list.
    None,
    /// Shares are bound to their batch's context, so they may ride on commit votes.
    FastPath,
    /// Shares are not bound to a context, so they wait until the batch is final.
    SlowPath,
}

/// A node's side: everything that needs no secret.
pub trait Decryptor: Send + Sync {
    fn sharing(&self) -> Sharing;

    /// Loads the secret of `validator`, and checks that it belongs to this key.
    fn sharer(
        &self,
        validator: ValidatorId,
        secret: &SecretKey,
    ) -> Result<Arc<dyn Sharer>, SetupError>;

    /// Checks many ciphertexts at once. Each verdict depends on that ciphertext alone.
    fn verify(&self, ciphertexts: &[Labelled]) -> Vec<Result<Ciphertext, InvalidCiphertext>>;

    /// The last block time at which `ciphertext` can join a batch.
    fn expiry(&self, _ciphertext: &Ciphertext) -> Timestamp {
        Timestamp::NEVER
    }

    /// The scheme's rules for a batch at `time`, beyond its size.
    fn batch_rules(&self, _time: BatchTime) -> Box<dyn BatchRules + '_> {
        Box::new(AnyBatch)
    }

    /// The next block time after `time` at which the batch rules may take what they refuse now.
    fn rules_change_at(&self, _time: BatchTime) -> Timestamp {
        Timestamp::NEVER
    }

    /// The length of each share that `validator` can send, at most.
    fn max_share_bytes(&self, validator: ValidatorId) -> usize;

    /// Builds the tables for batches of up to `size` now, and not in their first use.
    fn warm_up(&self, _size: usize) {}

    /// The work that needs only the batch. Gives `None` once `cancel` is raised.
    fn precompute(&self, batch: &Batch, cancel: &Cancel) -> Option<Precomputed>;

    /// Turns shares of quorum weight into a checked batch key, or names those at fault.
    fn combine(
        &self,
        batch: &Batch,
        precomputed: &Precomputed,
        shares: &[(ValidatorId, Share)],
    ) -> Result<BatchKey, CombineError>;

    fn open(&self, batch: &Batch, precomputed: &Precomputed, key: &BatchKey) -> Opened;

    /// Opens a batch from another node's [`Opening`], trusting none of it. The plaintexts are
    /// those that `open` gives, and the opening returned holds only what was checked.
    fn replay(&self, batch: &Batch, opening: &Opening) -> Result<Opened, InvalidOpening>;
}

/// A validator's side.
pub trait Sharer: Send + Sync {
    /// Deterministic, and constant-time in the secret key.
    fn share(&self, batch: &Batch) -> Share;
}

/// Decides, one ciphertext after another, which may form a batch.
pub trait BatchRules {
    /// Adds `ciphertext` if the batch stays valid. A refusal changes nothing.
    fn try_add(&mut self, ciphertext: &Ciphertext) -> bool;
}

struct AnyBatch;

impl BatchRules for AnyBatch {
    fn try_add(&mut self, _: &Ciphertext) -> bool {
        true
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error("there is no backend {name:?}; choose from {known}")]
    UnknownBackend { name: String, known: String },
    #[error("bad backend parameter: {0}")]
    Parameter(String),
    #[error("the largest batch must be 1 to {MAX_BATCH}, not {0}")]
    BatchSize(usize),
    #[error("bad key: {0}")]
    Key(&'static str),
    #[error(transparent)]
    Kernel(#[from] KernelError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum InvalidCiphertext {
    #[error("the ciphertext is malformed: {0}")]
    Malformed(&'static str),
    #[error("the ciphertext's proof is wrong, or was made for another envelope")]
    Proof,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CombineError {
    /// A validator who is listed twice counts once.
    #[error("the shares weigh less than a quorum")]
    BelowQuorum,
    /// Never empty, and never names a validator whose share is right. Others may be wrong too.
    #[error("validators {0:?} sent wrong shares")]
    Blame(Vec<ValidatorId>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the opening does not belong to this batch")]
pub struct InvalidOpening;
