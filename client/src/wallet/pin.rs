//! The one chain that a wallet trusts.
//!
//! A chain's id is the hash of its spec, which holds the encryption key. A node that handed out a
//! key of its own, to read what is sent, would have to change the id.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sotto_ledger::ChainSpec;
use sotto_types::ChainId;

use super::Wallet;
use crate::{
    Client,
    output::{self, note},
    store,
};

pub(super) struct Pin {
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Pinned {
    chain_id: ChainId,
}

impl Wallet {
    pub(super) async fn pin(&self, chain: Option<ChainId>) -> anyhow::Result<()> {
        let chain_id = match chain {
            Some(chain) => chain,
            None => self.nodes.in_turn(async |node| offered_chain(node).await).await?.id(),
        };
        let pinned = Pinned { chain_id };
        store::replace(&Pin::new(&self.home).path, &pinned)?;
        output::result(self.json, &pinned, format!("Pinned the chain {chain_id}"))
    }
}

impl Pin {
    pub fn new(home: &Path) -> Self {
        Self { path: home.join("chain.json") }
    }

    /// The spec of the node's chain, if that is the pinned one. The first chain seen is pinned.
    pub async fn check(&self, node: &Client) -> anyhow::Result<ChainSpec> {
        let spec = offered_chain(node).await?;
        let offered = spec.id();
        let pinned = self.pinned_or(offered)?;
        let rpc = node.rpc();
        ensure!(
            offered == pinned,
            "this wallet is pinned to the chain {pinned},\nbut {rpc} serves {offered}.\n\
             A node that swapped the encryption key could read your transfers. If you expect a \
             new chain, as after `sotto testnet --reset`, run:\n  sotto wallet pin {offered}"
        );
        Ok(spec)
    }

    fn pinned_or(&self, offered: ChainId) -> anyhow::Result<ChainId> {
        let path = &self.path;
        if !path.exists() {
            match store::create(path, &Pinned { chain_id: offered }) {
                Ok(()) => note(format!("First use: pinned the chain {offered}")),
                // Another process came first, and its pin holds.
                Err(_) if path.exists() => {}
                Err(error) => return Err(error),
            }
        }
        let pinned: Option<Pinned> = store::read(path)?;
        Ok(pinned.with_context(|| format!("{} has vanished", path.display()))?.chain_id)
    }
}

async fn offered_chain(node: &Client) -> anyhow::Result<ChainSpec> {
    let chain = node.chain().await?;
    ensure!(
        chain.spec.id() == chain.id,
        "the genesis and encryption key that {} serves are not those of its chain, {}: do not use \
         this node",
        node.rpc(),
        chain.id
    );
    Ok(chain.spec)
}
