//! Small JSON files that start with a format version, and are private and written atomically.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::Path,
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sotto_types::file::{self, Access};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    body: T,
}

/// Gives `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Option<T>> {
    let parse = |text: String| {
        let text = text.trim_start_matches('\u{feff}');
        let Versioned { format, body: () } = serde_json::from_str(text)?;
        ensure!(format == FORMAT, "it has format version {format}; this program reads {FORMAT}");
        Ok(Some(serde_json::from_str(text)?))
    };
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text.map_err(anyhow::Error::from).and_then(parse),
    }
    .with_context(|| format!("cannot read {}", path.display()))
}

/// Fails if the file exists.
pub fn create(path: &Path, body: &impl Serialize) -> anyhow::Result<()> {
    write(path, body, file::create)
}

pub fn replace(path: &Path, body: &impl Serialize) -> anyhow::Result<()> {
    write(path, body, file::replace)
}

/// Takes the lock that guards `path`, unless another process has it. Dropping the file frees it.
pub(crate) fn try_lock(path: &Path) -> anyhow::Result<Option<File>> {
    let lock = |file: File| match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    };
    (path.parent().map_or(Ok(()), file::create_folder))
        .and_then(|()| File::create(path.with_extension("lock")))
        .and_then(lock)
        .with_context(|| format!("cannot lock {}", path.display()))
}

fn write(
    path: &Path,
    body: &impl Serialize,
    put: fn(&Path, &[u8], Access) -> io::Result<()>,
) -> anyhow::Result<()> {
    let text = serde_json::to_string_pretty(&Versioned { format: FORMAT, body })? + "\n";
    (path.parent().map_or(Ok(()), file::create_folder))
        .and_then(|()| put(path, text.as_bytes(), Access::Secret))
        .with_context(|| format!("cannot write {}", path.display()))
}
