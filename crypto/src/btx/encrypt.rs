//! Encryption, in constant time.

use std::sync::LazyLock;

use blstrs::G1Affine;
use group::CurveAffine;
use rand::CryptoRng;
use zeroize::Zeroizing;

use super::{
    ciphertext::{Binding, Fields, Seed},
    keys::{EncryptionKey, KeyId},
};
use crate::{
    BatchTime, Encryptor, Flaw,
    curve::{Affine, FixedBase, Point},
    kernel::{Fp, Fp12},
    scalars::{hash, hash_to_scalar},
};

/// A table of this width takes two milliseconds to build, so even one encryption can afford it.
const WIDTH: usize = 5;

static GENERATOR: LazyLock<FixedBase<Point<Fp>>> =
    LazyLock::new(|| FixedBase::new(&Affine::from(&G1Affine::generator()).to_point(), WIDTH));

pub(super) struct PreparedKey {
    id: KeyId,
    element: FixedBase<Fp12<Fp>>,
}

impl PreparedKey {
    pub fn new(key: EncryptionKey) -> Self {
        Self { id: key.id, element: FixedBase::new(&key.element, WIDTH) }
    }

    fn seal(
        &self,
        label: &[u8],
        plaintext: &[u8],
        flaw: Option<Flaw>,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u8> {
        let mut entropy = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *entropy);
        // With the message hashed in, a generator that repeats itself still reuses no key or nonce.
        let hedged =
            Zeroizing::new(hash("sotto btx seed", &[&*entropy, &self.id, label, plaintext]));
        let seed: &Seed = &hedged.as_chunks().0[0];
        let binding = Binding::new(&self.id, label);
        let r = Zeroizing::new(binding.randomness(seed));

        let mut contents = Zeroizing::new([seed, plaintext].concat());
        if flaw == Some(Flaw::FalseHint) {
            contents[0] ^= 1;
        }
        let mut payload = binding.payload_key(&self.element.times(&r)).seal(&contents);
        if flaw == Some(Flaw::Undecryptable) {
            payload[0] ^= 1;
        }

        let nonce = Zeroizing::new(hash_to_scalar("sotto btx nonce", &[&*hedged, &payload]));
        let points = Point::to_affine_all(&[GENERATOR.times(&r), GENERATOR.times(&nonce)]);
        let point = points[0].to_bytes();
        let challenge = binding.challenge(&point, &points[1], &payload);
        let response = (*nonce - challenge.to_scalar() * *r).to_bytes_le();
        Fields { point: &point, challenge, response: &response, payload: &payload }.join()
    }
}

impl Encryptor for PreparedKey {
    fn encrypt(
        &self,
        label: &[u8],
        plaintext: &[u8],
        _: BatchTime,
        rng: &mut dyn CryptoRng,
    ) -> Vec<u8> {
        self.seal(label, plaintext, None, rng)
    }

    fn encrypt_flawed(
        &self,
        label: &[u8],
        plaintext: &[u8],
        _: BatchTime,
        flaw: Flaw,
        rng: &mut dyn CryptoRng,
    ) -> Option<Vec<u8>> {
        Some(self.seal(label, plaintext, Some(flaw), rng))
    }
}
