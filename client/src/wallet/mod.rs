//! `sotto wallet`.

mod args;
mod follow;
mod keys;
mod outbox;
mod pin;
mod prompt;
mod queries;
mod send;
mod show;

use std::path::PathBuf;

use anyhow::Context;
pub use args::WalletArgs;
use args::{AccountRef, Command};
use sotto_ledger::Address;

use crate::{Client, Keystore};

struct Wallet {
    home: PathBuf,
    keys: Keystore,
    client: Client,
    json: bool,
}

pub async fn run(args: WalletArgs, json: bool) -> anyhow::Result<()> {
    let home = args.home.or_else(|| Some(std::env::home_dir()?.join(".sotto")));
    let home = home.context("there is no home folder: set SOTTO_HOME")?;
    let wallet = Wallet { keys: Keystore::new(&home), home, client: Client::new(args.rpc)?, json };
    match args.command {
        Command::New { name } => wallet.generate(&name),
        Command::Import { name } => wallet.import(&name),
        Command::List => wallet.list(),
        Command::Address { name } => wallet.address(&name),
        Command::Balance { account } => wallet.balance(&account).await,
        Command::Faucet { account, patience } => wallet.faucet(&account, patience).await,
        Command::Send(transfer) => wallet.send(transfer).await,
        Command::Status { id: None, .. } => wallet.node_status().await,
        Command::Status { id: Some(id), wait, patience } => {
            wallet.transaction_status(id, wait.then_some(patience)).await
        }
        Command::Pin { chain } => wallet.pin(chain).await,
    }
}

impl Wallet {
    fn resolve(&self, account: &AccountRef) -> anyhow::Result<Address> {
        match account {
            AccountRef::Address(address) => Ok(*address),
            AccountRef::Name(name) => Ok(self.keys.get(name)?.address),
        }
    }
}
