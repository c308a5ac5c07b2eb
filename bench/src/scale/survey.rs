//! All the timings of one chain, and the order in which they are taken.

use std::time::{Duration, Instant};

use anyhow::ensure;
use clap::value_parser;
use serde::Serialize;
use sotto_api::ExecutedBlock;
use sotto_client::output::note;
use sotto_deploy::{Node, ScratchChain};
use sotto_ledger::Outcome;
use sotto_types::{ChainId, Height};
use tokio::sync::watch;

use super::{
    Size, execution,
    grow::idle_senders,
    routes,
    timings::{Timing, Timings},
    wallet::Wallet,
};
use crate::{
    load::{LiveLoad, MAX_RATE},
    machine, progress,
};

const VALIDATOR: usize = 0;
const FOLLOWER: usize = 1;
/// Gives a new chain some blocks to read.
const WARM_UP_BLOCKS: usize = 20;

#[derive(Debug, Clone, Copy, clap::Args)]
pub(super) struct Effort {
    /// Transactions offered each second while routes and wallet commands are timed
    #[arg(long, value_name = "TPS", default_value_t = 1000)]
    #[arg(value_parser = value_parser!(u32).range(10..=MAX_RATE))]
    pub rate: u32,
    /// How often each route is timed
    #[arg(long, value_name = "N", default_value_t = 500)]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000))]
    samples: u32,
    /// How often each wallet command and the restart are timed, up to 50
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u32).range(1..=50))]
    repeats: u32,
}

#[derive(Serialize)]
pub(super) struct Survey {
    chain_id: ChainId,
    #[serde(flatten)]
    pub size: Size,
    /// What the follower reached.
    synced_height: Height,
    /// Executed while routes and wallet commands were timed.
    pub load_tps: f64,
    /// The validator's, under that load.
    pub resident_mb: Option<f64>,
    pub timings: Vec<Timing>,
}

pub(super) async fn survey(
    chain: &mut ScratchChain,
    size: Size,
    effort: Effort,
) -> anyhow::Result<Survey> {
    note(format!("Timing {size}"));
    let mut timings = Timings::default();
    let wallets = (0..effort.repeats).map(|_| Wallet::new()).collect::<Result<Vec<_>, _>>()?;
    chain.start().await?;
    let loaded = under_load(chain, size, effort, &wallets, &mut timings).await;
    let load_tps = chain.cluster.check_alive().and(loaded)?;
    let [validator, follower] = chain.cluster.nodes.get_disjoint_mut([VALIDATOR, FOLLOWER])?;
    let resident_mb = validator.pid().and_then(machine::resident_mb);

    let synced_height = sync(validator, follower, &mut timings).await?;
    validator.kill();
    for wallet in &wallets {
        wallet.time_replacing(&follower.client, &mut timings).await?;
    }
    follower.kill();
    for _ in progress::bar("restarts", effort.repeats.into()).wrap_iter(0..effort.repeats) {
        let restart = async {
            validator.start()?;
            validator.until("become ready", |status| status.ready).await
        };
        timings.time("restart", restart).await?;
        validator.kill();
    }
    execution::time(size.crowd(), chain.topology.parameters.max_block_envelopes, &mut timings);
    let (chain_id, timings) = (chain.spec.id(), timings.summarise());
    Ok(Survey { chain_id, size, synced_height, load_tps, resident_mb, timings })
}

/// Gives the rate at which the chain executed transactions meanwhile.
async fn under_load(
    chain: &ScratchChain,
    size: Size,
    Effort { rate, samples, .. }: Effort,
    wallets: &[Wallet],
    timings: &mut Timings,
) -> anyhow::Result<f64> {
    let transfers = idle_senders().transfers(&chain.spec)?.paying(size.crowd());
    let (log, mut blocks) = watch::channel(Vec::<ExecutedBlock>::new());
    let _load = LiveLoad::start(chain, transfers.without_first(1), rate, move |_, block| {
        log.send_modify(|blocks| blocks.extend((!block.transactions.is_empty()).then_some(block)));
    });
    let warm = blocks.wait_for(|blocks| blocks.len() >= WARM_UP_BLOCKS);
    let warm = tokio::time::timeout(Duration::from_secs(120), warm).await;
    let warm_up = warm.map_err(|_| anyhow::anyhow!("the load is not being executed"))??.len();

    let (start, client) = (Instant::now(), &chain.cluster.nodes[VALIDATOR].client);
    routes::time(client, &transfers, samples, timings).await?;
    for wallet in progress::bar("wallet commands", wallets.len() as u64).wrap_iter(wallets.iter()) {
        wallet.time_commands(client, timings).await?;
    }
    let mut executed = 0;
    for ExecutedBlock { time, timeline, transactions, .. } in &blocks.borrow()[warm_up..] {
        timings.add("proposal to execution", timeline.executed.since(*time));
        executed += transactions.iter().filter(|tx| tx.outcome == Outcome::Executed).count();
    }
    Ok(executed as f64 / start.elapsed().as_secs_f64())
}

/// Starts the follower from the genesis. Gives the height that it reached.
async fn sync(
    validator: &mut Node,
    follower: &mut Node,
    timings: &mut Timings,
) -> anyhow::Result<Height> {
    let tip = validator.until("answer", |_| true).await?;
    let (height, expected) = (tip.executed_height, tip.state_root);
    let bar = progress::bar("syncing a follower", height.0);
    let sync = async {
        follower.start()?;
        let has_arrived = |now: &sotto_api::Status| {
            bar.set_position(now.executed_height.0);
            now.executed_height >= height
        };
        follower.until("catch up", has_arrived).await
    };
    timings.time("follower sync", sync).await?;
    let reached = follower.root_at(height).await?;
    ensure!(reached == expected, "the follower reached the root {reached}, not {expected}");
    Ok(height)
}
