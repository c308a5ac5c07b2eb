//! Several backends in one table.

use std::fmt;

use serde::Serialize;
use sotto_client::output;

use super::report::Report;

/// Two or more reports on one batch size and committee.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub runs: Vec<Report>,
}

/// A row of the table: its name, and each report's cell.
type Row = (&'static str, fn(&Report) -> String);

const ROWS: &[Row] = &[
    ("", |run| run.backend.clone()),
    ("encrypt, ms", |run| ms(run.ms.encrypt)),
    ("verify, ms", |run| ms(run.ms.verify)),
    ("share, ms", |run| ms(run.ms.share)),
    ("precompute, ms", |run| ms(run.ms.precompute)),
    ("combine, ms", |run| ms(run.ms.combine)),
    ("open, ms", |run| ms(run.ms.open)),
    ("share to open, ms", |run| ms(run.ms.decryption)),
    ("  its paper's (quoted)", |run| run.quoted.as_ref().map_or("-".into(), |q| ms(q.decryption))),
    ("  pairings each", |run| format!("{:.2}", run.pairings_per_ciphertext.decryption)),
    ("replay, ms", |run| ms(run.ms.replay)),
    ("one blstrs pairing, ms", |run| format!("{:.3}", run.pairing_ms)),
    ("ciphertext overhead, B", |run| run.ciphertext_overhead_bytes.to_string()),
    ("largest share, B", |run| run.share_bytes.to_string()),
    ("most sent by a validator, B", |run| run.bytes_per_validator.sent.to_string()),
    ("most received by one, B", |run| run.bytes_per_validator.received.to_string()),
    ("encryption key, B", |run| run.encryption_key_bytes.to_string()),
    ("decryption key, B", |run| run.decryption_key_bytes.to_string()),
    ("dealing, ms", |run| format!("{:.0}", run.setup_ms.deal)),
    ("fast path", |run| if run.fast_path { "yes" } else { "no" }.into()),
];

fn ms(milliseconds: f64) -> String {
    format!("{milliseconds:.1}")
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(first) = self.runs.first() else { return Ok(()) };
        writeln!(f, "One {}", first.conditions())?;
        writeln!(f, "Measured on {}; medians of {}, for the whole batch.", first.cpu, first.runs)?;
        let row = |(name, cell): &Row| -> Vec<String> {
            [name.to_string()].into_iter().chain(self.runs.iter().map(cell)).collect()
        };
        write!(f, "\n{}", output::figures(ROWS.iter().map(row)))?;
        let quoted = self.runs.iter().filter_map(|run| Some((&run.backend, run.quoted.as_ref()?)));
        for (number, (backend, quoted)) in quoted.enumerate() {
            if number == 0 {
                write!(f, "\n\nQuoted, not measured here:")?;
            }
            write!(f, "\n- {backend}: {}.", quoted.source)?;
        }
        Ok(())
    }
}
