//! Account addresses: a public key, written in Bech32m so that a typo is refused.

use std::{fmt, str::FromStr};

use bech32::{Bech32m, Hrp, primitives::decode::CheckedHrpstring};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sotto_types::PublicKey;

const PREFIX: Hrp = Hrp::parse_unchecked("sotto");

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub PublicKey);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("not an address: one starts with \"sotto1\"")]
    Prefix,
    #[error("the address fails its checksum: a character is wrong, missing or extra")]
    Checksum,
    #[error("the address does not hold a 32-byte key")]
    Length,
}

impl Address {
    /// The pool's account. Its key is a point of small order, for which no signature verifies.
    pub const POOL: Self = Self(PublicKey([0; 32]));
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = text.trim().to_ascii_lowercase();
        if !text.starts_with("sotto1") {
            return Err(AddressError::Prefix);
        }
        let checked =
            CheckedHrpstring::new::<Bech32m>(&text).map_err(|_| AddressError::Checksum)?;
        if checked.hrp() != PREFIX {
            return Err(AddressError::Prefix);
        }
        checked.validate_segwit_padding().map_err(|_| AddressError::Length)?;
        let key: Vec<u8> = checked.byte_iter().collect();
        key.try_into().map(|key| Self(PublicKey(key))).map_err(|_| AddressError::Length)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&bech32::encode::<Bech32m>(PREFIX, &self.0.0).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:.14}")
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
        } else {
            PublicKey::deserialize(deserializer).map(Self)
        }
    }
}
