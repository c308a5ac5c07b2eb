//! Running the binary, and waiting for what it does.

mod testnet;
mod wallet;

use std::{
    path::Path,
    process::{Output, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;
use sotto_deploy::{ScratchChain, Topology};
use sotto_ledger::{Address, Allocation, Amount};
pub use testnet::Testnet;
use tokio::{
    process::Command,
    time::{sleep, timeout},
};
pub use wallet::Wallet;

const PROGRAM: &str = env!("CARGO_BIN_EXE_sotto");
/// Far beyond anything that a loaded machine needs.
const PATIENCE: Duration = Duration::from_secs(300);

/// A command that has ended.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// `sotto` with the words of `line`, and none of the user's settings.
pub fn sotto(line: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(line.split_whitespace()).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in ["SOTTO_RPC", "SOTTO_HOME", "SOTTO_PASSWORD", "CLICOLOR_FORCE"] {
        command.env_remove(name);
    }
    command
}

pub async fn finish(command: &mut Command) -> Finished {
    within_patience("the command ends", command.output()).await.unwrap().into()
}

pub async fn within_patience<T>(what: &str, work: impl Future<Output = T>) -> T {
    timeout(PATIENCE, work).await.unwrap_or_else(|_| panic!("it never happened that {what}"))
}

pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => sleep(Duration::from_millis(50)).await,
            }
        }
    };
    within_patience(what, poll).await
}

/// A chain whose validators are ready, and on which `owner` has 1,000 tokens.
pub async fn chain(topology: Topology, owner: Address) -> ScratchChain {
    let accounts = vec![Allocation::new(owner, Amount::tokens(1000))];
    let mut chain = ScratchChain::create(Path::new(PROGRAM), &topology, accounts).await.unwrap();
    chain.start().await.unwrap();
    chain
}

/// Keys for blocks of 32 are quick to deal and to load.
pub fn small(validators: usize) -> Topology {
    let mut topology = Topology::local(validators);
    topology.parameters.max_block_envelopes = 32;
    topology
}

pub fn pid(id: u32) -> Pid {
    Pid::from_raw(id.try_into().unwrap()).unwrap()
}

pub fn signal(id: u32, signal: Signal) {
    kill_process(pid(id), signal).unwrap();
}

pub fn is_alive(id: u32) -> bool {
    test_kill_process(pid(id)).is_ok()
}

impl Finished {
    /// Holds the command to an exit code, and to words on stderr.
    #[track_caller]
    pub fn exits(self, code: i32, saying: &str) -> Self {
        assert!(self.code == Some(code) && self.stderr.contains(saying), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0, "")
    }

    /// Holds the command to JSON alone on stdout.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

impl From<Output> for Finished {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code(), stdout, stderr }
    }
}
