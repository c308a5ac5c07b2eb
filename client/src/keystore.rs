//! Keys on disk, one file each, encrypted with AES-256-GCM under an Argon2id hash of a password.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
    str::FromStr,
};

use aes_gcm::{
    Aes256Gcm, KeyInit,
    aead::{Aead, Payload},
};
use anyhow::{Context, anyhow, bail, ensure};
use argon2::{Algorithm, Argon2, Params, Version};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use sotto_ledger::Address;
use sotto_types::{Blob, Signer, SigningKey};
use zeroize::Zeroizing;

use crate::{Exit, store};

const MAX_NAME_CHARS: usize = 64;
/// The second choice of RFC 9106, in one lane.
const COST: Cost = Cost { memory_kib: 64 << 10, passes: 3 };
/// A damaged file must not exhaust memory or hang the wallet.
const MAX_COST: Cost = Cost { memory_kib: 2 << 20, passes: 16 };

/// Safe as a file name and in a shell, and never mistaken for an address.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct KeyName(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "a key's name is 1 to {MAX_NAME_CHARS} letters, digits, '-' and '_', and starts with a letter \
     or digit, but not with \"sotto1\" as an address does"
)]
pub struct BadKeyName;

pub struct Keystore {
    folder: PathBuf,
}

/// A key as it is stored. Its address can be read without the password.
#[derive(Serialize, Deserialize)]
pub struct LockedKey {
    pub address: Address,
    argon2id: Cost,
    salt: Blob,
    nonce: Blob,
    ciphertext: Blob,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cost {
    memory_kib: u32,
    passes: u32,
}

impl Keystore {
    pub fn new(home: &Path) -> Self {
        Self { folder: home.join("keys") }
    }

    pub fn path(&self, name: &KeyName) -> PathBuf {
        self.folder.join(format!("{name}.json"))
    }

    /// Fails if `name` is taken. Lets a caller find out before it asks for secrets.
    pub fn check_free(&self, name: &KeyName) -> anyhow::Result<()> {
        let path = self.path(name);
        ensure!(!path.exists(), "the key {name} already exists, in {}", path.display());
        Ok(())
    }

    /// Never replaces a key, even in a race with another process.
    pub fn add(&self, name: &KeyName, key: &SigningKey, password: &str) -> anyhow::Result<Address> {
        self.check_free(name)?;
        let locked = LockedKey::lock(key, password)?;
        store::create(&self.path(name), &locked)?;
        Ok(locked.address)
    }

    pub fn get(&self, name: &KeyName) -> anyhow::Result<LockedKey> {
        store::read(&self.path(name))?.ok_or_else(|| {
            Exit::Usage.because(format!(
                "there is no key {name} in {}; `sotto wallet new {name}` makes one",
                self.folder.display()
            ))
        })
    }

    pub fn names(&self) -> anyhow::Result<Vec<KeyName>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let name = |entry: io::Result<fs::DirEntry>| {
            entry.ok()?.file_name().to_str()?.strip_suffix(".json")?.parse().ok()
        };
        let mut names: Vec<_> = entries.filter_map(name).collect();
        names.sort();
        Ok(names)
    }
}

impl LockedKey {
    fn lock(key: &SigningKey, password: &str) -> anyhow::Result<Self> {
        let address = Address(key.public_key());
        let (salt, nonce): ([u8; 16], [u8; 12]) = rand::rng().random();
        let ciphertext = cipher(password, &salt, COST)?
            .encrypt(&nonce.into(), Payload { msg: key.seed(), aad: &address.0.0 })
            .map_err(|_| anyhow!("cannot encrypt the key"))?;
        Ok(Self {
            address,
            argon2id: COST,
            salt: salt[..].into(),
            nonce: nonce[..].into(),
            ciphertext: ciphertext.into(),
        })
    }

    pub fn unlock(&self, password: &str) -> anyhow::Result<SigningKey> {
        let wrong = || anyhow!("wrong password, or the key's file has been changed");
        let nonce: [u8; 12] = self.nonce[..].try_into().map_err(|_| wrong())?;
        let seed = cipher(password, &self.salt, self.argon2id)?
            .decrypt(&nonce.into(), Payload { msg: &self.ciphertext, aad: &self.address.0.0 })
            .map(Zeroizing::new)
            .map_err(|_| wrong())?;
        Ok(SigningKey::from_seed(seed[..].try_into().map_err(|_| wrong())?))
    }
}

fn cipher(password: &str, salt: &[u8], cost: Cost) -> anyhow::Result<Aes256Gcm> {
    if cost.memory_kib > MAX_COST.memory_kib || cost.passes > MAX_COST.passes {
        bail!(
            "the key's file asks for more than the limit of {} KiB and {} passes of Argon2id",
            MAX_COST.memory_kib,
            MAX_COST.passes
        );
    }
    let mut key = Zeroizing::new([0; 32]);
    Params::new(cost.memory_kib, cost.passes, 1, None)
        .map(|params| Argon2::new(Algorithm::Argon2id, Version::V0x13, params))
        .and_then(|argon2| argon2.hash_password_into(password.as_bytes(), salt, &mut *key))
        .map_err(|error| anyhow!("cannot hash the password: {error}"))?;
    Ok(Aes256Gcm::new((&*key).into()))
}

impl KeyName {
    pub(crate) fn resembles_address(text: &str) -> bool {
        text.trim().to_ascii_lowercase().starts_with("sotto1")
    }
}

impl FromStr for KeyName {
    type Err = BadKeyName;

    fn from_str(text: &str) -> Result<Self, BadKeyName> {
        let valid = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
            && text.len() <= MAX_NAME_CHARS
            && !Self::resembles_address(text);
        if valid { Ok(Self(text.to_owned())) } else { Err(BadKeyName) }
    }
}

impl fmt::Display for KeyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
