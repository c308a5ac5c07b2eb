//! Where a deployment's nodes are. It holds no secret.

use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sotto_client::{Exit, store};
use sotto_server::home::HostPort;
use sotto_types::ChainId;

use crate::folder::LIVE_FILE;

/// The contents of `deployment.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Roster {
    pub format: u32,
    pub chains: Vec<RosterChain>,
}

/// It has the shape of `testnet.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RosterChain {
    pub backend: Option<String>,
    pub chain_id: Option<ChainId>,
    pub nodes: Vec<RosterNode>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RosterNode {
    pub name: String,
    /// `None` if the API serves only the node's own machine.
    pub rpc: Option<String>,
    /// Where a validator takes calls from other nodes, if that can be reached from outside.
    pub peer: Option<HostPort>,
}

impl Roster {
    pub const FILE: &str = "deployment.json";

    pub fn new(chains: Vec<RosterChain>) -> Self {
        Self { format: 1, chains }
    }

    /// Reads the folder of a deployment, or that of a running testnet.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        if let Some(roster) = store::read(&folder.join(Self::FILE))? {
            return Ok(roster);
        }
        let chain = store::read(&folder.join(LIVE_FILE))?.with_context(|| {
            format!("{} holds neither a deployment nor a running testnet", folder.display())
        });
        Ok(Self::new(vec![chain.map_err(|error| Exit::Usage.because(error))?]))
    }
}
