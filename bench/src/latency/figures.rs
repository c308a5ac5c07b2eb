//! From what was observed to the figures of a run. `docs/benchmarks.md` defines each.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use sotto_api::{ErrorCode, ExecutedBlock};
use sotto_crypto::BackendSpec;

use super::{Load, Openings};
use crate::load::{Reply, Tally};

const SATURATED_CPU: f64 = 0.9;

pub(super) struct Observed {
    pub tally: Tally,
    /// For each validator, the blocks that it executed.
    pub blocks: Vec<Vec<ExecutedBlock>>,
    pub cpu_busy: Option<f64>,
    pub openings: Openings,
}

/// Counts and latencies cover the transactions that fell due after the warm-up.
#[derive(Debug, Serialize)]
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
    /// Null where there are no shares.
    pub fast_path_share: Option<f64>,
    pub blocks_opened: Openings,
    pub mean_block_envelopes: Option<f64>,
    pub cpu_busy: Option<f64>,
    pub cpu_saturated: bool,
    pub generator_saturated: bool,
}

/// Each is null if there was no sample.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p99: Option<f64>,
}

impl Run {
    pub(super) fn new(
        backend: BackendSpec,
        kernel: String,
        load: Load,
        Observed { tally, blocks, cpu_busy, openings }: &Observed,
    ) -> Self {
        let Tally { schedule, replies, entered, late_slots, resealed } = tally;
        let measured = load.measured_slots();
        let window = schedule.due(measured.start)..schedule.due(measured.end);
        let (mut from_proposal, mut from_due, mut in_window) = (Vec::new(), Vec::new(), 0);
        for (node, blocks) in blocks.iter().enumerate() {
            for block in blocks {
                let executed = block.timeline.executed;
                let ours = block.transactions.iter().filter_map(|tx| entered.get(&tx.id));
                for &(slot, entry_node) in ours {
                    in_window += u32::from(node == entry_node && window.contains(&executed));
                    if measured.contains(&slot) {
                        from_proposal.push(executed.since(block.time));
                        from_due.extend(
                            (node == entry_node).then(|| executed.since(schedule.due(slot))),
                        );
                    }
                }
            }
        }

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
        let sizes: Vec<_> = (blocks[0].iter().filter(|block| window.contains(&block.time)))
            .map(|block| block.transactions.len())
            .filter(|&size| size > 0)
            .collect();
        Self {
            kernel,
            offered,
            unsent,
            submitted,
            refused,
            refusals,
            executed,
            not_executed: submitted - refused - executed,
            resealed: resealed.iter().filter(|slot| measured.contains(slot)).count(),
            tps: f64::from(in_window) / f64::from(load.duration_s),
            proposal_to_execution_ms: Percentiles::of(from_proposal),
            submit_to_execution_ms: Percentiles::of(from_due),
            fast_path_share: openings.fast_share().filter(|_| backend.backend().conceals()),
            blocks_opened: *openings,
            mean_block_envelopes: (!sizes.is_empty())
                .then(|| sizes.iter().sum::<usize>() as f64 / sizes.len() as f64),
            cpu_busy: *cpu_busy,
            cpu_saturated: cpu_busy.is_some_and(|busy| busy >= SATURATED_CPU),
            generator_saturated: unsent > 0 || 100 * late_slots > schedule.slots,
            backend,
        }
    }
}

impl Percentiles {
    /// By nearest rank.
    fn of(mut samples: Vec<Duration>) -> Self {
        samples.sort_unstable();
        let at = |percent: usize| {
            let rank = (samples.len() * percent).div_ceil(100).checked_sub(1)?;
            Some(samples[rank].as_micros() as f64 / 1000.0)
        };
        Self { p50: at(50), p90: at(90), p99: at(99) }
    }
}

#[cfg(test)]
#[path = "figures_tests.rs"]
mod tests;
