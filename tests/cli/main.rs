//! Sotto through its binary: real processes, on loopback, in temporary folders.
#![allow(clippy::unwrap_used, clippy::panic, reason = "the helpers are test code too")]

mod backends;
mod bench;
mod chain;
mod demo;
mod deploy;
mod hostile_node;
mod lab;
mod privacy;
mod refusals;
mod sandwich;
mod status;
mod support;
mod testnet;
mod topology;
mod wallet;
mod wallet_lists;
mod wallet_sending;
