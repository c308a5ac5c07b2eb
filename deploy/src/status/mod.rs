//! `sotto status`: every node of a testnet at a glance, and what is wrong with it.

mod diagnosis;
mod probe;

use std::path::{Path, PathBuf};

use clap::value_parser;
use futures::future::try_join_all;
use serde_json::json;
use sotto_client::{
    Exit, Rpc,
    output::{self, escape},
};

use self::diagnosis::{ChainReport, NodeReport};
use crate::{Roster, RosterChain, RosterNode, layout::Layout, plan::Plan, testnet::DEFAULT_FOLDER};

/// Show every node's height, lag and peers, and what is wrong
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sotto status
  sotto status bundles
  sotto status --rpc http://127.0.0.1:7400,http://127.0.0.1:7402

Exit codes: 0 all is well, 1 there are problems, 2 usage error, 3 no node can be reached.")]
pub struct StatusArgs {
    /// The folder of `sotto deploy` or `sotto testnet` [default: sotto-testnet, or SOTTO_RPC]
    #[arg(value_name = "DIR", group = "nodes")]
    folder: Option<PathBuf>,
    /// The hosts of a topology file
    #[arg(long, value_name = "FILE", group = "nodes")]
    topology: Option<PathBuf>,
    /// These nodes of one chain
    #[arg(long, value_name = "URL,..", value_delimiter = ',', group = "nodes")]
    rpc: Vec<String>,
    /// Succeed if every node is ready, whatever else is wrong: for health checks
    #[arg(long)]
    ready: bool,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u64).range(1..=60))]
    timeout: u64,
}

pub async fn run(args: StatusArgs, json: bool) -> anyhow::Result<()> {
    let patience = std::time::Duration::from_secs(args.timeout);
    let mut chains = Vec::new();
    for chain in args.roster()?.chains {
        let probes = try_join_all(chain.nodes.iter().map(|node| probe::probe(node, patience)));
        chains.push(diagnosis::diagnose(&chain, probes.await?));
    }
    let nodes = || chains.iter().flat_map(|chain| &chain.nodes);
    let problems: usize = nodes().map(|node| node.problems.len()).sum();
    let text = Vec::from_iter(chains.iter().map(show)).join("\n\n");
    output::result(json, &json!({"problems": problems, "chains": chains}), text)?;

    if args.ready && nodes().all(|node| node.status.as_ref().is_some_and(|status| status.ready)) {
        Ok(())
    } else if nodes().all(|node| node.status.is_none() && node.peer_port_open != Some(true)) {
        Err(Exit::Unreachable.because("no node can be reached"))
    } else if problems > 0 {
        Err(Exit::Other.because(format!("problems found: {problems}")))
    } else if args.ready {
        Err(Exit::Other.because("a node whose API is private cannot be seen to be ready"))
    } else {
        Ok(())
    }
}

impl StatusArgs {
    fn roster(&self) -> anyhow::Result<Roster> {
        if let Some(path) = &self.topology {
            let plan = Plan::read(path)?;
            return Ok(Layout::hosts(&plan)?.roster(&plan));
        }
        let from_environment = std::env::var("SOTTO_RPC").ok().filter(|urls| !urls.is_empty());
        let urls = match (&self.folder, &from_environment) {
            (Some(folder), _) => return Roster::read(folder),
            _ if !self.rpc.is_empty() => self.rpc.clone(),
            (None, Some(urls)) => urls.split(',').map(String::from).collect(),
            (None, None) => return Roster::read(Path::new(DEFAULT_FOLDER)),
        };
        let node = |url: String| {
            // An `Rpc` shows no credentials.
            let name = url.parse::<Rpc>().map_err(|error| Exit::Usage.because(error))?.to_string();
            Ok(RosterNode { name, rpc: Some(url), peer: None })
        };
        let nodes = urls.into_iter().map(node).collect::<anyhow::Result<_>>()?;
        Ok(Roster::new(vec![RosterChain { backend: None, chain_id: None, nodes }]))
    }
}

fn show(chain: &ChainReport) -> String {
    let header = ["node", "role", "region", "height", "lag", "peers", "mempool", "state"];
    let rows = chain.nodes.iter().map(row);
    let problems = chain.nodes.iter().flat_map(|node| {
        node.problems.iter().map(|problem| format!("\n{}: {}", escape(&node.name), problem.message))
    });
    let problems: String = problems.collect();
    format!(
        "{} chain {}\n{}{}{problems}",
        escape(chain.backend.as_deref().unwrap_or("unknown")),
        chain.chain_id.map(|id| id.to_string()).unwrap_or_default(),
        output::table([header.map(String::from).to_vec()].into_iter().chain(rows)),
        if problems.is_empty() { "" } else { "\n" },
    )
}

fn row(node: &NodeReport) -> Vec<String> {
    let facts = node.status.as_ref().map(|status| {
        let connected = status.peers.iter().filter(|peer| peer.connected).count();
        [
            status.validator.map_or("follower".into(), |id| format!("validator {id}")),
            escape(status.region.as_deref().unwrap_or("-")),
            status.executed_height.to_string(),
            node.lag.map_or("-".into(), |lag| lag.to_string()),
            format!("{connected}/{}", status.peers.len()),
            status.mempool_envelopes.to_string(),
        ]
    });
    let state = match (node.problems.first(), &node.status) {
        (Some(problem), _) => problem.kind.replace('_', " "),
        (None, Some(_)) => "ok".into(),
        (None, None) => "private API".into(),
    };
    let facts = facts.unwrap_or_else(|| ["-"; 6].map(String::from));
    [escape(&node.name)].into_iter().chain(facts).chain([state]).collect()
}
