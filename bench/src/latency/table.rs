//! Runs side by side, for the terminal.

use sotto_client::output;

use super::{Percentiles, Run};

type Row = Vec<String>;
type Latency = fn(&Run) -> Percentiles;

pub(super) fn full(runs: &[Run]) -> String {
    let count = |label, of: fn(&Run) -> u64| row(label, runs, |run| of(run).to_string());
    let mut rows = vec![header(runs)];
    rows.extend(percentiles("proposal to execution", runs, |run| run.proposal_to_execution_ms));
    rows.extend(percentiles("submit to execution", runs, |run| run.submit_to_execution_ms));
    rows.extend([
        row("executed per second", runs, |run| format!("{:.1}", run.tps)),
        count("submitted", |run| run.submitted),
        count("  executed", |run| run.executed),
        count("  refused", |run| run.refused),
        count("  never executed", |run| run.not_executed),
        count("not sent", |run| run.unsent),
        row("envelopes in a block", runs, |run| figure(run.mean_block_envelopes, "")),
        fast_path(runs),
        row("CPU in use", runs, |run| percent(run.cpu_busy)),
    ]);
    output::figures(rows)
}

/// The few rows that the demo shows.
pub(crate) fn comparison(runs: &[Run]) -> String {
    let mut rows = vec![header(runs)];
    rows.extend(percentiles("proposal to execution", runs, |run| run.proposal_to_execution_ms));
    rows.extend([
        row("transfers executed", runs, |run| format!("{} of {}", run.executed, run.offered)),
        fast_path(runs),
    ]);
    output::figures(rows)
}

/// What a reader must know before quoting the run.
pub(crate) fn caveats(run: &Run) -> Vec<String> {
    let Run { backend, refused, refusals, not_executed, resealed, .. } = run;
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
    ];
    let that_apply = all.into_iter().filter(|(applies, _)| *applies);
    that_apply.map(|(_, caveat)| format!("Note, {backend}: {caveat}.")).collect()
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
