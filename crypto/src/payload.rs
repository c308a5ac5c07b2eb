//! From a pad in the target group to bytes: HKDF-SHA-256, then AES-256-GCM.

use aes_gcm::{Aes256Gcm, KeyInit, Nonce, aead::Aead};
use hkdf::Hkdf;
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::kernel::{Fp, Fp12};

pub(crate) const TAG_BYTES: usize = 16;

/// A key for one payload, which is why its nonce can be zero.
pub(crate) struct PayloadKey(Aes256Gcm);

impl PayloadKey {
    pub fn derive(pad: &Fp12<Fp>, info: &[u8]) -> Self {
        let pad = Zeroizing::new(pad.to_bytes());
        let mut key = Zeroizing::new([0; 32]);
        Hkdf::<Sha256>::new(Some(b"sotto payload key"), &*pad)
            .expand(info, &mut *key)
            .expect("HKDF can give 32 bytes");
        Self(Aes256Gcm::new((&*key).into()))
    }

    pub fn seal(self, plaintext: &[u8]) -> Vec<u8> {
        self.0.encrypt(&Nonce::default(), plaintext).expect("a payload is shorter than 64 GiB")
    }

    pub fn open(self, sealed: &[u8]) -> Option<Vec<u8>> {
        self.0.decrypt(&Nonce::default(), sealed).ok()
    }
}
