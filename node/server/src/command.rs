//! `sotto node`.

use std::path::PathBuf;

use crate::home::Home;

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
pub fn run(args: NodeArgs, _json: bool) -> anyhow::Result<()> {
    Home::load(&args.home, args.follow)?;
    anyhow::bail!("this build can check a node's home, but not run it")
}
