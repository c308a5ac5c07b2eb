//! Recovery phrases, and the key that each one stands for.

use std::str::FromStr;

use bip39::{Language, Mnemonic};
use rand::CryptoRng;
use sotto_types::{Digest, SigningKey};
use zeroize::Zeroizing;

/// A BIP-39 phrase in English. It has no `Debug` or `Display`, so it cannot reach a log.
pub struct Phrase(Mnemonic);

/// Never quotes a word: the other words may be right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PhraseError {
    #[error("a recovery phrase has 12, 15, 18, 21 or 24 words, not {0}")]
    Length(usize),
    #[error("word {0} of the recovery phrase is not in the BIP-39 English list")]
    Word(usize),
    #[error("the recovery phrase fails its checksum: a word is wrong or out of order")]
    Checksum,
}

impl Phrase {
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        let mut entropy = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *entropy);
        Self(Mnemonic::from_entropy(&*entropy).expect("BIP-39 allows 32 bytes of entropy"))
    }

    pub fn words(&self) -> impl Iterator<Item = &'static str> {
        self.0.words()
    }

    pub fn key(&self) -> SigningKey {
        let seed = Zeroizing::new(self.0.to_seed_normalized(""));
        SigningKey::from_seed(&Zeroizing::new(Digest::of_bytes("sotto wallet key", &*seed).0))
    }
}

impl FromStr for Phrase {
    type Err = PhraseError;

    /// Takes the letters alone, so numbering, commas and line breaks do not matter.
    fn from_str(text: &str) -> Result<Self, PhraseError> {
        let letter = |c: char| if c.is_alphabetic() { c.to_ascii_lowercase() } else { ' ' };
        let words = Zeroizing::new(text.chars().map(letter).collect::<String>());
        Mnemonic::parse_in(Language::English, &*words).map(Self).map_err(|error| match error {
            bip39::Error::BadWordCount(count) => PhraseError::Length(count),
            bip39::Error::UnknownWord(index) => PhraseError::Word(index + 1),
            _ => PhraseError::Checksum,
        })
    }
}
