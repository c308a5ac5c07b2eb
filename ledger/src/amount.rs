//! Exact amounts of money.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A number of millionths of a token. In text and JSON it is a decimal string such as `"1.5"`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum AmountError {
    #[error("an amount cannot be negative")]
    Negative,
    #[error("a comma is ambiguous in an amount: use a point for decimals, and no separators")]
    Comma,
    #[error("an amount has at most {} decimals", Amount::DECIMALS)]
    Decimals,
    #[error("an amount is at most {}", Amount(u64::MAX))]
    TooLarge,
    #[error("an amount is a decimal number such as 1.5")]
    NotANumber,
}

impl Amount {
    pub const DECIMALS: usize = 6;
    pub const ZERO: Self = Self(0);
    const UNITS_PER_TOKEN: u64 = 10u64.pow(Self::DECIMALS as u32);

    pub const fn tokens(whole: u32) -> Self {
        Self(whole as u64 * Self::UNITS_PER_TOKEN)
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }

    /// What is left after taking off `percent` (`"0.5"` is half a percent), rounded down.
    #[must_use]
    pub fn less_percent(self, percent: Self) -> Self {
        let whole = Self::tokens(100).0;
        let kept = u128::from(self.0) * u128::from(whole.saturating_sub(percent.0));
        Self((kept / u128::from(whole)) as u64)
    }

    /// The sum, unless it overflows.
    pub fn total(amounts: impl IntoIterator<Item = Self>) -> Option<Self> {
        amounts.into_iter().try_fold(Self::ZERO, Self::checked_add)
    }
}

impl FromStr for Amount {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, AmountError> {
        let text = text.trim();
        if text.starts_with('-') {
            return Err(AmountError::Negative);
        }
        if text.contains(',') {
            return Err(AmountError::Comma);
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
        if digits.peek().is_none() || !digits.all(|digit| digit.is_ascii_digit()) {
            return Err(AmountError::NotANumber);
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > Self::DECIMALS {
            return Err(AmountError::Decimals);
        }
        let units = format!("{whole}{fraction:0<width$}", width = Self::DECIMALS);
        units.parse().map(Self).map_err(|_| AmountError::TooLarge)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, fraction) = (self.0 / Self::UNITS_PER_TOKEN, self.0 % Self::UNITS_PER_TOKEN);
        let text = format!("{whole}.{fraction:0width$}", width = Self::DECIMALS);
        f.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
        } else {
            u64::deserialize(deserializer).map(Self)
        }
    }
}
