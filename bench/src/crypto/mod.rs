//! `sotto bench crypto`: the cost of each phase of a backend, on one batch.

mod comparison;
mod measure;
mod report;

use std::{num::NonZero, path::PathBuf};

use comparison::Comparison;
use report::Report;
use sotto_client::output;
use sotto_crypto::{BackendSpec, MAX_BATCH, Setup};
use sotto_deploy::{Rounded, weigh};
use sotto_types::Weight;

use crate::backends::Backends;

/// A chain's default block size. Keys dealt for it show what smaller batches really cost.
const DEFAULT_MAX_BATCH: usize = 512;

/// Time each phase of a backend on one batch
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The scheme, as NAME or NAME:key=value, or `all`; repeat it to compare several.
    /// `btx:product=fft` is the papers' FFT method
    #[arg(long, value_name = "NAME", default_value = BackendSpec::default().name())]
    backend: Vec<Backends>,
    /// Ciphertexts in the batch
    #[arg(long, value_name = "B", default_value_t = 512, value_parser = batch_size())]
    batch: usize,
    /// The largest batch that the keys are dealt for [default: 512, or B if that is more]
    #[arg(long, value_name = "B", value_parser = batch_size())]
    max_batch: Option<usize>,
    /// Threads to work on
    #[arg(long, value_name = "T", default_value = "1")]
    threads: NonZero<u8>,
    /// Validators; a quorum's shares are combined
    #[arg(long, value_name = "N", default_value_t = 4)]
    validators: usize,
    /// The sum of their weights [default: one each, or the least that fits the stakes]
    #[arg(long, value_name = "W")]
    total_weight: Option<u32>,
    /// Weigh them by the largest stakes in this CSV file, as `testnet` does
    #[arg(long, value_name = "FILE")]
    stakes: Option<PathBuf>,
    /// Times to run every phase; the median is reported
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZero<u16>,
}

impl Args {
    fn weights(&self) -> anyhow::Result<Rounded> {
        weigh(self.validators, self.stakes.as_deref(), self.total_weight.map(Weight))
    }
}

fn batch_size() -> clap::builder::RangedU64ValueParser<usize> {
    (1..=MAX_BATCH as u64).into()
}

pub fn run(args: &Args, json: bool) -> anyhow::Result<()> {
    let max_batch = args.max_batch.unwrap_or(args.batch.max(DEFAULT_MAX_BATCH));
    anyhow::ensure!(
        args.batch <= max_batch,
        "--batch {} is more than --max-batch {max_batch}",
        args.batch
    );
    let Rounded { weights, error } = args.weights()?;
    let rounding = args.stakes.is_some().then_some(error);
    let specs = args.backend.iter().flat_map(|choice| &choice.0).cloned();
    let setups: Vec<_> =
        specs.map(|backend| Setup { backend, weights: weights.clone(), max_batch }).collect();
    // Before any is timed, so that a long comparison does not fail at its end.
    setups.iter().try_for_each(Setup::check)?;

    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.threads.get().into()).build()?;
    let measure = |setup| {
        let report =
            pool.install(|| measure::measure(setup, args.batch, args.runs.get().into()))?;
        Ok(Report { rounding, ..report })
    };
    let runs = setups.iter().map(measure).collect::<anyhow::Result<Vec<_>>>()?;
    if let [report] = &runs[..] {
        return output::result(json, report, report);
    }
    let comparison = Comparison { runs };
    output::result(json, &comparison, &comparison)
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use sotto_crypto::backends;
    use sotto_types::Weights;

    use super::*;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        args: Args,
    }

    fn parse(line: &str) -> Result<Args, clap::Error> {
        Command::try_parse_from(line.split(' ')).map(|command| command.args)
    }

    #[test]
    fn every_backend_reports_the_fields_that_scripts_read() {
        for backend in backends() {
            let (backend, weights) = (backend.name().parse().unwrap(), Weights::equal(4).unwrap());
            let report = measure::measure(&Setup { backend, weights, max_batch: 4 }, 3, 1).unwrap();
            let json = serde_json::to_value(&report).unwrap();
            assert!(
                ["portable", "avx2-fma", "avx512-ifma"].contains(&json["kernel"].as_str().unwrap())
            );
            assert!(json["pairing_ms"].as_f64().unwrap() > 0.0);
            assert!(json["ciphertext_overhead_bytes"].is_u64() && json["share_bytes"].is_u64());
            for phase in ["encrypt", "verify", "share", "precompute", "combine", "open", "replay"] {
                assert!(
                    json["ms"][phase].is_f64() && report.to_string().contains(phase),
                    "{phase}"
                );
            }
        }
    }

    #[test]
    fn a_comparison_shows_a_weighted_share_against_virtual_ones() {
        let line =
            "crypto --backend beat-plus --backend beat-weighted --validators 3 --total-weight 14";
        let args = parse(line).unwrap();
        let runs = args.backend.iter().map(|choice| {
            let (backend, weights) = (choice.0[0].clone(), args.weights().unwrap().weights);
            measure::measure(&Setup { backend, weights, max_batch: 8 }, 8, 1).unwrap()
        });
        let comparison = Comparison { runs: runs.collect() };
        let figures = comparison.runs.iter().map(|run| {
            (
                run.shares_combined,
                run.bytes_per_validator.sent,
                run.bytes_per_validator.received,
                run.fast_path,
            )
        });
        // Weights 5, 5 and 4, and two sub-batches.
        let (virtual_shares, weighted) = (2 * (80 + 5 * 2 * 48), 2 * (48 + 2 * 48));
        assert!(
            figures.eq([(2, virtual_shares, virtual_shares, true), (2, weighted, weighted, false)])
        );
        let text = comparison.to_string();
        assert!(text.contains("242.0") && text.contains("- beat-weighted: Table 3"), "{text}");
        assert_eq!(parse("crypto --backend all").unwrap().backend[0].0.len(), backends().len());
    }

    #[test]
    fn sizes_out_of_range_are_refused() {
        for flags in ["--batch 0", "--batch 4097", "--threads 0", "--runs 0", "--backend btx:x=1"] {
            assert!(parse(&format!("crypto {flags}")).is_err(), "{flags}");
        }
        for (flags, cause) in [
            ("--batch 9 --max-batch 8", "--max-batch 8"),
            ("--validators 0", "validators"),
            ("--total-weight 3", "from 4, one for each validator"),
            ("--backend all --total-weight 400", "per-tx needs"),
        ] {
            let error = run(&parse(&format!("crypto {flags}")).unwrap(), true).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
