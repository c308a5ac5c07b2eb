//! A type for each kind of number, so that a round is never passed for a height.

use std::{
    fmt,
    iter::Sum,
    num::ParseIntError,
    ops::{Add, AddAssign},
    str::FromStr,
    time::Duration,
};

use serde::{Deserialize, Serialize};

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($int:ty)) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $int);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;
            fn from_str(text: &str) -> Result<Self, ParseIntError> {
                text.parse().map(Self)
            }
        }
    };
}

/// Counters saturate: the values come from the network, and must not wrap or panic.
macro_rules! counter {
    ($(#[$doc:meta])* $name:ident) => {
        number!($(#[$doc])* $name(u64));

        impl $name {
            #[must_use]
            pub fn next(self) -> Self {
                self.plus(1)
            }

            #[must_use]
            pub fn plus(self, steps: u64) -> Self {
                Self(self.0.saturating_add(steps))
            }

            /// The steps from `earlier` to this value, or zero if it is not earlier.
            pub fn steps_from(self, earlier: Self) -> u64 {
                self.0.saturating_sub(earlier.0)
            }
        }
    };
}

counter! {
    /// A round of consensus. The genesis has round 0.
    Round
}
counter! {
    /// A block's distance from the genesis.
    Height
}
counter! {
    /// How many envelopes of one sender come before this one.
    Nonce
}
number! {
    /// A validator's position in the genesis, from 0.
    ValidatorId(u16)
}
number! {
    /// Voting power, and the number of decryption shares that come with it.
    Weight(u32)
}
number! {
    /// Microseconds since the Unix epoch.
    Timestamp(u64)
}

impl ValidatorId {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl Add for Weight {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Self>>(weights: I) -> Self {
        weights.fold(Self(0), Add::add)
    }
}

impl Timestamp {
    /// Later than every real time.
    pub const NEVER: Self = Self(u64::MAX);

    /// Reads the system clock. State machines never call this: they are told the time.
    pub fn now() -> Self {
        Self(0) + std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    /// The time since `earlier`, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;
    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_micros().try_into().unwrap_or(u64::MAX)))
    }
}
