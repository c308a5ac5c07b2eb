//! `sotto bench latency`.

mod figures;
mod measure;
mod metrics;
mod table;

use std::{env, str::FromStr};

use clap::value_parser;
pub use figures::{Percentiles, Run};
pub use measure::Load;
pub(crate) use measure::Trial;
pub use metrics::Openings;
use serde::Serialize;
use sotto_client::{
    Exit,
    output::{self, note},
};
use sotto_crypto::{BackendSpec, SetupError};
use sotto_deploy::{FOUR_REGIONS, Topology, TopologyArgs};
pub(crate) use table::{caveats, comparison};

use crate::{load::MAX_RATE, setting::Setting};

/// Each is held in memory from its sealing to its sending.
const MAX_TRANSACTIONS: u64 = 2_000_000;

/// Measure latency and throughput on real processes, under open-loop load
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  sotto bench latency
  sotto bench latency --backends btx --regions local --rate 600 --duration 60 --json

The default regions are us-east-1, us-west-2, eu-central-1 and ap-northeast-1.")]
pub struct Args {
    /// The schemes to compare, each on a chain of its own
    #[arg(long, value_name = "A,B", default_value = "btx,plaintext")]
    backends: Backends,
    /// Transactions offered each second
    #[arg(long, value_name = "TPS", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_RATE))]
    rate: u32,
    /// Seconds of load that are measured
    #[arg(long, value_name = "S", default_value_t = 20)]
    #[arg(value_parser = value_parser!(u32).range(1..=1800))]
    duration: u32,
    /// Seconds of load before that, which are not measured
    #[arg(long, value_name = "S", default_value_t = 3)]
    #[arg(value_parser = value_parser!(u32).range(..=600))]
    warm_up: u32,
    /// The most seconds to wait afterwards for accepted transactions to execute
    #[arg(long, value_name = "S", default_value_t = 30)]
    #[arg(value_parser = value_parser!(u32).range(1..=600))]
    drain: u32,
    #[command(flatten)]
    chain: TopologyArgs,
}

#[derive(Debug, Clone)]
struct Backends(Vec<BackendSpec>);

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setting: Setting,
    load: Load,
    runs: Vec<Run>,
}

pub async fn run(args: Args, json: bool) -> anyhow::Result<()> {
    let Args { backends, rate, duration, warm_up, drain, chain } = args;
    let load = Load { rate, warm_up_s: warm_up, duration_s: duration, drain_s: drain };
    if load.slots() > MAX_TRANSACTIONS {
        return Err(Exit::Usage.because(format!(
            "this load has {} transactions; the limit is {MAX_TRANSACTIONS}",
            load.slots()
        )));
    }
    let shape = chain.topology(&FOUR_REGIONS)?;
    let mut runs = Vec::new();
    for backend in backends.0 {
        note(format!("{backend}: {rate} tx/s for {warm_up} + {duration} s"));
        let topology = Topology { backend, ..shape.clone() };
        let mut trial = Trial::start(&env::current_exe()?, &topology, load, Vec::new()).await?;
        runs.push(trial.measure().await?);
    }
    let report = Report { setting: Setting::of(&shape), load, runs };
    let mut text = format!(
        "\n{}\n{rate} tx/s offered for {duration} s, after {warm_up} s of warm-up.\n\n{}",
        report.setting,
        table::full(&report.runs)
    );
    text.extend(report.runs.iter().flat_map(caveats).map(|caveat| format!("\n\n{caveat}")));
    output::result(json, &report, text)
}

impl FromStr for Backends {
    type Err = SetupError;

    /// A backend's own parameters are separated by commas too: `a:x=1,y=2,b`.
    fn from_str(text: &str) -> Result<Self, SetupError> {
        let mut specs: Vec<String> = Vec::new();
        for piece in text.split(',') {
            match specs.last_mut().filter(|_| piece.contains('=') && !piece.contains(':')) {
                Some(spec) => spec.extend([",", piece]),
                None => specs.push(piece.into()),
            }
        }
        specs.iter().map(|spec| spec.parse()).collect::<Result<_, _>>().map(Self)
    }
}
