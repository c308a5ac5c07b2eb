//! From a pad to bytes: HKDF-SHA-256, then AES-256-GCM.

use std::array;

use aes_gcm::{Aes256Gcm, KeyInit, Nonce, aead::Aead};
use hkdf::Hkdf;
use sha2::Sha256;
use zeroize::{Zeroize, Zeroizing};

use crate::{
    curve::Affine,
    kernel::{Fp, Fp12, Packed},
};

pub(crate) const TAG_BYTES: usize = 16;
pub(crate) const LINK_BYTES: usize = 32;

/// A group element that the sender knows, and others only once its batch is opened.
pub(crate) trait Pad: Packed<Kernel = Fp> {
    fn encoding(&self) -> impl AsRef<[u8]> + Zeroize;

    fn wipe(&mut self) {
        (0..Self::PARTS).for_each(|part| self.part_mut(part).0.l.zeroize());
    }
}

impl Pad for Fp12<Fp> {
    fn encoding(&self) -> impl AsRef<[u8]> + Zeroize {
        self.to_bytes()
    }
}

impl Pad for Affine<Fp> {
    fn encoding(&self) -> impl AsRef<[u8]> + Zeroize {
        self.to_bytes()
    }
}

/// A key for one payload, which is why its nonce can be zero.
pub(crate) struct PayloadKey(Zeroizing<[u8; 32]>);

impl PayloadKey {
    pub fn derive(pad: &impl Pad, info: &[u8]) -> Self {
        let pad = Zeroizing::new(pad.encoding());
        let mut key = Zeroizing::new([0; 32]);
        Hkdf::<Sha256>::new(Some(b"sotto payload key"), (*pad).as_ref())
            .expand(info, &mut *key)
            .expect("HKDF can give 32 bytes");
        Self(key)
    }

    /// Wraps `other` in this key, which must seal nothing else.
    pub fn link_to(self, other: &Self) -> [u8; LINK_BYTES] {
        *self.follow(&other.0).0
    }

    /// The key that `link` wraps.
    pub fn follow(self, link: &[u8; LINK_BYTES]) -> Self {
        Self(Zeroizing::new(array::from_fn(|index| self.0[index] ^ link[index])))
    }

    pub fn seal(self, plaintext: &[u8]) -> Vec<u8> {
        let sealed = self.cipher().encrypt(&Nonce::default(), plaintext);
        sealed.expect("a payload is shorter than 64 GiB")
    }

    pub fn open(self, sealed: &[u8]) -> Option<Vec<u8>> {
        self.cipher().decrypt(&Nonce::default(), sealed).ok()
    }

    fn cipher(self) -> Aes256Gcm {
        Aes256Gcm::new((&*self.0).into())
    }
}
