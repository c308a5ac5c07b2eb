//! `sotto bench crypto`: the cost of each phase of a backend, on one batch.

mod measure;
mod report;

use std::num::NonZero;

use sotto_client::output;
use sotto_crypto::{BackendSpec, MAX_BATCH, Setup};
use sotto_types::Weights;

/// A chain's default block size. Keys dealt for it show what smaller batches really cost.
const DEFAULT_MAX_BATCH: usize = 512;

/// Time each phase of a backend on one batch
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The scheme, as NAME or NAME:key=value; `btx:product=fft` is the papers' FFT method
    #[arg(long, value_name = "NAME", default_value_t)]
    backend: BackendSpec,
    /// Ciphertexts in the batch
    #[arg(long, value_name = "B", default_value_t = 512, value_parser = batch_size())]
    batch: usize,
    /// The largest batch that the keys are dealt for [default: 512, or B if that is more]
    #[arg(long, value_name = "B", value_parser = batch_size())]
    max_batch: Option<usize>,
    /// Threads to work on
    #[arg(long, value_name = "T", default_value = "1")]
    threads: NonZero<u8>,
    /// Validators, each of weight one; a quorum's shares are combined
    #[arg(long, value_name = "N", default_value_t = 4)]
    validators: usize,
    /// Times to run every phase; the median is reported
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZero<u16>,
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
    let weights = Weights::equal(args.validators)?;
    let setup = Setup { backend: args.backend.clone(), weights, max_batch };

    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.threads.get().into()).build()?;
    let report = pool.install(|| measure::measure(&setup, args.batch, args.runs.get().into()))?;
    output::result(json, &report, &report)
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use sotto_crypto::backends;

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
            assert!(["portable", "avx512-ifma"].contains(&json["kernel"].as_str().unwrap()));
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
    fn sizes_out_of_range_are_refused() {
        for flags in ["--batch 0", "--batch 4097", "--threads 0", "--runs 0", "--backend btx:x=1"] {
            assert!(parse(&format!("crypto {flags}")).is_err(), "{flags}");
        }
        for (flags, cause) in
            [("--batch 9 --max-batch 8", "--max-batch 8"), ("--validators 0", "validators")]
        {
            let error = run(&parse(&format!("crypto {flags}")).unwrap(), true).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
