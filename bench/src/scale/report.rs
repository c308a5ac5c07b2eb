//! The chains' timings, side by side.

use std::fmt;

use serde::Serialize;
use sotto_client::output;
use sotto_crypto::BackendSpec;

use super::{Size, survey::Survey};
use crate::setting::Setting;

#[derive(Serialize)]
pub(super) struct Report {
    #[serde(flatten)]
    pub setting: Setting,
    pub backend: BackendSpec,
    pub block_size: u32,
    pub rate: u32,
    /// The new chain first. All have the same timings, in the same order.
    pub chains: Vec<Survey>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { setting, backend, block_size, rate, chains } = self;
        writeln!(
            f,
            "\n{setting}\nOn {backend}, with blocks of up to {block_size}, at {rate} tx/s."
        )?;
        let names = chains.iter().take(1).flat_map(|chain| &chain.timings).map(|row| row.name);
        let mut rows: Vec<_> =
            ["ms"].into_iter().chain(names).map(|n| vec![n.to_owned()]).collect();
        for Survey { size, timings, load_tps, resident_mb, .. } in chains {
            let label = if *size == Size::NEW { "new" } else { "large" };
            let memory = resident_mb.map(|mb| format!(", in {mb:.0} MB")).unwrap_or_default();
            writeln!(f, "{label}: {size}, whose validator executed {load_tps:.0} tx/s{memory}.")?;
            rows[0].extend([format!("{label} p50"), "p99".into()]);
            for (row, timing) in rows[1..].iter_mut().zip(timings) {
                row.extend([timing.p50_ms, timing.p99_ms].map(|ms| format!("{ms:.1}")));
            }
        }
        write!(f, "\n{}", output::figures(rows))
    }
}
