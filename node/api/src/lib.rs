//! The records of Sotto's HTTP API, shared by the node and its clients.
//!
//! | route under `/v1` | request | reply |
//! | --- | --- | --- |
//! | `GET status` | | [`Status`] |
//! | `GET chain` | | [`Chain`] |
//! | `GET accounts/{address}` | | [`Account`] |
//! | `GET accounts/{address}/transactions` | [`ActivityQuery`] | [`Activity`] |
//! | `POST transactions` | [`Submission`], or an array | [`Submitted`], or an array of [`Verdict`] |
//! | `GET transactions/{id}` | | [`Transaction`] |
//! | `GET mempool` | [`MempoolQuery`] | [`Mempool`] |
//! | `GET blocks` | [`BlocksQuery`] | [`Blocks`] |
//! | `GET blocks/{height}` | [`BlockQuery`] | [`Block`] |
//! | `GET proposals` | | an array of [`Proposal`] |
//! | `GET events` | | server-sent [`Event`]s |
//! | `GET evidence` | | an array of [`Evidence`] |
//! | `POST faucet` | [`FaucetRequest`] | [`FaucetPayment`] |
//! | `GET health`, `GET ready` | | [`Health`] |
//!
//! Every refusal is an [`ApiError`]. Amounts are decimal strings, bytes are hexadecimal, and times
//! are microseconds since the Unix epoch.

mod block;
mod error;
mod node;
mod request;
mod transaction;

pub use block::*;
pub use error::*;
pub use node::*;
pub use request::*;
pub use transaction::*;

/// The most bytes in the body of a request.
pub const MAX_BODY_BYTES: usize = 2 << 20;
/// The most envelopes in one `POST /v1/transactions`.
pub const MAX_SUBMISSIONS: usize = 1024;
/// The most items in one page of a list.
pub const MAX_PAGE: usize = 100;
