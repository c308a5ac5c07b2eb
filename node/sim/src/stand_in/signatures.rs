//! A signature is a tag of the key and the statement. Actors sign only with their own keys.

use sotto_types::{PublicKey, Signature, Signer, Statement, Verifier};

use super::tag;

pub(crate) struct Key(pub PublicKey);

pub(crate) struct Signatures;

impl Signer for Key {
    fn public_key(&self) -> PublicKey {
        self.0
    }

    fn sign(&self, statement: &Statement) -> Signature {
        let mut signature = Signature::default();
        signature.0[0].0[..8].copy_from_slice(&tag((self.0, statement.as_bytes())));
        signature
    }
}

impl Verifier for Signatures {
    fn verify(&self, key: &PublicKey, statement: &Statement, signature: &Signature) -> bool {
        Key(*key).sign(statement) == *signature
    }
}
