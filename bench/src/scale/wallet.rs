//! Timing wallet commands, each from the start of its process to its end.

use std::{env, fs, process::Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;
use sotto_client::{Client, Phrase};
use tempfile::TempDir;
use tokio::process::Command;

use super::timings::Timings;

const LIST_ROWS: usize = 100;
const LIST_FILE: &str = "list.csv";
const PHRASE_FILE: &str = "phrase.txt";

/// A wallet's folder, whose keys are `alice` and `bob` once [`Wallet::time_commands`] has run.
pub(super) struct Wallet(TempDir);

impl Wallet {
    pub fn new() -> anyhow::Result<Self> {
        let folder = TempDir::with_prefix("sotto-").context("cannot make a temporary folder")?;
        let phrase: Vec<_> = Phrase::generate(&mut rand::rng()).words().collect();
        fs::write(folder.path().join(PHRASE_FILE), phrase.join(" "))?;
        fs::write(
            folder.path().join(LIST_FILE),
            "to,amount\n".to_owned() + &"bob,1\n".repeat(LIST_ROWS),
        )?;
        Ok(Self(folder))
    }

    pub async fn time_commands(&self, node: &Client, timings: &mut Timings) -> anyhow::Result<()> {
        for (name, arguments) in [
            ("wallet new", "alice"),
            ("wallet import", "bob"),
            ("wallet list", ""),
            ("wallet address", "alice"),
            ("wallet pin", ""),
            ("wallet status", ""),
            ("wallet fee", ""),
            ("wallet faucet", "alice"),
            ("wallet swap", "--from alice --sell token --amount 1"),
            ("wallet send-many", &format!("{LIST_FILE} --from alice")),
            ("wallet balance", "alice"),
            ("wallet history", "alice"),
        ] {
            timings.time(name, self.run(node, format!("{name} {arguments}"))).await?;
        }
        let id = id_of(&timings.time("wallet send", self.send(node, "")).await?)?;
        timings.time("wallet status ID", self.run(node, format!("wallet status {id}"))).await?;
        Ok(())
    }

    /// These need a transfer that stays pending, so `node` must be unable to commit.
    pub async fn time_replacing(&self, node: &Client, timings: &mut Timings) -> anyhow::Result<()> {
        for name in ["wallet speed-up", "wallet cancel"] {
            let id = id_of(&self.send(node, "--no-wait").await?)?;
            timings.time(name, self.run(node, format!("{name} {id} --no-wait"))).await?;
        }
        Ok(())
    }

    async fn send(&self, node: &Client, flags: &str) -> anyhow::Result<Value> {
        self.run(node, format!("wallet send --from alice --to bob --amount 1 {flags}")).await
    }

    async fn run(&self, node: &Client, line: String) -> anyhow::Result<Value> {
        let folder = self.0.path();
        let mut command = Command::new(env::current_exe()?);
        command.args(line.split_whitespace()).arg("--json").current_dir(folder).kill_on_drop(true);
        command.env("SOTTO_HOME", ".").env("SOTTO_RPC", node.rpc().to_string());
        command.env("SOTTO_PASSWORD", "benchmark");
        // Only `import` reads it.
        command.stdin(Stdio::from(fs::File::open(folder.join(PHRASE_FILE))?));
        let output = command.output().await?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

fn id_of(transaction: &Value) -> anyhow::Result<String> {
    Ok(transaction["id"].as_str().context("the wallet printed no id")?.to_owned())
}
