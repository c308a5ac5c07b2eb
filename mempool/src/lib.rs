//! The pool of sealed transactions that wait for a block.
//!
//! An envelope stays here until its nonce is committed, so one whose block is abandoned is simply
//! proposed again. It is *ready* when its sender's earlier nonces are all committed or pooled.
//! Ready envelopes rank by fee, then age; the others rank below them all, so that envelopes which
//! can never be included cannot crowd out those that can. For the same reason, the ready ones that
//! the batch rules keep out of the next block are the next to be evicted, whatever their fees.

mod dropped;
mod pool;
mod refusal;
mod select;
mod survey;

pub use dropped::DropReason;
pub use pool::{Limits, Mempool, Standing};
pub use refusal::Refusal;
