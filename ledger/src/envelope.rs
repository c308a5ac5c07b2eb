//! Envelopes: the public, signed wrapper around a sealed action.

use std::sync::Arc;

use rand::CryptoRng;
use serde::{Deserialize, Serialize};
use sotto_crypto::{BatchTime, Encryptor, InvalidCiphertext, Labelled};
use sotto_types::{
    Blob, ChainId, Digest, Nonce, Signature, Signer, Statement, Timestamp, TxId, Verifier,
    codec::{self, DecodeError},
};

use crate::{Action, Address, Amount};

pub const MAX_ENVELOPE_BYTES: usize = 4096;

/// The public fields that a sender chooses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub nonce: Nonce,
    pub fee: Amount,
    /// The last block time at which the envelope can be included.
    pub expiry: Timestamp,
}

/// Everything but the ciphertext and the signature. The ciphertext's proof covers it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Label {
    chain: ChainId,
    sender: Address,
    terms: Terms,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Fields {
    label: Label,
    ciphertext: Blob,
    signature: Signature,
}

/// A well-formed envelope, whose signature and proof may still be wrong. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Envelope {
    id: TxId,
    label: Label,
    signature: Signature,
    bytes: Blob,
    ciphertext: Blob,
}

/// Why an envelope can never be part of this chain.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidEnvelope {
    #[error("the envelope is {0} bytes long; the limit is {MAX_ENVELOPE_BYTES}")]
    TooLarge(usize),
    #[error("the envelope is malformed: {0}")]
    Malformed(DecodeError),
    #[error("the envelope is for another chain, {0}")]
    WrongChain(ChainId),
    #[error("the envelope's signature is not its sender's")]
    Signature,
    #[error(transparent)]
    Ciphertext(InvalidCiphertext),
}

impl Envelope {
    pub fn parse(bytes: Blob) -> Result<Self, InvalidEnvelope> {
        if bytes.len() > MAX_ENVELOPE_BYTES {
            return Err(InvalidEnvelope::TooLarge(bytes.len()));
        }
        let fields = codec::decode(&bytes).map_err(InvalidEnvelope::Malformed)?;
        Ok(Self::new(fields, bytes))
    }

    /// Signs `ciphertext` as it is. It is valid only if it was made for [`Envelope::label`].
    pub fn sign(chain: ChainId, signer: &dyn Signer, terms: Terms, ciphertext: Blob) -> Self {
        let label = Label { chain, sender: Address(signer.public_key()), terms };
        let signature = signer.sign(&statement(&label, &ciphertext));
        let fields = Fields { label, ciphertext, signature };
        let bytes = codec::encode(&fields).into();
        Self::new(fields, bytes)
    }

    /// The label under which the action of such an envelope is encrypted.
    pub fn label(chain: ChainId, sender: Address, terms: Terms) -> Vec<u8> {
        codec::encode(&Label { chain, sender, terms })
    }

    /// The id that `bytes` have if they are an envelope.
    pub fn id_of(bytes: &[u8]) -> TxId {
        TxId(Digest::of_bytes("sotto envelope", bytes).0)
    }

    fn new(Fields { label, ciphertext, signature }: Fields, bytes: Blob) -> Self {
        // A view into the whole, which the signature ends, spares a second copy in every pool.
        let end = bytes.len() - size_of::<Signature>();
        let ciphertext = bytes.slice(end - ciphertext.len()..end);
        Self { id: Self::id_of(&bytes), label, signature, bytes, ciphertext }
    }

    pub fn id(&self) -> TxId {
        self.id
    }

    pub fn chain(&self) -> ChainId {
        self.label.chain
    }

    pub fn sender(&self) -> Address {
        self.label.sender
    }

    pub fn terms(&self) -> Terms {
        self.label.terms
    }

    pub fn ciphertext(&self) -> &Blob {
        &self.ciphertext
    }

    pub fn bytes(&self) -> &Blob {
        &self.bytes
    }

    pub(crate) fn is_signed(&self, verifier: &dyn Verifier) -> bool {
        let statement = statement(&self.label, &self.ciphertext);
        verifier.verify(&self.sender().0, &statement, &self.signature)
    }

    pub(crate) fn labelled(&self) -> Labelled {
        Labelled { label: codec::encode(&self.label).into(), bytes: self.ciphertext.clone() }
    }
}

fn statement(label: &Label, ciphertext: &Blob) -> Statement {
    Statement::new(label.chain, "envelope", &(label.sender, label.terms, ciphertext))
}

/// Seals actions for one chain.
#[derive(Clone)]
pub struct Sealer {
    pub chain: ChainId,
    pub encryptor: Arc<dyn Encryptor>,
}

impl Sealer {
    /// `time` is the chain's. In a scheme with epochs, the ciphertext is never made for one that
    /// begins after the expiry in `terms`.
    pub fn seal(
        &self,
        signer: &dyn Signer,
        terms: Terms,
        action: &Action,
        time: BatchTime,
        rng: &mut dyn CryptoRng,
    ) -> Envelope {
        let label = Envelope::label(self.chain, Address(signer.public_key()), terms);
        let time = self.aim(time, terms.expiry);
        let ciphertext = self.encryptor.encrypt(&label, &action.to_plaintext(), time, rng);
        Envelope::sign(self.chain, signer, terms, ciphertext.into())
    }

    /// `time`, unless a ciphertext made then would outlast `expiry`: then the earliest time whose
    /// ciphertexts last until `expiry`, which gives the epoch that holds it.
    fn aim(&self, time: BatchTime, expiry: Timestamp) -> BatchTime {
        let end = self.encryptor.expiry(time);
        if end <= expiry || end == Timestamp::NEVER {
            return time;
        }
        let at = |micros| BatchTime { block: Timestamp(micros), ..time };
        let (mut low, mut high) = (0, time.block.0);
        while low < high {
            let middle = low.midpoint(high);
            if self.encryptor.expiry(at(middle)) < expiry {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        at(high)
    }
}
