//! A Sotto node on a real network and disk.
//!
//! The replica decides everything, on a thread of its own. The rest of this crate keeps slow work
//! away from that thread, and from the network's:
//!
//! ```text
//! network -> intake (signatures) -> replica -> network
//!      HTTP API (queries, submissions) <-> |
//!             job pools (cryptography) <-> |
//!          journal and archive writers <-> |
//!                                          '-> range servers, and news (metrics, logs, events)
//! ```

mod command;
mod driver;
pub mod home;
mod http;
mod limit;
mod metrics;
mod network;
mod node;
pub mod records;
mod sync;

pub use command::{NodeArgs, run};
pub use node::Node;
