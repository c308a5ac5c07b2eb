//! `sotto bench scale`: all that users wait for, on a new chain and on a grown one.

mod execution;
mod grow;
mod kept;
mod report;
mod routes;
mod survey;
mod timings;
mod wallet;

use std::{fmt::Display, path::PathBuf};

use anyhow::ensure;
use clap::value_parser;
use sotto_client::{Exit, output};
use sotto_crypto::{BackendSpec, MAX_BATCH};
use sotto_deploy::{ScratchChain, Topology};

use self::{
    grow::{Size, grow},
    kept::Kept,
    report::Report,
    survey::{Effort, survey},
};
use crate::setting::Setting;

const DEFAULT_SIZE: u64 = 1_000_000;
const MAX_SIZE: u64 = 10_000_000;

/// Time each API route and wallet command, restart and sync, on a new chain and on a large one
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  sotto bench scale --accounts 50000 --transactions 50000
  sotto bench scale --dir million
  sotto bench scale --backend btx --accounts 0 --transactions 0 --rate 100

Each chain has one validator and one follower. With both sizes 0, only the new chain is timed.")]
pub struct Args {
    /// How many accounts the large chain has, besides the senders [default: 1000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(..=MAX_SIZE))]
    accounts: Option<u64>,
    /// How many transfers its history holds [default: 1000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(..=MAX_SIZE))]
    transactions: Option<u64>,
    /// The encryption scheme [default: plaintext]
    #[arg(long, value_name = "NAME")]
    backend: Option<BackendSpec>,
    /// The most envelopes in a block, up to 4096 [default: 512]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_BATCH as i64))]
    block_size: Option<u32>,
    /// Keep the large chain in this folder or, if it holds one, time a copy of that
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    effort: Effort,
}

pub async fn run(args: Args, json: bool) -> anyhow::Result<()> {
    let (mut large, size) = args.large_chain().await?;
    let (topology, mut chains) = (large.topology.clone(), Vec::new());
    if size != Size::NEW {
        let mut new = grow(&topology, Size::NEW).await?;
        chains.push(survey(&mut new, Size::NEW, args.effort).await?);
    }
    chains.push(survey(&mut large, size, args.effort).await?);
    let report = Report {
        setting: Setting::of(&topology),
        backend: topology.backend,
        block_size: topology.parameters.max_block_envelopes,
        rate: args.effort.rate,
        chains,
    };
    output::result(json, &report, &report)
}

impl Args {
    async fn large_chain(&self) -> anyhow::Result<(ScratchChain, Size)> {
        if let Some(dir) = &self.dir
            && let Some(kept) = Kept::find(dir)?
        {
            self.check_against(&kept).map_err(|error| {
                Exit::Usage.because(format!(
                    "the chain in {} was grown with other flags. {error}. Leave the flag out, or \
                     choose another --dir.",
                    dir.display()
                ))
            })?;
            return Ok((kept.restore(dir)?, kept.size));
        }
        let size = Size {
            accounts: self.accounts.unwrap_or(DEFAULT_SIZE),
            transactions: self.transactions.unwrap_or(DEFAULT_SIZE),
        };
        let backend = self.backend.clone().map_or_else(|| "plaintext".parse(), Ok)?;
        let mut topology = Topology { backend, followers: 1, ..Topology::local(1) };
        let block_size = &mut topology.parameters.max_block_envelopes;
        *block_size = self.block_size.unwrap_or(*block_size);
        let mut chain = grow(&topology, size).await?;
        if let Some(dir) = &self.dir {
            Kept { size, topology }.save(&mut chain, dir).await?;
        }
        Ok((chain, size))
    }

    fn check_against(&self, Kept { size, topology }: &Kept) -> anyhow::Result<()> {
        agree("--accounts", self.accounts, size.accounts)?;
        agree("--transactions", self.transactions, size.transactions)?;
        agree("--backend", self.backend.as_ref(), &topology.backend)?;
        agree("--block-size", self.block_size, topology.parameters.max_block_envelopes)
    }
}

fn agree<T: PartialEq + Display>(flag: &str, given: Option<T>, kept: T) -> anyhow::Result<()> {
    ensure!(given.is_none_or(|given| given == kept), "{flag}: it has {kept}");
    Ok(())
}
