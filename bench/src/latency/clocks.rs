//! Bringing the times of a deployed chain's nodes onto this machine's clock.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sotto_api::{ExecutedBlock, Timeline};
use sotto_client::Client;
use sotto_types::{Height, Timestamp, ValidatorId};

use super::statistics::mean;

const PROBES: usize = 8;

/// How far a node's clock is ahead of this machine's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Offset {
    /// Null for a follower.
    pub validator: Option<ValidatorId>,
    pub ahead_us: i64,
    /// The true offset is no further away than this: half the probe's round trip.
    pub error_us: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clocks {
    pub nodes: Vec<Offset>,
    /// The part of the blocks whose leader's clock was not probed.
    pub unprobed_leaders: f64,
}

impl Offset {
    /// Takes the node to have read its clock half-way through the quickest of a few requests.
    pub async fn probe(client: &Client) -> anyhow::Result<Self> {
        let mut best = Self { validator: None, ahead_us: 0, error_us: u64::MAX };
        for _ in 0..PROBES {
            let sent = Timestamp::now();
            let status = client.status().await?;
            let error_us = Timestamp::now().since(sent).as_micros() as u64 / 2;
            if error_us < best.error_us {
                let ahead_us = status.time.0.wrapping_sub(sent.0 + error_us).cast_signed();
                best = Self { validator: status.validator, ahead_us, error_us };
            }
        }
        Ok(best)
    }

    fn remove_from(&self, time: &mut Timestamp) {
        time.0 = time.0.saturating_add_signed(self.ahead_us.saturating_neg());
    }
}

impl Clocks {
    /// `reports` has the blocks of each of `nodes`. A block's time is by its leader's clock; one
    /// that was not probed is taken to agree with the median of those that were.
    pub fn correct(
        nodes: Vec<Offset>,
        reports: &mut [Vec<ExecutedBlock>],
        leaders: &HashMap<Height, ValidatorId>,
    ) -> Self {
        let mut sorted = nodes.clone();
        sorted.sort_by_key(|offset| offset.ahead_us);
        let mut unprobed = Vec::new();
        for (own, block) in nodes
            .iter()
            .zip(reports)
            .flat_map(|(own, blocks)| blocks.iter_mut().map(move |block| (own, block)))
        {
            let leader = leaders.get(&block.height).copied();
            let probed = nodes.iter().find(|node| leader.is_some() && node.validator == leader);
            unprobed.push(f64::from(u8::from(probed.is_none())));
            probed.unwrap_or(&sorted[sorted.len() / 2]).remove_from(&mut block.time);
            let Timeline {
                received,
                voted,
                certified,
                committed,
                share_quorum,
                precomputed,
                opened,
                executed,
            } = &mut block.timeline;
            let stages = [received, voted, certified, committed, share_quorum, precomputed, opened];
            stages.into_iter().flatten().chain([executed]).for_each(|time| own.remove_from(time));
        }
        Self { unprobed_leaders: mean(unprobed).unwrap_or_default(), nodes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocks_time_is_corrected_by_its_leaders_offset_and_its_stages_by_the_observers() {
        let offset =
            |id, ahead_us| Offset { validator: Some(ValidatorId(id)), ahead_us, error_us: 0 };
        let block = |height, time, executed| ExecutedBlock {
            height: Height(height),
            id: Default::default(),
            time: Timestamp(time),
            state_root: Default::default(),
            path: None,
            timeline: Timeline { executed: Timestamp(executed), ..Timeline::default() },
            transactions: Vec::new(),
        };
        // Both are proposed at 1000 and executed at 1100, the second by a leader that is not probed.
        let mut reports = [vec![block(1, 1500, 800), block(2, 1020, 800)], vec![], vec![]];
        let leaders = [(Height(1), ValidatorId(1)), (Height(2), ValidatorId(3))].into();
        let nodes = vec![offset(0, -300), offset(1, 500), offset(2, 20)];
        let clocks = Clocks::correct(nodes, &mut reports, &leaders);
        assert_eq!(reports[0], [block(1, 1000, 1100), block(2, 1000, 1100)]);
        assert_eq!(clocks.unprobed_leaders, 0.5);
    }
}
