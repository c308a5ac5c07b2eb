//! `sotto bench catch-up`: how fast a late follower covers a chain, against how fast it grew.

use std::{env, time::Instant};

use anyhow::ensure;
use clap::value_parser;
use serde::Serialize;
use sotto_client::output::{self, note};
use sotto_crypto::BackendSpec;
use sotto_deploy::{FOUR_REGIONS, ScratchChain, Topology, TopologyArgs};
use sotto_types::{Height, StateRoot};
use tokio::sync::watch;

use crate::{
    load::{LiveLoad, MAX_RATE},
    progress,
    setting::Setting,
};

/// Measure how fast a follower that joins late catches up
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  sotto bench catch-up
  sotto bench catch-up --blocks 10000 --rate 200 --regions local --block-interval 100

The default regions are us-east-1, us-west-2, eu-central-1 and ap-northeast-1.")]
pub struct Args {
    /// How many blocks the chain grows, under load, before the follower starts
    #[arg(long, value_name = "N", default_value_t = 600)]
    #[arg(value_parser = value_parser!(u64).range(1..=1_000_000))]
    blocks: u64,
    /// Transactions offered each second
    #[arg(long, value_name = "TPS", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_RATE))]
    rate: u32,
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
    blocks: Height,
    transactions: usize,
    state_root: StateRoot,
    /// From the moment when the validators were ready.
    growth_seconds: f64,
    /// From the start of the follower's process.
    catch_up_seconds: f64,
    speedup: f64,
}

pub async fn run(args: Args, json: bool) -> anyhow::Result<()> {
    let Args { blocks, rate, chain, backend } = args;
    let topology = Topology { backend, followers: 1, ..chain.topology(&FOUR_REGIONS)? };
    let senders = LiveLoad::senders(rate);
    let mut chain =
        ScratchChain::create(&env::current_exe()?, &topology, senders.allocations()).await?;
    chain.start().await?;

    note(format!("Growing a chain of {blocks} blocks at {rate} tx/s"));
    let (start, target) = (Instant::now(), Height(blocks));
    let counted = watch::Sender::new(0);
    let counter = counted.clone();
    let load =
        LiveLoad::start(&chain, senders.transfers(&chain.spec)?, rate, move |node, block| {
            if node == 0 && block.height <= target {
                counter.send_modify(|count| *count += block.transactions.len());
            }
        });
    let bar = progress::bar("growing", blocks);
    let mut height = Height(0);
    while height < target {
        chain.cluster.check_alive()?;
        let grown = chain.cluster.nodes[0].until("grow", |now| now.executed_height > height);
        height = grown.await?.executed_height;
        bar.set_position(height.0);
    }
    let growth = start.elapsed();
    drop((load, bar));
    let state_root = chain.cluster.nodes[0].root_at(target).await?;

    note("Starting the follower");
    let follower = &mut chain.cluster.nodes[topology.validators()];
    let start = Instant::now();
    follower.start()?;
    let reached = follower.root_at(target).await?;
    let catch_up = start.elapsed();
    ensure!(reached == state_root, "the follower reached the root {reached}, not {state_root}");
    chain.cluster.common_root().await?;

    let report = Report {
        setting: Setting::of(&topology),
        backend: topology.backend,
        blocks: target,
        transactions: *counted.borrow(),
        state_root,
        growth_seconds: growth.as_secs_f64(),
        catch_up_seconds: catch_up.as_secs_f64(),
        speedup: growth.div_duration_f64(catch_up),
    };
    output::result(json, &report, describe(&report))
}

fn describe(report: &Report) -> String {
    let Report { setting, backend, blocks, transactions, speedup, .. } = report;
    let facts = output::fields([
        ("chain", format!("{blocks} blocks with {transactions} transfers, on {backend}")),
        ("grew in", format!("{:.1} s", report.growth_seconds)),
        ("caught up in", format!("{:.1} s, {speedup:.1} times as fast", report.catch_up_seconds)),
        ("state root", format!("{}, as on the validators", report.state_root)),
    ]);
    format!("\n{setting}\n\n{facts}")
}
