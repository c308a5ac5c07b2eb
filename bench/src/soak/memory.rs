//! Each validator's resident memory over time.

use std::{
    fmt,
    time::{Duration, Instant},
};

use serde::Serialize;
use sotto_client::output;
use sotto_deploy::Cluster;

use crate::machine;

const INTERVAL: Duration = Duration::from_secs(5);
const ROWS_SHOWN: usize = 12;

#[derive(Serialize)]
pub struct Memory {
    #[serde(skip)]
    start: Instant,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
struct Sample {
    seconds: u64,
    /// For each validator; null while it is down.
    resident_mb: Vec<Option<f64>>,
}

impl Memory {
    pub fn new() -> Self {
        Self { start: Instant::now(), samples: Vec::new() }
    }

    pub fn sample_if_due(&mut self, cluster: &Cluster) {
        let due = self.samples.last().map_or(0, |last| last.seconds + INTERVAL.as_secs());
        if self.start.elapsed().as_secs() >= due {
            self.sample_now(cluster);
        }
    }

    pub fn sample_now(&mut self, cluster: &Cluster) {
        let sizes = cluster.nodes.iter().map(|node| machine::resident_mb(node.pid()?));
        let seconds = self.start.elapsed().as_secs();
        self.samples.push(Sample { seconds, resident_mb: sizes.collect() });
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.samples.first().map_or(0, |sample| sample.resident_mb.len());
        let row = |label: String, cell: &dyn Fn(usize) -> String| {
            [label].into_iter().chain((0..nodes).map(cell)).collect::<Vec<_>>()
        };
        let show = |size: Option<f64>| size.map_or("-".into(), |size| format!("{size:.0}"));
        let mut rows = vec![row("resident MB".into(), &|node| format!("node{node}"))];
        // Counted from the end, so that the last sample is among them.
        let step = self.samples.len().div_ceil(ROWS_SHOWN).max(1);
        for Sample { seconds, resident_mb } in self.samples.iter().rev().step_by(step).rev() {
            rows.push(row(format!("after {seconds} s"), &|node| show(resident_mb[node])));
        }
        let sizes = |node: usize| self.samples.iter().filter_map(move |s| s.resident_mb[node]);
        rows.push(row("highest".into(), &|node| show(sizes(node).reduce(f64::max))));
        f.write_str(&output::figures(rows))
    }
}
