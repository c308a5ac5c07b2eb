//! Cheap imitations of signatures and of the cipher, for running many seeds. They have no
//! security at all, and exist only in this crate: no genesis can select them.

mod cipher;
mod signatures;

use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) use cipher::Cipher;
pub(crate) use signatures::{Key, Signatures};

/// Enough to tell a changed value from the right one.
fn tag(value: impl Hash) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().to_le_bytes()
}
