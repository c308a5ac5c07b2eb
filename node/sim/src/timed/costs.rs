//! What each piece of a validator's work takes on some machine, in microseconds.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sotto_replica::JobKind;

/// For one backend and committee.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    /// How many threads [`JobCost::spread_us`] was measured with.
    pub threads: usize,
    pub signature_check_us: f64,
    /// A small append and its fsync.
    pub fsync_us: f64,
    /// What each further megabyte adds to that.
    pub write_mb_us: f64,
    pub ciphertext_overhead_bytes: usize,
    /// In rising order of size, from one envelope.
    pub batches: Vec<BatchCosts>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct BatchCosts {
    pub envelopes: usize,
    /// Signatures and proofs.
    pub check: JobCost,
    pub share: JobCost,
    pub precompute: JobCost,
    /// Combining a quorum's shares, checking the key, and decrypting.
    pub open: JobCost,
    pub replay: JobCost,
    pub execute_us: f64,
    /// Of validator 0.
    pub share_bytes: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JobCost {
    /// On one thread.
    pub alone_us: f64,
    /// On [`Costs::threads`].
    pub spread_us: f64,
}

/// What a job asks of a processor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Demand {
    pub work_us: f64,
    /// How many cores it can keep busy.
    pub width: f64,
}

impl Costs {
    /// Whether a simulation can use them, as it can all that were measured.
    pub fn is_usable(&self) -> bool {
        const MAX_US: f64 = 1e10;
        const MAX_BYTES: usize = 1 << 20;
        let times = self.batches.iter().flat_map(|batch| {
            let jobs = [batch.check, batch.share, batch.precompute, batch.open, batch.replay];
            jobs.into_iter().flat_map(|job| [job.alone_us, job.spread_us]).chain([batch.execute_us])
        });
        let mut times = times.chain([self.signature_check_us, self.fsync_us, self.write_mb_us]);
        let sizes = self.batches.iter().map(|batch| batch.share_bytes);
        self.threads > 0
            && self.batches.first().is_some_and(|batch| batch.envelopes == 1)
            && self.batches.is_sorted_by(|a, b| a.envelopes < b.envelopes)
            && times.all(|time| (0.0..MAX_US).contains(&time))
            && sizes.chain([self.ciphertext_overhead_bytes]).all(|bytes| bytes <= MAX_BYTES)
    }

    pub(super) fn execution(&self, envelopes: usize) -> Duration {
        micros(self.at(envelopes as f64, |batch| batch.execute_us))
    }

    pub(super) fn share_bytes(&self, envelopes: usize) -> usize {
        let covering = self.batches.iter().find(|batch| batch.envelopes >= envelopes);
        let Some(largest) = covering.or(self.batches.last()) else { return 0 };
        // A share that does not grow with the batch must not be scaled beyond the largest.
        if largest.share_bytes == self.batches[0].share_bytes {
            return largest.share_bytes;
        }
        self.at(envelopes as f64, |batch| batch.share_bytes as f64).round() as usize
    }

    /// With more cores than were measured, each group of `threads` takes an equal part of the
    /// batch, and pays the job's fixed cost in full. Work that grows faster than the batch does not
    /// shrink by being split, hence the second bound.
    pub(super) fn demand(&self, kind: JobKind, envelopes: usize, cores: usize) -> Demand {
        let job = |batch: &BatchCosts| match kind {
            JobKind::Open => batch.open,
            JobKind::Replay => batch.replay,
            JobKind::CheckBlock | JobKind::Admit => batch.check,
            JobKind::Share => batch.share,
            JobKind::Precompute => batch.precompute,
        };
        let spread = |size| self.at(size, |batch| job(batch).spread_us);
        let (size, groups) = (envelopes as f64, (cores as f64 / self.threads as f64).max(1.0));
        let divided = spread(1.0) + (spread(size) - spread(1.0)) / groups;
        let span_us = spread((size / groups).ceil()).max(divided).max(1.0);
        let work_us = self.at(size, |batch| job(batch).alone_us).max(span_us);
        Demand { work_us, width: (work_us / span_us).min(cores as f64) }
    }

    /// Linear between the measured sizes, and proportional beyond them.
    fn at(&self, size: f64, of: impl Fn(&BatchCosts) -> f64) -> f64 {
        let mut below = (0.0, 0.0);
        for batch in &self.batches {
            let above = (batch.envelopes as f64, of(batch));
            if size <= above.0 {
                return below.1 + (above.1 - below.1) * (size - below.0) / (above.0 - below.0);
            }
            below = above;
        }
        below.1 * size / below.0
    }
}

/// Rounded up to the world's tick.
pub(super) fn micros(time_us: f64) -> Duration {
    Duration::from_micros(time_us.ceil() as u64)
}
