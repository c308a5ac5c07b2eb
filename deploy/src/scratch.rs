//! A chain that leaves nothing behind.

use std::path::{Path, PathBuf};

use anyhow::Context;
use sotto_ledger::{Allocation, ChainSpec};
use tempfile::TempDir;

use crate::{Cluster, PortLease, Topology};

/// A chain in a temporary folder, on free ports. Dropping it kills the nodes, then deletes the
/// folder, then frees the ports.
pub struct ScratchChain {
    pub cluster: Cluster,
    pub topology: Topology,
    pub spec: ChainSpec,
    folder: TempDir,
    _ports: PortLease,
}

impl ScratchChain {
    /// Deals a chain whose genesis funds `accounts`, and starts no node. `program` is the `sotto`
    /// binary.
    pub async fn create(
        program: &Path,
        topology: &Topology,
        accounts: Vec<Allocation>,
    ) -> anyhow::Result<Self> {
        let dealer = topology.clone();
        let deal = tokio::task::spawn_blocking(|| dealer.deal(accounts)).await??;
        let ports = PortLease::take(topology.port_count())?;
        let folder = TempDir::with_prefix("sotto-").context("cannot make a temporary folder")?;
        deal.write_homes(folder.path(), ports.first())?;
        let cluster = Cluster::open(program, folder.path(), topology.nodes())?;
        let (topology, spec) = (topology.clone(), deal.genesis.chain);
        Ok(Self { cluster, topology, spec, folder, _ports: ports })
    }

    /// Starts the validators, and waits until they are ready.
    pub async fn start(&mut self) -> anyhow::Result<()> {
        self.cluster.start(self.topology.validators()).await
    }

    /// Kills the nodes, but leaves their folder for someone to examine.
    pub fn keep(self) -> PathBuf {
        self.folder.keep()
    }
}
