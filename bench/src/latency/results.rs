//! The runs of one or more experiments, as `results.json` holds them.

use std::{
    fmt,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sotto_client::output::escape;
use sotto_deploy::read_text;
use toml::Table;

use super::{
    Labels, Run, Summary,
    check::{self, Comparison},
    drop_repeated,
    figures::Detail,
    plan::Plan,
    scenario::{Scenario, Source, Switches},
    simulate::Calibration,
    summary,
    table::reservations,
};
use crate::machine;

pub const RESULTS_FILE: &str = "results.json";
const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 30;
/// With more of the machine in use by others, measured costs are not to be trusted.
const BUSY_MACHINE: f64 = 0.3;
/// The settings that change a run's figures, and are no part of its scenario.
const CONDITIONS: [&str; 6] =
    ["duration", "warm_up", "slow_by", "jitter", "bandwidth", "total_weight"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Results {
    format: u32,
    /// `measured`, `simulated`, or both joined by "and".
    #[serde(skip_deserializing)]
    pub source: String,
    pub experiments: Vec<Experiment>,
    pub runs: Vec<Record>,
    #[serde(skip_deserializing)]
    pub summaries: Vec<Summary>,
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub check: Vec<Comparison>,
}

/// One use of `bench latency`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    /// Random, so that merging never counts one experiment twice.
    pub id: String,
    pub version: String,
    pub cpu: String,
    pub cores: usize,
    pub optimized: bool,
    pub settings: Table,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
    pub planned_runs: usize,
    pub calibrations: Vec<Calibration>,
}

/// A file that the settings name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub kind: InputKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    RttJson,
    RttCsv,
    Stakes,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    /// Its position in `experiments`.
    pub experiment: usize,
    pub repeat: u32,
    #[serde(flatten)]
    pub scenario: Scenario,
    #[serde(flatten)]
    pub switches: Switches,
    #[serde(flatten)]
    pub run: Run,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
}

impl Results {
    pub(super) fn new(experiment: Experiment) -> Self {
        Self {
            format: FORMAT,
            source: String::new(),
            experiments: vec![experiment],
            runs: Vec::new(),
            summaries: Vec::new(),
            check: Vec::new(),
        }
    }

    /// `path` is a report's folder, or the file itself.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = if path.is_dir() { path.join(RESULTS_FILE) } else { PathBuf::from(path) };
        let read = || {
            let (file, mut text) = (File::open(&path)?, String::new());
            ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "it is over the limit of 1 GiB");
            file.take(MAX_FILE_BYTES).read_to_string(&mut text)?;
            let text = text.trim_start_matches('\u{feff}');
            let Versioned { format } = serde_json::from_str(text)?;
            ensure!(format == FORMAT, "it has format {format}; this program reads format {FORMAT}");
            let results: Self = serde_json::from_str(text)?;
            ensure!(!results.runs.is_empty(), "it holds no run");
            let is_known = |run: &Record| run.experiment < results.experiments.len();
            ensure!(results.runs.iter().all(is_known), "a run belongs to none of its experiments");
            let mut calibrations = results.experiments.iter().flat_map(|e| &e.calibrations);
            ensure!(calibrations.all(|c| c.costs.is_usable()), "it holds impossible costs");
            Ok(results)
        };
        let disarm = |error: anyhow::Error| anyhow::anyhow!(escape(&format!("{error:#}")));
        read()
            .map_err(disarm)
            .with_context(|| format!("cannot read results from {}", path.display()))
    }

    /// Adds the experiments that are new.
    pub fn merge(&mut self, other: Self) {
        for (position, experiment) in other.experiments.into_iter().enumerate() {
            if self.experiments.iter().all(|known| known.id != experiment.id) {
                let runs = other.runs.iter().filter(|run| run.experiment == position);
                let renumber =
                    |run: &Record| Record { experiment: self.experiments.len(), ..run.clone() };
                self.runs.extend(runs.map(renumber));
                self.experiments.push(experiment);
            }
        }
    }

    /// Works out all that follows from the runs.
    pub fn summarise(&mut self) {
        let simulated = |run: &Record| run.scenario.source == Source::Simulated;
        self.source = match (self.runs.iter().any(simulated), self.runs.iter().all(simulated)) {
            (false, _) => "measured",
            (true, false) => "measured and simulated",
            (true, true) => "simulated",
        }
        .into();
        self.summaries = summary::summarise(self);
        self.check = check::compare(&self.summaries);
    }

    /// Without what only a report needs.
    #[must_use]
    pub fn in_brief(mut self) -> Self {
        self.runs.iter_mut().for_each(|run| run.detail = None);
        self.experiments.iter_mut().for_each(|experiment| experiment.inputs.clear());
        self
    }

    /// The first experiment whose runs may be pooled with those of `experiment`.
    pub(super) fn group_of(&self, experiment: usize) -> usize {
        let own = &self.experiments[experiment];
        self.experiments.iter().position(|other| other.is_like(own)).unwrap_or(experiment)
    }

    /// What a reader must know before quoting the figures, in sentences that are safe to print.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = vec![
            "Times run to execution, from the proposal or from when a transaction was due; lost \
             ones never executed."
                .to_owned(),
            match self.summaries.iter().map(|summary| summary.runs.len()).min() {
                Some(2..) => "± is a 95% confidence interval over the repeats.",
                _ => "± is a 95% confidence interval; without --repeats, over fifths of the run.",
            }
            .into(),
        ];
        for (position, experiment) in self.experiments.iter().enumerate() {
            if experiment.calibrations.iter().any(|known| known.other_load > Some(BUSY_MACHINE)) {
                notes.push("Costs were measured on a busy machine, and may be too high.".into());
            }
            let done = self.runs.iter().filter(|run| run.experiment == position).count();
            if done < experiment.planned_runs {
                notes.push(format!("Only {done} of {} runs finished.", experiment.planned_runs));
            }
        }
        let labels = Labels::of(self);
        for summary in &self.summaries {
            for record in summary.runs.iter().map(|&run| &self.runs[run]) {
                let (label, reservations) =
                    (labels.with_source(summary), reservations(&record.run));
                if !reservations.is_empty() {
                    notes.push(format!("Note, {label}: {}.", reservations.join("; ")));
                }
            }
        }
        drop_repeated(&mut notes);
        notes
    }
}

