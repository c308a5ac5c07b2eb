//! `sotto bench faults`: the fault simulator, over many seeds or one.

use std::{io::Write, num::NonZeroU64, time::Instant};

use anyhow::ensure;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;
use sotto_crypto::BackendSpec;
use sotto_sim::{Cryptography, Summary, Tally, run_seed};

/// A broken rule fails many seeds alike; these are enough to start from.
const MAX_FAILURES_SHOWN: usize = 10;

/// Run the real replica in virtual time against Byzantine validators, bad networks and bad disks
#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many seeds to run
    #[arg(long, default_value = "1000")]
    seeds: NonZeroU64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Run this seed alone, and print each of its steps
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "from"])]
    replay: Option<u64>,
    /// Use real signatures and this backend on every seed, and not on one in 250
    #[arg(long)]
    backend: Option<BackendSpec>,
}

#[derive(Default, Serialize)]
struct Report {
    label: &'static str,
    seeds: u64,
    seeds_with_real_cryptography: u64,
    seconds: f64,
    reached: Tally,
    failed_seeds: u64,
    failures: Vec<FailedSeed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trace: Vec<String>,
}

#[derive(Serialize)]
struct FailedSeed {
    seed: u64,
    plan: String,
    failure: String,
    replay: String,
}

pub fn run(args: &Args, json: bool) -> anyhow::Result<()> {
    let (first, count) = args.replay.map_or((args.from, args.seeds.get()), |seed| (seed, 1));
    let last = first.saturating_add(count - 1);
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} seeds, about {eta} left")?;
    let (progress, started) = (ProgressBar::new(count).with_style(style), Instant::now());
    let cryptography = args.backend.clone().map(Cryptography::Real);
    let one = |seed| {
        let summary = run_seed(seed, cryptography.clone(), args.replay.is_some());
        progress.inc(1);
        Report::of(seed, summary, args)
    };
    let mut report = (first..=last).into_par_iter().map(one).reduce(Report::default, Report::merge);
    progress.finish_and_clear();
    (report.label, report.seconds) = ("simulated", started.elapsed().as_secs_f64());

    let mut out = std::io::stdout().lock();
    if json {
        writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        report.print(&mut out)?;
    }
    ensure!(report.failed_seeds == 0, "{} of {} seeds failed", report.failed_seeds, report.seeds);
    Ok(())
}

impl Report {
    fn of(
        seed: u64,
        Summary { plan, tally, failure, mut trace, .. }: Summary,
        args: &Args,
    ) -> Self {
        let backend = args.backend.as_ref().map(|spec| format!(" --backend {spec}"));
        let failures = Vec::from_iter(failure.map(|failure| FailedSeed {
            seed,
            plan: plan.to_string(),
            failure: failure.to_string(),
            replay: format!("sotto bench faults --replay {seed}{}", backend.unwrap_or_default()),
        }));
        trace.extend(args.replay.map(|seed| format!("Seed {seed} had {plan}.")));
        Self {
            seeds: 1,
            seeds_with_real_cryptography: (plan.cryptography != Cryptography::StandIn).into(),
            reached: tally,
            failed_seeds: failures.len() as u64,
            failures,
            trace,
            ..Self::default()
        }
    }

    fn merge(mut self, later: Self) -> Self {
        self.seeds += later.seeds;
        self.seeds_with_real_cryptography += later.seeds_with_real_cryptography;
        self.reached += later.reached;
        self.failed_seeds += later.failed_seeds;
        self.failures.extend(later.failures);
        self.failures.truncate(MAX_FAILURES_SHOWN);
        self.trace.extend(later.trace);
        self
    }

    fn print(&self, out: &mut impl Write) -> std::io::Result<()> {
        self.trace.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        let Self { seeds, seeds_with_real_cryptography: real, seconds, reached, .. } = self;
        writeln!(
            out,
            "Simulated {seeds} seeds ({real} with real cryptography) in {seconds:.1} s:"
        )?;
        for (count, what) in [
            (reached.rounds, "rounds"),
            (reached.blocks, "blocks committed"),
            (reached.abandoned_blocks, "blocks proposed and not committed"),
            (reached.transactions, "transactions executed"),
            (reached.undecryptable, "of them undecryptable"),
            (reached.opened_fast, "openings on the fast path"),
            (reached.opened_slow, "on the slow path"),
            (reached.replayed, "from a peer's opening"),
            (reached.timeouts, "timeouts"),
            (reached.restarts, "restarts"),
            (reached.equivocations_caught, "equivocations caught"),
            (reached.bad_shares_caught, "bad shares caught"),
        ] {
            writeln!(out, "{count:>12}  {what}")?;
        }
        for FailedSeed { seed, plan, failure, replay } in &self.failures {
            writeln!(
                out,
                "\nSeed {seed} failed: {failure}\n  It had {plan}.\n  Replay it with: {replay}"
            )?;
        }
        if self.failures.is_empty() { writeln!(out, "Every invariant held.") } else { Ok(()) }
    }
}
