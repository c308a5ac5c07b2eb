//! Holding validators to what any of them has ever reported.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use sotto_api::{ExecutedBlock, ExecutedTransaction};
use sotto_client::Client;
use sotto_deploy::Cluster;
use sotto_types::{BlockId, Height, StateRoot};

use crate::progress;

const REQUESTS_PER_NODE: usize = 4;

#[derive(Clone, Default)]
pub struct Audit(Arc<Mutex<Reports>>);

#[derive(Default)]
struct Reports {
    blocks: BTreeMap<Height, Claim>,
    receipts: usize,
    conflict: Option<String>,
}

/// What all validators must agree on about one height.
#[derive(Debug, PartialEq)]
struct Claim {
    id: BlockId,
    state_root: StateRoot,
    transactions: Vec<ExecutedTransaction>,
}

impl Audit {
    pub fn recorder(&self) -> impl Fn(usize, ExecutedBlock) + Clone + Send + use<> {
        let audit = self.clone();
        move |node, ExecutedBlock { height, id, state_root, transactions, .. }| {
            let claim = Claim { id, state_root, transactions };
            let Reports { blocks, receipts, conflict } = &mut *audit.lock();
            match blocks.entry(height) {
                Entry::Vacant(first) => *receipts += first.insert(claim).transactions.len(),
                Entry::Occupied(first) if *first.get() == claim => {}
                Entry::Occupied(first) => {
                    let first = first.get();
                    *conflict =
                        Some(format!("block {height} was {first:?}; node{node} has {claim:?}"));
                }
            }
        }
    }

    pub fn receipts(&self) -> usize {
        self.lock().receipts
    }

    /// Fails if two reports have contradicted each other.
    pub fn check(&self) -> anyhow::Result<()> {
        match &self.lock().conflict {
            Some(conflict) => bail!("{conflict}"),
            None => Ok(()),
        }
    }

    /// Asks every node for every block and receipt that was reported, and counts the receipts.
    pub async fn verify(self, cluster: &mut Cluster) -> anyhow::Result<usize> {
        self.check()?;
        let Reports { blocks, receipts, .. } = std::mem::take(&mut *self.lock());
        let (&last, _) = blocks.last_key_value().context("no block was executed")?;
        for node in &mut cluster.nodes {
            node.root_at(last).await?;
        }
        let bar = progress::bar("checking", (blocks.len() * cluster.nodes.len()) as u64);
        let (blocks, bar) = (&blocks, &bar);
        let on_each_node = cluster.nodes.iter().map(|node| {
            stream::iter(blocks).map(Ok).try_for_each_concurrent(
                REQUESTS_PER_NODE,
                move |(&height, claim)| async move {
                    bar.inc(1);
                    let checked = claim.verify(&node.client, height).await;
                    checked.with_context(|| format!("{}, block {height}", node.name))
                },
            )
        });
        try_join_all(on_each_node).await?;
        Ok(receipts)
    }

    fn lock(&self) -> MutexGuard<'_, Reports> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Claim {
    async fn verify(&self, client: &Client, height: Height) -> anyhow::Result<()> {
        let block = client.block(height).await?.context("it is gone")?.summary;
        ensure!(
            (block.id, block.state_root) == (self.id, Some(self.state_root)),
            "it was reported as {self:?}, but is now {block:?}"
        );
        for (position, &ExecutedTransaction { id, outcome }) in (0..).zip(&self.transactions) {
            let found =
                client.transaction(id).await?.map(|tx| (tx.height, tx.position, tx.outcome));
            ensure!(
                found == Some((Some(height), Some(position), Some(outcome))),
                "the receipt of {id} was {outcome} at position {position}, but is now {found:?}"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_state_roots_for_one_height_fail_the_audit() {
        let block = |root| ExecutedBlock {
            height: Height(7),
            id: BlockId::default(),
            time: Default::default(),
            state_root: StateRoot([root; 32]),
            path: None,
            timeline: Default::default(),
            transactions: Vec::new(),
        };
        let audit = Audit::default();
        let record = audit.recorder();
        record(0, block(1));
        record(1, block(1));
        audit.check().unwrap();
        record(2, block(2));
        assert!(audit.check().unwrap_err().to_string().contains("node2"));
    }
}
