//! The wallet's command line.

use std::{path::PathBuf, str::FromStr, time::Duration};

use clap::value_parser;
use sotto_api::MAX_PAGE;
use sotto_ledger::{Address, Amount, Asset, Memo};
use sotto_types::{ChainId, TxId};
use tokio::time::Instant;

use super::follow::{Goal, Watch};
use crate::{DEFAULT_PORT, KeyName, Rpc};

const MAX_SECONDS: u64 = 3600;
const MAX_SLIPPAGE: Amount = Amount::tokens(50);
const EXIT_CODES: &str = "\
Exit codes:
  0  executed (with --no-wait: accepted by the node)
  1  another error, such as a wrong password or a refusal
  2  usage error
  3  no node is reachable; nothing was sent
  4  timed out; the transaction may still execute
  5  included in the chain, but failed
  6  dropped; it can never execute";

/// Keep keys, and send encrypted transfers and swaps
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sotto wallet new alice
  sotto wallet new bob
  sotto wallet faucet alice
  sotto wallet send --from alice --to bob --amount 1.5 --memo lunch
  sotto wallet balance bob

The password of a key comes from SOTTO_PASSWORD, or else from a prompt.")]
pub struct WalletArgs {
    /// The node to talk to, or several between commas, to be tried in turn
    #[arg(
        long,
        global = true,
        display_order = 99,
        env = "SOTTO_RPC",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "URL"
    )]
    #[arg(default_values_t = [Rpc::local(DEFAULT_PORT)])]
    pub(super) rpc: Vec<Rpc>,
    /// The wallet's folder [default: ~/.sotto]
    #[arg(long, global = true, display_order = 99, env = "SOTTO_HOME", value_name = "DIR")]
    pub(super) home: Option<PathBuf>,
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Make a key, and show its recovery phrase once
    #[command(after_help = examples(&["new alice", "new alice --home ./keys --json"]))]
    New { name: KeyName },
    /// Restore a key from its recovery phrase, read from a prompt or from stdin
    #[command(after_help = examples(&["import alice", "import alice < phrase.txt"]))]
    Import { name: KeyName },
    /// List the keys and their addresses
    #[command(after_help = examples(&["list", "list --json"]))]
    List,
    /// Print a key's address
    #[command(after_help = examples(&["address alice"]))]
    Address { name: KeyName },
    /// Print an account's tokens, and its gold if it has any
    #[command(after_help = examples(&["balance alice", "balance alice --json"]))]
    Balance {
        /// A key's name, or an address
        account: AccountRef,
    },
    /// List what an account has sent and been paid, the newest first
    #[command(after_help = examples(&["history alice", "history alice --limit 100 --json"]))]
    History(History),
    /// Get 1,000 tokens from a testnet's faucet, and wait for them
    #[command(after_help = examples(&["faucet alice"]))]
    Faucet {
        /// A key's name, or an address
        account: AccountRef,
        #[command(flatten)]
        patience: Patience,
    },
    /// Print the fee that the wallet would offer now
    #[command(after_help = examples(&["fee", "fee --json"]))]
    Fee,
    /// Send an encrypted transfer, and wait for its receipt
    #[command(after_help = with_exit_codes(&[
        "send --from alice --to bob --amount 1.5 --memo lunch",
        "send --from alice --to bob --amount 20 --no-wait --json",
        "send --from alice --to bob --amount 1 --rpc 127.0.0.1:7400,127.0.0.1:7402",
    ]))]
    Send(Transfer),
    /// Send the transfers of a CSV file; after an interruption, run it again
    #[command(after_help = examples(&[
        "send-many payroll.csv --check",
        "send-many payroll.csv --from alice",
        "send-many payroll.csv --from alice --label february",
    ]) + "\n\nThe file:\n  to,amount,memo\n  bob,1.5,lunch\n  carol,20,")]
    SendMany(SendMany),
    /// Trade tokens and gold with the chain's pool, as hidden as a transfer
    #[command(after_help = with_exit_codes(&[
        "swap --from alice --sell token --amount 100",
        "swap --from alice --sell gold --amount 10 --min-out 9.9",
    ]))]
    Swap(Swap),
    /// Send a pending transaction again with a higher fee; only one of the two can run
    #[command(after_help = with_exit_codes(&["speed-up $id", "speed-up $id --fee 0.05"]))]
    SpeedUp(Replacement),
    /// Try to keep a pending transaction from running, at the cost of a higher fee
    #[command(after_help = with_exit_codes(&["cancel $id", "cancel $id --fee 0.05"]))]
    Cancel(Replacement),
    /// Show what became of a transaction or, without an id, how the node is doing
    #[command(after_help = examples(&["status", "status $id", "status $id --wait"]))]
    Status {
        /// The id that `send` printed
        id: Option<TxId>,
        /// Wait for the transaction's receipt
        #[arg(long, requires = "id")]
        wait: bool,
        #[command(flatten)]
        patience: Patience,
    },
    /// Trust another chain than the one that the wallet first used
    #[command(after_help = examples(&["pin", "pin $chain_id"]))]
    Pin {
        /// The chain's id [default: that of the node's chain]
        chain: Option<ChainId>,
    },
}

