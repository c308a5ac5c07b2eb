//! Percentiles, means and confidence intervals.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A run is cut into this many equal spans of time, so that even a single one has an interval.
pub(super) const SLICES: usize = 5;
/// The 97.5% points of Student's t, for 1 to 20 degrees of freedom. The last serves for more too,
/// which widens an interval by 6% at most.
const STUDENT: [f64; 20] = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160,
    2.145, 2.131, 2.120, 2.110, 2.101, 2.093, 2.086,
];

/// Each is null if there was no sample.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p99: Option<f64>,
    pub mean: Option<f64>,
    /// The median of each fifth of the run.
    pub slices: [Option<f64>; SLICES],
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    /// Half the width of the 95% confidence interval.
    pub ci95: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub time: Duration,
    /// How many transactions took that time.
    pub count: u64,
    pub slice: usize,
}

/// In rising order.
pub(super) struct Samples(Vec<Sample>);

impl Samples {
    pub fn new(mut samples: Vec<Sample>) -> Self {
        samples.sort_unstable_by_key(|sample| sample.time);
        Self(samples)
    }

    pub fn percentiles(&self) -> Percentiles {
        let median_of = |slice| {
            Self(self.0.iter().filter(|sample| sample.slice == slice).copied().collect()).at(50)
        };
        Percentiles {
            p50: self.at(50),
            p90: self.at(90),
            p99: self.at(99),
            mean: weighted_mean(self.0.iter().map(|s| (milliseconds(s.time), s.count as f64))),
            slices: std::array::from_fn(median_of),
        }
    }

    /// The least sample, then every percentile.
    pub fn curve(&self) -> Vec<f64> {
        (0..=100).filter_map(|percent| self.at(percent)).collect()
    }

    /// By nearest rank.
    fn at(&self, percent: u64) -> Option<f64> {
        let rank = (percent * self.0.iter().map(|sample| sample.count).sum::<u64>()).div_ceil(100);
        let mut seen = 0;
        let reaches_rank = |sample: &&Sample| {
            seen += sample.count;
            seen >= rank
        };
        self.0.iter().find(reaches_rank).map(|sample| milliseconds(sample.time))
    }
}

impl Estimate {
    /// The mean of independent values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values: Vec<_> = values.into_iter().collect();
        let (value, freedom) = (mean(values.iter().copied())?, values.len() - 1);
        let ci95 = freedom.checked_sub(1).map(|row| {
            let variance = values.iter().map(|v| (v - value).powi(2)).sum::<f64>() / freedom as f64;
            round(STUDENT[row.min(STUDENT.len() - 1)] * (variance / values.len() as f64).sqrt())
        });
        Some(Self { value, ci95 })
    }

    /// From each run's value and its value in each slice. One run alone is judged by its slices.
    pub fn of_runs(runs: &[(Option<f64>, [Option<f64>; SLICES])]) -> Option<Self> {
        let estimate = Self::of(runs.iter().filter_map(|(value, _)| *value))?;
        let [(_, slices)] = runs else { return Some(estimate) };
        let ci95 = Self::of(slices.iter().flatten().copied()).and_then(|slices| slices.ci95);
        Some(Self { ci95, ..estimate })
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    weighted_mean(values.into_iter().map(|value| (value, 1.0)))
}

pub(super) fn weighted_mean(values: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let add = |(sum, total), (value, weight)| (sum + value * weight, total + weight);
    let (sum, total): (f64, f64) = values.into_iter().fold((0.0, 0.0), add);
    (total > 0.0).then(|| round(sum / total))
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

/// To three decimals, which also survive being written as JSON and read again.
pub(super) fn round(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}
