//! The repeats of each variant in each scenario, taken together.

use serde::Serialize;
use sotto_crypto::BackendSpec;

use super::{
    Estimate, Percentiles, Results, Run, Traffic,
    results::Record,
    scenario::{Dimension, Scenario, Source, Switches},
    statistics::mean,
    timeline::{Stages, mean_stages, weigh},
};

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// The first of the experiments that its runs come from.
    pub experiment: usize,
    #[serde(flatten)]
    pub scenario: Scenario,
    pub backend: BackendSpec,
    #[serde(flatten)]
    pub switches: Switches,
    /// Positions in `runs`.
    pub runs: Vec<usize>,
    pub offered: u64,
    pub executed: u64,
    pub tps: Option<Estimate>,
    pub proposal_to_execution_ms: Estimates,
    pub submit_to_execution_ms: Estimates,
    /// Proposal-to-execution, less that of the baseline's run next to it.
    pub overhead_ms: Estimates,
    pub stages_ms: Stages,
    pub waited_for: Stages,
    pub mean_block_envelopes: Option<f64>,
    pub sent_bytes_per_validator_per_s: Option<Traffic>,
    /// Whether any run saturated the CPU or the load generator.
    pub saturated: bool,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Estimates {
    pub p50: Option<Estimate>,
    pub p90: Option<Estimate>,
    pub p99: Option<Estimate>,
    pub mean: Option<Estimate>,
}

/// Names summaries by what differs among them.
pub struct Labels {
    varying: Vec<Dimension>,
    common: Vec<(Dimension, String)>,
}

/// In the order of their first runs.
pub(super) fn summarise(results: &Results) -> Vec<Summary> {
    let Results { runs, .. } = results;
    let place = |record: &Record| (results.group_of(record.experiment), record.scenario.clone());
    let mut groups: Vec<(_, _, Vec<usize>)> = Vec::new();
    for (position, record) in runs.iter().enumerate() {
        let key = (place(record), (&record.run.backend, record.switches));
        match groups.iter_mut().find(|(place, variant, _)| *place == key.0 && *variant == key.1) {
            Some((.., members)) => members.push(position),
            None => groups.push((key.0, key.1, vec![position])),
        }
    }
    let runs_of = |members: &[usize]| members.iter().map(|&at| &runs[at].run).collect::<Vec<_>>();
    let mut summaries = Vec::new();
    for (place, (backend, switches), members) in &groups {
        let mut beside = groups.iter().filter(|(other, ..)| other == place);
        let baseline = beside.find(|(_, (other, _), _)| !other.backend().conceals());
        let baseline = baseline.filter(|_| backend.backend().conceals());
        let (own, baseline) = (runs_of(members), baseline.map(|(.., members)| runs_of(members)));
        let pairs = own.iter().zip(baseline.iter().flatten());
        let over_runs =
            |of: fn(&Run) -> &Stages| mean_stages(own.iter().flat_map(|run| weigh(of(run), 1.0)));
        let traffic: Vec<_> =
            own.iter().filter_map(|run| run.sent_bytes_per_validator_per_s).collect();
        let lane = |lane: usize| mean(traffic.iter().map(|traffic| traffic.lanes()[lane]));
        let total =
            |of: fn(&Run) -> u64| own.iter().map(|run| of(run)).fold(0, u64::saturating_add);
        summaries.push(Summary {
            experiment: place.0,
            scenario: place.1.clone(),
            backend: (*backend).clone(),
            switches: *switches,
            runs: members.clone(),
            offered: total(|run| run.offered),
            executed: total(|run| run.executed),
            tps: Estimate::of(own.iter().map(|run| run.tps)),
            proposal_to_execution_ms: Estimates::of(
                own.iter().map(|run| run.proposal_to_execution_ms.clone()),
            ),
            submit_to_execution_ms: Estimates::of(
                own.iter().map(|run| run.submit_to_execution_ms.clone()),
            ),
            overhead_ms: Estimates::of(pairs.map(|(run, baseline)| overhead(run, baseline))),
            stages_ms: over_runs(|run| &run.stages_ms),
            waited_for: over_runs(|run| &run.waited_for),
            mean_block_envelopes: mean(own.iter().filter_map(|run| run.mean_block_envelopes)),
            sent_bytes_per_validator_per_s: (!traffic.is_empty())
                .then(|| [0, 1, 2].map(|index| lane(index).unwrap_or_default()).into()),
            saturated: own.iter().any(|run| run.cpu_saturated || run.generator_saturated),
        });
    }
    summaries
}

