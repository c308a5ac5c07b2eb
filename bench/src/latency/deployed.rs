//! Runs on chains that someone else has started.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::{Context, ensure};
use futures::future::try_join_all;
use sotto_api::{Blocks, ExecutedBlock, Status};
use sotto_client::{Client, Exit, Rpc};
use sotto_deploy::Roster;
use sotto_ledger::ChainSpec;
use sotto_types::{Height, ValidatorId};

use super::{
    Load, Run,
    clocks::{Clocks, Offset},
    figures::{Detail, Observed},
    funding::Treasury,
    measure::{Gathered, Supply},
    plan::{Case, Plan, Target},
    scenario::{Scenario, Source},
    timeline::Chronicle,
};
use crate::load::Clock;

pub(super) struct Deployed {
    clients: Vec<Client>,
    spec: ChainSpec,
    /// Of the first node.
    status: Status,
    /// The first node that has one.
    faucet: Option<Client>,
    treasury: Treasury,
}

/// The nodes in a folder's roster whose API can be reached from outside.
pub(super) fn nodes_of(folder: &Path) -> anyhow::Result<Vec<Rpc>> {
    let nodes = Roster::read(folder)?.chains.into_iter().flat_map(|chain| chain.nodes);
    let nodes: Result<Vec<Rpc>, _> = nodes.filter_map(|node| Some(node.rpc?.parse())).collect();
    match nodes.map_err(|cause| Exit::Usage.because(cause))? {
        nodes if nodes.is_empty() => {
            Err(Exit::Usage.because(format!("no node in {} has a public API", folder.display())))
        }
        nodes => Ok(nodes),
    }
}

impl Deployed {
    /// The chains that the nodes belong to, with the money for all of `plan`.
    pub async fn connect(nodes: Vec<Rpc>, plan: &Plan) -> anyhow::Result<Vec<Self>> {
        let mut chains: Vec<Self> = Vec::new();
        for rpc in nodes {
            let client = Client::new(rpc)?;
            let (spec, status) = (client.chain().await?.spec, client.status().await?);
            ensure!(status.ready, "the node at {} is not keeping up with its chain", client.rpc());
            let faucet = status.faucet.then(|| client.clone());
            match chains.iter().position(|chain| chain.spec == spec) {
                Some(known) => {
                    let chain = &mut chains[known];
                    chain.faucet = chain.faucet.take().or(faucet);
                    chain.clients.push(client);
                }
                None if chains.iter().any(|chain| chain.spec.backend == spec.backend) => {
                    return Err(Exit::Usage.because(format!(
                        "{} is on a second {} chain; give one chain for each backend",
                        client.rpc(),
                        spec.backend
                    )));
                }
                None => {
                    let clock = Clock::Wall { ahead_us: Offset::probe(&client).await?.ahead_us };
                    let treasury = Treasury::new(client.clone(), &spec, clock)?;
                    chains.push(Self { clients: vec![client], spec, status, faucet, treasury });
                }
            }
        }
        let runs = plan.check_size(chains.len() * plan.loads.len());
        runs.map_err(|error| Exit::Usage.because(error))?;
        for chain in &chains {
            chain.treasury.fill(&plan.loads, plan.repeats, chain.faucet.as_ref()).await?;
        }
        Ok(chains)
    }

    /// For each load, a case on each chain.
    pub fn cases(chains: &[Self], plan: &Plan) -> Vec<Vec<Case>> {
        let on_each = |&load| chains.iter().enumerate().map(|(i, c)| c.case(i, load)).collect();
        plan.loads.iter().map(on_each).collect()
    }

    pub async fn run(&self, load: Load) -> anyhow::Result<(Run, Detail)> {
        let transfers = self.treasury.fund_senders(load).await?;
        let mut supply = Supply::prepare(transfers, load, self.clients.len()).await?;
        let offsets = try_join_all(self.clients.iter().map(Offset::probe)).await?;
        let Gathered { tally, mut blocks, traffic, .. } = supply.offer_to(&self.clients).await?;
        let leaders = self.leaders(&blocks).await?;
        let clocks = Clocks::correct(offsets, &mut blocks, &leaders);
        let (chronicle, kernel) = (Chronicle::of(blocks)?, self.status.kernel.clone());
        let observed = Observed { tally, chronicle, kernel, cpu_busy: None, traffic };
        let (run, detail) = observed.figures(self.spec.backend.clone(), load)?;
        Ok((Run { clocks: Some(clocks), ..run }, detail))
    }

    fn case(&self, position: usize, load: Load) -> Case {
        let Status { region, peers, .. } = &self.status;
        let regions = peers.iter().map(|peer| &peer.region).chain([region]).flatten();
        let scenario = Scenario {
            source: Source::Deployed,
            validators: self.spec.validators.len(),
            regions: regions.cloned().collect::<BTreeSet<_>>().into_iter().collect(),
            rate: load.rate,
            block_size: self.spec.parameters.max_block_envelopes,
            block_interval_ms: self.spec.parameters.block_interval_ms,
            cores: None,
            crashed: 0,
            slow: 0,
        };
        let chain = Target::Deployed(position, self.spec.backend.clone());
        Case { scenario, switches: Default::default(), load, chain }
    }

    async fn leaders(
        &self,
        reports: &[Vec<ExecutedBlock>],
    ) -> anyhow::Result<HashMap<Height, ValidatorId>> {
        let mut wanted: BTreeSet<_> = reports.iter().flatten().map(|block| block.height).collect();
        let mut leaders = HashMap::new();
        while let Some(highest) = wanted.pop_last() {
            let path = format!("v1/blocks?limit=100&before={}", highest.next());
            let page: Blocks = serde_json::from_str(&self.clients[0].text(&path).await?)
                .context("the node's list of blocks cannot be read")?;
            for block in page.blocks {
                wanted.remove(&block.height);
                leaders.extend(block.proposer.map(|leader| (block.height, leader)));
            }
        }
        Ok(leaders)
    }
}
