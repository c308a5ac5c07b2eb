//! The benchmark's result, as JSON and as a table.

use std::fmt;

use serde::Serialize;
use sotto_client::output;

#[derive(Debug, Serialize)]
pub struct Report {
    pub backend: String,
    pub kernel: &'static str,
    pub cpu: String,
    pub batch: usize,
    pub max_batch: usize,
    pub threads: usize,
    pub validators: usize,
    pub shares_combined: usize,
    pub runs: usize,
    pub plaintext_bytes: usize,
    pub ciphertext_overhead_bytes: usize,
    pub share_bytes: usize,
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

/// A paper's own figures for the same batch size, in milliseconds for the whole batch.
#[derive(Debug, Serialize)]
pub struct Quoted {
    pub source: &'static str,
    pub verify: f64,
    pub share: f64,
    pub precompute: f64,
    pub open: f64,
}

impl Quoted {
    pub fn for_run(backend: &str, batch: usize) -> Option<Self> {
        let source = "Table 4 of the BTX paper (Agarwal, Das, Poorebrahim Gilkalaye, Rindal, Shoup): \
                      the FFT method in AVX-512 code on an Intel Xeon Platinum 8488C";
        let per_ciphertext = match (backend, batch) {
            ("btx", 32) => [0.097, 0.035, 0.644, 0.171],
            ("btx", 64) => [0.097, 0.029, 0.722, 0.171],
            ("btx", 128) => [0.098, 0.025, 0.801, 0.171],
            ("btx", 256) => [0.098, 0.022, 0.880, 0.171],
            ("btx", 512) => [0.100, 0.019, 0.959, 0.171],
            _ => return None,
        };
        let [verify, share, precompute, open] = per_ciphertext.map(|ms| ms * batch as f64);
        Some(Self { source, verify, share, precompute, open })
    }
}

impl Report {
    fn table(&self) -> String {
        let (ms, quoted) = (&self.ms, self.quoted.as_ref());
        let rows = [
            ("encrypt", ms.encrypt, None),
            ("verify", ms.verify, quoted.map(|quoted| quoted.verify)),
            ("share", ms.share, quoted.map(|quoted| quoted.share)),
            ("precompute", ms.precompute, quoted.map(|quoted| quoted.precompute)),
            ("combine", ms.combine, None),
            ("open", ms.open, quoted.map(|quoted| quoted.open)),
            ("share to open", ms.decryption, None),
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
        let Self { backend, kernel, cpu, batch, threads, validators, runs, pairing_ms, .. } = self;
        writeln!(
            f,
            "{backend}: batch {batch}, shares {} of {validators}, threads {threads}, kernel {kernel}",
            self.shares_combined
        )?;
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
