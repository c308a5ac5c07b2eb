//! Key files: a line that gives the kind and format version, then the key.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, anyhow, ensure};
use sotto_types::{
    Blob, SigningKey,
    file::{self, Access},
};
use zeroize::Zeroizing;

const KEY_FORMAT: u32 = 1;

/// One kind of key, and the name of its file in a home.
#[derive(Debug, Clone, Copy)]
pub(super) struct KeyFile {
    pub name: &'static str,
    kind: &'static str,
}

pub(super) const DECRYPTION: KeyFile = KeyFile { name: "decryption.pub", kind: "decryption-key" };
pub(super) const SIGNING: KeyFile = KeyFile { name: "signing.key", kind: "signing-key" };
pub(super) const SHARE: KeyFile = KeyFile { name: "share.key", kind: "key-share" };
pub(super) const FAUCET: KeyFile = KeyFile { name: "faucet.key", kind: "faucet-key" };

impl KeyFile {
    /// A public key can run to many megabytes, so it is stored as it is.
    pub fn write_public(self, home: &Path, key: &[u8]) -> anyhow::Result<()> {
        self.write(home, key, Access::Public)
    }

    /// A secret is stored in hexadecimal, so that it can pass through a secrets manager.
    pub fn write_secret(self, home: &Path, key: &[u8]) -> anyhow::Result<()> {
        let mut text = Zeroizing::new(vec![b'\n'; 2 * key.len() + 1]);
        hex::encode_to_slice(key, &mut text[..2 * key.len()])?;
        self.write(home, &text, Access::Secret)
    }

    pub fn read_public(self, home: &Path) -> anyhow::Result<Blob> {
        super::read(&home.join(self.name), |bytes| Ok(self.body(bytes)?.into()))
    }

    pub fn read_secret(self, home: &Path) -> anyhow::Result<Zeroizing<Vec<u8>>> {
        let path = home.join(self.name);
        super::read(&path, |bytes| {
            // Group access passes: Kubernetes grants it to every mounted secret.
            let is_private = fs::metadata(&path)?.permissions().mode() & 0o007 == 0;
            ensure!(is_private, "every user can read this secret; run `chmod 600` on it");
            let text = self.body(bytes)?.trim_ascii();
            let mut key = Zeroizing::new(vec![0; text.len() / 2]);
            // The library's message would quote a character of the secret.
            hex::decode_to_slice(text, &mut key).map_err(|_| anyhow!("it is not hexadecimal"))?;
            Ok(key)
        })
    }

    pub fn read_signing_key(self, home: &Path) -> anyhow::Result<SigningKey> {
        let seed = self.read_secret(home)?;
        let seed = seed[..].try_into().ok();
        seed.map(SigningKey::from_seed)
            .with_context(|| format!("{} does not hold 32 bytes", home.join(self.name).display()))
    }

    fn write(self, home: &Path, body: &[u8], access: Access) -> anyhow::Result<()> {
        let header = format!("sotto {} {KEY_FORMAT}\n", self.kind);
        let bytes = Zeroizing::new([header.as_bytes(), body].concat());
        let path = home.join(self.name);
        file::create(&path, &bytes, access).with_context(|| super::cannot_write(&path))
    }

    fn body(self, bytes: &[u8]) -> anyhow::Result<&[u8]> {
        let prefix = format!("sotto {} ", self.kind);
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let parts = bytes.strip_prefix(prefix.as_bytes()).and_then(|rest| {
            let (line, body) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            Some((str::from_utf8(line).ok()?.trim().parse().ok()?, body))
        });
        let (format, body) =
            parts.with_context(|| format!("its first line is not \"{prefix}{KEY_FORMAT}\""))?;
        super::check_format(format, KEY_FORMAT)?;
        Ok(body)
    }
}
