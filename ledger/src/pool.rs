//! The chain's constant-product pool, which trades tokens against a second asset, gold.
//!
//! Its reserves are the balances of the account [`Address::POOL`](crate::Address::POOL).

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Account, Amount};

/// The part of each amount sold that the pool keeps, in thousandths.
pub const POOL_FEE_PER_MILLE: u64 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Asset {
    /// What transfers move, and fees are paid in.
    Token,
    /// Changes hands only through the pool.
    Gold,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the assets are \"token\" and \"gold\"")]
pub struct UnknownAsset;

/// What the pool holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reserves {
    pub tokens: Amount,
    pub gold: Amount,
}

impl Asset {
    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::Token => Self::Gold,
            Self::Gold => Self::Token,
        }
    }
}

impl Reserves {
    /// What the pool pays for `amount` of `sell`. It rounds in its own favour, so the product of
    /// its reserves never falls. An empty pool pays nothing.
    pub fn quote(self, sell: Asset, amount: Amount) -> Amount {
        let (held, offered) = match sell {
            Asset::Token => (self.tokens, self.gold),
            Asset::Gold => (self.gold, self.tokens),
        };
        if held == Amount::ZERO {
            return Amount::ZERO;
        }
        let counted = u128::from(amount.0) * u128::from(1000 - POOL_FEE_PER_MILLE) / 1000;
        // Below `offered`, so it fits.
        Amount((u128::from(offered.0) * counted / (u128::from(held.0) + counted)) as u64)
    }
}

impl From<Account> for Reserves {
    fn from(pool: Account) -> Self {
        Self { tokens: pool.balance, gold: pool.gold }
    }
}

impl FromStr for Asset {
    type Err = UnknownAsset;

    fn from_str(text: &str) -> Result<Self, UnknownAsset> {
        match text.trim().to_ascii_lowercase().as_str() {
            "token" | "tokens" => Ok(Self::Token),
            "gold" => Ok(Self::Gold),
            _ => Err(UnknownAsset),
        }
    }
}

impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Token => "token",
            Self::Gold => "gold",
        })
    }
}
