//! `sotto bench sandwich`: the same traders against the same front-running bot, on each backend.

mod bot;
mod traders;

use std::env;

use anyhow::ensure;
use clap::value_parser;
use serde::Serialize;
use sotto_client::{Client, output};
use sotto_crypto::BackendSpec;
use sotto_deploy::{LOCAL, ScratchChain, Topology, TopologyArgs};
use sotto_ledger::{Address, Allocation, Amount};
use sotto_types::{Signer, SigningKey};

use self::{bot::BotNode, traders::Traders};
use crate::{backends::Backends, setting::Setting};

/// Of each asset. The opening price is therefore one token for one gold.
const POOL_RESERVE: Amount = Amount::tokens(1_000_000);
const BOT_FUNDS: Amount = Amount::tokens(1_000_000);

/// Let a validator front-run swaps, with and without encryption
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  sotto bench sandwich
  sotto bench sandwich --trades 400 --slippage 0.5 --json")]
pub struct Args {
    /// Each gets a new chain, with the same trades; `all` is every backend
    #[arg(long, value_name = "A,B", default_value = "plaintext,btx")]
    backends: Vec<Backends>,
    /// How many swaps the traders make, one after another
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000))]
    trades: u32,
    /// How far below its quote a trader lets a swap fall, in percent
    #[arg(long, value_name = "PERCENT", default_value = "1")]
    slippage: Amount,
    /// Chooses the trades, and the bot's guesses
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    chain: TopologyArgs,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setting: Setting,
    seed: u64,
    slippage_percent: Amount,
    runs: Vec<Run>,
}

/// Gains and losses are in tokens, with gold at its opening price.
#[derive(Serialize)]
struct Run {
    backend: BackendSpec,
    trades: u32,
    trades_in_bot_blocks: usize,
    /// Swaps that fell below their minimum, and did nothing.
    trades_failed: usize,
    attacks: u64,
    bot_profit: f64,
    /// Against the same executed swaps, in the same order, with no bot.
    traders_loss: f64,
}

pub async fn run(args: Args, json: bool) -> anyhow::Result<()> {
    ensure!(args.slippage < Amount::tokens(100), "--slippage must be below 100 percent");
    let topology = args.chain.topology(&[LOCAL])?;
    ensure!(topology.validators() > 1, "the bot is one validator, so there must be two or more");
    let mut runs = Vec::new();
    for backend in args.backends.iter().flat_map(|list| &list.0) {
        runs.push(trade(&args, Topology { backend: backend.clone(), ..topology.clone() }).await?);
    }
    let setting = Setting::of(&topology);
    let report = Report { setting, seed: args.seed, slippage_percent: args.slippage, runs };
    output::result(json, &report, report.text())
}

async fn trade(args: &Args, topology: Topology) -> anyhow::Result<Run> {
    let traders = Traders::new(args.trades, args.slippage, args.seed);
    let bot_key = SigningKey::generate(&mut rand::rng());
    let bot = Address(bot_key.public_key());
    let mut accounts = traders.allocations();
    accounts.extend([both(Address::POOL, POOL_RESERVE), both(bot, BOT_FUNDS)]);
    let mut chain = ScratchChain::create(&env::current_exe()?, &topology, accounts.clone()).await?;

    // The last validator is the bot's, and runs in this process. The others are ordinary nodes.
    let corrupt = topology.validators() - 1;
    let home = chain.cluster.nodes[corrupt].home.clone();
    let _bot_node = BotNode::start(home, bot_key, chain.spec.sealer()?, args.seed).await?;
    chain.cluster.start(corrupt).await?;
    let client = chain.cluster.nodes[0].client.clone();
    let swaps = traders.trade(&client, &chain.spec).await?;
    chain.cluster.common_root().await?;

    let mut traders_loss = 0.0;
    for unharmed in traders.without_bot(&accounts, &swaps) {
        traders_loss +=
            worth(unharmed.balance, unharmed.gold) - held(&client, unharmed.address).await?;
    }
    let in_bot_block =
        |swap: &&traders::Swap| swap.proposer.is_some_and(|id| id.index() == corrupt);
    Ok(Run {
        backend: topology.backend,
        trades: args.trades,
        trades_in_bot_blocks: swaps.iter().filter(in_bot_block).count(),
        trades_failed: swaps.iter().filter(|swap| !swap.executed).count(),
        // Each attack is two swaps.
        attacks: client.account(bot).await?.nonce.0 / 2,
        bot_profit: held(&client, bot).await? - worth(BOT_FUNDS, BOT_FUNDS),
        traders_loss,
    })
}

fn both(address: Address, each: Amount) -> Allocation {
    Allocation { address, balance: each, gold: each }
}

async fn held(client: &Client, address: Address) -> anyhow::Result<f64> {
    let account = client.account(address).await?;
    Ok(worth(account.balance, account.gold))
}

fn worth(tokens: Amount, gold: Amount) -> f64 {
    (tokens.0 + gold.0) as f64 / Amount::tokens(1).0 as f64
}

impl Report {
    fn text(&self) -> String {
        let head = [
            "backend",
            "swaps",
            "in the bot's blocks",
            "attacks",
            "failed",
            "bot's profit",
            "traders' loss",
        ];
        let row = |run: &Run| {
            [
                run.backend.to_string(),
                run.trades.to_string(),
                run.trades_in_bot_blocks.to_string(),
                run.attacks.to_string(),
                run.trades_failed.to_string(),
                format!("{:.2}", run.bot_profit),
                format!("{:.2}", run.traders_loss),
            ]
        };
        let rows = [head.map(String::from)].into_iter().chain(self.runs.iter().map(row));
        format!(
            "{}\n\n{}\n\nProfit and loss are in tokens, from the ledger's balances. Where it cannot \
             read a swap,\nthe bot guesses. It still sees each envelope's sender, nonce, fee, expiry \
             and time of arrival.",
            self.setting,
            output::figures(rows),
        )
    }
}
