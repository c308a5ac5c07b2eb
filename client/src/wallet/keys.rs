//! The commands that need no node.

use std::io::{self, IsTerminal};

use serde::Serialize;
use sotto_ledger::Address;

use super::{Wallet, args::AccountRef, prompt};
use crate::{
    Exit, KeyName, LockedKey, Phrase,
    output::{self, note},
};

#[derive(Serialize)]
struct Named<'a> {
    name: &'a KeyName,
    address: Address,
}

impl Wallet {
    pub(super) fn generate(&self, name: &KeyName) -> anyhow::Result<()> {
        self.keys.check_free(name)?;
        let phrase = Phrase::generate(&mut rand::rng());
        self.save(name, &phrase)?;
        // Anything but a terminal is likely to be a log.
        if !io::stderr().is_terminal() {
            note("The recovery phrase is shown only on a terminal. Back up the key's file.");
            return Ok(());
        }
        let words: Vec<_> = (1..).zip(phrase.words()).map(|(n, w)| format!("{n:>4} {w}")).collect();
        note(format!(
            "\nWrite down this recovery phrase. It is not stored, and will not be shown again.\n\
             Anyone who has it can spend from this key.\n\n{}\n",
            output::table(words.chunks(4))
        ));
        Ok(())
    }

    pub(super) fn import(&self, name: &KeyName) -> anyhow::Result<()> {
        self.keys.check_free(name)?;
        self.save(name, &prompt::phrase()?)
    }

    fn save(&self, name: &KeyName, phrase: &Phrase) -> anyhow::Result<()> {
        let address = self.keys.add(name, &phrase.key(), &prompt::new_password(name)?)?;
        note(format!("Saved the key {name} in {}", self.keys.path(name).display()));
        output::result(self.json, &Named { name, address }, address)
    }

    pub(super) fn address(&self, name: &KeyName) -> anyhow::Result<()> {
        let address = self.keys.get(name)?.address;
        output::result(self.json, &Named { name, address }, address)
    }

    pub(super) fn list(&self) -> anyhow::Result<()> {
        let keys = self.readable_keys()?;
        if keys.is_empty() && !self.json {
            note("There are no keys yet. `sotto wallet new NAME` makes one.");
            return Ok(());
        }
        let named: Vec<_> =
            keys.iter().map(|(name, key)| Named { name, address: key.address }).collect();
        let rows = named.iter().map(|key| [key.name.to_string(), key.address.to_string()]);
        output::result(self.json, &named, output::table(rows))
    }

    pub(super) fn own_key(&self, account: &AccountRef) -> anyhow::Result<(KeyName, LockedKey)> {
        match account {
            AccountRef::Name(name) => Ok((name.clone(), self.keys.get(name)?)),
            AccountRef::Address(address) => (self.readable_keys()?.into_iter())
                .find(|(_, key)| key.address == *address)
                .ok_or_else(|| Exit::Usage.because(format!("the wallet has no key of {address}"))),
        }
    }

    /// One damaged file must not hide the other keys.
    pub(super) fn readable_keys(&self) -> anyhow::Result<Vec<(KeyName, LockedKey)>> {
        let read = |name: KeyName| {
            let key = self.keys.get(&name).inspect_err(|error| note(format!("warning: {error:#}")));
            Some((name, key.ok()?))
        };
        Ok(self.keys.names()?.into_iter().filter_map(read).collect())
    }
}
