//! `sotto bench soak`: validators are killed under load, and nothing they reported may be lost.

mod audit;
mod memory;

use std::{env, time::Duration};

use anyhow::{Context, ensure};
use audit::Audit;
use clap::value_parser;
use memory::Memory;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::index::sample};
use serde::Serialize;
use sotto_client::output::{self, note};
use sotto_crypto::BackendSpec;
use sotto_deploy::{Cluster, LOCAL, ScratchChain, Topology, TopologyArgs};
use sotto_types::{Height, StateRoot};
use tokio::time::{Instant, sleep};

use crate::{
    load::{LiveLoad, MAX_RATE},
    progress,
    setting::Setting,
};

const TICK: Duration = Duration::from_millis(200);
/// How long a chain whose validators are all up may go without executing a transfer.
const PATIENCE: Duration = Duration::from_secs(120);

/// Kill and restart validators under load, then check that every receipt is still there
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  sotto bench soak
  sotto bench soak --kills 0 --duration 1800 --rate 200    (memory over half an hour)

After a failure, the nodes' folders are kept, and their place is printed.")]
pub struct Args {
    /// How many times to SIGKILL one, several or all validators
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u32).range(..=10_000))]
    kills: u32,
    /// The least seconds to run for
    #[arg(long, value_name = "S", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u64).range(..=86_400))]
    duration: u64,
    /// Transactions offered each second
    #[arg(long, value_name = "TPS", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_RATE))]
    rate: u32,
    /// Chooses the victims and the pauses [default: random]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    chain: TopologyArgs,
    /// The encryption scheme
    #[arg(long, value_name = "NAME", default_value_t)]
    backend: BackendSpec,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setting: Setting,
    backend: BackendSpec,
    seed: u64,
    rate: u32,
    seconds: f64,
    kills: u32,
    processes_killed: usize,
    height: Height,
    state_root: StateRoot,
    /// Each was reported as executed during the run, and found on every validator at the end.
    receipts: usize,
    memory: Memory,
}

struct Soak<'a> {
    cluster: &'a mut Cluster,
    audit: Audit,
    memory: Memory,
    rng: StdRng,
}

pub async fn run(args: Args, json: bool) -> anyhow::Result<()> {
    let topology = Topology { backend: args.backend.clone(), ..args.chain.topology(&[LOCAL])? };
    let seed = args.seed.unwrap_or_else(|| rand::random::<u32>().into());
    note(format!("Soaking {} validators, with --seed {seed}", topology.validators()));
    let senders = LiveLoad::senders(args.rate);
    let mut chain =
        ScratchChain::create(&env::current_exe()?, &topology, senders.allocations()).await?;
    let soaked = async {
        chain.start().await?;
        let audit = Audit::default();
        let load =
            LiveLoad::start(&chain, senders.transfers(&chain.spec)?, args.rate, audit.recorder());
        let rng = StdRng::seed_from_u64(seed);
        let soak = Soak { cluster: &mut chain.cluster, audit, memory: Memory::new(), rng };
        soak.run(&args, &topology, seed, load).await
    };
    let report = (soaked.await)
        .with_context(|| format!("the soak failed; its nodes are in {}", chain.keep().display()))?;
    output::result(json, &report, describe(&report))
}

impl Soak<'_> {
    async fn run(
        mut self,
        args: &Args,
        topology: &Topology,
        seed: u64,
        load: LiveLoad,
    ) -> anyhow::Result<Report> {
        let start = Instant::now();
        self.until_progress().await?;
        let mut processes_killed = 0;
        let bar = progress::bar("killing", args.kills.into());
        for kill in 1..=args.kills {
            let killed = self.strike(kill).await;
            processes_killed += killed.with_context(|| format!("at kill {kill}"))?;
            bar.inc(1);
        }
        drop(bar);
        self.until_progress().await?;
        let rest = Duration::from_secs(args.duration).saturating_sub(start.elapsed());
        tokio::join!(self.pass(rest), progress::wait("running", rest)).0?;
        self.until_progress().await?;
        self.memory.sample_now(self.cluster);
        drop(load);
        let seconds = start.elapsed().as_secs_f64();

        let receipts = self.audit.verify(self.cluster).await?;
        let (height, state_root) = self.cluster.common_root().await?;
        Ok(Report {
            setting: Setting::of(topology),
            backend: topology.backend.clone(),
            seed,
            rate: args.rate,
            seconds,
            kills: args.kills,
            processes_killed,
            height,
            state_root,
            receipts,
            memory: self.memory,
        })
    }

    /// Kills and restarts some validators, and gives their number.
    async fn strike(&mut self, kill: u32) -> anyhow::Result<usize> {
        let all = self.cluster.nodes.len();
        // By turns, so that even a short soak has each kind.
        let count = match kill % 8 {
            3 => all,
            2 | 6 => self.rng.random_range(2..all.max(3)).min(all),
            _ => 1,
        };
        let victims = sample(&mut self.rng, all, count);
        let [before, down] = [1500, 1000].map(|most_ms| self.rng.random_range(0..most_ms));
        self.pass(Duration::from_millis(before)).await?;
        victims.iter().for_each(|victim| self.cluster.nodes[victim].kill());
        self.pass(Duration::from_millis(down)).await?;
        victims.iter().try_for_each(|victim| self.cluster.nodes[victim].start())?;
        // Otherwise the next kill may catch a node in the middle of its recovery.
        if self.rng.random_ratio(2, 3) {
            self.until_progress().await?;
        }
        Ok(count)
    }

    /// Waits until all are ready and a new transfer has executed.
    async fn until_progress(&mut self) -> anyhow::Result<()> {
        self.cluster.until_ready().await?;
        let (before, deadline) = (self.audit.receipts(), Instant::now() + PATIENCE);
        while self.audit.receipts() == before {
            ensure!(Instant::now() < deadline, "no transfer has executed for {PATIENCE:?}");
            self.pass(TICK).await?;
        }
        Ok(())
    }

    /// Lets time pass, and keeps watch.
    async fn pass(&mut self, span: Duration) -> anyhow::Result<()> {
        let start = Instant::now();
        while let Some(left) = span.checked_sub(start.elapsed()) {
            sleep(left.min(TICK)).await;
            self.cluster.check_alive()?;
            self.audit.check()?;
            self.memory.sample_if_due(self.cluster);
        }
        Ok(())
    }
}

fn describe(report: &Report) -> String {
    let Report { setting, backend, rate, seconds, kills, processes_killed, receipts, .. } = report;
    let facts = output::fields([
        ("load", format!("{rate} tx/s on {backend} for {seconds:.0} s")),
        ("kills", format!("{kills}, of {processes_killed} processes in all")),
        ("receipts", format!("{receipts} reported as executed, all still on every validator")),
        (
            "state root",
            format!("{} on every validator, at block {}", report.state_root, report.height),
        ),
    ]);
    format!("\n{setting}\n\n{facts}\n\n{}", report.memory)
}
