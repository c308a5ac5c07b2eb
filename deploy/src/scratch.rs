//! A chain that leaves nothing behind.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Context;
use sotto_ledger::{Allocation, ChainSpec};
use sotto_server::home;
use sotto_types::file::{self, Access};
use tempfile::TempDir;

use crate::{Cluster, PortLease, Topology, topology::home_of};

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
        Self::fill(program, topology, |folder, base_port| {
            deal.write_homes(folder, base_port).map(|()| deal.genesis.chain)
        })
    }

    /// A copy, on ports of its own, of a chain that [`ScratchChain::save`] wrote to `saved`.
    pub fn restore(program: &Path, topology: &Topology, saved: &Path) -> anyhow::Result<Self> {
        Self::fill(program, topology, |folder, base_port| {
            copy_homes(topology, saved, folder)?;
            for node in 0..topology.nodes() {
                let config = toml::to_string(&topology.config(node, base_port))?;
                let path = home_of(folder, node).join(home::CONFIG_FILE);
                file::replace(&path, config.as_bytes(), Access::Public)?;
            }
            Ok(home::read_genesis(&home_of(folder, 0))?.chain)
        })
    }

    /// Stops the nodes, and copies their homes into `folder`, which must hold none.
    pub async fn save(&mut self, folder: &Path) -> anyhow::Result<()> {
        self.cluster.stop().await;
        copy_homes(&self.topology, self.folder.path(), folder)
    }

    fn fill(
        program: &Path,
        topology: &Topology,
        write_homes: impl FnOnce(&Path, u16) -> anyhow::Result<ChainSpec>,
    ) -> anyhow::Result<Self> {
        let ports = PortLease::take(topology.port_count())?;
        let folder = TempDir::with_prefix("sotto-").context("cannot make a temporary folder")?;
        let spec = write_homes(folder.path(), ports.first())?;
        let cluster = Cluster::open(program, folder.path(), topology.nodes())?;
        Ok(Self { cluster, topology: topology.clone(), spec, folder, _ports: ports })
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

fn copy_homes(topology: &Topology, from: &Path, to: &Path) -> anyhow::Result<()> {
    (0..topology.nodes()).try_for_each(|node| {
        let (from, to) = (home_of(from, node), home_of(to, node));
        let failed = || format!("cannot copy {} to {}", from.display(), to.display());
        copy(&from, &to).with_context(failed)
    })
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        fs::copy(from, to)?;
        // Left to the kernel, the writing would come later and hold up a node's own fsyncs.
        return fs::File::open(to)?.sync_all();
    }
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))
    })
}