impl Experiment {
    pub(super) fn new(plan: &Plan, planned_runs: usize) -> anyhow::Result<Self> {
        let is_json =
            |path: &PathBuf| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("json"));
        let rtt_kind = |path| if is_json(path) { InputKind::RttJson } else { InputKind::RttCsv };
        let rtt = plan.settings.rtt.iter().map(|path| (rtt_kind(path), path));
        let stakes = plan.settings.stakes.iter().map(|path| (InputKind::Stakes, path));
        let (mut settings, mut inputs) = (plan.settings.given()?, Vec::new());
        // Paths mean nothing on another machine, so the files and the costs go along instead.
        settings.remove("costs");
        for (kind, path) in rtt.chain(stakes) {
            let (key, name) = kind.setting();
            settings.insert(key.into(), name.into());
            inputs.push(Input { kind, text: read_text(path)? });
        }
        Ok(Self {
            id: format!("{:016x}", rand::random::<u64>()),
            version: env!("CARGO_PKG_VERSION").into(),
            cpu: machine::cpu_name(),
            cores: machine::cores(),
            optimized: !cfg!(debug_assertions),
            settings,
            inputs,
            planned_runs,
            calibrations: Vec::new(),
        })
    }

    fn is_like(&self, other: &Self) -> bool {
        let build = |e: &'_ Self| (e.version.clone(), e.cpu.clone(), e.cores, e.optimized);
        let costs_cpu = |e: &'_ Self| e.calibrations.first().map(|known| known.cpu.clone());
        build(self) == build(other)
            && costs_cpu(self) == costs_cpu(other)
            && self.inputs == other.inputs
            && CONDITIONS.iter().all(|&key| self.settings.get(key) == other.settings.get(key))
    }
}

impl InputKind {
    /// The setting that names such a file, and the name that a report gives it.
    pub fn setting(self) -> (&'static str, &'static str) {
        match self {
            Self::RttJson => ("rtt", "rtt.json"),
            Self::RttCsv => ("rtt", "rtt.csv"),
            Self::Stakes => ("stakes", "stakes.csv"),
        }
    }
}

impl fmt::Display for Experiment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let machine = format!("{}, {} cores", escape(&self.cpu), self.cores);
        let has = |key| self.settings.contains_key(key);
        match self.calibrations.first() {
            Some(known) if has("simulate") => {
                write!(f, "SIMULATED, with costs measured on {}.", escape(&known.cpu))?;
            }
            _ if has("check_simulation") => write!(f, "Measured and simulated on {machine}.")?,
            _ if has("backends") => {
                write!(f, "Measured on {machine}, which all validators share.")?
            }
            _ => write!(f, "Measured on deployed chains, from {machine}.")?,
        }
        write!(f, " Sotto {}.", escape(&self.version))?;
        if !self.optimized {
            write!(f, " This is a debug build: use --release for figures worth quoting.")?;
        }
        Ok(())
    }
}
