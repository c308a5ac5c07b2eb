//! The envelopes that one key has sent and that may still be committed.
//!
//! Its lock makes wallet processes take their nonces one at a time. Its contents cover what a node
//! does not know: an envelope that gossip has not brought yet, or that a restart has lost.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use sotto_ledger::{Address, Envelope, Terms};
use sotto_types::{Blob, ChainId, Nonce, Timestamp, TxId};

use crate::store;

const LOCK_RETRY: Duration = Duration::from_millis(10);

pub(super) struct Outbox {
    path: PathBuf,
    stored: Stored,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(with = "as_bytes")]
    pub envelope: Envelope,
    /// Its action under the key's veil. A higher fee takes a new ciphertext.
    pub action: Blob,
}

impl Outbox {
    /// Waits for as long as another process has it. Dropping it lets the next one in.
    pub async fn lock(home: &Path, chain: ChainId, sender: Address) -> anyhow::Result<Self> {
        let path = path(home, chain, sender);
        loop {
            if let Some(lock) = store::try_lock(&path)? {
                return Ok(Self { stored: Stored::read(&path)?, path, _lock: lock });
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }

    /// Whether a sender's outbox has one of `ids` just now. It does not wait for the lock.
    pub fn holds(
        home: &Path,
        chain: ChainId,
        sender: Address,
        ids: &[TxId],
    ) -> anyhow::Result<bool> {
        Ok(Stored::read(&path(home, chain, sender))?.find(ids).is_some())
    }

    /// Forgets the envelopes that can no longer be committed.
    pub fn prune(&mut self, executed: Nonce, committed_time: Timestamp) {
        self.stored.entries.retain(|entry| {
            let Terms { nonce, expiry, .. } = entry.envelope.terms();
            nonce >= executed && expiry >= committed_time
        });
    }

    pub fn get(&self, nonce: Nonce) -> Option<&Envelope> {
        let mut envelopes = self.stored.entries.iter().map(|entry| &entry.envelope);
        envelopes.find(|envelope| envelope.terms().nonce == nonce)
    }

    pub fn find(&self, ids: &[TxId]) -> Option<&Entry> {
        self.stored.find(ids)
    }

    /// Each takes the place of any earlier entry with its nonce.
    pub fn add(&mut self, new: Vec<Entry>) -> anyhow::Result<()> {
        for entry in new {
            let nonce = entry.envelope.terms().nonce;
            self.stored.entries.retain(|earlier| earlier.envelope.terms().nonce != nonce);
            self.stored.entries.push(entry);
        }
        store::replace(&self.path, &self.stored)
    }
}

impl Stored {
    fn read(path: &Path) -> anyhow::Result<Self> {
        Ok(store::read(path)?.unwrap_or_default())
    }

    fn find(&self, ids: &[TxId]) -> Option<&Entry> {
        self.entries.iter().find(|entry| ids.contains(&entry.envelope.id()))
    }
}

fn path(home: &Path, chain: ChainId, sender: Address) -> PathBuf {
    home.join("outbox").join(format!("{chain:.16}")).join(format!("{sender}.json"))
}

/// An envelope in a file is its bytes.
pub(super) mod as_bytes {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
    use sotto_ledger::Envelope;

    pub fn serialize<S: Serializer>(envelope: &Envelope, to: S) -> Result<S::Ok, S::Error> {
        envelope.bytes().serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: From<Envelope>>(
        from: D,
    ) -> Result<T, D::Error> {
        Envelope::parse(Deserialize::deserialize(from)?).map(T::from).map_err(de::Error::custom)
    }
}
