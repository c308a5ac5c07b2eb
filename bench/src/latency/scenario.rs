//! The coordinates of a run: where it ran, and which variant of the protocol.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use sotto_client::output::escape;
use sotto_crypto::BackendSpec;
use sotto_replica::Options;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// On processes that the benchmark started.
    Measured,
    Simulated,
    /// Measured on a chain that was running already.
    Deployed,
}

/// What the variants that are compared have in common.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scenario {
    pub source: Source,
    pub validators: usize,
    pub regions: Vec<String>,
    pub rate: u32,
    pub block_size: u32,
    pub block_interval_ms: u32,
    /// Null where validators share the machine's cores, or it is not known.
    pub cores: Option<usize>,
    pub crashed: usize,
    pub slow: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switches {
    pub shares: ShareTiming,
    pub precompute: PrecomputeTiming,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ShareTiming {
    #[default]
    CommitVote,
    AfterCommit,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum PrecomputeTiming {
    #[default]
    Proposal,
    AfterCommit,
}

/// One way in which runs can differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dimension {
    Source,
    /// The machine, version and other settings, in merged results.
    Experiment,
    Validators,
    Regions,
    Rate,
    BlockSize,
    BlockInterval,
    Cores,
    Crashed,
    Slow,
}

impl Scenario {
    /// In words that are safe to print; empty for what need not be said.
    pub fn describe(&self) -> Vec<(Dimension, String)> {
        let unless_zero =
            |count, what| if count == 0 { String::new() } else { format!("{count} {what}") };
        let regions = match self.regions.len() {
            0 => String::new(),
            1..=4 => escape(&self.regions.join(" ")),
            count => format!("{count} regions ({} ..)", escape(&self.regions[..2].join(" "))),
        };
        let unit = if self.source == Source::Simulated { "core" } else { "thread" };
        let cores = self.cores.map(|count| format!("{} each", plural(count, unit)));
        vec![
            (Dimension::Source, self.source.to_string()),
            (Dimension::Validators, plural(self.validators, "validator")),
            (Dimension::Regions, regions),
            (Dimension::Rate, format!("{} tx/s", self.rate)),
            (Dimension::BlockSize, format!("blocks up to {}", self.block_size)),
            (Dimension::BlockInterval, format!("{} ms apart or more", self.block_interval_ms)),
            (Dimension::Cores, cores.unwrap_or_default()),
            (Dimension::Crashed, unless_zero(self.crashed, "crashed")),
            (Dimension::Slow, unless_zero(self.slow, "slow")),
        ]
    }

    /// The crashed validators and the slow ones, spread evenly over the order of leaders.
    pub(super) fn faulty(&self) -> (Vec<usize>, Vec<usize>) {
        let (all, faulty) = (self.validators, self.crashed + self.slow);
        let mut crashed: Vec<_> = (0..faulty).map(|k| all - 1 - k * all / faulty).collect();
        let slow = crashed.split_off(self.crashed);
        (crashed, slow)
    }
}

impl Switches {
    pub fn options(self) -> Options {
        Options {
            shares_after_commit: self.shares == ShareTiming::AfterCommit,
            precompute_after_commit: self.precompute == PrecomputeTiming::AfterCommit,
        }
    }

    /// The name of `backend` with these switches.
    pub fn name(self, backend: &BackendSpec) -> String {
        let Options { shares_after_commit, precompute_after_commit } = self.options();
        match (shares_after_commit, precompute_after_commit) {
            (false, false) => backend.to_string(),
            (true, false) => format!("{backend} (shares after commit)"),
            (false, true) => format!("{backend} (precompute after commit)"),
            (true, true) => format!("{backend} (both after commit)"),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Measured => "measured",
            Self::Simulated => "simulated",
            Self::Deployed => "measured on a deployed chain",
        })
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
