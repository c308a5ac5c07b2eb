//! The ids of a transaction that was sped up.
//!
//! Each version has the same nonce, expiry and action, so at most one runs. A command that knew
//! only one id would find its nonce used, and call it safe to pay again.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sotto_api::{Transaction, TxStatus};
use sotto_types::TxId;

use super::Wallet;
use crate::{Client, ClientError, store};

#[derive(Serialize, Deserialize)]
struct Versions {
    ids: Vec<TxId>,
}

impl Wallet {
    /// Every id of the transaction that `id` names, the oldest first.
    pub(super) fn versions(&self, id: TxId) -> anyhow::Result<Vec<TxId>> {
        let stored: Option<Versions> = store::read(&self.versions_path(id))?;
        Ok(stored.map_or(vec![id], |versions| versions.ids))
    }

    /// Call it before `new` leaves the wallet.
    pub(super) fn add_version(&self, old: TxId, new: TxId) -> anyhow::Result<()> {
        let mut versions = Versions { ids: self.versions(old)? };
        versions.ids.push(new);
        versions.ids.iter().try_for_each(|&id| store::replace(&self.versions_path(id), &versions))
    }

    /// The version of the transaction that has come furthest.
    pub(super) async fn look_up(&self, id: TxId) -> anyhow::Result<Option<Transaction>> {
        let ids = self.versions(id)?;
        self.nodes.ask(async |node| furthest(node, &ids).await).await
    }

    fn versions_path(&self, id: TxId) -> PathBuf {
        self.home.join("versions").join(format!("{id}.json"))
    }
}

pub(super) async fn furthest(
    node: &Client,
    ids: &[TxId],
) -> Result<Option<Transaction>, ClientError> {
    let mut known = Vec::new();
    for &id in ids {
        known.extend(node.transaction(id).await?);
    }
    Ok(known.into_iter().max_by_key(|seen| (seen.height, seen.status == TxStatus::Pending)))
}
