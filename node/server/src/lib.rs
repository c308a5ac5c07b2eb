//! A Sotto node on a real network and disk.

mod command;
pub mod home;

pub use command::{NodeArgs, run};
