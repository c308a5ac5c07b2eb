//! `sotto testnet`.

use std::{env, path::PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{builder::RangedU64ValueParser, value_parser};
use serde::Serialize;
use sotto_client::{
    DEFAULT_PORT, Exit, Rpc,
    output::{self, note},
};
use sotto_crypto::BackendSpec;
use sotto_server::home;
use sotto_types::{ChainId, Weight};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    Cluster, LOCAL, LOG_FILE, StopSignals, Topology, TopologyArgs,
    folder::{Folder, Record},
    ports,
    topology::MAX_FOLLOWERS,
};

pub(crate) const DEFAULT_FOLDER: &str = "sotto-testnet";

/// Run a chain on this machine, one process for each node, until Ctrl-C
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  sotto testnet
  sotto testnet --regions us-east-1,us-west-2,eu-central-1,ap-northeast-1
  sotto testnet --dir /tmp/baseline --base-port 7500 --backend plaintext
  sotto testnet --reset --validators 7 --followers 1

A folder that holds a testnet is resumed, with the settings that it was made with.")]
pub struct TestnetArgs {
    /// Where the nodes keep their keys, data and logs
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    dir: PathBuf,
    /// Node i serves its API on port P + 2i, and its peers on the next [default: 7400]
    #[arg(long, value_name = "P", value_parser = value_parser!(u16).range(1..))]
    base_port: Option<u16>,
    /// Delete the testnet in the folder, and start a new chain
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    chain: TopologyArgs,
    /// The encryption scheme [default: btx]
    #[arg(long, value_name = "NAME")]
    backend: Option<BackendSpec>,
    /// How many nodes without keys, up to 32 [default: 0]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(..=MAX_FOLLOWERS as u64))]
    followers: Option<usize>,
}

/// The contents of `testnet.json`.
#[derive(Serialize)]
struct Live {
    chain_id: ChainId,
    backend: BackendSpec,
    nodes: Vec<LiveNode>,
}

#[derive(Serialize)]
struct LiveNode {
    name: String,
    rpc: String,
    home: PathBuf,
    pid: Option<u32>,
    region: Option<String>,
    /// Null for a follower.
    weight: Option<Weight>,
}

pub async fn run(args: TestnetArgs, json: bool) -> anyhow::Result<()> {
    let mut signals = StopSignals::catch()?;
    let mut folder = Folder::lock(&args.dir)?;
    let Some(topology) = signals.interrupt(args.prepare(&mut folder)).await.transpose()? else {
        return Ok(());
    };
    let mut cluster = Cluster::open(&env::current_exe()?, &folder.path, topology.nodes())?;
    let ended = signals.interrupt(supervise(&mut cluster, &folder, &topology, json)).await;
    let withdrawn = folder.withdraw();
    cluster.stop().await;
    ended.unwrap_or(withdrawn)?;
    note(format!("Stopped. The chain is kept in {}.", folder.path.display()));
    Ok(())
}

impl TestnetArgs {
    /// Makes sure that the folder holds the testnet that is asked for, and that it can start.
    async fn prepare(&self, folder: &mut Folder) -> anyhow::Result<Topology> {
        folder.check_idle()?;
        let place = folder.path.display().to_string();
        if let Some(record) = folder.record.as_ref().filter(|_| !self.reset) {
            self.check_against(record).map_err(|error| {
                Exit::Usage.because(format!(
                    "cannot resume the testnet in {place} with these flags. {error:#}. Leave the \
                     flag out to resume, or start a new chain with --reset or another --dir."
                ))
            })?;
            folder.check_whole(record)?;
            check_ports(record).context("cannot resume the testnet, which keeps its ports")?;
            note(format!("Resuming the testnet in {place}"));
            return Ok(record.topology.clone());
        }

        // All that can go wrong comes before anything is deleted.
        let topology = Topology {
            backend: self.backend.clone().unwrap_or_default(),
            followers: self.followers.unwrap_or(0),
            ..self.chain.topology(&[LOCAL])?
        };
        let base_port = self.base_port.unwrap_or(DEFAULT_PORT);
        let record = Record { base_port, topology: topology.clone() };
        check_ports(&record).context("cannot use these ports; choose another --base-port")?;
        note(format!("Dealing keys for {} validators", topology.validators()));
        let dealer = topology.clone();
        let deal = tokio::task::spawn_blocking(|| dealer.deal(Vec::new())).await??;
        folder.reset()?;
        folder.create(record, &deal)?;
        Ok(topology)
    }

