//! Writing whole files so that a crash leaves the old contents or the new, and never a part.

use std::{
    ffi::OsString,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

/// Who may read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Public,
    /// Its owner alone: mode 0600 from the first byte written.
    Secret,
}

/// Writes a new file durably. Fails with [`io::ErrorKind::AlreadyExists`] if `path` exists, even
/// when another process is creating it at the same moment.
pub fn create(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    // Unlike a rename, a link refuses to take the place of an existing file.
    publish(path, bytes, access, |draft| fs::hard_link(draft, path))
}

/// Writes a file durably, in place of any that is at `path`.
pub fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    publish(path, bytes, access, |draft| fs::rename(draft, path))
}

/// Makes a folder and its missing ancestors, durably.
pub fn create_folder(path: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
    fs::create_dir_all(path)?;
    missing.into_iter().try_for_each(sync_entry)
}

/// Whether `name` is that of an unfinished file, which a crash in this module left behind.
pub fn is_draft(name: &str) -> bool {
    name.starts_with('.') && name.ends_with(DRAFT_SUFFIX)
}

const DRAFT_SUFFIX: &str = ".draft";

fn publish(
    path: &Path,
    bytes: &[u8],
    access: Access,
    put_in_place: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let mut name = OsString::from(".");
    name.push(path.file_name().ok_or(io::ErrorKind::InvalidFilename)?);
    name.push(format!(".{:016x}{DRAFT_SUFFIX}", rand::random::<u64>()));
    let draft = path.with_file_name(name);
    let mode = match access {
        Access::Public => 0o644,
        Access::Secret => 0o600,
    };
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&draft)?;
    let placed =
        file.write_all(bytes).and_then(|()| file.sync_all()).and_then(|()| put_in_place(&draft));
    // A rename has already taken the draft away.
    let _ = fs::remove_file(&draft);
    placed.and_then(|()| sync_entry(path))
}

/// A name survives a power loss only once its folder is synced.
fn sync_entry(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    File::open(folder.unwrap_or(Path::new(".")))?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_secret_is_private_and_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        create(&path, b"first", Access::Secret).unwrap();
        let refused = create(&path, b"second", Access::Secret).unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn replacing_swaps_the_contents_and_leaves_no_draft() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("a/b");
        create_folder(&folder).unwrap();
        let path = folder.join("file");
        replace(&path, b"a longer first text", Access::Public).unwrap();
        replace(&path, b"second", Access::Public).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"second");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
