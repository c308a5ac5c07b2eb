//! One run on real processes, on a fresh chain.

use std::{env, path::Path, time::Duration};

use sotto_deploy::{ScratchChain, Topology};
use sotto_ledger::Allocation;
use sotto_server::home;
use sotto_types::file::{self, Access};

use super::{
    Load, Run,
    figures::{Detail, Observed},
    measure::{Gathered, Supply},
    metrics::until_tables_are_built,
    plan::Case,
    timeline::Chronicle,
};
use crate::load::Senders;

/// A chain, with its load ready.
pub(crate) struct Trial {
    pub chain: ScratchChain,
    supply: Supply,
}

impl Trial {
    /// The genesis funds `accounts` besides the load's senders.
    pub async fn start(
        program: &Path,
        topology: &Topology,
        load: Load,
        accounts: Vec<Allocation>,
    ) -> anyhow::Result<Self> {
        let mut trial =
            Self::create(program, topology, load, accounts, topology.validators()).await?;
        trial.chain.start().await?;
        Ok(trial)
    }

    pub(super) async fn run(
        case: &Case,
        topology: &Topology,
        slow_by: Duration,
    ) -> anyhow::Result<(Run, Detail)> {
        let (crashed, slow) = case.scenario.faulty();
        let (program, running) = (env::current_exe()?, topology.validators() - crashed.len());
        let mut trial = Self::create(&program, topology, case.load, Vec::new(), running).await?;
        let nodes = trial.chain.cluster.nodes.iter_mut().enumerate();
        for (index, node) in nodes.filter(|(index, _)| !crashed.contains(index)) {
            let mut config = home::read_config(&node.home)?;
            (config.threads, config.experiment) = (case.scenario.cores, case.switches.options());
            if slow.contains(&index) {
                config.peers.iter_mut().for_each(|peer| peer.delay += slow_by);
            }
            let path = node.home.join(home::CONFIG_FILE);
            file::replace(&path, toml::to_string(&config)?.as_bytes(), Access::Public)?;
            node.start()?;
        }
        trial.chain.cluster.until_ready().await?;
        trial.measure_in_detail().await
    }

    /// Fails if a validator stops, the validators disagree, or a transfer has no effect.
    pub async fn measure(&mut self) -> anyhow::Result<Run> {
        Ok(self.measure_in_detail().await?.0)
    }

    async fn create(
        program: &Path,
        topology: &Topology,
        load: Load,
        mut accounts: Vec<Allocation>,
        running: usize,
    ) -> anyhow::Result<Self> {
        let senders = Senders::generate(load.slots());
        accounts.extend(senders.allocations());
        let chain = ScratchChain::create(program, topology, accounts).await?;
        let supply = Supply::prepare(senders.transfers(&chain.spec)?, load, running).await?;
        Ok(Self { chain, supply })
    }

    async fn measure_in_detail(&mut self) -> anyhow::Result<(Run, Detail)> {
        let clients: Vec<_> = self.chain.cluster.running().map(|n| n.client.clone()).collect();
        let gathered = async {
            until_tables_are_built(&clients).await?;
            self.supply.offer_to(&clients).await
        };
        let gathered = gathered.await;
        self.chain.cluster.check_alive()?;
        let Gathered { tally, blocks, cpu_busy, traffic } = gathered?;
        let (chronicle, kernel) = (Chronicle::of(blocks)?, clients[0].status().await?.kernel);
        let observed = Observed { tally, chronicle, kernel, cpu_busy, traffic };
        observed.figures(self.chain.topology.backend.clone(), self.supply.load)
    }
}
