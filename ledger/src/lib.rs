//! Sotto's transactions and the state that they change.
//!
//! A wallet's [`Sealer`] puts an [`Action`] in a signed [`Envelope`]. Nodes judge envelopes and
//! blocks by the [`Rules`], on public facts alone. Once a block is committed and opened, the
//! [`Ledger`] executes it and gives a [`Receipt`] for each envelope.

mod action;
mod address;
mod amount;
mod directory;
mod envelope;
mod genesis;
mod pool;
mod receipt;
mod rules;
mod state;
mod tree;

pub use action::{ACTION_BYTES, Action, Content, MAX_MEMO_BYTES, Memo, MemoTooLong};
pub use address::{Address, AddressError};
pub use amount::{Amount, AmountError};
pub use envelope::{Envelope, InvalidEnvelope, MAX_ENVELOPE_BYTES, Sealer, Terms};
pub use genesis::{
    Allocation, ChainSpec, GENESIS_FORMAT, Genesis, GenesisError, Parameters, Validator,
};
pub use pool::{Asset, POOL_FEE_PER_MILLE, Reserves, UnknownAsset};
pub use receipt::{Outcome, Receipt, Revealed};
pub use rules::{BlockDraft, CheckedEnvelope, Misfit, Rules};
pub use state::{Account, AccountIndex, Changes, Ledger};
