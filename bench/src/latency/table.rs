//! Runs side by side, for the terminal.

use sotto_client::output;

use super::{Estimate, Labels, Percentiles, Results, Run, Summary, check, drop_repeated};

type Row = Vec<String>;
type Latency = fn(&Run) -> &Percentiles;

/// One row for each variant in each scenario, with what a reader must know about them.
pub(crate) fn overview(results: &Results) -> String {
    let labels = Labels::of(results);
    let mut lines: Vec<_> = results.experiments.iter().map(ToString::to_string).collect();
    drop_repeated(&mut lines);
    lines.extend([
        labels.common(&[]),
        String::new(),
        output::figures(rows(results)),
        String::new(),
    ]);
    lines.extend(results.notes());
    if !results.check.is_empty() {
        lines.extend([String::new(), output::figures(check::rows(results))]);
    }
    lines.join("\n")
}

pub(crate) fn rows(results: &Results) -> Vec<Row> {
    let labels = Labels::of(results);
    let header =
        ["ms", "proposal p50", "over plaintext", "p99", "submit p50", "tx/s", "per block", "lost"];
    let row = |summary: &Summary| {
        let Summary { proposal_to_execution_ms: proposal, .. } = summary;
        vec![
            labels.with_source(summary),
            estimate(proposal.p50, ""),
            estimate(summary.overhead_ms.p50, "+"),
            figure(proposal.p99.map(|p99| p99.value), ""),
            estimate(summary.submit_to_execution_ms.p50, ""),
            figure(summary.tps.map(|tps| tps.value), ""),
            figure(summary.mean_block_envelopes, ""),
            (summary.offered.saturating_sub(summary.executed)).to_string(),
        ]
    };
    [header.map(String::from).into()].into_iter().chain(results.summaries.iter().map(row)).collect()
}

/// The few rows that the demo shows.
pub(crate) fn comparison(runs: &[Run]) -> String {
    let mut rows = vec![header(runs)];
    rows.extend(percentiles("proposal to execution", runs, |run| &run.proposal_to_execution_ms));
    rows.extend([
        row("transfers executed", runs, |run| format!("{} of {}", run.executed, run.offered)),
        fast_path(runs),
    ]);
    output::figures(rows)
}

/// What a reader must know before quoting the run.
pub(crate) fn caveats(run: &Run) -> Vec<String> {
    let note = |caveat| format!("Note, {}: {caveat}.", run.backend);
    reservations(run).into_iter().map(note).collect()
}

pub(super) fn reservations(run: &Run) -> Vec<String> {
    let unprobed = run.clocks.as_ref().map_or(0.0, |clocks| 100.0 * clocks.unprobed_leaders);
    let clock_errors = run.clocks.iter().flat_map(|clocks| &clocks.nodes).map(|node| node.error_us);
    let clock_error_ms = clock_errors.max().unwrap_or(0) as f64 / 1000.0;
    let Run { refused, refusals, not_executed, resealed, .. } = run;
    let causes: Vec<_> = refusals.iter().map(|(code, count)| format!("{count} {code:?}")).collect();
    let all = [
        (
            run.cpu_saturated,
            "the CPU was saturated, so these figures show the machine's limit".into(),
        ),
        (run.generator_saturated, "the load generator could not keep to its schedule".into()),
        (*refused > 0, format!("{refused} submissions were refused ({})", causes.join(", "))),
        (*resealed > 0, format!("{resealed} envelopes expired, and were sealed again")),
        (*not_executed > 0, format!("latencies leave out {not_executed} that never executed")),
        (run.clocks.is_some(), format!("node clocks are known to within {clock_error_ms:.1} ms")),
        (
            unprobed > 0.0,
            format!("{unprobed:.0}% of blocks were timed by a leader's clock that was not probed"),
        ),
    ];
    let that_apply = all.into_iter().filter(|(applies, _)| *applies);
    that_apply.map(|(_, caveat)| caveat).collect()
}

fn header(runs: &[Run]) -> Row {
    row("", runs, |run| run.backend.to_string())
}

fn percentiles(label: &str, runs: &[Run], of: Latency) -> [Row; 3] {
    let indent = " ".repeat(label.len());
    [
        row(&format!("{label}  p50"), runs, |run| figure(of(run).p50, " ms")),
        row(&format!("{indent}  p90"), runs, |run| figure(of(run).p90, " ms")),
        row(&format!("{indent}  p99"), runs, |run| figure(of(run).p99, " ms")),
    ]
}

fn fast_path(runs: &[Run]) -> Row {
    row("opened on the fast path", runs, |run| percent(run.fast_path_share))
}

fn row(label: &str, runs: &[Run], cell: impl Fn(&Run) -> String) -> Row {
    [label.to_owned()].into_iter().chain(runs.iter().map(cell)).collect()
}

fn percent(share: Option<f64>) -> String {
    figure(share.map(|share| 100.0 * share), "%")
}

fn figure(value: Option<f64>, unit: &str) -> String {
    value.map_or("-".into(), |value| format!("{value:.1}{unit}"))
}

/// `plus` goes before a value that is not negative.
fn estimate(estimate: Option<Estimate>, plus: &str) -> String {
    let Some(Estimate { value, ci95 }) = estimate else { return "-".into() };
    let interval = ci95.map(|half| format!(" ±{half:.1}")).unwrap_or_default();
    format!("{}{value:.1}{interval}", if value < 0.0 { "" } else { plus })
}
