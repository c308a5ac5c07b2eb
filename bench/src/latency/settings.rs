//! What an experiment sweeps. A file has the same names as the flags, and goes through their parser.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Parser, builder::RangedU64ValueParser, value_parser};
use serde::Serialize;
use sotto_client::output::escape;
use sotto_crypto::MAX_BATCH;
use sotto_deploy::read_text;
use sotto_types::MAX_VALIDATORS;
use toml::{Table, Value};

use super::scenario::{PrecomputeTiming, ShareTiming};
use crate::{backends::Backends, load::MAX_RATE};

pub const FILE_FORMAT: i64 = 1;
const PATH_KEYS: [&str; 3] = ["rtt", "stakes", "costs"];

/// A list is swept. What is not given is empty, `None` or false.
#[derive(Debug, Clone, Parser, Serialize)]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// The schemes to compare, each on a chain of its own, or `all` [default: btx,plaintext]
    #[arg(long, value_name = "A,B", help_heading = "Sweeps")]
    pub backends: Option<Backends>,
    /// Transactions offered each second [default: 200]
    #[arg(long, value_name = "TPS,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_RATE))]
    pub rate: Vec<u32>,
    /// How many validators, up to 256 [default: 4]
    #[arg(long, value_name = "N,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(value_parser = count(1, MAX_VALIDATORS))]
    pub validators: Vec<usize>,
    /// The regions that validators take in turn; repeat the flag to sweep. `local` has no delay
    /// [default: us-east-1,us-west-2,eu-central-1,ap-northeast-1]
    #[arg(long, value_name = "A,B,..", help_heading = "Sweeps")]
    pub regions: Vec<Regions>,
    /// The most envelopes in a block, up to 4096 [default: 512]
    #[arg(long, value_name = "N,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_BATCH as i64))]
    pub block_size: Vec<u32>,
    /// The least time between blocks, in ms [default: 50]
    #[arg(long, value_name = "MS,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000))]
    pub block_interval: Vec<u32>,
    /// Each simulated validator's cores, or each real one's threads [default: this machine's cores]
    #[arg(long, value_name = "K,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(value_parser = count(1, 1024))]
    pub cores: Vec<usize>,
    /// How many validators are down [default: 0]
    #[arg(long, value_name = "N,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(value_parser = count(0, MAX_VALIDATORS))]
    pub crashed: Vec<usize>,
    /// How many validators send everything late [default: 0]
    #[arg(long, value_name = "N,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(value_parser = count(0, MAX_VALIDATORS))]
    pub slow: Vec<usize>,
    /// When a validator sends its decryption share [default: commit-vote]
    #[arg(long, value_name = "WHEN,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(ignore_case = true)]
    pub shares: Vec<ShareTiming>,
    /// When it starts the work that needs no shares [default: proposal]
    #[arg(long, value_name = "WHEN,..", value_delimiter = ',', help_heading = "Sweeps")]
    #[arg(ignore_case = true)]
    pub precompute: Vec<PrecomputeTiming>,

    /// Seconds of load that are measured [default: 20]
    #[arg(long, value_name = "S", help_heading = "Each run")]
    #[arg(value_parser = value_parser!(u32).range(1..=1800))]
    pub duration: Option<u32>,
    /// Seconds of load before that, which are not measured [default: 4]
    #[arg(long, value_name = "S", help_heading = "Each run")]
    #[arg(value_parser = value_parser!(u32).range(..=600))]
    pub warm_up: Option<u32>,
    /// The most seconds to wait afterwards for accepted transactions to execute [default: 30]
    #[arg(long, value_name = "S", help_heading = "Each run")]
    #[arg(value_parser = value_parser!(u32).range(1..=600))]
    pub drain: Option<u32>,
    /// How often to run everything [default: 1]
    #[arg(long, value_name = "N", help_heading = "Each run")]
    #[arg(value_parser = value_parser!(u32).range(1..=100))]
    pub repeats: Option<u32>,
    /// How late a slow validator's messages are, in ms [default: 100]
    #[arg(long, value_name = "MS", help_heading = "Each run")]
    #[arg(value_parser = value_parser!(u32).range(1..=5000))]
    pub slow_by: Option<u32>,
    /// Round trips in ms, in place of the built-in table: cloudping.co's JSON, or a CSV matrix
    #[arg(long, value_name = "FILE", help_heading = "Each run")]
    pub rtt: Option<PathBuf>,
    /// A CSV file with a `stake` column, whose largest stakes become the validators' weights
    #[arg(long, value_name = "FILE", help_heading = "Each run")]
    pub stakes: Option<PathBuf>,
    /// The sum of the validators' weights [default: one each, or the least that fits the stakes]
    #[arg(long, value_name = "W", help_heading = "Each run")]
    pub total_weight: Option<u32>,

    /// Run the real replicas in virtual time, at costs measured on this machine
    #[arg(long, help_heading = "Simulation")]
    pub simulate: bool,
    /// Run everything both ways, and fail if the simulation is off. By default: every backend,
    /// 20 tx/s for 10 s, blocks of up to 64
    #[arg(long, conflicts_with_all = ["simulate", "cores"], help_heading = "Simulation")]
    pub check_simulation: bool,
    /// The mean random delay that is added to each message, in ms [default: 0.5]
    #[arg(long, value_name = "MS", value_parser = jitter, help_heading = "Simulation")]
    pub jitter: Option<f64>,
    /// What each validator can send, in Mbit/s [default: 10000]
    #[arg(long, value_name = "MBIT", help_heading = "Simulation")]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub bandwidth: Option<u32>,
    /// Use the costs in these saved results, and measure none
    #[arg(long, value_name = "RESULTS", help_heading = "Simulation")]
    pub costs: Option<PathBuf>,
    /// Seeds the simulation [default: 1]
    #[arg(long, value_name = "N", help_heading = "Simulation")]
    pub seed: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Regions(pub Vec<String>);

