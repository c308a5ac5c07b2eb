//! Jolteon with commit votes, as a state machine: events in, commands out.
//!
//! The protocol is that of Gelashvili, Kokoris-Kogias, Sonnino, Spiegelman and Xiang, "Jolteon
//! and Ditto: Network-Adaptive Efficient Consensus with Asynchronous Fallback", with two changes.
//! Votes go to everyone, and whoever sees a quorum certificate sends a second, *commit* vote, so
//! a block is committed three message delays after it is proposed. And the validators who missed
//! their turns are named in each header, so the next leader follows from the certified block.
//!
//! Nothing here does IO, reads a clock, or looks inside a payload. The rules that keep the chain
//! safe are all in `safety.rs`; [`Consensus`] decides only when to ask them for a signature.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod block;
mod certificate;
mod claim;
mod committee;
mod leader;
mod machine;
mod message;
mod safety;
mod tally;
mod tree;
mod verify;

pub use block::{Block, BlockRef, Header};
pub use certificate::{
    Commit, CommitProof, CommitRule, FinalBlock, QuorumCertificate, TimeoutCertificate,
};
pub use claim::{Claim, Equivocation, SignedClaim};
pub use committee::Committee;
pub use leader::Penalty;
pub use machine::{Command, Consensus, Event, Record, Timing, Turn};
pub use message::{Message, Phase, Proposal, Timeout, Vote};
pub use safety::SigningState;
pub use verify::{Checker, Invalid, Verified};

#[cfg(test)]
mod tests;
