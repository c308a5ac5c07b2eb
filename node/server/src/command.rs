//! `sotto node`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    thread,
};

use anyhow::Context;
use rustix::process::Signal;
use tokio::{
    runtime,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};
use tracing_subscriber::EnvFilter;

use crate::{Node, home::Home};

/// The libraries log what peers and callers do wrong, and strangers must not fill the log.
const DEFAULT_LOG_FILTER: &str = "off,sotto=info";

/// Run one validator, or a follower with no keys
#[derive(Debug, Clone, clap::Args)]
pub struct NodeArgs {
    /// The node's folder, with its config.toml, genesis and keys
    #[arg(long, env = "SOTTO_HOME", value_name = "DIR")]
    pub home: PathBuf,
    /// Sign nothing: only sync, serve the API and forward transactions
    #[arg(long)]
    pub follow: bool,
    /// Stop when standard input closes, as it does when the parent process dies
    #[arg(long, hide = true)]
    pub exit_with_stdin: bool,
}

/// Runs a node until it is told to stop or fails. It builds its own tokio runtime, so call it
/// outside one. With `json`, logs are JSON lines.
pub fn run(args: NodeArgs, json: bool) -> anyhow::Result<()> {
    start_logging(json)?;
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let listen = |kind| runtime.block_on(async { signal(kind) });
    // Handled, a limit on file size is a failed write with a message, and not a sudden death.
    let _file_size = listen(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    let node = Node::start(Home::load(&args.home, args.follow)?)?;

    // Until here a signal ends the process at once, which is safe, and cuts a long rebuild short.
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let (on_stdin_closed, stdin_closed) = oneshot::channel();
    if args.exit_with_stdin {
        thread::spawn(|| on_stdin_closed.send(io::copy(&mut io::stdin(), &mut io::sink())));
    }
    let cause = runtime.block_on(async {
        tokio::select! {
            _ = interrupt.recv() => "SIGINT",
            _ = terminate.recv() => "SIGTERM",
            _ = stdin_closed, if args.exit_with_stdin => "standard input closed",
            () = node.failed() => "failure",
        }
    });
    tracing::info!(cause, "stopping");
    node.stop()
}

fn start_logging(json: bool) -> anyhow::Result<()> {
    let filter = std::env::var("RUST_LOG").ok().filter(|filter| !filter.trim().is_empty());
    let filter = EnvFilter::try_new(filter.as_deref().unwrap_or(DEFAULT_LOG_FILTER));
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter.context("cannot use RUST_LOG")?)
        .with_target(false)
        // The report of a failed write would go to the same closed stream, and panic.
        .log_internal_errors(false)
        .with_writer(io::stderr);
    let started = if json {
        logs.json().flatten_event(true).try_init()
    } else {
        logs.with_ansi(io::stderr().is_terminal()).try_init()
    };
    started.map_err(anyhow::Error::from_boxed)
}
