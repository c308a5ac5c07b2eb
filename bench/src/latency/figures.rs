//! From what was observed to the figures of a run. `docs/experiments.md` defines each.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use sotto_api::{ErrorCode, OpeningPath};
use sotto_crypto::BackendSpec;
use sotto_ledger::Outcome;

use super::{
    Load, Percentiles, Traffic,
    clocks::Clocks,
    statistics::{SLICES, Sample, Samples, mean, milliseconds, round},
    timeline::{BlockTimeline, Chronicle, Entry, Stages, mean_stages, weigh},
};
use crate::load::{Reply, Tally};

const SATURATED_CPU: f64 = 0.9;

pub(super) struct Observed {
    pub tally: Tally,
    pub chronicle: Chronicle,
    pub kernel: String,
    pub cpu_busy: Option<f64>,
    pub traffic: Option<Traffic>,
}

/// Counts and latencies cover the transactions that fell due after the warm-up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub backend: BackendSpec,
    pub kernel: String,
    /// `unsent + submitted`
    pub offered: u64,
    pub unsent: u64,
    /// `refused + executed + not_executed`
    pub submitted: u64,
    pub refused: u64,
    pub refusals: BTreeMap<ErrorCode, u64>,
    pub executed: u64,
    pub not_executed: u64,
    /// How often an envelope expired, and its transfer was sealed again.
    pub resealed: usize,
    pub tps: f64,
    pub proposal_to_execution_ms: Percentiles,
    pub submit_to_execution_ms: Percentiles,
    pub stages_ms: Stages,
    pub waited_for: Stages,
    /// Null where there are no shares.
    pub fast_path_share: Option<f64>,
    pub mean_block_envelopes: Option<f64>,
    pub sent_bytes_per_validator_per_s: Option<Traffic>,
    pub cpu_busy: Option<f64>,
    pub cpu_saturated: bool,
    pub generator_saturated: bool,
    /// Only for a deployed chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clocks: Option<Clocks>,
}

/// What a report needs, and a terminal does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// The least sample, then every percentile.
    pub proposal_to_execution_ms: Vec<f64>,
    pub submit_to_execution_ms: Vec<f64>,
    pub blocks: Vec<BlockTimeline>,
}

/// What the blocks say about the load's transactions.
#[derive(Default)]
struct Findings<'a> {
    from_proposal: Vec<Sample>,
    from_due: Vec<Sample>,
    executed_in_window: u32,
    /// Each block that holds measured transactions, and how many.
    blocks: Vec<(&'a Entry, f64)>,
}

impl Observed {
    /// Fails if a transfer of the load had no effect.
    pub fn figures(self, backend: BackendSpec, load: Load) -> anyhow::Result<(Run, Detail)> {
        let Tally { schedule, replies, late_slots, resealed, .. } = &self.tally;
        let measured = load.measured_slots();
        let Findings { from_proposal, from_due, executed_in_window, blocks } = self.search(load)?;

        let replies = &replies[measured.start as usize..];
        let (mut unsent, mut refusals) = (0, BTreeMap::new());
        for reply in replies {
            match *reply {
                Reply::Unsent => unsent += 1,
                Reply::Refused(code) => *refusals.entry(code).or_default() += 1,
                Reply::Accepted | Reply::Unanswered => {}
            }
        }
        let (offered, executed) = (replies.len() as u64, from_due.len() as u64);
        let (submitted, refused) = (offered - unsent, refusals.values().sum());
        let (from_proposal, from_due) = (Samples::new(from_proposal), Samples::new(from_due));
        let over_transactions = |of: fn(&Entry) -> Stages| {
            mean_stages(blocks.iter().flat_map(|(entry, count)| weigh(&of(entry), *count)))
        };
        let paths = blocks.iter().flat_map(|(entry, _)| &entry.sightings).map(|seen| seen.path);
        let fast = paths.map(|path| f64::from(u8::from(path == Some(OpeningPath::Fast))));
        let sizes = blocks.iter().map(|(entry, _)| entry.block.transactions.len() as f64);
        let timeline = |(entry, _): &(&Entry, _)| BlockTimeline {
            height: entry.block.height,
            proposed_ms: milliseconds(entry.block.time.since(schedule.due(measured.start))),
            envelopes: entry.block.transactions.len(),
            stages_ms: entry.stages_ms(),
        };
        let detail = Detail {
            proposal_to_execution_ms: from_proposal.curve(),
            submit_to_execution_ms: from_due.curve(),
            blocks: blocks.iter().map(timeline).collect(),
        };
        let run = Run {
            kernel: self.kernel.clone(),
            offered,
            unsent,
            submitted,
            refused,
            refusals,
            executed,
            not_executed: (submitted - refused).saturating_sub(executed),
            resealed: resealed.iter().filter(|slot| measured.contains(slot)).count(),
            tps: round(f64::from(executed_in_window) / f64::from(load.duration_s)),
            proposal_to_execution_ms: from_proposal.percentiles(),
            submit_to_execution_ms: from_due.percentiles(),
            stages_ms: over_transactions(Entry::stages_ms),
            waited_for: over_transactions(Entry::waited_for),
            fast_path_share: mean(fast).filter(|_| backend.backend().conceals()),
            mean_block_envelopes: mean(sizes),
            sent_bytes_per_validator_per_s: self.traffic,
            cpu_busy: self.cpu_busy.map(round),
            cpu_saturated: self.cpu_busy.is_some_and(|busy| busy >= SATURATED_CPU),
            generator_saturated: unsent > 0 || 100 * late_slots > schedule.slots,
            clocks: None,
            backend,
        };
        Ok((run, detail))
    }

    fn search(&self, load: Load) -> anyhow::Result<Findings<'_>> {
        let (Tally { schedule, entered, .. }, measured) = (&self.tally, load.measured_slots());
        let window = schedule.due(measured.start)..schedule.due(measured.end);
        let slice_of = |slot: u64| {
            ((slot - measured.start) * SLICES as u64 / (measured.end - measured.start)) as usize
        };
        let mut found = Findings::default();
        for entry @ Entry { block, sightings } in self.chronicle.0.values() {
            let mut counts = [0; SLICES];
            for tx in &block.transactions {
                let Some(&(slot, node)) = entered.get(&tx.id) else { continue };
                ensure!(
                    tx.outcome == Outcome::Executed,
                    "transfer {} failed: {}",
                    tx.id,
                    tx.outcome
                );
                let executed = sightings.iter().find(|seen| seen.node == node);
                let executed = executed.map(|seen| seen.timeline.executed);
                found.executed_in_window +=
                    u32::from(executed.is_some_and(|at| window.contains(&at)));
                if measured.contains(&slot) {
                    let slice = slice_of(slot);
                    counts[slice] += 1;
                    let time = executed.map(|at| at.since(schedule.due(slot)));
                    found.from_due.extend(time.map(|time| Sample { time, count: 1, slice }));
                }
            }
            for (slice, count) in counts.into_iter().enumerate().filter(|(_, count)| *count > 0) {
                let times = sightings.iter().map(|seen| seen.timeline.executed.since(block.time));
                found.from_proposal.extend(times.map(|time| Sample { time, count, slice }));
            }
            if counts != [0; SLICES] {
                found.blocks.push((entry, counts.iter().sum::<u64>() as f64));
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
#[path = "figures_tests.rs"]
mod tests;
