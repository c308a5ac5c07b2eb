//! Secrets from the environment, the terminal or stdin. None is ever an argument.

use std::{
    env,
    io::{self, IsTerminal, Read},
};

use anyhow::{Context, bail, ensure};
use zeroize::Zeroizing;

use crate::{Exit, KeyName, Phrase, output::note};

const PASSWORD_VARIABLE: &str = "SOTTO_PASSWORD";
const MAX_PHRASE_BYTES: usize = 4096;

type Secret = Zeroizing<String>;

pub fn password(name: &KeyName) -> anyhow::Result<Secret> {
    from_environment()?.map_or_else(|| ask(&format!("Password for {name}: ")), Ok)
}

pub fn new_password(name: &KeyName) -> anyhow::Result<Secret> {
    let password = match from_environment()? {
        Some(password) => password,
        None => {
            let first = ask(&format!("Choose a password for {name}: "))?;
            ensure!(first == ask("Repeat it: ")?, "the passwords differ, so no key was saved");
            first
        }
    };
    if password.is_empty() {
        note("warning: the password is empty, so anyone who reads the key's file can use the key");
    }
    Ok(password)
}

pub fn phrase() -> anyhow::Result<Phrase> {
    let text = if io::stdin().is_terminal() {
        ask("Recovery phrase, on one line: ")?
    } else {
        // Room for all of it at once: a buffer that grew would leave copies behind.
        let mut text = Zeroizing::new(String::with_capacity(2 * MAX_PHRASE_BYTES));
        let mut stdin = io::stdin().take(MAX_PHRASE_BYTES as u64);
        stdin.read_to_string(&mut text).context("cannot read the recovery phrase from stdin")?;
        text
    };
    text.parse().map_err(|error| Exit::Usage.because(error))
}

fn from_environment() -> anyhow::Result<Option<Secret>> {
    match env::var(PASSWORD_VARIABLE) {
        Ok(password) => Ok(Some(password.into())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => bail!("{PASSWORD_VARIABLE} is not UTF-8"),
    }
}

fn ask(question: &str) -> anyhow::Result<Secret> {
    // A script that redirects both has no one watching who could answer.
    if !io::stdin().is_terminal() && !io::stderr().is_terminal() {
        return Err(Exit::Usage.because(format!(
            "a password is needed, and there is no terminal to ask on: set {PASSWORD_VARIABLE}"
        )));
    }
    Ok(rpassword::prompt_password(question).context("cannot read from the terminal")?.into())
}
