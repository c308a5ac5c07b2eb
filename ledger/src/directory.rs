//! Finding an account's index by its address.

use std::collections::HashMap;

use sotto_types::PublicKey;

use crate::{AccountIndex, Address};

const SHARDS: usize = 256;

/// A map that outgrows its table hashes every key again, which would hold up one block for as long
/// as the state is large. These grow one at a time.
#[derive(Debug, Clone)]
pub(crate) struct Directory(Vec<HashMap<Address, AccountIndex>>);

impl Directory {
    /// `addresses` are in order of index.
    pub fn new(addresses: impl ExactSizeIterator<Item = Address>) -> Self {
        let map = |_| HashMap::with_capacity(addresses.len() / SHARDS);
        let mut directory = Self((0..SHARDS).map(map).collect());
        for (index, address) in addresses.enumerate() {
            directory.insert(address, AccountIndex(index));
        }
        directory
    }

    pub fn get(&self, address: &Address) -> Option<AccountIndex> {
        self.0[shard(address)].get(address).copied()
    }

    pub fn insert(&mut self, address: Address, index: AccountIndex) {
        self.0[shard(&address)].insert(address, index);
    }
}

fn shard(Address(PublicKey(key)): &Address) -> usize {
    usize::from(key[0]) % SHARDS
}