#[derive(clap::Args)]
pub(super) struct History {
    /// A key's name, or an address
    pub account: AccountRef,
    /// How many transactions to show
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u8).range(1..=MAX_PAGE as i64))]
    pub limit: u8,
    /// Where to start, as the page before says [default: at the latest transaction]
    #[arg(long, value_name = "NEXT")]
    pub page: Option<u64>,
}

#[derive(clap::Args)]
pub(super) struct Transfer {
    /// An address, or a key's name
    #[arg(long, value_name = "ADDRESS")]
    pub to: AccountRef,
    /// Tokens, with up to 6 decimals
    #[arg(long, allow_negative_numbers = true)]
    pub amount: Amount,
    /// Up to 256 bytes, hidden until the transfer is committed and public from then on
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub memo: Option<Memo>,
    #[command(flatten)]
    pub sending: Sending,
}

#[derive(clap::Args)]
pub(super) struct Swap {
    /// What to sell: token or gold
    #[arg(long, value_name = "ASSET")]
    pub sell: Asset,
    /// How much to sell, with up to 6 decimals
    #[arg(long, allow_negative_numbers = true)]
    pub amount: Amount,
    /// The least to accept of the other asset [default: the pool's quote, less --slippage]
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true, conflicts_with = "slippage")]
    pub min_out: Option<Amount>,
    /// How far below the pool's quote the swap may go
    #[arg(long, value_name = "PERCENT", default_value = "0.5", allow_negative_numbers = true)]
    #[arg(value_parser = slippage)]
    pub slippage: Amount,
    #[command(flatten)]
    pub sending: Sending,
}

#[derive(clap::Args)]
pub(super) struct SendMany {
    /// A CSV file whose first row names the columns: to, amount and, if you like, memo
    pub file: PathBuf,
    /// The key that pays: its name, or its address
    #[arg(long, value_name = "NAME", required_unless_present = "check")]
    pub from: Option<AccountRef>,
    /// Only read the file and show its rows; it needs no node and no password
    #[arg(long)]
    pub check: bool,
    /// Each row is paid once under a label: give a new one to pay the same rows again
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    /// Go on with a list that has been edited since a run, skipping the rows that are paid
    #[arg(long)]
    pub resume: bool,
    #[command(flatten)]
    pub offer: Offer,
    #[command(flatten)]
    pub patience: Patience,
}

#[derive(clap::Args)]
pub(super) struct Replacement {
    /// The id of a pending transaction that this wallet sent
    pub id: TxId,
    /// The new fee [default: a quarter more, or the suggested fee if that is higher]
    #[arg(long, allow_negative_numbers = true)]
    pub fee: Option<Amount>,
    #[command(flatten)]
    pub waiting: Waiting,
}

#[derive(clap::Args)]
pub(super) struct Sending {
    /// The key that pays: its name, or its address
    #[arg(long, value_name = "NAME", display_order = 0)]
    pub from: AccountRef,
    #[command(flatten)]
    pub offer: Offer,
    /// Send nothing, and print the body for POST /v1/transactions
    #[arg(long, conflicts_with = "no_wait")]
    pub print_envelope: bool,
    #[command(flatten)]
    pub waiting: Waiting,
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Offer {
    /// A transaction's fee, which is public [default: what `sotto wallet fee` prints]
    #[arg(long, allow_negative_numbers = true)]
    pub fee: Option<Amount>,
    /// For how long a transaction can be included in a block
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = value_parser!(u64).range(1..=MAX_SECONDS))]
    pub expires_in: u64,
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Waiting {
    /// Return as soon as a node has accepted the transaction
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Patience {
    /// How long to wait for a result
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u64).range(1..=MAX_SECONDS))]
    timeout: u64,
}

#[derive(Clone)]
pub(super) enum AccountRef {
    Name(KeyName),
    Address(Address),
}

fn examples(lines: &[&str]) -> String {
    lines.iter().fold("Examples:".into(), |text, line| format!("{text}\n  sotto wallet {line}"))
}

fn with_exit_codes(lines: &[&str]) -> String {
    format!("{}\n\n{EXIT_CODES}", examples(lines))
}

fn slippage(text: &str) -> Result<Amount, String> {
    let percent = text.trim().trim_end_matches('%').parse().ok();
    (percent.filter(|&percent| percent <= MAX_SLIPPAGE))
        .ok_or_else(|| format!("a slippage is a percentage from 0 to {MAX_SLIPPAGE}, such as 0.5"))
}

impl Waiting {
    pub fn watch(self) -> Watch {
        let goal = if self.no_wait { Goal::Accepted } else { Goal::Settled };
        Watch { goal, ..Watch::until_settled(self.patience.deadline()) }
    }
}

impl Patience {
    pub fn deadline(self) -> Instant {
        Instant::now() + Duration::from_secs(self.timeout)
    }
}

impl FromStr for AccountRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if KeyName::resembles_address(text) {
            text.parse().map(Self::Address).map_err(|error| error.to_string())
        } else {
            let neither = "neither a key's name nor an address, which starts with \"sotto1\"";
            text.parse().map(Self::Name).map_err(|_| neither.into())
        }
    }
}
