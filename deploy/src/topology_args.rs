//! The flags that shape a chain, shared by the testnet and the benchmarks.

use std::path::PathBuf;

use anyhow::bail;
use clap::{builder::RangedU64ValueParser, value_parser};
use sotto_client::{Exit, output::note};
use sotto_crypto::MAX_BATCH;
use sotto_ledger::Parameters;
use sotto_types::{MAX_VALIDATORS, Weight};

use crate::{FOUR_REGIONS, Geography, RttTable, Topology, weigh};

const DEFAULT_VALIDATORS: usize = 4;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "The chain")]
pub struct TopologyArgs {
    /// How many validators, up to 256 [default: 4]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_VALIDATORS as u64))]
    pub validators: Option<usize>,
    /// The regions that nodes take in turn, such as us-east-1,eu-central-1; `local` has no delay
    #[arg(long, value_name = "A,B,..", value_delimiter = ',')]
    pub regions: Vec<String>,
    /// Round trips in ms, in place of the built-in table: cloudping.co's JSON, or a CSV matrix
    #[arg(long, value_name = "FILE")]
    pub rtt: Option<PathBuf>,
    /// A CSV file with a `stake` column, whose largest stakes become the validators' weights
    #[arg(long, value_name = "FILE")]
    pub stakes: Option<PathBuf>,
    /// The sum of the validators' weights [default: one each, or the least that fits the stakes]
    #[arg(long, value_name = "W")]
    pub total_weight: Option<u32>,
    /// The most envelopes in a block, up to 4096 [default: 512]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_BATCH as i64))]
    pub block_size: Option<u32>,
    /// The least time between blocks, in ms [default: 50]
    #[arg(long, value_name = "MS", value_parser = value_parser!(u32).range(1..=10_000))]
    pub block_interval: Option<u32>,
}

impl TopologyArgs {
    /// A new chain on the default backend, in `default_regions` unless a flag says otherwise.
    pub fn topology(&self, default_regions: &[&str]) -> anyhow::Result<Topology> {
        let build = || {
            let mut topology = Topology::local(self.validators.unwrap_or(DEFAULT_VALIDATORS));
            topology.geography = RttTable::built_in().select(default_regions)?;
            self.apply(topology)
        };
        build().map_err(|error| Exit::Usage.because(error))
    }

    /// Fails if a flag that was given asks for anything but what `existing` has.
    pub(crate) fn check_against(&self, existing: &Topology) -> anyhow::Result<()> {
        let Topology { weights, geography, parameters, .. } = existing;
        if self.validators.is_some_and(|wanted| wanted != weights.len()) {
            bail!("--validators: it has {}", weights.len());
        }
        let total: Weight = weights.iter().copied().sum();
        if self.total_weight.is_some_and(|wanted| wanted != total.0) {
            bail!("--total-weight: it has {total}");
        }
        let wanted = self.apply(existing.clone())?;
        if self.stakes.is_some() && wanted.weights != *weights {
            bail!("--stakes: its weights are {}", list(weights));
        } else if wanted.geography.regions() != geography.regions() {
            bail!("--regions: it is in {}", geography.regions().join(","));
        } else if self.rtt.is_some() && wanted.geography != *geography {
            bail!("--rtt: it has other round trips");
        } else if wanted.parameters.max_block_envelopes != parameters.max_block_envelopes {
            bail!("--block-size: it has {}", parameters.max_block_envelopes);
        } else if wanted.parameters.block_interval_ms != parameters.block_interval_ms {
            bail!("--block-interval: it has {}", parameters.block_interval_ms);
        }
        Ok(())
    }

    fn apply(&self, mut topology: Topology) -> anyhow::Result<Topology> {
        let total = self.total_weight.map(Weight);
        let rounded = weigh(topology.validators(), self.stakes.as_deref(), total)?;
        topology.weights = rounded.weights.iter().map(|(_, weight)| weight).collect();
        if self.stakes.is_some() {
            note(format!(
                "The {} largest stakes give the weights {}. Rounding error: {}.",
                topology.validators(),
                list(&topology.weights),
                rounded.error
            ));
        }
        if self.rtt.is_some() || !self.regions.is_empty() {
            topology.geography = self.geography(&topology)?;
        }
        let Parameters { max_block_envelopes, block_interval_ms, .. } = &mut topology.parameters;
        *max_block_envelopes = self.block_size.unwrap_or(*max_block_envelopes);
        *block_interval_ms = self.block_interval.unwrap_or(*block_interval_ms);
        fit_timers(&mut topology);
        Ok(topology)
    }

    fn geography(&self, topology: &Topology) -> anyhow::Result<Geography> {
        let table = self.rtt.as_deref().map_or_else(|| Ok(RttTable::built_in()), RttTable::read)?;
        if !self.regions.is_empty() {
            return table.select(&self.regions);
        }
        // A file alone: the regions so far if it has them, the usual four, or else its own.
        (table.select(topology.geography.regions()))
            .or_else(|_| table.select(&FOUR_REGIONS))
            .or_else(|_| table.select(&Vec::from_iter(table.regions())))
    }
}

/// Stretches the timers where slow links or long intervals would make every round time out.
fn fit_timers(topology: &mut Topology) {
    let Parameters { block_interval_ms, idle_interval_ms, round_timeout_ms, .. } =
        &mut topology.parameters;
    *idle_interval_ms = (*idle_interval_ms).max(*block_interval_ms);
    let slowest_round_ms = *idle_interval_ms + 2 * topology.geography.longest_rtt_ms();
    *round_timeout_ms = (*round_timeout_ms).max(2 * *idle_interval_ms).max(slowest_round_ms);
}

fn list(weights: &[Weight]) -> String {
    weights.iter().map(Weight::to_string).collect::<Vec<_>>().join(",")
}
