//! `sotto bench latency`.
//!
//! `settings` become a `plan` of cases. Each runs as a `trial` on real processes, on a `deployed`
//! chain, or through `simulate`; all three give the same `figures`, which are kept as `results`.

mod calibrate;
pub(crate) mod check;
mod clocks;
mod deployed;
mod figures;
mod funding;
mod measure;
mod metrics;
mod plan;
pub(crate) mod results;
pub(crate) mod scenario;
pub(crate) mod settings;
mod simulate;
mod statistics;
mod summary;
pub(crate) mod table;
mod timeline;
mod trial;

use std::{path::PathBuf, sync::Arc, time::Instant};

use anyhow::ensure;
pub use figures::Run;
use indicatif::HumanDuration;
pub use measure::Load;
pub use metrics::Traffic;
pub(crate) use plan::drop_repeated;
pub(crate) use results::Results;
use sotto_client::{Exit, Rpc, output::note};
use sotto_deploy::StopSignals;
pub use statistics::{Estimate, Percentiles};
pub(crate) use summary::{Labels, Summary};
pub(crate) use table::{caveats, comparison};
pub(crate) use timeline::Stage;
use tokio::sync::Mutex;
pub(crate) use trial::Trial;

use self::{
    deployed::Deployed,
    figures::Detail,
    plan::{Case, Plan, Target},
    results::{Experiment, Record},
    scenario::{Dimension, Source},
    settings::Settings,
    simulate::Simulator,
};
use crate::report::{self, Folder};

#[derive(Debug, clap::Args)]
#[command(about = "Measure or simulate latency and throughput, under open-loop load")]
#[command(after_help = "\
Examples:
  sotto bench latency
  sotto bench latency --rate 100,200,400 --repeats 3 --out report
  sotto bench latency --shares commit-vote,after-commit --precompute proposal,after-commit
  sotto bench latency --simulate --validators 4,16,64 --cores 16 --out report
  sotto bench latency experiments/committee-size.toml --out report
  sotto bench latency --check-simulation")]
pub struct Args {
    /// An experiment in TOML, with the flags' names as keys; flags override it
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Write a report here: an HTML page, SVG plots, CSV and JSON
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the report that is there
    #[arg(long, requires = "out")]
    overwrite: bool,
    /// Load running chains instead, through these nodes: one chain for each backend
    #[arg(long, value_name = "URL,..", value_delimiter = ',')]
    rpc: Vec<Rpc>,
    /// The same, through every node in the folder of a deployment or a running testnet
    #[arg(long, value_name = "DIR", conflicts_with = "rpc")]
    deployment: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

/// An experiment under way.
struct Lab {
    plan: Arc<Plan>,
    chains: Vec<Deployed>,
    simulator: Arc<Mutex<Simulator>>,
    folder: Option<Folder>,
    results: Results,
}

/// The runs that have finished are reported even if a signal or a failure ends the rest.
pub async fn run(args: Args, json: bool) -> anyhow::Result<()> {
    let interrupted = || Err(Exit::Interrupted.because("interrupted"));
    let mut signals = StopSignals::catch()?;
    let Some(prepared) = signals.interrupt(Lab::prepare(args)).await else { return interrupted() };
    let (mut lab, order) = prepared?;
    let outcome = signals.interrupt(lab.run_all(&order)).await.unwrap_or_else(interrupted);
    let Lab { mut results, folder, .. } = lab;
    if results.runs.is_empty() {
        return outcome;
    }
    results.summarise();
    let failed = results.check.iter().filter(|comparison| !comparison.passed).count();
    report::publish(results, folder.as_ref(), json)?;
    outcome?;
    ensure!(failed == 0, "the simulation is off for {failed} of the variants");
    Ok(())
}

impl Lab {
    async fn prepare(args: Args) -> anyhow::Result<(Self, Vec<(u32, Case)>)> {
        let Args { file, out, overwrite, rpc, deployment, settings } = args;
        let rpc = deployment.map_or(Ok(rpc), |folder| deployed::nodes_of(&folder))?;
        let checked = || {
            let settings =
                file.as_ref().map_or(Ok(settings.clone()), |file| settings.over_file(file))?;
            let plan = Plan::new(settings, !rpc.is_empty())?;
            let cases = if rpc.is_empty() { plan.cases()? } else { Vec::new() };
            let saved = plan.settings.costs.as_deref().map(Results::read).transpose()?;
            let folder = out.map(|path| Folder::claim(path, overwrite)).transpose()?;
            anyhow::Ok((Arc::new(plan), cases, saved, folder))
        };
        let (plan, mut cases, saved, folder) = checked().map_err(|e| Exit::Usage.because(e))?;
        let chains = Deployed::connect(rpc, &plan).await?;
        if !chains.is_empty() {
            cases = Deployed::cases(&chains, &plan);
        }
        let order = plan.order(&cases);
        let saved = saved.map(|saved| saved.experiments.into_iter().flat_map(|e| e.calibrations));
        let simulator =
            Arc::new(Mutex::new(Simulator::new(plan.clone(), saved.map(Vec::from_iter))));
        let results = Results::new(Experiment::new(&plan, order.len())?);
        Ok((Self { plan, chains, simulator, folder, results }, order))
    }

    async fn run_all(&mut self, order: &[(u32, Case)]) -> anyhow::Result<()> {
        let started = Instant::now();
        for (done, (repeat, case)) in order.iter().enumerate() {
            let each = match (done, case.scenario.source) {
                (0, Source::Simulated) => None,
                (0, _) => Some(case.load.span()),
                _ => Some(started.elapsed() / done as u32),
            };
            let left = each.map(|each| HumanDuration(each * (order.len() - done) as u32));
            let left = left.map(|left| format!("; about {left} left")).unwrap_or_default();
            note(format!("[{}/{}] {}{left}", done + 1, order.len(), describe(case, order)));

            let (run, detail) = self.run_one(case, *repeat).await?;
            let Case { scenario, switches, .. } = case.clone();
            let (repeat, detail) = (*repeat, Some(detail));
            self.results.experiments[0].calibrations = self.simulator.lock().await.used.clone();
            self.results.runs.push(Record {
                experiment: 0,
                repeat,
                scenario,
                switches,
                run,
                detail,
            });
            if let Some(folder) = &self.folder {
                self.results.summarise();
                folder.save(&self.results)?;
            }
        }
        Ok(())
    }

    async fn run_one(&self, case: &Case, repeat: u32) -> anyhow::Result<(Run, Detail)> {
        match &case.chain {
            Target::Deployed(position, _) => self.chains[*position].run(case.load).await,
            Target::New(topology) if case.scenario.source == Source::Simulated => {
                let mut simulator = self.simulator.clone().lock_owned().await;
                let (case, topology) = (case.clone(), topology.clone());
                tokio::task::spawn_blocking(move || simulator.run(&case, &topology, repeat)).await?
            }
            Target::New(topology) => Trial::run(case, topology, self.plan.slow_by).await,
        }
    }
}

/// By its source, its rate, and whatever else is swept.
fn describe(case: &Case, order: &[(u32, Case)]) -> String {
    let mut words = vec![case.switches.name(case.backend())];
    for part @ (dimension, text) in &case.scenario.describe() {
        let is_swept = order.iter().any(|(_, other)| !other.scenario.describe().contains(part));
        if !text.is_empty()
            && (is_swept || matches!(dimension, Dimension::Source | Dimension::Rate))
        {
            words.push(text.clone());
        }
    }
    words.join(", ")
}
