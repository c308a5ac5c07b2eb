//! The events that a driver gives a replica, and the commands that it gets back.

use std::sync::Arc;

use sotto_consensus::Block;
use sotto_ledger::Changes;
use sotto_mempool::Refusal;
use sotto_types::{Blob, Height, Round, TxId, ValidatorId};

use crate::{ArchivedBlock, Evidence, Inbound, Job, JobResult, Message, Peer, Record};

/// Numbers the writes to the journal, from 1 at each start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sequence(pub u64);

/// The driver's name for one submission. No two that await an answer may share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub u64);

pub enum Event {
    /// A message that has passed the [`Gate`](crate::Gate).
    Message(Inbound),
    PeerUp(Peer),
    PeerDown(Peer),
    /// Envelopes from a wallet. Answered by one [`Command::Submitted`].
    Submit {
        ticket: Ticket,
        envelopes: Vec<Blob>,
    },
    Computed(JobResult),
    /// This [`Command::Journal`] and all before it are on disk.
    Journaled(Sequence),
    /// This [`Command::Archive`] and all before it are on disk, and can be read back.
    Archived(Height),
    /// A write to the journal or the archive failed.
    WriteFailed,
    /// The replica's deadline has come.
    Tick,
}

pub enum Command {
    /// Best effort: a message for a peer who is away or slow may be dropped.
    Send {
        to: Recipients,
        message: Message,
    },
    /// Run this away from the replica's thread, the most urgent first.
    Compute(Job),
    /// Append the records and fsync. With `replace`, they take the place of the whole journal,
    /// atomically. Writes must reach the disk in order.
    Journal {
        sequence: Sequence,
        records: Vec<Record>,
        replace: bool,
    },
    /// Append an executed block to the archive, and fsync. A driver with a real clock sets the
    /// block's `timeline.executed` anew, since the replica's time stands still while it executes.
    Archive {
        block: Box<ArchivedBlock>,
        changes: Changes,
    },
    /// Send `peer` a [`Message::range`] of the archive, from this height on.
    Serve {
        peer: Peer,
        from: Height,
    },
    /// One result for each envelope, in order.
    Submitted {
        ticket: Ticket,
        results: Vec<Result<TxId, Refusal>>,
    },
    Report(Report),
    /// The replica has stopped for good, and ignores all further events.
    Halt(Halt),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recipients {
    One(Peer),
    /// Every validator but this one.
    Validators,
}

/// News for logs, metrics and subscribers.
#[derive(Debug, Clone)]
pub enum Report {
    /// The commit is on disk. Given in order of height; after a restart, again for the blocks
    /// that had not been archived.
    Committed(Arc<Block>),
    /// This validator gave up on a round.
    TimedOut(Round),
    /// A proposal's envelopes break the rules, so it got no vote.
    InvalidBlock {
        round: Round,
        author: ValidatorId,
        reason: String,
    },
    /// A peer's range did not come in time, was of no use, or held a wrong batch key.
    SyncFailed(Peer),
    Evidence(Evidence),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error("a write to disk failed, so the node has stopped signing")]
    WriteFailed,
    #[error("every share of block {0} is right, but their key is not: the dealer's keys are bad")]
    KeyMismatch(Height),
    #[error("block {height} is committed but invalid ({reason}): a third of the weight is corrupt")]
    InvalidCommit { height: Height, reason: String },
}
