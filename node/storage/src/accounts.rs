//! The accounts in sled, as they were at the latest checkpoint.
//!
//! sled's atomic batches leak memory with every key written, so a checkpoint writes its accounts
//! one by one and itself last. Each account keeps its previous value beside the new one, which
//! makes a checkpoint that a crash interrupted invisible.

use std::{
    collections::BTreeMap,
    fs::File,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use sotto_ledger::{Account, AccountIndex, Allocation, Amount, Ledger};
use sotto_types::{Height, StateRoot, codec};

use crate::activity::Heads;

const STORE_FORMAT: u32 = 1;
const CACHE_BYTES: u64 = 8 << 20;
/// Sorts before the accounts, whose keys are their indexes in big-endian.
const CHECKPOINT_KEY: &[u8] = b"";

/// How far the store has followed the archive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// Tells the archive file from any other.
    pub archive_salt: [u8; 32],
    pub genesis_root: StateRoot,
    pub height: Height,
    pub transactions: u64,
    /// In the index of activity.
    pub entries: u64,
    pub burned: Amount,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub account: Account,
    /// The account's latest entry in the index of activity.
    pub head: u64,
}

#[derive(Serialize, Deserialize)]
struct Versions {
    /// The height of the checkpoint that wrote `latest`.
    height: Height,
    latest: Stored,
    previous: Option<Stored>,
}

/// Holds only the accounts that have changed since the genesis.
pub(crate) struct Accounts {
    db: sled::Db,
    saved: Height,
}

impl Versions {
    fn at(&self, checkpoint: Height) -> Option<Stored> {
        if self.height <= checkpoint { Some(self.latest) } else { self.previous }
    }
}

impl Accounts {
    /// Also gives the latest checkpoint, if there has been one.
    pub fn open(path: &Path) -> anyhow::Result<(Self, Option<Checkpoint>)> {
        wait_for_release(path);
        let db = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).open()?;
        let stored = db.get(CHECKPOINT_KEY)?.map(|bytes| {
            let (format, checkpoint): (u32, _) = codec::decode_prefix(&bytes)?;
            ensure!(format == STORE_FORMAT, "it has format version {format}, not {STORE_FORMAT}");
            Ok(codec::decode::<Checkpoint>(checkpoint)?)
        });
        let checkpoint = stored.transpose()?;
        Ok((Self { db, saved: checkpoint.unwrap_or_default().height }, checkpoint))
    }

    /// Compare the ledger's root with the archive's before using it.
    pub fn load(&self, opening: &[Allocation], burned: Amount) -> anyhow::Result<(Ledger, Heads)> {
        let mut accounts: Vec<_> = opening.iter().copied().map(Account::from).collect();
        let mut heads = Heads::default();
        for entry in self.db.range([0u8; 8]..) {
            let (key, value) = entry?;
            let index = u64::from_be_bytes(key[..].try_into()?) as usize;
            let Some(Stored { account, head }) = codec::decode::<Versions>(&value)?.at(self.saved)
            else {
                continue;
            };
            ensure!(index <= accounts.len(), "an account is missing");
            heads.set(AccountIndex(index), head);
            match accounts.get_mut(index) {
                Some(known) => *known = account,
                None => accounts.push(account),
            }
        }
        Ok((Ledger::restore(accounts, burned), heads))
    }

    pub fn save(
        &mut self,
        changed: &BTreeMap<AccountIndex, Stored>,
        checkpoint: Checkpoint,
    ) -> anyhow::Result<()> {
        self.write(changed, checkpoint.height)?;
        self.db.insert(CHECKPOINT_KEY, codec::encode(&(STORE_FORMAT, checkpoint)))?;
        self.db.flush()?;
        self.saved = checkpoint.height;
        Ok(())
    }

    fn write(
        &self,
        changed: &BTreeMap<AccountIndex, Stored>,
        height: Height,
    ) -> anyhow::Result<()> {
        for (index, &latest) in changed {
            let key = (index.0 as u64).to_be_bytes();
            let old =
                self.db.get(key)?.map(|bytes| codec::decode::<Versions>(&bytes)).transpose()?;
            let previous = old.and_then(|versions| versions.at(self.saved));
            self.db.insert(key, codec::encode(&Versions { height, latest, previous }))?;
        }
        Ok(())
    }
}

/// sled's threads hold its lock for a moment after it is dropped. If this process has just done
/// so, the lock must not be mistaken for damage.
fn wait_for_release(path: &Path) {
    let is_held = || File::open(path.join("db")).is_ok_and(|file| file.try_lock().is_err());
    let deadline = Instant::now() + Duration::from_secs(10);
    while is_held() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(test)]
mod tests {
    use sotto_ledger::Address;

    use super::*;

    #[test]
    fn checkpoints_that_were_interrupted_are_invisible() {
        let folder = tempfile::tempdir().unwrap();
        let (mut accounts, _) = Accounts::open(folder.path()).unwrap();
        let account = |balance| Stored {
            account: Allocation::new(Address::default(), balance).into(),
            head: 0,
        };
        let changes = |balances: &[u64]| -> BTreeMap<_, _> {
            (0..).map(AccountIndex).zip(balances.iter().copied().map(Amount).map(account)).collect()
        };
        let at = |height| Checkpoint { height: Height(height), ..Checkpoint::default() };
        let balances = |accounts: &Accounts| -> Vec<u64> {
            let (ledger, _) = accounts.load(&[], Amount::ZERO).unwrap();
            ledger.accounts().iter().map(|account| account.balance.0).collect()
        };
        accounts.save(&changes(&[1]), at(10)).unwrap();
        accounts.write(&changes(&[2, 2]), Height(20)).unwrap();
        accounts.write(&changes(&[3, 3]), Height(30)).unwrap();
        assert_eq!(balances(&accounts), [1]);
        accounts.save(&changes(&[4, 4]), at(40)).unwrap();
        assert_eq!(balances(&accounts), [4, 4]);
    }
}
