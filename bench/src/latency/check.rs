//! Holding the simulation to real processes.

use serde::Serialize;

use super::{
    Labels, Results, Summary,
    scenario::{Dimension, Scenario, Source},
};

const MEDIAN_TOLERANCE: f64 = 0.10;
/// The gap to the baseline may be off by the larger of these.
const GAP_TOLERANCE: f64 = 0.30;
const GAP_TOLERANCE_MS: f64 = 3.0;
/// The slower schemes' gaps are shown, but only this one's is promised.
const JUDGED_GAP: &str = "btx";

/// Of proposal-to-execution. Each pair is the measured figure, then the simulated.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// Positions in `summaries`.
    pub summaries: [usize; 2],
    pub p50_ms: [Option<f64>; 2],
    pub p50_gap_ms: [Option<f64>; 2],
    /// Not judged, but steadier than the gap between medians.
    pub mean_gap_ms: [Option<f64>; 2],
    pub passed: bool,
}

/// For each variant that ran both ways.
pub(super) fn compare(summaries: &[Summary]) -> Vec<Comparison> {
    let mut comparisons = Vec::new();
    for (first, real) in summaries.iter().enumerate() {
        let scenario = Scenario { source: Source::Simulated, ..real.scenario.clone() };
        let is_twin = |other: &Summary| {
            (other.experiment, &other.scenario, other.variant())
                == (real.experiment, &scenario, real.variant())
        };
        let twin = summaries.iter().position(is_twin);
        let Some(second) = twin.filter(|_| real.scenario.source == Source::Measured) else {
            continue;
        };
        let both = [real, &summaries[second]];
        let p50_ms = both.map(|summary| Some(summary.proposal_to_execution_ms.p50?.value));
        let p50_gap_ms = both.map(|summary| Some(summary.overhead_ms.p50?.value));
        let judged_gap = if real.backend.name() == JUDGED_GAP { p50_gap_ms } else { [None; 2] };
        comparisons.push(Comparison {
            summaries: [first, second],
            p50_ms,
            p50_gap_ms,
            mean_gap_ms: both.map(|summary| Some(summary.overhead_ms.mean?.value)),
            passed: passes(p50_ms, judged_gap),
        });
    }
    comparisons
}

fn passes(median: [Option<f64>; 2], gap: [Option<f64>; 2]) -> bool {
    let [Some(real), Some(simulated)] = median else { return false };
    let gap_is_near = gap[0].zip(gap[1]).is_none_or(|(real, simulated)| {
        (simulated - real).abs() <= GAP_TOLERANCE_MS.max(GAP_TOLERANCE * real.abs())
    });
    (simulated - real).abs() <= MEDIAN_TOLERANCE * real && gap_is_near
}

pub(crate) fn rows(results: &Results) -> Vec<Vec<String>> {
    let labels = Labels::of(results);
    let pair = |figures: [Option<f64>; 2]| match figures {
        [Some(real), Some(simulated)] => format!("{real:.1} / {simulated:.1}"),
        _ => "-".into(),
    };
    let row = |check: &Comparison| {
        let [real, simulated] = check.p50_ms;
        let error = real.zip(simulated).map(|(real, simulated)| 100.0 * (simulated / real - 1.0));
        vec![
            labels.name(&results.summaries[check.summaries[0]], &[Dimension::Source]),
            pair(check.p50_ms),
            error.map_or("-".into(), |error| format!("{error:+.1}%")),
            pair(check.p50_gap_ms),
            pair(check.mean_gap_ms),
            if check.passed { "passed" } else { "FAILED" }.into(),
        ]
    };
    let header = ["measured / simulated, ms", "p50", "error", "gap at p50", "gap in the mean", ""];
    [header.map(String::from).into()].into_iter().chain(results.check.iter().map(row)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_median_may_be_off_by_a_tenth_and_the_gap_by_three_ms_or_three_tenths() {
        let passes =
            |median: [f64; 2], gap: [f64; 2]| super::passes(median.map(Some), gap.map(Some));
        assert!(passes([200.0, 219.0], [4.0, 6.9]) && passes([200.0, 181.0], [20.0, 14.1]));
        assert!(!passes([200.0, 221.0], [4.0, 4.0]));
        assert!(!passes([200.0, 200.0], [4.0, 7.1]) && !passes([200.0, 200.0], [20.0, 13.9]));
        assert!(!super::passes([None, Some(200.0)], [None; 2]));
    }
}
