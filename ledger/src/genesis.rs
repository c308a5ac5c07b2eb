//! The genesis: everything that is fixed when a chain is made.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use rand::CryptoRng;
use serde::{Deserialize, Serialize};
use sotto_crypto::{BackendSpec, Dealt, Decryptor, MAX_BATCH, Setup, SetupError};
use sotto_types::{Blob, ChainId, Digest, PublicKey, Timestamp, Weight, Weights, WeightsError};

use crate::{Address, Amount, Sealer};

pub const GENESIS_FORMAT: u32 = 1;

/// The contents of `genesis.json`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Genesis {
    pub format: u32,
    pub chain: ChainSpec,
    pub accounts: Vec<Allocation>,
}

/// The small part of the genesis, which names the large parts by hash. Its own hash is the chain
/// id, so a wallet that knows the id can check the encryption key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainSpec {
    pub time: Timestamp,
    pub backend: BackendSpec,
    pub parameters: Parameters,
    pub validators: Vec<Validator>,
    pub encryption_key: Blob,
    pub decryption_key_hash: Digest,
    pub accounts_hash: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Validator {
    pub key: PublicKey,
    pub weight: Weight,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allocation {
    pub address: Address,
    pub balance: Amount,
    #[serde(default)]
    pub gold: Amount,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub max_block_envelopes: u32,
    /// The least time between two blocks.
    pub block_interval_ms: u32,
    /// How long a leader with nothing to propose waits before it proposes an empty block.
    pub idle_interval_ms: u32,
    /// How long a round may last after one that succeeded.
    pub round_timeout_ms: u32,
    /// Mempools refuse a lower fee.
    pub min_fee: Amount,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GenesisError {
    #[error("the genesis has format version {0}; this program reads version {GENESIS_FORMAT}")]
    Format(u32),
    #[error(transparent)]
    Weights(#[from] WeightsError),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error("max_block_envelopes must be 1 to {MAX_BATCH}, not {0}")]
    BlockSize(u32),
    #[error(
        "the intervals must keep 1 <= block_interval_ms <= idle_interval_ms <= round_timeout_ms / 2"
    )]
    Intervals,
    #[error("two validators have the key {0}")]
    RepeatedValidator(PublicKey),
    #[error("the account {0} is listed twice")]
    RepeatedAccount(Address),
    #[error("the opening balances add up to more than {}", Amount(u64::MAX))]
    Supply,
    #[error("the opening balances are not the ones that this chain was made with")]
    AccountsChanged,
    #[error("the decryption key is not the one that this chain was made with")]
    DecryptionKey,
}

impl Allocation {
    /// Tokens, and no gold.
    pub fn new(address: Address, balance: Amount) -> Self {
        Self { address, balance, gold: Amount::ZERO }
    }
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            max_block_envelopes: 512,
            block_interval_ms: 50,
            idle_interval_ms: 500,
            round_timeout_ms: 1500,
            min_fee: Amount(1000),
        }
    }
}

impl Parameters {
    pub fn block_interval(&self) -> Duration {
        Duration::from_millis(self.block_interval_ms.into())
    }

    pub fn idle_interval(&self) -> Duration {
        Duration::from_millis(self.idle_interval_ms.into())
    }

    pub fn round_timeout(&self) -> Duration {
        Duration::from_millis(self.round_timeout_ms.into())
    }

    pub fn validate(&self) -> Result<(), GenesisError> {
        if !(1..=MAX_BATCH).contains(&(self.max_block_envelopes as usize)) {
            return Err(GenesisError::BlockSize(self.max_block_envelopes));
        }
        let rising = [1, self.block_interval_ms, self.idle_interval_ms, self.round_timeout_ms / 2];
        if rising.is_sorted() { Ok(()) } else { Err(GenesisError::Intervals) }
    }
}

impl ChainSpec {
    pub fn id(&self) -> ChainId {
        ChainId(Digest::of("sotto genesis", self).0)
    }

    pub fn weights(&self) -> Result<Weights, GenesisError> {
        let mut keys = BTreeSet::new();
        match self.validators.iter().find(|validator| !keys.insert(validator.key)) {
            Some(repeated) => Err(GenesisError::RepeatedValidator(repeated.key)),
            None => Ok(Weights::new(self.validators.iter().map(|v| v.weight).collect())?),
        }
    }

    pub fn sealer(&self) -> Result<Sealer, GenesisError> {
        Ok(Sealer { chain: self.id(), encryptor: self.setup()?.encryptor(&self.encryption_key)? })
    }

    /// Loads the public decryption key, which must be the one that this spec names.
    pub fn decryptor(&self, key: &Blob) -> Result<Arc<dyn Decryptor>, GenesisError> {
        if hash_key(key) != self.decryption_key_hash {
            return Err(GenesisError::DecryptionKey);
        }
        Ok(self.setup()?.decryptor(key)?)
    }

    fn setup(&self) -> Result<Setup, GenesisError> {
        self.parameters.validate()?;
        Ok(Setup {
            backend: self.backend.clone(),
            weights: self.weights()?,
            max_batch: self.parameters.max_block_envelopes as usize,
        })
    }
}

impl Genesis {
    /// Acts as the dealer: makes a chain, and the keys that its nodes need.
    pub fn deal(
        time: Timestamp,
        backend: BackendSpec,
        parameters: Parameters,
        validators: Vec<Validator>,
        accounts: Vec<Allocation>,
        rng: &mut dyn CryptoRng,
    ) -> Result<(Self, Dealt), GenesisError> {
        let chain = ChainSpec {
            time,
            backend,
            parameters,
            validators,
            encryption_key: Blob::default(),
            decryption_key_hash: Digest::default(),
            accounts_hash: hash_accounts(&accounts),
        };
        let mut genesis = Self { format: GENESIS_FORMAT, chain, accounts };
        genesis.validate()?;
        let dealt = genesis.chain.setup()?.deal(rng)?;
        genesis.chain.encryption_key = dealt.encryption_key.clone();
        genesis.chain.decryption_key_hash = hash_key(&dealt.decryption_key);
        Ok((genesis, dealt))
    }

    /// To be called on a genesis that was read from a file.
    pub fn validate(&self) -> Result<(), GenesisError> {
        if self.format != GENESIS_FORMAT {
            return Err(GenesisError::Format(self.format));
        }
        self.chain.setup()?;
        if hash_accounts(&self.accounts) != self.chain.accounts_hash {
            return Err(GenesisError::AccountsChanged);
        }
        let mut addresses: Vec<_> = self.accounts.iter().map(|account| account.address).collect();
        addresses.sort_unstable();
        if let Some(pair) = addresses.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(GenesisError::RepeatedAccount(pair[0]));
        }
        // No sum of balances can overflow later, since money is never made.
        let tokens = Amount::total(self.accounts.iter().map(|account| account.balance));
        let gold = Amount::total(self.accounts.iter().map(|account| account.gold));
        tokens.and(gold).map(drop).ok_or(GenesisError::Supply)
    }
}

fn hash_key(key: &Blob) -> Digest {
    Digest::of_bytes("sotto decryption key", key)
}

fn hash_accounts(accounts: &[Allocation]) -> Digest {
    Digest::of("sotto opening balances", accounts)
}
