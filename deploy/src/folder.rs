//! A testnet's folder, and which of the things in it are the testnet's own.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use sotto_client::store;
use sotto_server::home::{self, CONFIG_FILE, DATA_FOLDER};
use sotto_types::file;

use crate::{
    LOG_FILE, Topology,
    topology::{Deal, home_of},
};

/// Written before the homes and deleted after them, so it covers all that a testnet has made.
const RECORD_FILE: &str = "topology.json";
pub const LIVE_FILE: &str = "testnet.json";

/// Held by one `sotto testnet` at a time.
pub struct Folder {
    pub path: PathBuf,
    /// The testnet that is in the folder, if one is.
    pub record: Option<Record>,
    _lock: File,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub base_port: u16,
    pub topology: Topology,
}

impl Folder {
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let failed = || format!("cannot use the folder {}", path.display());
        let path = file::create_folder(path).and_then(|()| path.canonicalize());
        let path = path.with_context(failed)?;
        let lock = File::open(&path).with_context(failed)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("a testnet is running in {}", path.display()),
            locked => locked.with_context(failed)?,
        }
        let folder = Self { record: store::read(&path.join(RECORD_FILE))?, path, _lock: lock };
        folder.withdraw()?;
        Ok(folder)
    }

    pub fn create(&mut self, record: Record, deal: &Deal) -> anyhow::Result<()> {
        let live = Some(self.path.join(LIVE_FILE)).filter(|file| file.exists());
        let is_taken = |home: &PathBuf| !home::is_vacant(home) || home.join(LOG_FILE).exists();
        if let Some(taken) = self.homes(&record).into_iter().find(is_taken).or(live) {
            bail!(
                "{} is in the way, and no testnet made it: choose another --dir",
                taken.display()
            );
        }
        store::create(&self.path.join(RECORD_FILE), &record)?;
        let base_port = self.record.insert(record).base_port;
        deal.write_homes(&self.path, base_port)
    }

    pub fn check_whole(&self, record: &Record) -> anyhow::Result<()> {
        for config in self.homes(record).iter().map(|home| home.join(CONFIG_FILE)) {
            ensure!(config.exists(), "{} is missing; --reset starts a new chain", config.display());
        }
        Ok(())
    }

    /// Fails if someone has started one of the testnet's nodes by hand, and it still runs.
    pub fn check_idle(&self) -> anyhow::Result<()> {
        for home in self.record.iter().flat_map(|record| self.homes(record)) {
            ensure!(!is_in_use(&home), "a node is running in {}: stop it first", home.display());
        }
        Ok(())
    }

    /// Deletes the testnet. Whatever else is in the folder or its homes stays.
    pub fn reset(&mut self) -> anyhow::Result<()> {
        let Some(record) = self.record.take() else { return Ok(()) };
        for home in self.homes(&record) {
            home::remove(&home)?;
            remove(&home.join(LOG_FILE))?;
            // It fails if the home holds anything else.
            let _ = fs::remove_dir(home);
        }
        remove(&self.path.join(RECORD_FILE))
    }

    /// Tells scripts that the chain is live, until [`Folder::withdraw`].
    pub fn publish(&self, live: &impl Serialize) -> anyhow::Result<()> {
        store::replace(&self.path.join(LIVE_FILE), live)
    }

    pub fn withdraw(&self) -> anyhow::Result<()> {
        self.record.as_ref().map_or(Ok(()), |_| remove(&self.path.join(LIVE_FILE)))
    }

    fn homes(&self, record: &Record) -> Vec<PathBuf> {
        (0..record.topology.nodes()).map(|node| home_of(&self.path, node)).collect()
    }
}

/// A running node holds a lock on its data folder.
fn is_in_use(home: &Path) -> bool {
    let data = File::open(home.join(DATA_FOLDER));
    data.is_ok_and(|data| matches!(data.try_lock(), Err(TryLockError::WouldBlock)))
}

fn remove(path: &Path) -> anyhow::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot delete {}", path.display())),
    }
}
