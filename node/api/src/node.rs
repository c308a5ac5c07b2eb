//! A node, its chain, and what it knows of accounts and validators.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sotto_crypto::BatchTime;
use sotto_ledger::{Address, Amount, ChainSpec, Reserves};
use sotto_types::{Blob, ChainId, Height, Nonce, Round, StateRoot, Timestamp, TxId, ValidatorId};
use utoipa::ToSchema;

/// How far a sender's clock may take it past the latest committed block.
const OLDEST_BLOCK: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    #[schema(value_type = String)]
    pub chain_id: ChainId,
    pub backend: String,
    /// The arithmetic in use: `avx512-ifma`, `avx2-fma` or `portable`.
    pub kernel: String,
    pub version: String,
    /// Null on a follower.
    #[schema(value_type = Option<u16>)]
    pub validator: Option<ValidatorId>,
    pub region: Option<String>,
    /// Whether `GET /v1/ready` succeeds.
    pub ready: bool,
    pub faucet: bool,
    /// The node's clock.
    #[schema(value_type = u64)]
    pub time: Timestamp,
    #[schema(value_type = u64)]
    pub round: Round,
    #[schema(value_type = u64)]
    pub committed_height: Height,
    #[schema(value_type = u64)]
    pub executed_height: Height,
    /// The time of the latest committed block. Wallets judge expiry by it.
    #[schema(value_type = u64)]
    pub committed_time: Timestamp,
    /// The time of the latest committed block that held envelopes.
    #[schema(value_type = u64)]
    pub last_batch_time: Timestamp,
    /// After the block at `executed_height`.
    #[schema(value_type = String)]
    pub state_root: StateRoot,
    #[schema(value_type = String)]
    pub min_fee: Amount,
    pub mempool_envelopes: usize,
    /// Every other validator of the chain.
    pub peers: Vec<Peer>,
    /// How many followers are connected.
    pub followers: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Peer {
    #[schema(value_type = u16)]
    pub validator: ValidatorId,
    pub region: Option<String>,
    pub connected: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Chain {
    /// The hash of `spec`. A wallet computes it again, and does not take the node's word.
    #[schema(value_type = String)]
    pub id: ChainId,
    /// The `chain` object of `genesis.json`, with the encryption key.
    #[schema(value_type = Object)]
    pub spec: ChainSpec,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub ok: bool,
}

/// An address that the chain has never seen has an empty account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Account {
    #[schema(value_type = String)]
    pub address: Address,
    #[schema(value_type = String, example = "1.5")]
    pub balance: Amount,
    /// The asset that the pool trades against tokens.
    #[schema(value_type = String, example = "0")]
    pub gold: Amount,
    /// How many of the account's envelopes have been executed.
    #[schema(value_type = u64)]
    pub nonce: Nonce,
    /// The nonce for a new envelope: it counts the pending and committed ones too.
    #[schema(value_type = u64)]
    pub next_nonce: Nonce,
    /// The executed height at which `balance` and `nonce` were read.
    #[schema(value_type = u64)]
    pub height: Height,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FaucetRequest {
    #[schema(value_type = String)]
    pub address: Address,
}

/// A transfer that the faucet has submitted. Follow it at `GET /v1/transactions/{id}`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FaucetPayment {
    #[schema(value_type = String)]
    pub id: TxId,
    #[schema(value_type = String)]
    pub amount: Amount,
}

/// Signed messages that show a validator broke the protocol.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    #[schema(value_type = u16)]
    pub validator: ValidatorId,
    /// `double_proposal`, `double_vote`, `double_commit_vote`, `double_timeout` or `bad_share`.
    pub kind: String,
    #[schema(value_type = u64)]
    pub round: Round,
    /// The messages, in the binary codec.
    #[schema(value_type = String)]
    pub proof: Blob,
}

impl Status {
    /// The time to seal an envelope for. The latest block is an idle interval and a commit old,
    /// which can be longer than an epoch. The sender's clock, which reads `now`, makes up for that,
    /// but no more, in case it is wrong.
    pub fn sealing_time(&self, now: Timestamp) -> BatchTime {
        let block = now.clamp(self.committed_time, self.committed_time + OLDEST_BLOCK);
        BatchTime { block, last_batch: self.last_batch_time }
    }
}

impl From<Account> for Reserves {
    fn from(pool: Account) -> Self {
        Self { tokens: pool.balance, gold: pool.gold }
    }
}
