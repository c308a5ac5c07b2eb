//! The folder that a deployment is written to: all of it, or nothing.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, ensure};
use serde::Serialize;
use sotto_types::file::{self, Access};

/// An empty folder, held by this process. Unless it is kept, it is emptied again when dropped.
pub struct Out {
    path: PathBuf,
    is_kept: bool,
    _lock: File,
}

impl Out {
    pub fn claim(path: &Path) -> anyhow::Result<Self> {
        let failed = |error| cannot_write(path, error);
        let lock = file::create_folder(path).and_then(|()| File::open(path)).map_err(failed)?;
        let is_free =
            lock.try_lock().is_ok() && fs::read_dir(path).map_err(failed)?.next().is_none();
        ensure!(
            is_free,
            "{} is in use or not empty, and keys are never overwritten: choose another --out, or \
             delete the folder if its chain is finished",
            path.display()
        );
        set_mode(path, 0o700).map_err(failed)?;
        Ok(Self { path: path.into(), is_kept: false, _lock: lock })
    }

    pub fn keep(mut self) {
        self.is_kept = true;
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn public(&self, name: &str, bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
        self.write(name, bytes.as_ref(), Access::Public, 0o644)
    }

    pub fn program(&self, name: &str, bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
        self.write(name, bytes.as_ref(), Access::Public, 0o755)
    }

    pub fn secret(&self, name: &str, bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
        self.write(name, bytes.as_ref(), Access::Secret, 0o600)
    }

    pub fn json(&self, name: &str, value: &impl Serialize) -> anyhow::Result<()> {
        self.public(name, serde_json::to_string_pretty(value)? + "\n")
    }

    /// Modes do not follow the umask, since other users read these files inside containers.
    fn write(&self, name: &str, bytes: &[u8], access: Access, mode: u32) -> anyhow::Result<()> {
        let path = self.join(name);
        let write = || {
            for folder in path.ancestors().skip(1).take(name.matches('/').count()) {
                file::create_folder(folder)?;
                set_mode(folder, 0o755)?;
            }
            file::create(&path, bytes, access)?;
            set_mode(&path, mode)
        };
        write().map_err(|error| cannot_write(&path, error))
    }
}

impl Drop for Out {
    fn drop(&mut self) {
        if self.is_kept {
            return;
        }
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            // What cannot be deleted makes the next run refuse the folder.
            let _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
        }
    }
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn cannot_write(path: &Path, error: io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {error}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_deployment_holds_its_folder_and_leaves_no_secret() {
        let folder = tempfile::tempdir().unwrap();
        let out = Out::claim(folder.path()).unwrap();
        assert!(Out::claim(folder.path()).is_err());
        out.secret("secrets/a", "key").unwrap();
        out.public("README.md", "text").unwrap();
        drop(out);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
