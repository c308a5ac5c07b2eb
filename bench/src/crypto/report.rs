//! The benchmark's result, as JSON and as a table.

use std::fmt;

use serde::Serialize;
use sotto_client::output;
use sotto_crypto::Quoted;
use sotto_deploy::RoundingError;

#[derive(Debug, Serialize)]
pub struct Report {
    pub backend: String,
    pub kernel: &'static str,
    pub cpu: String,
    pub batch: usize,
    pub max_batch: usize,
    pub threads: usize,
    pub validators: usize,
    pub total_weight: u32,
    /// If the weights come from stakes.
    #[serde(flatten)]
    pub rounding: Option<RoundingError>,
    pub shares_combined: usize,
    pub runs: usize,
    pub plaintext_bytes: usize,
    pub ciphertext_overhead_bytes: usize,
    /// The heaviest validator's.
    pub share_bytes: usize,
    pub bytes_per_validator: Traffic,
    /// Whether shares may ride on commit votes, or there are none to wait for.
    pub fast_path: bool,
    pub encryption_key_bytes: usize,
    pub decryption_key_bytes: usize,
    /// One blstrs pairing on one thread.
    pub pairing_ms: f64,
    /// For the whole batch.
    pub ms: Phases,
    pub pairings_per_ciphertext: Phases,
    pub setup_ms: SetupTimes,
    pub quoted: Option<Quoted>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Phases {
    pub encrypt: f64,
    pub verify: f64,
    /// By one validator.
    pub share: f64,
    pub precompute: f64,
    pub combine: f64,
    pub open: f64,
    /// The four above together.
    pub decryption: f64,
    pub replay: f64,
}

impl Phases {
    /// `figure` is given each phase's accessor in turn.
    pub fn from_fn(figure: impl Fn(fn(&Self) -> f64) -> f64) -> Self {
        Self {
            encrypt: figure(|phases| phases.encrypt),
            verify: figure(|phases| phases.verify),
            share: figure(|phases| phases.share),
            precompute: figure(|phases| phases.precompute),
            combine: figure(|phases| phases.combine),
            open: figure(|phases| phases.open),
            decryption: figure(|phases| phases.decryption),
            replay: figure(|phases| phases.replay),
        }
    }
}

/// What is paid once, timed once.
#[derive(Debug, Serialize)]
pub struct SetupTimes {
    pub deal: f64,
    pub load: f64,
    pub prepare_encryption: f64,
    /// With the checking and building of its tables.
    pub first_decryption: f64,
}

/// The shares of one batch, each sent to every other validator.
#[derive(Debug, Serialize)]
pub struct Traffic {
    /// By the heaviest validator.
    pub sent: usize,
    /// By the lightest.
    pub received: usize,
}

impl Report {
    pub fn conditions(&self) -> String {
        let Self { batch, shares_combined, validators, total_weight, threads, kernel, .. } = self;
        let rounding = self.rounding.map(|error| format!("\nRounding error: {error}."));
        format!(
            "batch of {batch}, shares from {shares_combined} of {validators} validators, total weight \
             {total_weight}, threads {threads}, kernel {kernel}{}",
            rounding.unwrap_or_default()
        )
    }

    fn table(&self) -> String {
        let (ms, quoted) = (&self.ms, self.quoted.as_ref());
        let rows = [
            ("encrypt", ms.encrypt, None),
            ("verify", ms.verify, quoted.and_then(|quoted| quoted.verify)),
            ("share", ms.share, quoted.and_then(|quoted| quoted.share)),
            ("precompute", ms.precompute, quoted.and_then(|quoted| quoted.precompute)),
            ("combine", ms.combine, None),
            ("open", ms.open, quoted.and_then(|quoted| quoted.open)),
            ("share to open", ms.decryption, quoted.map(|quoted| quoted.decryption)),
            ("replay", ms.replay, None),
        ];
        let mut header = vec!["phase", "batch, ms", "each, ms", "each, pairings"];
        header.extend(quoted.map(|_| "batch, ms (quoted)"));
        let mut table = vec![header.into_iter().map(String::from).collect()];
        for (phase, ms, quoted) in rows {
            let each = ms / self.batch as f64;
            let mut row = vec![phase.into(), format!("{ms:.2}"), format!("{each:.4}")];
            row.push(format!("{:.3}", each / self.pairing_ms));
            row.extend(quoted.map(|ms| format!("{ms:.1}")));
            table.push(row);
        }
        output::figures(table)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { backend, cpu, runs, pairing_ms, .. } = self;
        writeln!(f, "{backend}: {}", self.conditions())?;
        writeln!(
            f,
            "Measured on {cpu}; medians of {runs}. One blstrs pairing: {pairing_ms:.3} ms."
        )?;
        writeln!(f, "\n{}\n", self.table())?;
        writeln!(
            f,
            "Bytes: ciphertext overhead {}, share {}, encryption key {}, decryption key {}.",
            self.ciphertext_overhead_bytes,
            self.share_bytes,
            self.encryption_key_bytes,
            self.decryption_key_bytes,
        )?;
        let Traffic { sent, received } = self.bytes_per_validator;
        let path = if self.fast_path { "fast" } else { "slow" };
        writeln!(
            f,
            "A validator sends at most {sent} bytes and receives {received}, on the {path} path."
        )?;
        let SetupTimes { deal, load, prepare_encryption, first_decryption } = self.setup_ms;
        write!(
            f,
            "Once, for batches of up to {}: dealing {deal:.0} ms, loading {load:.0} ms, preparing to \
             encrypt {prepare_encryption:.1} ms, the first decryption {first_decryption:.0} ms.",
            self.max_batch,
        )?;
        match &self.quoted {
            Some(quoted) => write!(f, "\nQuoted, not measured here: {}.", quoted.source),
            None => Ok(()),
        }
    }
}
