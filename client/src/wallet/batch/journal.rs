//! What `send-many` has paid from one key under one label.
//!
//! A row's envelope is on disk before it leaves, and stays until its fate is known, so a run can
//! be killed at any moment. Rows are known by their contents, not their place or their file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sotto_api::TxStatus;
use sotto_ledger::Envelope;
use sotto_types::{ChainId, Digest, TxId};

use super::list::Row;
use crate::{
    store,
    wallet::{
        outbox::as_bytes,
        turn::{Fate, Payer},
    },
};

/// The file is written whole, so it must stay small.
const MAX_PAYMENTS: usize = 100_000;

pub(super) struct Journal {
    path: PathBuf,
    stored: Stored,
    /// Names the list of this run, and each of its rows.
    list: Digest,
    rows: Vec<Digest>,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// The lists that have been started.
    lists: BTreeSet<Digest>,
    payments: BTreeMap<Digest, Payment>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Payment {
    /// It may or may not have reached a node.
    Sent(#[serde(with = "as_bytes")] Box<Envelope>),
    Paid(TxId),
}

impl Journal {
    pub fn open(
        home: &Path,
        chain: ChainId,
        payer: &Payer,
        label: &str,
        rows: &[Row],
    ) -> anyhow::Result<Self> {
        let name = format!("{}-{:.32}.json", payer.address, payer.veil.tag(&label));
        let path = home.join("journals").join(format!("{chain:.16}")).join(name);
        let lock = store::try_lock(&path)?
            .context("another `send-many` is running with this key and label")?;
        let stored: Stored = store::read(&path)?.unwrap_or_default();

        // Equal rows are told apart by counting them.
        let mut counts = BTreeMap::<_, u64>::new();
        let name = |row: &Row| {
            let contents = payer.veil.tag(&row.action());
            payer
                .veil
                .tag(&(contents, *counts.entry(contents).and_modify(|n| *n += 1).or_default()))
        };
        let rows: Vec<_> = rows.iter().map(name).collect();
        let new = rows.iter().filter(|row| !stored.payments.contains_key(row)).count();
        ensure!(
            stored.payments.len() + new <= MAX_PAYMENTS,
            "one label can record {MAX_PAYMENTS} payments; give this list a new --label"
        );
        let list = payer.veil.tag(&BTreeSet::from_iter(&rows));
        Ok(Self { path, stored, list, rows, _lock: lock })
    }

    /// Whether a list of just these rows, in any order, has been started before.
    pub fn knows_list(&self) -> bool {
        self.stored.lists.contains(&self.list)
    }

    pub fn payment(&self, row: usize) -> Option<&Payment> {
        self.stored.payments.get(&self.rows[row])
    }

    pub fn record_sent(&mut self, rows: &[usize], envelopes: &[Envelope]) -> anyhow::Result<()> {
        self.stored.lists.insert(self.list);
        for (&row, envelope) in rows.iter().zip(envelopes) {
            self.stored.payments.insert(self.rows[row], Payment::Sent(envelope.clone().into()));
        }
        store::replace(&self.path, &self.stored)
    }

    /// A row is forgotten, and so free to be sent again, only when it can never be paid.
    pub fn record_fates(&mut self, rows: &[usize], fates: &[Fate]) -> anyhow::Result<()> {
        for (&row, fate) in rows.iter().zip(fates) {
            let (payments, row) = (&mut self.stored.payments, self.rows[row]);
            match fate.as_ref().map(|ending| (ending.transaction.status, ending.transaction.id)) {
                Ok((TxStatus::Pending | TxStatus::Committed, _)) => {}
                Ok((TxStatus::Executed, id)) => _ = payments.insert(row, Payment::Paid(id)),
                Ok((TxStatus::Failed | TxStatus::Dropped, _)) | Err(_) => _ = payments.remove(&row),
            }
        }
        store::replace(&self.path, &self.stored)
    }
}
