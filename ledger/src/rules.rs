//! What makes envelopes and blocks valid. All of it is known before decryption, and the same code
//! guards the API, gossip, proposals and sync.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use sotto_crypto::{BatchRules, BatchTime, Ciphertext, Decryptor};
use sotto_types::{Blob, ChainId, Nonce, Timestamp, Verifier};

use crate::{Address, Envelope, InvalidEnvelope, Parameters};

/// One chain's rules, with the keys to apply them.
pub struct Rules {
    pub chain: ChainId,
    pub parameters: Parameters,
    pub verifier: Arc<dyn Verifier>,
    pub decryptor: Arc<dyn Decryptor>,
}

/// An envelope of this chain whose signature and proof are right. Cheap to clone.
#[derive(Clone)]
pub struct CheckedEnvelope(Arc<Checked>);

struct Checked {
    envelope: Envelope,
    ciphertext: Ciphertext,
    deadline: Timestamp,
}

/// Why a valid envelope cannot come next in a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    #[error("the block is full")]
    Full,
    #[error("the envelope expired before the block's time")]
    Expired,
    #[error("the sender's next nonce is {expected}, not {found}")]
    Nonce { expected: Nonce, found: Nonce },
    #[error("the scheme's batch rules refuse the ciphertext")]
    Batch,
}

impl Rules {
    /// The cheap checks.
    pub fn parse(&self, bytes: Blob) -> Result<Envelope, InvalidEnvelope> {
        let envelope = Envelope::parse(bytes)?;
        if envelope.chain() != self.chain {
            return Err(InvalidEnvelope::WrongChain(envelope.chain()));
        }
        Ok(envelope)
    }

    /// The costly checks, on envelopes from [`Rules::parse`]. Gives one verdict each, in order.
    pub fn check(&self, envelopes: &[Envelope]) -> Vec<Result<CheckedEnvelope, InvalidEnvelope>> {
        let signed: Vec<bool> = envelopes.iter().map(|e| e.is_signed(&*self.verifier)).collect();
        let labelled: Vec<_> = (envelopes.iter().zip(&signed))
            .filter(|(_, signed)| **signed)
            .map(|(envelope, _)| envelope.labelled())
            .collect();
        let mut proofs = self.decryptor.verify(&labelled).into_iter();
        let verdict = |(envelope, signed): (&Envelope, bool)| {
            let proof = if signed { proofs.next() } else { None };
            let ciphertext =
                proof.ok_or(InvalidEnvelope::Signature)?.map_err(InvalidEnvelope::Ciphertext)?;
            let deadline = envelope.terms().expiry.min(self.decryptor.expiry(&ciphertext));
            let checked = Checked { envelope: envelope.clone(), ciphertext, deadline };
            Ok(CheckedEnvelope(Arc::new(checked)))
        };
        envelopes.iter().zip(signed).map(verdict).collect()
    }

    /// An empty block at `time`. `nonces` gives each sender's next nonce after the block's parent.
    pub fn draft<'a>(
        &'a self,
        time: BatchTime,
        nonces: &'a dyn Fn(&Address) -> Nonce,
    ) -> BlockDraft<'a> {
        BlockDraft {
            time: time.block,
            room: self.parameters.max_block_envelopes,
            batch: self.decryptor.batch_rules(time),
            nonces,
            advanced: HashMap::new(),
        }
    }
}

/// A block, one envelope after another. Leaders build with it and voters check with it, so the
/// two cannot disagree.
pub struct BlockDraft<'a> {
    time: Timestamp,
    room: u32,
    batch: Box<dyn BatchRules + 'a>,
    nonces: &'a dyn Fn(&Address) -> Nonce,
    advanced: HashMap<Address, Nonce>,
}

impl BlockDraft<'_> {
    /// Adds `envelope` if the block stays valid. A refusal changes nothing.
    pub fn try_add(&mut self, envelope: &CheckedEnvelope) -> Result<(), Misfit> {
        let (sender, found) = (envelope.sender(), envelope.terms().nonce);
        if self.room == 0 {
            return Err(Misfit::Full);
        }
        if envelope.deadline() < self.time {
            return Err(Misfit::Expired);
        }
        let expected = self.advanced.get(&sender).copied();
        let expected = expected.unwrap_or_else(|| (self.nonces)(&sender));
        if found != expected {
            return Err(Misfit::Nonce { expected, found });
        }
        if !self.batch.try_add(envelope.verified_ciphertext()) {
            return Err(Misfit::Batch);
        }
        self.advanced.insert(sender, found.next());
        self.room -= 1;
        Ok(())
    }
}

impl CheckedEnvelope {
    pub fn verified_ciphertext(&self) -> &Ciphertext {
        &self.0.ciphertext
    }

    /// The earlier of the sender's expiry and the scheme's.
    pub fn deadline(&self) -> Timestamp {
        self.0.deadline
    }
}

impl Deref for CheckedEnvelope {
    type Target = Envelope;
    fn deref(&self) -> &Envelope {
        &self.0.envelope
    }
}
