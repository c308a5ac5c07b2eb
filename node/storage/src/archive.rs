//! The archive of executed blocks, and keeping the store in step with it.

use std::{
    collections::BTreeMap,
    fs, panic,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, anyhow, bail, ensure};
use sotto_ledger::{AccountIndex, Changes, Genesis, Ledger};
use sotto_replica::ArchivedBlock;
use sotto_types::{
    StateRoot, codec,
    file::{self, Access},
};

use crate::{
    ARCHIVE_FILE, DataFolder, History, STORE_FOLDER,
    accounts::{Accounts, Checkpoint, Stored},
    activity::Heads,
    frame::{Frame, LogError, LogKind},
    history,
    journal::cannot_write,
    log::{LogReader, LogWriter, new_log},
};

/// The store is synced after this many blocks and transactions together, which bounds what a
/// start must replay.
const CHECKPOINT_INTERVAL: u64 = 4096;

const REMEDY: &str = "Delete it and the store folder beside it, keep the journal, and start the \
    node again: it fetches the blocks from its peers";

pub struct Archive {
    path: PathBuf,
    writer: LogWriter,
    store: Store,
}

/// An archive, and the state after its last block.
pub struct Restored {
    pub archive: Archive,
    pub ledger: Ledger,
    /// `None` if the archive is empty.
    pub last: Option<ArchivedBlock>,
    /// How many blocks the store was behind.
    pub replayed_blocks: u64,
}

struct Store {
    path: PathBuf,
    history: Arc<History>,
    accounts: Accounts,
    saved: Checkpoint,
    /// Since the checkpoint.
    changed: BTreeMap<AccountIndex, Stored>,
}

impl Archive {
    /// Drops a torn last block. A store that is behind, missing or damaged is brought up to date.
    pub fn open(folder: &DataFolder, genesis: &Genesis) -> anyhow::Result<Restored> {
        let (path, store) = (folder.join(ARCHIVE_FILE), folder.join(STORE_FOLDER));
        let chain = genesis.chain.id();
        if !path.exists() {
            let bytes = new_log::<ArchivedBlock>(LogKind::Archive, chain, [])?;
            file::create(&path, &bytes, Access::Public).with_context(|| cannot_write(&path))?;
        }
        let explain = |error: anyhow::Error| match error.downcast_ref() {
            Some(LogError::Damaged(_)) => {
                anyhow!("cannot use {}: {error}. {REMEDY}", path.display())
            }
            _ => error.context(format!("cannot use {}", path.display())),
        };
        let log = LogReader::open(&path, LogKind::Archive, chain).map_err(|e| explain(e.into()))?;
        let restore = || Self::restore(&path, &log, &store, genesis);
        // sled panics on some kinds of damage.
        let restored = panic::catch_unwind(panic::AssertUnwindSafe(restore));
        let restored = restored.unwrap_or_else(|_| Err(anyhow!("sled panicked")));
        restored.or_else(|reason| {
            tracing::warn!(reason = format!("{reason:#}"), "rebuilding the store from the archive");
            fs::remove_dir_all(&store).with_context(|| cannot_write(&store))?;
            restore().map_err(explain)
        })
    }

    /// Returns once the block is durable and can be read. After a failure, write nothing more.
    pub fn append(&mut self, block: &ArchivedBlock, changes: Changes) -> anyhow::Result<()> {
        let payload = codec::encode(block);
        let offset = self.writer.append(&payload).with_context(|| cannot_write(&self.path))?;
        self.store.push(block, &Frame { offset, payload }, changes)
    }

    pub fn history(&self) -> Arc<History> {
        self.store.history.clone()
    }

    /// The state root before the first block.
    pub fn genesis_root(&self) -> StateRoot {
        self.store.saved.genesis_root
    }

    fn restore(
        path: &Path,
        log: &LogReader,
        store: &Path,
        genesis: &Genesis,
    ) -> anyhow::Result<Restored> {
        let (mut store, mut ledger) = Store::open(store, log, genesis)?;
        let (mut last, end) = store.history.check_end()?;
        let root = last.as_ref().map_or(store.saved.genesis_root, |last| last.state_root);
        ensure!(ledger.root() == root, "its accounts do not give the archive's state root");
        let saved = store.saved.height;
        let writer = log.recover(end, |frame| {
            let block = history::decode(&frame, store.history.height().next())?;
            let changes = block.replay(&mut ledger).or(Err(LogError::Damaged(frame.offset)))?;
            store.push(last.insert(block), &frame, changes)
        })?;
        let replayed_blocks = store.history.height().steps_from(saved);
        Ok(Restored {
            archive: Self { path: path.into(), writer, store },
            ledger,
            last,
            replayed_blocks,
        })
    }
}

impl Store {
    fn open(path: &Path, log: &LogReader, genesis: &Genesis) -> anyhow::Result<(Self, Ledger)> {
        file::create_folder(path)?;
        let archive_salt = log.framing.salt;
        let (mut accounts, saved) = Accounts::open(&path.join("accounts"))?;
        let (saved, (ledger, heads)) = match saved {
            Some(saved) if saved.archive_salt != archive_salt => bail!("it is another archive's"),
            Some(saved) => (saved, accounts.load(&genesis.accounts, saved.burned)?),
            None if fs::read_dir(path)?.count() > 1 => bail!("its accounts are missing"),
            None => {
                let ledger = Ledger::new(&genesis.accounts);
                let first = Checkpoint {
                    archive_salt,
                    genesis_root: ledger.root(),
                    ..Checkpoint::default()
                };
                accounts.save(&BTreeMap::new(), first)?;
                (first, (ledger, Heads::default()))
            }
        };
        let history = Arc::new(History::open(log.clone(), path, &saved, heads)?);
        Ok((Self { path: path.into(), history, accounts, saved, changed: BTreeMap::new() }, ledger))
    }

    fn push(
        &mut self,
        block: &ArchivedBlock,
        frame: &Frame,
        changes: Changes,
    ) -> anyhow::Result<()> {
        let failed = || cannot_write(&self.path);
        let entries = self.history.push(block, frame, &changes).with_context(failed)?;
        for (index, account) in changes.accounts {
            self.changed.insert(index, Stored { account, head: self.history.head(index) });
        }
        let (height, transactions) = (self.history.height(), self.history.transactions());
        let unsaved = height.steps_from(self.saved.height) + transactions - self.saved.transactions;
        if unsaved >= CHECKPOINT_INTERVAL {
            // The checkpoint vouches for the indexes, so they go first.
            self.history.sync().with_context(failed)?;
            self.saved =
                Checkpoint { height, transactions, entries, burned: changes.burned, ..self.saved };
            self.accounts
                .save(&std::mem::take(&mut self.changed), self.saved)
                .with_context(failed)?;
        }
        Ok(())
    }
}
