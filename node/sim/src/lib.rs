//! Sotto nodes in virtual time, on a simulated network and disk.
//!
//! A [`World`] drives the same [`Replica`](sotto_replica::Replica) as the real node, and a
//! [`Monitor`] checks the chain's promises at each step. [`run_seed`] turns a seed into a
//! committee, Byzantine [`ACTORS`], a load and a schedule of faults; one seed gives one trace.
//! Tests script a `World` by hand for what chance would seldom reach.

mod actors;
mod cast;
mod conditions;
mod disk;
mod monitor;
mod node;
mod plan;
mod run;
mod stand_in;
mod trace;
mod wallets;
mod weather;
mod world;

pub use actors::{ACTORS, Actor, Scene};
pub use cast::{Cast, Cryptography};
pub use conditions::{Conditions, NodeIndex};
pub use disk::Crash;
pub use monitor::{Monitor, Seen, Tally, Violation};
pub use node::{Node, Role};
pub use plan::Plan;
pub use run::{Failure, Summary, run_seed};
pub use world::World;
