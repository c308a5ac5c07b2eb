//! Cores that go to the most urgent work first, and to the next with what is left.

use sotto_replica::JobKind;
use sotto_types::{Round, Timestamp};

use super::costs::Demand;

/// Less than this is rounding error.
const NOTHING_US: f64 = 1e-3;

pub(super) struct Processor {
    cores: f64,
    /// The time up to which the work has been done.
    clock: Timestamp,
    /// The most urgent first.
    running: Vec<Running>,
}

#[derive(Clone, Copy)]
struct Running {
    /// `None`, which comes before every job, for the work of the node's own threads.
    job: Option<((JobKind, Round), u64)>,
    left: Demand,
}

impl Processor {
    pub fn new(cores: usize) -> Self {
        Self { cores: cores as f64, clock: Timestamp(0), running: Vec::new() }
    }

    pub fn start(&mut self, now: Timestamp, priority: (JobKind, Round), number: u64, left: Demand) {
        self.advance(now);
        let job = Some((priority, number));
        self.running.insert(self.running.partition_point(|r| r.job < job), Running { job, left });
    }

    /// Takes one core away from the jobs for a while.
    pub fn occupy(&mut self, now: Timestamp, work_us: f64) {
        self.advance(now);
        match self.running.first_mut() {
            Some(Running { job: None, left }) => left.work_us += work_us,
            _ => {
                self.running.insert(0, Running { job: None, left: Demand { work_us, width: 1.0 } })
            }
        }
    }

    /// How long job `number` still takes if no other work comes.
    pub fn remaining_us(&mut self, now: Timestamp, number: u64) -> f64 {
        self.advance(now);
        let is_it = |running: &Running| running.job.is_some_and(|(_, other)| other == number);
        let Some(position) = self.running.iter().position(is_it) else { return 0.0 };
        // Less urgent work has no effect on it.
        let (mut ahead, mut total_us) = (self.running[..=position].to_vec(), 0.0);
        while ahead.last().is_some_and(is_it) {
            total_us += step(&mut ahead, self.cores, f64::INFINITY);
        }
        total_us
    }

    fn advance(&mut self, now: Timestamp) {
        let mut left_us = now.0.saturating_sub(self.clock.0) as f64;
        self.clock = now;
        while left_us > 0.0 && !self.running.is_empty() {
            left_us -= step(&mut self.running, self.cores, left_us);
        }
    }
}

/// Works until something finishes, or for `most_us`, and says for how long.
fn step(running: &mut Vec<Running>, cores: f64, most_us: f64) -> f64 {
    let take = |free: &mut f64, running: &Running| {
        let taken = running.left.width.min(*free);
        *free -= taken;
        taken
    };
    let mut free = cores;
    let ends = running.iter().map(|running| running.left.work_us / take(&mut free, running));
    let span_us = ends.fold(most_us, f64::min);
    let mut free = cores;
    running.retain_mut(|running| {
        running.left.work_us -= span_us * take(&mut free, running);
        running.left.work_us > NOTHING_US
    });
    span_us
}
