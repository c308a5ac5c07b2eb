//! Each block's way through the stages, as all the validators saw it.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use sotto_api::{ExecutedBlock, OpeningPath, Timeline};
use sotto_types::{Height, Timestamp};

use super::statistics::{milliseconds, weighted_mean};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Received,
    Voted,
    Certified,
    Committed,
    ShareQuorum,
    Precomputed,
    /// The last of the three before, which opening waits for.
    Ready,
    Opened,
    Executed,
}

/// A figure for each stage that was reached.
pub type Stages = BTreeMap<Stage, f64>;

/// Every block that a validator has reported as executed.
#[derive(Default)]
pub(super) struct Chronicle(pub BTreeMap<Height, Entry>);

pub(super) struct Entry {
    /// The first report.
    pub block: ExecutedBlock,
    pub sightings: Vec<Sighting>,
}

pub(super) struct Sighting {
    pub node: usize,
    pub path: Option<OpeningPath>,
    pub timeline: Timeline,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BlockTimeline {
    pub height: Height,
    /// From the start of the measured seconds.
    pub proposed_ms: f64,
    pub envelopes: usize,
    /// From the proposal; the mean over validators.
    pub stages_ms: Stages,
}

impl Stage {
    pub const ALL: [Self; 9] = [
        Self::Received,
        Self::Voted,
        Self::Certified,
        Self::Committed,
        Self::ShareQuorum,
        Self::Precomputed,
        Self::Ready,
        Self::Opened,
        Self::Executed,
    ];
    /// What opening needs. In a tie the commit is the cause, since it comes last here.
    pub const PREREQUISITES: [Self; 3] = [Self::ShareQuorum, Self::Precomputed, Self::Committed];

    fn reached(self, timeline: &Timeline) -> Option<Timestamp> {
        match self {
            Self::Received => timeline.received,
            Self::Voted => timeline.voted,
            Self::Certified => timeline.certified,
            Self::Committed => timeline.committed,
            Self::ShareQuorum => timeline.share_quorum,
            Self::Precomputed => timeline.precomputed,
            Self::Ready => Self::awaited(timeline).reached(timeline),
            Self::Opened => timeline.opened,
            Self::Executed => Some(timeline.executed),
        }
    }

    fn awaited(timeline: &Timeline) -> Self {
        let last = Self::PREREQUISITES.into_iter().max_by_key(|stage| stage.reached(timeline));
        last.unwrap_or(Self::Committed)
    }
}

impl Chronicle {
    /// `reports` has each validator's blocks.
    pub fn of(reports: Vec<Vec<ExecutedBlock>>) -> anyhow::Result<Self> {
        let mut chronicle = Self::default();
        for (node, blocks) in reports.into_iter().enumerate() {
            blocks.into_iter().try_for_each(|block| chronicle.add(node, block))?;
        }
        Ok(chronicle)
    }

    /// Fails if the report contradicts an earlier one.
    pub fn add(&mut self, node: usize, block: ExecutedBlock) -> anyhow::Result<()> {
        let ExecutedBlock { height, state_root, path, timeline, .. } = block;
        let entry = self.0.entry(height).or_insert(Entry { block, sightings: Vec::new() });
        ensure!(
            entry.block.state_root == state_root,
            "validators disagree on the state root at height {height}"
        );
        entry.sightings.push(Sighting { node, path, timeline });
        Ok(())
    }
}

impl Entry {
    /// The mean time from the proposal to each stage.
    pub fn stages_ms(&self) -> Stages {
        mean_stages(self.timelines().flat_map(|timeline| {
            Stage::ALL.into_iter().filter_map(|stage| {
                Some((stage, milliseconds(stage.reached(timeline)?.since(self.block.time)), 1.0))
            })
        }))
    }

    /// For each prerequisite of opening, the part of the validators on which it came last.
    pub fn waited_for(&self) -> Stages {
        mean_stages(self.timelines().map(Stage::awaited).flat_map(|awaited| {
            Stage::PREREQUISITES.map(|stage| (stage, f64::from(u8::from(stage == awaited)), 1.0))
        }))
    }

    /// A validator that replayed the block went through other stages.
    fn timelines(&self) -> impl Iterator<Item = &Timeline> {
        let direct = self.sightings.iter().filter(|seen| seen.path != Some(OpeningPath::Replay));
        direct.map(|seen| &seen.timeline)
    }
}

/// Of figures with weights.
pub(super) fn mean_stages(figures: impl IntoIterator<Item = (Stage, f64, f64)>) -> Stages {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (stage, figure, weight) in figures {
        all.entry(stage).or_default().push((figure, weight));
    }
    all.into_iter().filter_map(|(stage, figures)| Some((stage, weighted_mean(figures)?))).collect()
}

pub(super) fn weigh(stages: &Stages, weight: f64) -> Vec<(Stage, f64, f64)> {
    stages.iter().map(|(&stage, &figure)| (stage, figure, weight)).collect()
}
