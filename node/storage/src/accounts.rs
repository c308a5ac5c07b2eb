//! The accounts in sled, as they were at the latest checkpoint.
//!
//! sled spends microseconds on each key that it writes or reads at a start, so accounts are kept
//! many to a key, in a queue of numbered segments where later ones overrule earlier ones. A
//! checkpoint adds its changes at the back, and drops some segments at the front after moving what
//! is still current in them. It names the queue's ends and is written last, which makes one that
//! a crash interrupted invisible.

use std::{
    collections::BTreeMap,
    fs::File,
    ops::Range,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sotto_ledger::{Account, AccountIndex, Allocation, Amount, Ledger};
use sotto_types::{Height, StateRoot, codec};

use crate::activity::Heads;

const STORE_FORMAT: u32 = 2;
const CACHE_BYTES: u64 = 8 << 20;
/// Sorts before the segments, whose keys are their numbers in big-endian.
const CHECKPOINT_KEY: &[u8] = b"";
/// sled writes about 16 values together, and past 128 KiB to a file that it never syncs.
const SEGMENT_ACCOUNTS: usize = 64;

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

type Segment = Vec<(AccountIndex, Stored)>;

/// Holds only the accounts that have changed since the genesis.
pub(crate) struct Accounts {
    db: sled::Db,
    queue: Range<u64>,
    /// For each account, the segment with its current value.
    current: Vec<u64>,
}

impl Accounts {
    /// Also gives the latest checkpoint, if there has been one. Then load before saving.
    pub fn open(path: &Path) -> anyhow::Result<(Self, Option<Checkpoint>)> {
        wait_for_release(path);
        let db = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).open()?;
        let stored = db.get(CHECKPOINT_KEY)?.map(|bytes| {
            let (format, rest): (u32, _) = codec::decode_prefix(&bytes)?;
            ensure!(format == STORE_FORMAT, "it has format version {format}, not {STORE_FORMAT}");
            Ok(codec::decode::<(Checkpoint, Range<u64>)>(rest)?)
        });
        let (checkpoint, queue) = stored.transpose()?.unzip();
        Ok((Self { db, queue: queue.unwrap_or_default(), current: Vec::new() }, checkpoint))
    }

    /// Compare the ledger's root with the archive's before using it.
    pub fn load(
        &mut self,
        opening: &[Allocation],
        burned: Amount,
    ) -> anyhow::Result<(Ledger, Heads)> {
        let mut accounts: Vec<_> = opening.iter().copied().map(Account::from).collect();
        let mut heads = Heads::default();
        let most = opening.len() + SEGMENT_ACCOUNTS * self.queue.clone().count();
        for number in self.queue.clone() {
            for (index, Stored { account, head }) in self.segment(number)? {
                ensure!(index.0 < most, "an account is missing");
                // Any gap is filled by a later segment, or else spoils the root.
                accounts.resize(accounts.len().max(index.0 + 1), account);
                accounts[index.0] = account;
                heads.set(index, head);
                self.set_current(index, number);
            }
        }
        Ok((Ledger::restore(accounts, burned), heads))
    }

    pub fn save(
        &mut self,
        changed: &BTreeMap<AccountIndex, Stored>,
        checkpoint: Checkpoint,
    ) -> anyhow::Result<()> {
        self.write(changed)?;
        self.db.insert(CHECKPOINT_KEY, codec::encode(&(STORE_FORMAT, checkpoint, &self.queue)))?;
        for key in self.db.range([0; 8]..self.queue.start.to_be_bytes()).keys() {
            self.db.remove(key?)?;
        }
        self.db.flush()?;
        Ok(())
    }

    fn write(&mut self, changed: &BTreeMap<AccountIndex, Stored>) -> anyhow::Result<()> {
        let mut entries: Segment = changed.iter().map(|(index, new)| (*index, *new)).collect();
        // Dropping twice what is added keeps the queue within a few times the accounts' own size.
        let added = changed.len().div_ceil(SEGMENT_ACCOUNTS);
        let allowed = 2 * self.current.len().div_ceil(SEGMENT_ACCOUNTS);
        let excess = self.queue.clone().count().saturating_sub(allowed);
        for number in self.queue.clone().take(excess.min(2 * added)) {
            let is_current = |(index, _): &(AccountIndex, _)| {
                self.current.get(index.0) == Some(&number) && !changed.contains_key(index)
            };
            entries.extend(self.segment(number)?.into_iter().filter(is_current));
            self.queue.start += 1;
        }
        for segment in entries.chunks(SEGMENT_ACCOUNTS) {
            self.db.insert(self.queue.end.to_be_bytes(), codec::encode(segment))?;
            segment.iter().for_each(|(index, _)| self.set_current(*index, self.queue.end));
            self.queue.end += 1;
        }
        Ok(())
    }

    fn segment(&self, number: u64) -> anyhow::Result<Segment> {
        Ok(codec::decode(&self.db.get(number.to_be_bytes())?.context("accounts are missing")?)?)
    }

    fn set_current(&mut self, account: AccountIndex, segment: u64) {
        self.current.resize(self.current.len().max(account.0 + 1), 0);
        self.current[account.0] = segment;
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
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    use sotto_ledger::Address;

    use super::*;

    fn changes(balances: impl IntoIterator<Item = (usize, u64)>) -> BTreeMap<AccountIndex, Stored> {
        let account = |balance| Allocation::new(Address::default(), Amount(balance)).into();
        let change =
            |(index, balance)| (AccountIndex(index), Stored { account: account(balance), head: 0 });
        balances.into_iter().map(change).collect()
    }

    fn reopen(accounts: Accounts, path: &Path) -> (Accounts, Vec<u64>) {
        drop(accounts);
        let (mut accounts, _) = Accounts::open(path).unwrap();
        let (ledger, _) = accounts.load(&[], Amount::ZERO).unwrap();
        (accounts, ledger.accounts().iter().map(|account| account.balance.0).collect())
    }

    #[test]
    fn checkpoints_that_were_interrupted_are_invisible() {
        let folder = tempfile::tempdir().unwrap();
        let (mut accounts, _) = Accounts::open(folder.path()).unwrap();
        // Enough of them that the interrupted one has begun to drop segments.
        for balance in 1..=9 {
            accounts.save(&changes([(0, balance)]), Checkpoint::default()).unwrap();
        }
        accounts.write(&changes((0..200).map(|index| (index, 2)))).unwrap();
        let (mut accounts, balances) = reopen(accounts, folder.path());
        assert_eq!(balances, [9]);
        accounts.save(&changes([(1, 4)]), Checkpoint::default()).unwrap();
        assert_eq!(reopen(accounts, folder.path()).1, [9, 4]);
    }

    #[test]
    fn the_queue_stays_short_and_keeps_accounts_that_never_change_again() {
        let (folder, mut rng) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(1));
        let (mut accounts, _) = Accounts::open(folder.path()).unwrap();
        let mut expected: Vec<u64> = (0..50 * SEGMENT_ACCOUNTS as u64).collect();
        accounts.save(&changes((0..).zip(expected.clone())), Checkpoint::default()).unwrap();
        for round in 1..=200 {
            let count = rng.random_range(0..1000);
            let changed = changes((0..count).map(|_| (rng.random_range(1000..2000), round)));
            changed.keys().for_each(|index| expected[index.0] = round);
            accounts.save(&changed, Checkpoint::default()).unwrap();
            assert!(accounts.db.len() <= 3 * 50, "{} keys", accounts.db.len());
            if round % 50 == 0 {
                let balances;
                (accounts, balances) = reopen(accounts, folder.path());
                assert!(balances == expected);
            }
        }
    }
}
