//! Accounts that only receive, and so need no keys.

use std::num::NonZero;

use sotto_ledger::Address;
use sotto_types::{Digest, PublicKey};

/// So many accounts, which are the same in every run.
#[derive(Debug, Clone, Copy)]
pub struct Crowd(pub NonZero<u64>);

impl Crowd {
    /// After the last member, the first comes again.
    pub fn member(self, number: u64) -> Address {
        Address(PublicKey(Digest::of("sotto bench crowd", &(number % self.0)).0))
    }

    pub fn anyone(self) -> Address {
        self.member(rand::random())
    }
}
