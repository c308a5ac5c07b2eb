//! How long things took, by name.

use std::time::{Duration, Instant};

use anyhow::Context;
use serde::Serialize;

/// In the order in which the names first came.
#[derive(Default)]
pub(super) struct Timings(Vec<(&'static str, Vec<Duration>)>);

#[derive(Serialize)]
pub(super) struct Timing {
    pub name: &'static str,
    pub samples: usize,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

impl Timings {
    pub fn add(&mut self, name: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, times)) => times.push(time),
            None => self.0.push((name, vec![time])),
        }
    }

    pub fn append(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    /// A failure ends the benchmark: a quick refusal must not pass for a quick answer.
    pub async fn time<T, E: Into<anyhow::Error>>(
        &mut self,
        name: &'static str,
        work: impl Future<Output = Result<T, E>>,
    ) -> anyhow::Result<T> {
        let start = Instant::now();
        let result = work.await;
        self.add(name, start.elapsed());
        result.map_err(Into::into).with_context(|| format!("`{name}` failed"))
    }

    pub fn summarise(self) -> Vec<Timing> {
        let summary = |(name, mut times): (_, Vec<Duration>)| {
            times.sort_unstable();
            let rank = |percent: usize| (percent * times.len()).div_ceil(100);
            let [p50_ms, p99_ms] =
                [50, 99].map(|percent| times[rank(percent) - 1].as_micros() as f64 / 1000.0);
            Timing { name, samples: times.len(), p50_ms, p99_ms }
        };
        self.0.into_iter().map(summary).collect()
    }
}
