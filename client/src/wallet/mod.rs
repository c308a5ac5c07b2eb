//! `sotto wallet`.

mod args;
mod batch;
mod fee;
mod follow;
mod history;
mod keys;
mod nodes;
mod outbox;
mod pin;
mod prompt;
mod queries;
mod replace;
mod send;
mod show;
mod turn;
mod veil;
mod versions;

use std::path::PathBuf;

use anyhow::Context;
pub use args::WalletArgs;
use args::{AccountRef, Command};
use nodes::Nodes;
use pin::Pin;
use replace::Change;
use sotto_ledger::Address;

use crate::Keystore;

struct Wallet {
    home: PathBuf,
    keys: Keystore,
    nodes: Nodes,
    json: bool,
}

pub async fn run(args: WalletArgs, json: bool) -> anyhow::Result<()> {
    let home = args.home.or_else(|| Some(std::env::home_dir()?.join(".sotto")));
    let home = home.context("there is no home folder: set SOTTO_HOME")?;
    let nodes = Nodes::new(args.rpc, Pin::new(&home))?;
    let wallet = Wallet { keys: Keystore::new(&home), home, nodes, json };
    match args.command {
        Command::New { name } => wallet.generate(&name),
        Command::Import { name } => wallet.import(&name),
        Command::List => wallet.list(),
        Command::Address { name } => wallet.address(&name),
        Command::Balance { account } => wallet.balance(&account).await,
        Command::History(page) => wallet.history(page).await,
        Command::Faucet { account, patience } => wallet.faucet(&account, patience).await,
        Command::Fee => wallet.fee().await,
        Command::Send(transfer) => wallet.send(transfer).await,
        Command::SendMany(list) => wallet.send_many(list).await,
        Command::Swap(swap) => wallet.swap(swap).await,
        Command::SpeedUp(replacement) => wallet.replace(replacement, Change::SpeedUp).await,
        Command::Cancel(replacement) => wallet.replace(replacement, Change::Cancel).await,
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