    fn check_against(&self, Record { base_port, topology }: &Record) -> anyhow::Result<()> {
        let Topology { backend, followers, .. } = topology;
        ensure!(self.backend.as_ref().is_none_or(|b| b == backend), "--backend: it has {backend}");
        ensure!(self.followers.is_none_or(|f| f == *followers), "--followers: it has {followers}");
        ensure!(self.base_port.is_none_or(|p| p == *base_port), "--base-port: it has {base_port}");
        self.chain.check_against(topology)
    }
}

fn check_ports(record: &Record) -> anyhow::Result<()> {
    record.topology.ports(record.base_port)?.try_for_each(|port| {
        ports::listen(port).map(drop).with_context(|| format!("cannot listen on port {port}"))
    })
}

/// Returns only when something is wrong.
async fn supervise(
    cluster: &mut Cluster,
    folder: &Folder,
    topology: &Topology,
    json: bool,
) -> anyhow::Result<()> {
    let mut child_ended = signal(SignalKind::child())?;
    note(format!("Starting {} nodes", topology.nodes()));
    cluster.start(topology.nodes()).await?;
    let nodes = cluster.nodes.iter().enumerate().map(|(index, node)| LiveNode {
        name: node.name.clone(),
        rpc: node.client.rpc().to_string(),
        home: node.home.clone(),
        pid: node.pid(),
        region: node.region.clone(),
        weight: topology.weights.get(index).copied(),
    });
    let chain_id = home::read_genesis(&cluster.nodes[0].home)?.chain.id();
    for node in &cluster.nodes {
        let is_ours = node.client.status().await?.chain_id == chain_id;
        ensure!(is_ours, "another chain has just taken {}", node.client.rpc());
    }
    let live = Live { chain_id, backend: topology.backend.clone(), nodes: nodes.collect() };
    folder.publish(&live)?;
    output::result(json, &live, welcome(&live, folder))?;

    while cluster.running().next().is_some() {
        child_ended.recv().await;
        for node in cluster.running() {
            if let Some(status) = node.reap() {
                let home = node.home.to_string_lossy().replace('\'', r"'\''");
                note(format!(
                    "{} ended ({status}); see {}. To bring it back:\n  sotto node --home '{home}'",
                    node.name,
                    node.log().display()
                ));
            }
        }
    }
    bail!("every node has ended")
}

fn welcome(live: &Live, folder: &Folder) -> String {
    let header = ["node", "API", "region", "weight", "pid"].map(String::from);
    let rows = live.nodes.iter().map(|node| {
        let weight = node.weight.map_or("follower".into(), |weight| weight.to_string());
        let pid = node.pid.map(|pid| pid.to_string()).unwrap_or_default();
        [node.name.clone(), node.rpc.clone(), node.region.clone().unwrap_or_default(), weight, pid]
    });
    let rpc = &live.nodes[0].rpc;
    let is_default = *rpc == Rpc::local(DEFAULT_PORT).to_string();
    let export = if is_default { String::new() } else { format!("  export SOTTO_RPC={rpc}\n") };
    format!(
        "
{table}

{facts}

The testnet is ready. Ctrl-C stops it. In another terminal, try:

{export}  sotto wallet new alice
  sotto wallet new bob
  sotto wallet faucet alice
  sotto wallet send --from alice --to bob --amount 1.5 --memo lunch
  sotto wallet balance bob
",
        table = output::table([header].into_iter().chain(rows)),
        facts = output::fields([
            ("chain", live.chain_id.to_string()),
            ("backend", live.backend.to_string()),
            ("logs", folder.path.join("node*").join(LOG_FILE).display().to_string()),
        ]),
    )
}
