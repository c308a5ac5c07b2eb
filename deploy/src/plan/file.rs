//! The keys of a topology file. Each value that a later check may blame keeps its place.

use serde::{Deserialize, Deserializer, de::Error};
use sotto_ledger::{Address, Amount};
use sotto_server::home::HostPort;
use toml::Spanned;

use super::{Name, Region};

/// Read before the rest, whose shape depends on it.
#[derive(Deserialize)]
pub struct Versioned {
    pub format: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(rename = "format")]
    _format: u32,
    pub name: Option<Name>,
    pub backends: Option<Spanned<Vec<Spanned<String>>>>,
    pub total_weight: Option<Spanned<u32>>,
    pub parameters: Option<Spanned<Tuning>>,
    pub pool: Option<Pool>,
    #[serde(default)]
    pub accounts: Vec<Account>,
    #[serde(default)]
    pub validators: Vec<Member>,
    #[serde(default)]
    pub followers: Vec<Member>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tuning {
    pub max_block_envelopes: Option<Spanned<u32>>,
    pub block_interval_ms: Option<Spanned<u32>>,
    pub idle_interval_ms: Option<Spanned<u32>>,
    pub round_timeout_ms: Option<Spanned<u32>>,
    pub min_fee: Option<Money>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    pub balance: Spanned<Money>,
    pub gold: Spanned<Money>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    pub address: Spanned<Address>,
    pub balance: Spanned<Money>,
    pub gold: Option<Spanned<Money>>,
}

/// A validator or a follower.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub name: Spanned<Name>,
    pub region: Option<Spanned<Region>>,
    pub peer: Option<Spanned<HostPort>>,
    pub api: Option<Spanned<HostPort>>,
    pub stake: Option<Spanned<f64>>,
    /// The public half of the operator's own signing key. As an address, it has a checksum, and a
    /// secret that is pasted by mistake is refused.
    pub key: Option<Spanned<Address>>,
    /// The opening balance of the node's faucet.
    pub faucet: Option<Spanned<Money>>,
}

/// An amount in quotes, or a whole number. TOML's floats are not exact.
#[derive(Clone, Copy)]
pub struct Money(pub Amount);

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(input)? {
            toml::Value::String(text) => text,
            toml::Value::Integer(whole) => whole.to_string(),
            _ => return Err(Error::custom("write an amount in quotes, such as \"1000.5\"")),
        };
        text.parse().map(Self).map_err(Error::custom)
    }
}

impl Member {
    pub fn name(&self) -> &Name {
        self.name.get_ref()
    }

    pub fn region(&self) -> Option<String> {
        self.region.as_ref().map(|region| region.get_ref().to_string())
    }
}
