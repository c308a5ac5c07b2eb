//! Keys, genesis and processes for a chain, on one machine or many.
//!
//! A [`Topology`] is dealt into node homes, and a [`Cluster`] runs one process in each. The
//! testnet keeps its homes; the demo, the benchmarks and the tests use a [`ScratchChain`].
//!
//! For other machines, [`bundle`] deals a topology file into files for systemd, Compose or
//! Kubernetes, with a [`Roster`] of the nodes that [`status`] reads.

pub mod bundle;
mod cluster;
mod folder;
mod layout;
mod plan;
mod ports;
mod regions;
mod roster;
mod scratch;
mod sheet;
mod stakes;
pub mod status;
mod stop;
pub mod testnet;
mod topology;
mod topology_args;

pub use cluster::{Cluster, LOG_FILE, Node};
pub use ports::PortLease;
pub use regions::{FOUR_REGIONS, Geography, LOCAL, RttTable};
pub use roster::{Roster, RosterChain, RosterNode};
pub use scratch::ScratchChain;
pub use sheet::read_text;
pub use stakes::{Rounded, RoundingError, Stakes, weigh};
pub use stop::StopSignals;
pub use topology::Topology;
pub use topology_args::TopologyArgs;
