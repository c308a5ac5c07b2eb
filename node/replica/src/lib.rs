//! A whole Sotto node as a state machine: events in, commands out.
//!
//! The [`Replica`] joins consensus, the mempool, the decryption pipeline, execution and recovery.
//! It does no IO, reads no clock and starts no thread. A driver feeds it [`Event`]s, sends
//! [`Event::Tick`] at its [`Replica::deadline`], and carries out the [`Command`]s that it returns.
//! The real node and the fault simulator are two such drivers.
//!
//! A driver may lose, delay or reorder messages, and finish jobs in any order. It need not order
//! writes against sends either: the replica holds back whatever depends on a write until the
//! driver reports that write durable.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![expect(
    clippy::large_enum_variant,
    reason = "the largest, a vote with its share, is the commonest"
)]

mod admission;
mod chain;
mod evidence;
mod execution;
mod fetch;
mod gate;
mod interface;
mod job;
mod message;
mod ordering;
mod outbox;
mod peers;
mod pipeline;
mod proposer;
mod query;
mod replica;
mod shares;
mod slot;
mod stored;
mod sync;

pub use chain::{Chain, Identity, Options};
pub use evidence::Evidence;
pub use gate::{Gate, Inbound, Rejected};
pub use interface::{Command, Event, Halt, Recipients, Report, Sequence, Ticket};
pub use job::{Job, JobKind, JobResult};
pub use message::{ChainEntry, Lane, Message, Path, SignedShare};
pub use ordering::{Ordering, ProposerView};
pub use peers::Peer;
pub use query::{AccountView, Status, TransactionView};
pub use replica::{Recovered, Replica};
pub use stored::{ArchivedBlock, Diverged, Record, Timeline};