fn overhead(run: &Run, baseline: &Run) -> Percentiles {
    let (a, b) = (&run.proposal_to_execution_ms, &baseline.proposal_to_execution_ms);
    let minus = |a: Option<f64>, b: Option<f64>| Some(a? - b?);
    Percentiles {
        p50: minus(a.p50, b.p50),
        p90: minus(a.p90, b.p90),
        p99: minus(a.p99, b.p99),
        mean: minus(a.mean, b.mean),
        slices: std::array::from_fn(|slice| minus(a.slices[slice], b.slices[slice])),
    }
}

impl Estimates {
    fn of(runs: impl Iterator<Item = Percentiles>) -> Self {
        let runs: Vec<_> = runs.collect();
        let over_runs =
            |of: fn(&Percentiles) -> Option<f64>| Estimate::of(runs.iter().filter_map(of));
        Self {
            p50: Estimate::of_runs(
                &runs.iter().map(|run| (run.p50, run.slices)).collect::<Vec<_>>(),
            ),
            p90: over_runs(|run| run.p90),
            p99: over_runs(|run| run.p99),
            mean: over_runs(|run| run.mean),
        }
    }
}

impl Summary {
    pub fn variant(&self) -> String {
        self.switches.name(&self.backend)
    }

    fn describe(&self) -> Vec<(Dimension, String)> {
        let mut parts = self.scenario.describe();
        parts.push((Dimension::Experiment, format!("experiment {}", self.experiment + 1)));
        parts
    }
}

impl Labels {
    pub fn of(results: &Results) -> Self {
        Self::among(&results.summaries.iter().collect::<Vec<_>>())
    }

    pub fn among(summaries: &[&Summary]) -> Self {
        let all: Vec<_> = summaries.iter().map(|summary| summary.describe()).collect();
        let first = all.first().cloned().unwrap_or_default();
        let is_common = |part: &(Dimension, String)| all.iter().all(|parts| parts.contains(part));
        let (common, varying): (Vec<_>, Vec<_>) = first.into_iter().partition(is_common);
        Self { varying: varying.into_iter().map(|(dimension, _)| dimension).collect(), common }
    }

    /// The variant, and what else sets it apart, except in the `omitted` dimensions.
    pub fn name(&self, summary: &Summary, omitted: &[Dimension]) -> String {
        let is_shown =
            |dimension: &_| self.varying.contains(dimension) && !omitted.contains(dimension);
        let parts = summary.describe().into_iter().filter(|(dimension, _)| is_shown(dimension));
        join([summary.variant()].into_iter().chain(parts.map(|(_, words)| words)))
    }

    /// For a row that may be quoted alone, so a simulated one always says so.
    pub fn with_source(&self, summary: &Summary) -> String {
        let name = self.name(summary, &[Dimension::Source]);
        let source = summary.scenario.source;
        let is_needed = source == Source::Simulated || self.varying.contains(&Dimension::Source);
        if is_needed { format!("{name} [{source}]") } else { name }
    }

    /// What all have in common, but for the `omitted` dimensions and the source.
    pub fn common(&self, omitted: &[Dimension]) -> String {
        let unsaid = [omitted, &[Dimension::Source, Dimension::Experiment]].concat();
        let parts = self.common.iter().filter(|(dimension, _)| !unsaid.contains(dimension));
        join(parts.map(|(_, words)| words.clone()))
    }
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
