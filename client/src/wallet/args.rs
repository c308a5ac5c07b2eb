//! The wallet's command line.

use std::{path::PathBuf, str::FromStr, time::Duration};

use clap::value_parser;
use sotto_ledger::{Address, Amount, Memo};
use sotto_types::{ChainId, TxId};
use tokio::time::Instant;

use crate::{DEFAULT_PORT, KeyName, Rpc};

const MAX_SECONDS: u64 = 3600;

/// Keep keys, and send encrypted transfers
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
    /// The node to talk to
    #[arg(
        long,
        global = true,
        display_order = 99,
        env = "SOTTO_RPC",
        hide_env_values = true,
        value_name = "URL"
    )]
    #[arg(default_value_t = Rpc::local(DEFAULT_PORT))]
    pub(super) rpc: Rpc,
    /// The wallet's folder [default: ~/.sotto]
    #[arg(long, global = true, display_order = 99, env = "SOTTO_HOME", value_name = "DIR")]
    pub(super) home: Option<PathBuf>,
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Make a key, and show its recovery phrase once
    New { name: KeyName },
    /// Restore a key from its recovery phrase, read from a prompt or from stdin
    #[command(after_help = "Examples:\n  sotto wallet import alice\n  \
                            sotto wallet import alice < phrase.txt")]
    Import { name: KeyName },
    /// List the keys and their addresses
    List,
    /// Print a key's address
    Address { name: KeyName },
    /// Print an account's balance
    Balance {
        /// A key's name, or an address
        account: AccountRef,
    },
    /// Get 1,000 tokens from a testnet's faucet, and wait for them
    Faucet {
        /// A key's name, or an address
        account: AccountRef,
        #[command(flatten)]
        patience: Patience,
    },
    /// Send an encrypted transfer, and wait for its receipt
    Send(Transfer),
    /// Show what became of a transaction or, without an id, how the node is doing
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
    Pin {
        /// The chain's id [default: that of the node's chain]
        chain: Option<ChainId>,
    },
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sotto wallet send --from alice --to bob --amount 1.5 --memo lunch
  sotto wallet send --from alice --to bob --amount 20 --no-wait --json

Exit codes:
  0  executed (with --no-wait: accepted by the node)
  1  another error, such as a wrong password or a refusal
  2  usage error
  3  the node is unreachable; nothing was sent
  4  timed out; the transfer may still execute
  5  included in the chain, but failed
  6  dropped; it can never execute, so it is safe to send again")]
pub(super) struct Transfer {
    /// The key that pays: its name, or its address
    #[arg(long, value_name = "NAME")]
    pub from: AccountRef,
    /// An address, or a key's name
    #[arg(long, value_name = "ADDRESS")]
    pub to: AccountRef,
    /// Tokens, with up to 6 decimals
    #[arg(long, allow_negative_numbers = true)]
    pub amount: Amount,
    /// Up to 256 bytes, hidden until the transfer is committed and public from then on
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub memo: Option<Memo>,
    /// The fee, which is public [default: the chain's minimum]
    #[arg(long, allow_negative_numbers = true)]
    pub fee: Option<Amount>,
    /// For how long the transfer can be included in a block
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = value_parser!(u64).range(1..=MAX_SECONDS))]
    pub expires_in: u64,
    /// Return as soon as the node has accepted the transfer
    #[arg(long)]
    pub no_wait: bool,
    #[command(flatten)]
    pub patience: Patience,
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Patience {
    /// How long to wait in all
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u64).range(1..=MAX_SECONDS))]
    timeout: u64,
}

#[derive(Clone)]
pub(super) enum AccountRef {
    Name(KeyName),
    Address(Address),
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
