use std::{fs, path::PathBuf};

use rustix::process::Signal;
use serde_json::Value;
use sotto_client::Client;
use sotto_deploy::PortLease;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{Finished, eventually, signal, sotto, within_patience};

/// A folder and ports for `sotto testnet`, which may be started and stopped many times.
pub struct Testnet {
    process: Option<Child>,
    pub nodes: Vec<LiveNode>,
    pub folder: TempDir,
    pub ports: PortLease,
}

/// An entry of `testnet.json`.
pub struct LiveNode {
    pub client: Client,
    pub home: PathBuf,
    pub pid: u32,
}

impl Testnet {
    pub fn new() -> Self {
        let (folder, ports) = (TempDir::new().unwrap(), PortLease::take(16).unwrap());
        Self { process: None, nodes: Vec::new(), folder, ports }
    }

    pub fn live_file(&self) -> PathBuf {
        self.folder.path().join("testnet.json")
    }

    pub fn command(&self, flags: &str) -> Command {
        let mut command = sotto(&format!("testnet --base-port {} {flags}", self.ports.first()));
        command.arg("--dir").arg(self.folder.path());
        command
    }

    /// Returns once the chain is live.
    pub async fn start(&mut self, flags: &str) {
        let mut process = self.command(flags).spawn().unwrap();
        let outcome =
            eventually("the testnet is live", async || match process.try_wait().unwrap() {
                Some(_) => Some(None),
                None => fs::read(self.live_file()).ok().map(Some),
            });
        let Some(live) = outcome.await else {
            panic!("{:#?}", Finished::from(process.wait_with_output().await.unwrap()));
        };
        let live: Value = serde_json::from_slice(&live).unwrap();
        let node = |node: &Value| LiveNode {
            client: Client::new(node["rpc"].as_str().unwrap().parse().unwrap()).unwrap(),
            home: node["home"].as_str().unwrap().into(),
            pid: node["pid"].as_u64().unwrap().try_into().unwrap(),
        };
        self.nodes = live["nodes"].as_array().unwrap().iter().map(node).collect();
        self.process = Some(process);
    }

    pub async fn stop(&mut self, by: Signal) -> Finished {
        let process = self.process.take().unwrap();
        signal(process.id().unwrap(), by);
        within_patience("the testnet stops", process.wait_with_output()).await.unwrap().into()
    }
}
