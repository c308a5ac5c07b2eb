//! Keeps what a key has sent unreadable in the wallet's own files, but to that key.

use aes_gcm::{Aes256Gcm, KeyInit, aead::Aead};
use anyhow::{anyhow, bail};
use serde::Serialize;
use sotto_ledger::{Action, Content};
use sotto_types::{Blob, Digest, SigningKey, TxId, codec};
use zeroize::Zeroizing;

pub(super) struct Veil {
    cipher: Aes256Gcm,
    tag_key: Zeroizing<[u8; 32]>,
}

impl Veil {
    pub fn of(key: &SigningKey) -> Self {
        let derive = |purpose| Zeroizing::new(Digest::of_bytes(purpose, key.seed()).0);
        let cipher = Aes256Gcm::new((&*derive("sotto outbox key")).into());
        Self { cipher, tag_key: derive("sotto journal key") }
    }

    /// `action` must be the one in the envelope `id`, so that no AES-GCM nonce meets two texts.
    pub fn hide(&self, id: TxId, action: &Action) -> anyhow::Result<Blob> {
        let hidden = self.cipher.encrypt(&nonce(id).into(), &action.to_plaintext()[..]);
        Ok(hidden.map_err(|_| anyhow!("cannot encrypt the action"))?.into())
    }

    pub fn reveal(&self, id: TxId, hidden: &[u8]) -> anyhow::Result<Action> {
        let plaintext = self.cipher.decrypt(&nonce(id).into(), hidden).ok();
        match Content::from_plaintext(plaintext.as_deref()) {
            Content::Action(action) => Ok(action),
            _ => bail!("the outbox's copy of {id} has been changed"),
        }
    }

    /// A name for `value`. Unlike a plain hash, it lets no one else test a guess.
    pub fn tag(&self, value: &impl Serialize) -> Digest {
        let keyed = Zeroizing::new([&self.tag_key[..], &codec::encode(value)].concat());
        Digest::of_bytes("sotto journal tag", &keyed)
    }
}

fn nonce(id: TxId) -> [u8; 12] {
    std::array::from_fn(|index| id.0[index])
}
