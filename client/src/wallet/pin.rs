//! The one chain that a wallet trusts.
//!
//! A chain's id is the hash of its spec, which holds the encryption key. A node that handed out a
//! key of its own, to read what is sent, would have to change the id.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sotto_ledger::ChainSpec;
use sotto_types::ChainId;

use super::Wallet;
use crate::{
    output::{self, note},
    store,
};

#[derive(Serialize, Deserialize)]
struct Pin {
    chain_id: ChainId,
}

impl Wallet {
    /// The spec of the node's chain, if that is the pinned one. The first chain seen is pinned.
    pub(super) async fn trusted_chain(&self) -> anyhow::Result<ChainSpec> {
        let spec = self.offered_chain().await?;
        let offered = spec.id();
        let pinned = self.pinned_or(offered)?;
        let rpc = self.client.rpc();
        ensure!(
            offered == pinned,
            "this wallet is pinned to the chain {pinned},\nbut {rpc} serves {offered}.\n\
             A node that swapped the encryption key could read your transfers. If you expect a \
             new chain, as after `sotto testnet --reset`, run:\n  sotto wallet pin {offered}"
        );
        Ok(spec)
    }

    pub(super) async fn pin(&self, chain: Option<ChainId>) -> anyhow::Result<()> {
        let chain_id = match chain {
            Some(chain) => chain,
            None => self.offered_chain().await?.id(),
        };
        let pin = Pin { chain_id };
        store::replace(&self.pin_path(), &pin)?;
        output::result(self.json, &pin, format!("Pinned the chain {chain_id}"))
    }

    async fn offered_chain(&self) -> anyhow::Result<ChainSpec> {
        let chain = self.client.chain().await?;
        ensure!(
            chain.spec.id() == chain.id,
            "the genesis and encryption key that {} serves are not those of its chain, {}: do not \
             use this node",
            self.client.rpc(),
            chain.id
        );
        Ok(chain.spec)
    }

    fn pinned_or(&self, offered: ChainId) -> anyhow::Result<ChainId> {
        let path = self.pin_path();
        if !path.exists() {
            match store::create(&path, &Pin { chain_id: offered }) {
                Ok(()) => note(format!("First use: pinned the chain {offered}")),
                // Another process came first, and its pin holds.
                Err(_) if path.exists() => {}
                Err(error) => return Err(error),
            }
        }
        let pin: Option<Pin> = store::read(&path)?;
        Ok(pin.with_context(|| format!("{} has vanished", path.display()))?.chain_id)
    }

    fn pin_path(&self) -> PathBuf {
        self.home.join("chain.json")
    }
}
