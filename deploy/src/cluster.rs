//! One operating-system process for each node.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use sotto_api::Status;
use sotto_client::{Client, Exit, Rpc};
use sotto_server::home;
use sotto_types::{Height, StateRoot};
use tokio::time::{Instant, sleep, timeout};

use crate::topology::home_of;

/// In each home: all that the node's process has written to stdout and stderr.
pub const LOG_FILE: &str = "node.log";
const POLL: Duration = Duration::from_millis(50);
/// How long a node may go without the progress that is awaited.
const PATIENCE: Duration = Duration::from_secs(120);
const STOP_GRACE: Duration = Duration::from_secs(10);
const LOG_TAIL_LINES: usize = 8;

/// Dropping it kills every process.
pub struct Cluster {
    pub nodes: Vec<Node>,
}

pub struct Node {
    pub name: String,
    pub home: PathBuf,
    pub region: Option<String>,
    pub client: Client,
    program: PathBuf,
    process: Option<Child>,
}

impl Cluster {
    /// The first `nodes` homes in `folder`, not yet running. `program` is the `sotto` binary.
    pub(crate) fn open(program: &Path, folder: &Path, nodes: usize) -> anyhow::Result<Self> {
        let node = |index| {
            let home = home_of(folder, index);
            let config = home::read_config(&home)?;
            Ok(Node {
                name: format!("node{index}"),
                home,
                region: config.region,
                client: Client::new(Rpc::local(config.listen.api.port()))?,
                program: program.into(),
                process: None,
            })
        };
        Ok(Self { nodes: (0..nodes).map(node).collect::<anyhow::Result<_>>()? })
    }

    /// Starts the first `count` nodes, and waits until all are ready.
    pub async fn start(&mut self, count: usize) -> anyhow::Result<()> {
        self.nodes[..count].iter_mut().try_for_each(Node::start)?;
        self.until_ready().await
    }

    /// Waits until every running node is ready.
    pub async fn until_ready(&mut self) -> anyhow::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            // Any of them may be the one without which the others cannot get ready.
            self.check_alive()?;
            let Some(late) = self.first_unready().await else { return Ok(()) };
            if Instant::now() > deadline {
                return Err(late.stuck("become ready"));
            }
            sleep(POLL).await;
        }
    }

    async fn first_unready(&self) -> Option<&Node> {
        for node in self.nodes.iter().filter(|node| node.is_running()) {
            if !node.client.status().await.is_ok_and(|status| status.ready) {
                return Some(node);
            }
        }
        None
    }

    /// Fails if a process has ended by itself.
    pub fn check_alive(&mut self) -> anyhow::Result<()> {
        self.nodes.iter_mut().try_for_each(Node::check_alive)
    }

    /// Waits until every running node has executed the highest block that any has now, and fails
    /// unless they agree on the state after it.
    pub async fn common_root(&mut self) -> anyhow::Result<(Height, StateRoot)> {
        let mut height = Height(0);
        for node in self.running() {
            height = height.max(node.until("answer", |_| true).await?.executed_height);
        }
        let mut roots = Vec::new();
        for node in self.running() {
            roots.push((node.root_at(height).await?, &node.name));
        }
        let &(root, _) = roots.first().context("no node is running")?;
        ensure!(
            roots.iter().all(|&(other, _)| other == root),
            "the state roots at height {height} differ: {roots:?}"
        );
        Ok((height, root))
    }

    /// Asks every process to stop, and kills those that take too long.
    pub async fn stop(&mut self) {
        self.running().for_each(|node| node.signal(Signal::TERM));
        let all_ended = async {
            for node in self.running() {
                while node.reap().is_none() {
                    sleep(POLL / 5).await;
                }
            }
        };
        let _ = timeout(STOP_GRACE, all_ended).await;
        self.nodes.iter_mut().for_each(Node::kill);
    }

    pub fn running(&mut self) -> impl Iterator<Item = &mut Node> {
        self.nodes.iter_mut().filter(|node| node.is_running())
    }
}

impl Node {
    pub fn start(&mut self) -> anyhow::Result<()> {
        ensure!(!self.is_running(), "{} is running already", self.name);
        let spawn = || {
            let log = File::options().create(true).append(true).open(self.log())?;
            Command::new(&self.program)
                // However this process dies, the pipe closes and the node stops.
                .args(["node", "--exit-with-stdin", "--home"])
                .arg(&self.home)
                .env_remove("SOTTO_PASSWORD")
                .stdin(Stdio::piped())
                .stdout(log.try_clone()?)
                .stderr(log)
                // Ctrl-C then reaches only the supervisor, which stops the nodes itself.
                .process_group(0)
                .spawn()
        };
        self.process = Some(spawn().with_context(|| format!("cannot start {}", self.name))?);
        Ok(())
    }

    pub fn log(&self) -> PathBuf {
        self.home.join(LOG_FILE)
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(Child::id)
    }

    /// Whether it was started, and has not been seen to end.
    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// Sends SIGKILL, and returns once the process is gone.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Freezes the process until [`Node::resume`].
    pub fn pause(&self) {
        self.signal(Signal::STOP);
    }

    pub fn resume(&self) {
        self.signal(Signal::CONT);
    }

    /// How the process ended, if it has since the last call.
    pub fn reap(&mut self) -> Option<ExitStatus> {
        let status = self.process.as_mut()?.try_wait().ok()??;
        self.process = None;
        Some(status)
    }

    /// Waits for a status that meets `condition`. `goal` completes "it did not ..".
    pub async fn until(
        &mut self,
        goal: &str,
        condition: impl Fn(&Status) -> bool,
    ) -> anyhow::Result<Status> {
        let (mut height, mut deadline) = (Height(0), Instant::now() + PATIENCE);
        while Instant::now() < deadline {
            self.check_alive()?;
            match self.client.status().await {
                Ok(status) if condition(&status) => return Ok(status),
                // Only a node that is still catching up earns more time.
                Ok(status) if !status.ready && status.executed_height > height => {
                    (height, deadline) = (status.executed_height, Instant::now() + PATIENCE);
                }
                _ => {}
            }
            sleep(POLL).await;
        }
        Err(self.stuck(goal))
    }

    /// Waits until the node has executed the block at `height`.
    pub async fn root_at(&mut self, height: Height) -> anyhow::Result<StateRoot> {
        self.until(&format!("reach height {height}"), |at| at.executed_height >= height).await?;
        let root = self.client.block(height).await?.and_then(|block| block.summary.state_root);
        root.with_context(|| format!("{} has no state root at height {height}", self.name))
    }

    fn check_alive(&mut self) -> anyhow::Result<()> {
        match self.reap() {
            Some(status) => bail!("{} ended ({status}). {}", self.name, self.log_tail()),
            None => Ok(()),
        }
    }

    fn stuck(&self, goal: &str) -> anyhow::Error {
        let (name, tail) = (&self.name, self.log_tail());
        Exit::TimedOut.because(format!("{name} did not {goal} within {PATIENCE:?}. {tail}"))
    }

    fn log_tail(&self) -> String {
        let log = fs::read(self.log()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let tail = &lines[lines.len().saturating_sub(LOG_TAIL_LINES)..];
        format!("The end of {}:\n  {}", self.log().display(), tail.join("\n  "))
    }

    /// The id is ours until the process is reaped, so no other process can get the signal.
    fn signal(&self, signal: Signal) {
        if let Some(process) = &self.process {
            let _ = kill_process(Pid::from_child(process), signal);
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}