impl Settings {
    /// The file's settings, except where `self` has its own.
    pub fn over_file(&self, path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let mut table = read_table(path)?;
            table.extend(self.given()?);
            Self::from_table(&table)
        };
        // The messages quote the file.
        let disarm = |error: anyhow::Error| {
            anyhow!(format!("{error:#}").lines().map(escape).collect::<Vec<_>>().join("\n"))
        };
        read().map_err(disarm).with_context(|| format!("cannot use {}", path.display()))
    }

    /// Each setting that was given, under its name in a file.
    pub fn given(&self) -> anyhow::Result<Table> {
        let mut table = Table::try_from(self)?;
        table.retain(|_, value| !value.as_array().is_some_and(Vec::is_empty));
        table.retain(|_, value| value.as_bool() != Some(false));
        Ok(table)
    }

    fn from_table(table: &Table) -> anyhow::Result<Self> {
        let mut words = vec![String::new()];
        for (key, value) in table {
            let flag = format!("--{}", key.replace('_', "-"));
            match value {
                Value::Boolean(true) => words.push(flag),
                Value::Boolean(false) if key.starts_with("check_sim") || key == "simulate" => {}
                Value::Array(lists) if lists.iter().any(Value::is_array) => {
                    for list in lists {
                        words.push(format!("{flag}={}", text(key, list)?));
                    }
                }
                _ => words.push(format!("{flag}={}", text(key, value)?)),
            }
        }
        Self::try_parse_from(words).map_err(|error| {
            let message = error.to_string();
            let lines = message.lines().take_while(|line| !line.starts_with(['U', 'F']));
            let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
            anyhow!("{}", lines.join("\n").trim_start_matches("error: "))
        })
    }
}

/// With the keys spelled one way, and paths taken from the file's folder.
fn read_table(path: &Path) -> anyhow::Result<Table> {
    let mut table = Table::new();
    for (key, mut value) in read_text(path)?.parse::<Table>()? {
        let key = key.to_lowercase().replace('-', "_");
        if let (Value::String(file), Some(folder)) = (&mut value, path.parent())
            && PATH_KEYS.contains(&key.as_str())
        {
            *file = folder.join(&file).to_str().context("its path is not UTF-8")?.into();
        }
        ensure!(key != "help", "`help` is no setting");
        ensure!(table.insert(key.clone(), value).is_none(), "`{key}` is given twice");
    }
    match table.remove("format") {
        Some(Value::Integer(FILE_FORMAT)) => Ok(table),
        Some(other) => {
            bail!("it has `format = {other}`; this program reads `format = {FILE_FORMAT}`")
        }
        None => bail!("it must start with the line `format = {FILE_FORMAT}`"),
    }
}

/// A value as it would be typed after its flag.
fn text(key: &str, value: &Value) -> anyhow::Result<String> {
    match value {
        // Otherwise "1,000" would be the list of 1 and 0.
        Value::String(text) if text.contains(',') && text.starts_with(|c: char| c.is_numeric()) => {
            bail!("`{key}` is {text:?}; write a number as 1000, and a list as [1, 2]")
        }
        Value::String(text) => Ok(text.trim().into()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Array(items) => {
            ensure!(!items.is_empty(), "`{key}` is an empty list");
            let items: anyhow::Result<Vec<_>> = items.iter().map(|item| text(key, item)).collect();
            Ok(items?.join(","))
        }
        Value::Table(_) => bail!("`[{key}]` is a section, and an experiment has none"),
        other => Ok(other.to_string()),
    }
}

fn count(least: usize, most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least as u64..=most as u64)
}

fn jitter(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|ms| (0.0..=1000.0).contains(ms)).ok_or("it must be 0 to 1000")
}

impl From<&str> for Regions {
    fn from(text: &str) -> Self {
        Self(text.split(',').map(|name| name.trim().to_lowercase()).collect())
    }
}
