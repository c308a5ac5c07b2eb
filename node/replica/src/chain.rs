//! What a replica is told at its start, and never changes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sotto_consensus::{Block, Committee, Timing};
use sotto_crypto::{Decryptor, SecretKey, SetupError, Sharer};
use sotto_ledger::{ChainSpec, GenesisError, Rules};
use sotto_types::{Ed25519, Signer, ValidatorId};

/// The public facts of one chain, and how this node runs it.
pub struct Chain {
    pub rules: Rules,
    pub committee: Arc<Committee>,
    pub genesis: Arc<Block>,
    pub options: Options,
}

/// Switches that turn an optimisation off, to show what it buys. Each only makes this node act
/// later than the protocol allows, so validators need not agree on them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Keep the share back until the block is committed, rather than send it with the commit vote.
    pub shares_after_commit: bool,
    /// Start the precomputation when the block is committed, rather than when it arrives.
    pub precompute_after_commit: bool,
}

impl Options {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// A validator's keys.
#[derive(Clone)]
pub struct Identity {
    pub id: ValidatorId,
    pub signer: Arc<dyn Signer>,
    pub sharer: Arc<dyn Sharer>,
}

impl Chain {
    /// `decryptor` comes from [`ChainSpec::decryptor`].
    pub fn new(spec: &ChainSpec, decryptor: Arc<dyn Decryptor>) -> Result<Self, GenesisError> {
        let (chain, verifier) = (spec.id(), Arc::new(Ed25519));
        let members = spec.validators.iter().map(|validator| (validator.key, validator.weight));
        Ok(Self {
            committee: Arc::new(Committee::new(chain, members, verifier.clone())?),
            rules: Rules { chain, parameters: spec.parameters, verifier, decryptor },
            genesis: Arc::new(Block::genesis(chain, spec.time)),
            options: Options::default(),
        })
    }

    /// Checks that both keys are those of one validator of this chain.
    pub fn identity(
        &self,
        signer: Arc<dyn Signer>,
        secret: &SecretKey,
    ) -> Result<Identity, SetupError> {
        let id = self.committee.find(&signer.public_key());
        let id = id.ok_or(SetupError::Key("the signing key is no validator's in this genesis"))?;
        Ok(Identity { id, signer, sharer: self.rules.decryptor.sharer(id, secret)? })
    }

    pub(crate) fn timing(&self) -> Timing {
        let parameters = &self.rules.parameters;
        Timing {
            block_interval: parameters.block_interval(),
            idle_interval: parameters.idle_interval(),
            round_timeout: parameters.round_timeout(),
        }
    }

    pub(crate) fn max_block_envelopes(&self) -> usize {
        self.rules.parameters.max_block_envelopes as usize
    }
}
