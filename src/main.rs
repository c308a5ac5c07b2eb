//! The `sotto` command: it parses the command line and dispatches.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use sotto_bench::{catch_up, crypto, demo, faults, latency, report, sandwich, scale, soak};
use sotto_client::{
    Exit,
    output::{self, note},
    wallet,
};
use sotto_deploy::{StopSignals, bundle, status, testnet};

/// A BFT blockchain whose mempool is encrypted
#[derive(Parser)]
#[command(name = "sotto", version)]
#[command(after_help = "\
Start with `sotto demo`.

Exit codes: 0 success, 1 another error, 2 usage error, 3 unreachable node, 4 time-out,
5 transaction included but failed, 6 transaction dropped, 130 interrupted.")]
struct Cli {
    /// Print the result as JSON, alone on stdout
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// See it work: four validators, sealed transfers, and what the encryption costs
    #[command(after_help = "\
Examples:
  sotto demo
  sotto demo --json")]
    Demo,
    Testnet(testnet::TestnetArgs),
    Deploy(bundle::DeployArgs),
    #[command(after_help = "\
Examples:
  sotto node --home ./node0
  sotto node --home ./follower --follow")]
    Node(sotto_server::NodeArgs),
    Status(status::StatusArgs),
    Wallet(wallet::WalletArgs),
    /// Measure the cryptography and the chain, and test them under faults
    #[command(subcommand)]
    #[command(after_help = "\
Examples:
  sotto bench crypto
  sotto bench sandwich")]
    Bench(Bench),
    /// Print a script that makes a shell complete sotto's commands and flags
    #[command(after_help = "\
Examples:
  source <(sotto completions bash)
  sotto completions zsh > ~/.zfunc/_sotto
  sotto completions fish > ~/.config/fish/completions/sotto.fish")]
    Completions {
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
enum Bench {
    #[command(after_help = "\
Examples:
  sotto bench crypto
  sotto bench crypto --backend all --batch 64")]
    Crypto(crypto::Args),
    Latency(Box<latency::Args>),
    Report(report::Args),
    #[command(after_help = "\
Examples:
  sotto bench faults
  sotto bench faults --from 42 --seeds 1")]
    Faults(faults::Args),
    Sandwich(sandwich::Args),
    Soak(soak::Args),
    CatchUp(catch_up::Args),
    Scale(scale::Args),
}

fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    let result = match command {
        Command::Demo => block_on(interruptible(demo::run(json))),
        Command::Testnet(args) => block_on(testnet::run(args, json)),
        Command::Deploy(args) => bundle::run(args, json),
        Command::Status(args) => block_on(status::run(args, json)),
        Command::Node(args) => sotto_server::run(args, json),
        Command::Wallet(args) => block_on(wallet::run(args, json)),
        Command::Completions { shell } => completions(shell, json),
        Command::Bench(bench) => match bench {
            Bench::Crypto(args) => crypto::run(&args, json),
            Bench::Latency(args) => block_on(latency::run(*args, json)),
            Bench::Report(args) => report::run(&args, json),
            Bench::Faults(args) => faults::run(&args, json),
            Bench::Sandwich(args) => block_on(interruptible(sandwich::run(args, json))),
            Bench::Soak(args) => block_on(interruptible(soak::run(args, json))),
            Bench::CatchUp(args) => block_on(interruptible(catch_up::run(args, json))),
            Bench::Scale(args) => block_on(interruptible(scale::run(args, json))),
        },
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            note(format!("error: {error:#}"));
            ExitCode::from(Exit::of(&error) as u8)
        }
    }
}

fn completions(shell: clap_complete::Shell, json: bool) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sotto", &mut script);
    let script = String::from_utf8(script)?;
    output::result(json, &script, script.trim_end())
}

fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // An interrupted command may have left a long computation, which no one needs any more.
    runtime.shutdown_background();
    result
}

/// A signal drops `command`, and with it the processes and folders that it owns.
async fn interruptible(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let finished = StopSignals::catch()?.interrupt(command).await;
    finished.unwrap_or_else(|| Err(Exit::Interrupted.because("interrupted")))
}
