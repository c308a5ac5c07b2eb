//! A node's data folder, which one process holds at a time.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use sotto_types::file;

pub const JOURNAL_FILE: &str = "journal";
pub const ARCHIVE_FILE: &str = "archive";
/// All of it can be made again from the archive.
pub const STORE_FOLDER: &str = "store";

/// The lock on a data folder. The kernel releases it however the process ends.
pub struct DataFolder {
    path: PathBuf,
    _lock: File,
}

impl DataFolder {
    /// Makes the folder if it is missing.
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let cannot_use = || format!("cannot use {}", path.display());
        file::create_folder(path).with_context(cannot_use)?;
        // Locking the folder itself leaves no lock file for anyone to delete.
        let lock = File::open(path).with_context(cannot_use)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another node is already running on {}; stop it first", path.display())
            }
            other => other.with_context(cannot_use)?,
        }
        for entry in fs::read_dir(path).with_context(cannot_use)?.flatten() {
            if file::is_draft(&entry.file_name().to_string_lossy()) {
                fs::remove_file(entry.path()).with_context(cannot_use)?;
            }
        }
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }
}
