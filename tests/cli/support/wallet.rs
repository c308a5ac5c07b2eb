use std::fmt::Display;

use sotto_ledger::Address;
use sotto_types::TxId;
use tempfile::TempDir;
use tokio::process::Command;

use super::{Finished, finish, sotto};

/// A wallet's folder, and the node that it talks to.
pub struct Wallet {
    pub home: TempDir,
    rpc: String,
}

impl Wallet {
    pub fn new() -> Self {
        // No test may reach a developer's own testnet through the default URL.
        Self { home: TempDir::new().unwrap(), rpc: "http://127.0.0.1:0".into() }
    }

    pub fn connect(&mut self, rpc: impl Display) {
        self.rpc = rpc.to_string();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = sotto(&format!("wallet {line}"));
        command.env("SOTTO_HOME", self.home.path()).env("SOTTO_RPC", &self.rpc);
        command.env("SOTTO_PASSWORD", "correct horse");
        command
    }

    pub async fn run(&self, line: &str) -> Finished {
        finish(&mut self.command(line)).await
    }

    pub async fn add_key(&self, name: &str) -> Address {
        self.field(&format!("new {name}"), "address").await.parse().unwrap()
    }

    pub async fn balance(&self, account: impl Display) -> String {
        self.field(&format!("balance {account}"), "balance").await
    }

    /// Sends from alice, and waits unless `flags` say otherwise.
    pub async fn pay(&self, to: impl Display, flags: &str) -> TxId {
        let line = format!("send --from alice --to {to} --timeout 240 {flags}");
        self.field(&line, "id").await.parse().unwrap()
    }

    async fn field(&self, line: &str, name: &str) -> String {
        let result = self.run(&format!("{line} --json")).await.succeeds().json();
        result[name].as_str().unwrap().to_owned()
    }
}
