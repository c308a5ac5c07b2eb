//! The envelopes that one key has sent and that may still be committed.
//!
//! Its lock makes wallet processes take their nonces one at a time. Its contents cover what a node
//! does not know: an envelope that gossip has not brought yet, or that a restart has lost.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sotto_ledger::{Address, Envelope};
use sotto_types::{Blob, ChainId, Nonce, Timestamp, file};

use crate::store;

const LOCK_RETRY: Duration = Duration::from_millis(10);

pub(super) struct Outbox {
    path: PathBuf,
    envelopes: Vec<Envelope>,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    envelopes: Vec<Blob>,
}

impl Outbox {
    /// Waits for as long as another process has it. Dropping it lets the next one in.
    pub async fn lock(home: &Path, chain: ChainId, sender: Address) -> anyhow::Result<Self> {
        let folder = home.join("outbox").join(format!("{chain:.16}"));
        let path = folder.join(format!("{sender}.json"));
        let failed = || format!("cannot lock {}", path.display());
        let lock = file::create_folder(&folder)
            .and_then(|()| File::create(path.with_extension("lock")))
            .with_context(failed)?;
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
                locked => break locked.with_context(failed)?,
            }
        }
        let stored: Stored = store::read(&path)?.unwrap_or_default();
        let envelopes = stored.envelopes.into_iter().map(Envelope::parse).collect::<Result<_, _>>();
        let envelopes = envelopes.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path, envelopes, _lock: lock })
    }

    /// Forgets the envelopes that can no longer be committed.
    pub fn prune(&mut self, executed: Nonce, committed_time: Timestamp) {
        self.envelopes.retain(|envelope| {
            envelope.terms().nonce >= executed && envelope.terms().expiry >= committed_time
        });
    }

    pub fn get(&self, nonce: Nonce) -> Option<&Envelope> {
        self.envelopes.iter().find(|envelope| envelope.terms().nonce == nonce)
    }

    pub fn add(&mut self, envelope: &Envelope) -> anyhow::Result<()> {
        self.envelopes.retain(|earlier| earlier.terms().nonce != envelope.terms().nonce);
        self.envelopes.push(envelope.clone());
        let envelopes = self.envelopes.iter().map(|envelope| envelope.bytes().clone()).collect();
        store::replace(&self.path, &Stored { envelopes })
    }
}
