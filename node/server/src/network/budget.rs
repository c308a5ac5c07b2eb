//! How much one peer may send. A peer that has used up its budget is not read, so a flood slows
//! only its source. Reconnecting earns nothing: a validator keeps its budget, and a follower's
//! place stays taken until its last frame has been handled.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use sotto_replica::Lane;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::sleep,
};

use crate::{
    limit::{Rate, Slot},
    sync::Lock,
};

/// How many of one peer's frames on one lane may await handling, however small they are.
pub(super) const MAX_UNHANDLED_FRAMES: usize = 32;
const VALIDATOR_BYTES_PER_SECOND: f64 = 64e6;
const FOLLOWER_BYTES_PER_SECOND: f64 = 4e6;
/// Counted against the rate for each frame, since handling a small one is not free.
const FRAME_COST_BYTES: usize = 4096;

pub(super) struct Budget {
    lanes: [LaneBudget; Lane::ALL.len()],
    _place: Option<Slot>,
}

struct LaneBudget {
    frame_limit_bytes: usize,
    unhandled_bytes: Arc<Semaphore>,
    rate: Mutex<Rate>,
}

/// A frame's part of its sender's budget, given back when dropped.
pub(crate) struct Allowance {
    _bytes: OwnedSemaphorePermit,
    _budget: Arc<Budget>,
}

impl Budget {
    pub fn validator(frame_limits_bytes: [usize; Lane::ALL.len()]) -> Arc<Self> {
        let rate =
            Rate::new(VALIDATOR_BYTES_PER_SECOND, VALIDATOR_BYTES_PER_SECOND, Instant::now());
        Self::new(frame_limits_bytes, rate, None)
    }

    /// A follower has only heartbeats to send on the consensus lane, and starts with no burst.
    pub fn follower(mut frame_limits_bytes: [usize; Lane::ALL.len()], place: Slot) -> Arc<Self> {
        frame_limits_bytes[Lane::Consensus as usize] = 0;
        let now = Instant::now();
        let mut rate = Rate::new(FOLLOWER_BYTES_PER_SECOND, FOLLOWER_BYTES_PER_SECOND, now);
        rate.take(FOLLOWER_BYTES_PER_SECOND, now);
        Self::new(frame_limits_bytes, rate, Some(place))
    }

    fn new(limits: [usize; Lane::ALL.len()], rate: Rate, _place: Option<Slot>) -> Arc<Self> {
        let lanes = limits.map(|frame_limit_bytes| LaneBudget {
            frame_limit_bytes,
            unhandled_bytes: Arc::new(Semaphore::new(frame_limit_bytes)),
            rate: Mutex::new(rate),
        });
        Arc::new(Self { lanes, _place })
    }

    pub fn frame_limit_bytes(&self, lane: Lane) -> usize {
        self.lanes[lane as usize].frame_limit_bytes
    }

    /// Waits until the peer may send a frame of `length`, which is within the limit.
    pub async fn admit(self: &Arc<Self>, lane: Lane, length: usize) -> anyhow::Result<Allowance> {
        let lane = &self.lanes[lane as usize];
        let wait = lane.rate.locked().take((length + FRAME_COST_BYTES) as f64, Instant::now());
        if !wait.is_zero() {
            sleep(wait).await;
        }
        let part = length.max(lane.frame_limit_bytes / MAX_UNHANDLED_FRAMES).try_into()?;
        let _bytes = lane.unhandled_bytes.clone().acquire_many_owned(part).await?;
        Ok(Allowance { _bytes, _budget: self.clone() })
    }
}
