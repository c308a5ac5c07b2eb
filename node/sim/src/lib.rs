//! Sotto nodes in virtual time, on a simulated network and disk.
//!
//! A [`World`] drives the same [`Replica`](sotto_replica::Replica) as the real node, and a
//! [`Monitor`] checks the chain's promises at each step. [`run_seed`] turns a seed into a
//! committee, Byzantine [`ACTORS`], a load and a schedule of faults; one seed gives one trace.
//! Tests script a `World` by hand for what chance would seldom reach. [`timed`] runs one to
//! predict latency, with measured costs in place of faults.

mod actors;
mod agenda;
mod cast;
mod conditions;
mod disk;
mod monitor;
mod node;
mod plan;
mod run;
mod stand_in;
pub mod timed;
mod trace;
mod wallets;
mod weather;
mod world;

pub use actors::{ACTORS, Actor, Scene};
pub use cast::{Cast, Cryptography};
pub use conditions::{Conditions, NodeIndex, Task};
pub use disk::{Crash, Write};
pub use monitor::{Monitor, Seen, Tally, Violation};
pub use node::{Node, Role};
pub use plan::Plan;
pub use run::{Failure, Summary, run_seed};
pub use world::World;
