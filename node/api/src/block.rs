//! Blocks, and the events that announce them.

use serde::{Deserialize, Serialize};
use sotto_ledger::Outcome;
use sotto_types::{BlockId, Height, Round, StateRoot, Timestamp, TxId, ValidatorId};
use utoipa::{IntoParams, ToSchema};

use crate::Transaction;

/// A committed block. `state_root`, `path` and `timeline` are null until this node has
/// executed it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BlockSummary {
    #[schema(value_type = u64)]
    pub height: Height,
    #[schema(value_type = String)]
    pub id: BlockId,
    #[schema(value_type = String)]
    pub parent: BlockId,
    #[schema(value_type = u64)]
    pub round: Round,
    /// Null for the genesis, at height 0.
    #[schema(value_type = Option<u16>)]
    pub proposer: Option<ValidatorId>,
    /// When its leader sent it, by the leader's clock.
    #[schema(value_type = u64)]
    pub time: Timestamp,
    /// How many envelopes it holds.
    pub envelopes: usize,
    #[schema(value_type = Option<String>)]
    pub state_root: Option<StateRoot>,
    /// Also null for a block that had nothing to open.
    pub path: Option<OpeningPath>,
    pub timeline: Option<Timeline>,
    /// The validators whose shares this node had in hand when it opened the block. Empty until it
    /// is executed, and if it was opened without shares.
    #[schema(value_type = Vec<u16>)]
    pub sharers: Vec<ValidatorId>,
}

/// A block that is not committed, and may never be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    #[schema(value_type = u64)]
    pub height: Height,
    #[schema(value_type = String)]
    pub id: BlockId,
    #[schema(value_type = u64)]
    pub round: Round,
    #[schema(value_type = u16)]
    pub proposer: ValidatorId,
    #[schema(value_type = u64)]
    pub time: Timestamp,
    pub envelopes: usize,
    /// Whether this node has seen a quorum of votes for it.
    pub certified: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BlockQuery {
    /// How many transactions to skip.
    pub offset: Option<usize>,
    /// 1 to 100. By default the reply has all the rest.
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Block {
    #[serde(flatten)]
    pub summary: BlockSummary,
    pub transactions: Vec<Transaction>,
}

/// Where a node got the means to open a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OpeningPath {
    /// Shares that were sent with commit votes.
    Fast,
    /// Shares that were sent after the commit.
    Slow,
    /// Another node's opening, checked.
    Replay,
}

/// When a block reached each stage on one node, by that node's clock. A stage that the node
/// skipped is null.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Timeline {
    #[schema(value_type = Option<u64>)]
    pub received: Option<Timestamp>,
    #[schema(value_type = Option<u64>)]
    pub voted: Option<Timestamp>,
    #[schema(value_type = Option<u64>)]
    pub certified: Option<Timestamp>,
    #[schema(value_type = Option<u64>)]
    pub committed: Option<Timestamp>,
    #[schema(value_type = Option<u64>)]
    pub share_quorum: Option<Timestamp>,
    #[schema(value_type = Option<u64>)]
    pub precomputed: Option<Timestamp>,
    #[schema(value_type = Option<u64>)]
    pub opened: Option<Timestamp>,
    #[schema(value_type = u64)]
    pub executed: Timestamp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BlocksQuery {
    /// Only blocks below this height. By default the page starts at the latest committed block.
    #[param(value_type = Option<u64>)]
    pub before: Option<Height>,
    /// 1 to 100, and 20 by default.
    pub limit: Option<usize>,
}

/// A page of blocks, the newest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Blocks {
    pub blocks: Vec<BlockSummary>,
    /// The `before` that gives the next page, or null on the last.
    #[schema(value_type = Option<u64>)]
    pub next: Option<Height>,
}

/// The `data` of one server-sent event, whose name is the `type`. A subscriber gets every event
/// after its request's reply began, in order; one that falls behind is disconnected.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Committed(CommittedBlock),
    Executed(ExecutedBlock),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CommittedBlock {
    #[schema(value_type = u64)]
    pub height: Height,
    #[schema(value_type = String)]
    pub id: BlockId,
    #[schema(value_type = u64)]
    pub time: Timestamp,
    #[schema(value_type = Vec<String>)]
    pub transactions: Vec<TxId>,
}

/// Proposal-to-execution on this node is `timeline.executed - time`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ExecutedBlock {
    #[schema(value_type = u64)]
    pub height: Height,
    #[schema(value_type = String)]
    pub id: BlockId,
    #[schema(value_type = u64)]
    pub time: Timestamp,
    #[schema(value_type = String)]
    pub state_root: StateRoot,
    /// Null for a block that had nothing to open.
    pub path: Option<OpeningPath>,
    pub timeline: Timeline,
    pub transactions: Vec<ExecutedTransaction>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ExecutedTransaction {
    #[schema(value_type = String)]
    pub id: TxId,
    #[schema(value_type = String)]
    pub outcome: Outcome,
}
