//! Random conditions: a spell of one kind of bad network, or of calm.

use std::time::Duration;

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};
use sotto_consensus::{self as consensus, Phase, Vote};
use sotto_replica::{Job, Message};
use sotto_types::Timestamp;

use crate::{Conditions, NodeIndex, Task, Write};

#[derive(Debug, Clone)]
pub(crate) struct Weather {
    /// Each message takes its own time up to this, so messages overtake each other.
    max_delay_us: u64,
    max_work_us: u64,
    loss: f64,
    duplication: f64,
    /// One bit for each node: messages pass only between nodes on the same side.
    sides: u32,
    /// For each kind of message, one bit for each node that does not get it. Aimed losses make
    /// certificates that only some have seen, which is where consensus bugs live.
    deaf: [u32; KINDS],
}

const KINDS: usize = 6;

fn kind(message: &Message) -> usize {
    let Message::Consensus { message, .. } = message else {
        return if matches!(message, Message::Share { .. }) { 4 } else { 5 };
    };
    match message {
        consensus::Message::Proposal(_) => 0,
        consensus::Message::Vote(Vote { phase: Phase::Certify, .. }) => 1,
        consensus::Message::Vote(Vote { phase: Phase::Commit, .. }) => 2,
        consensus::Message::Timeout(_) => 3,
    }
}

impl Weather {
    pub const CALM: Self = Self {
        max_delay_us: 15_000,
        max_work_us: 2_000,
        loss: 0.0,
        duplication: 0.0,
        sides: 0,
        deaf: [0; KINDS],
    };

    pub fn random(rng: &mut StdRng) -> Self {
        let mut weather = Self::CALM;
        let pick = |options: &[u64], rng: &mut StdRng| options.choose(rng).copied().unwrap_or(1);
        weather.max_delay_us = pick(&[1_000, 15_000, 15_000, 60_000, 300_000], rng);
        weather.max_work_us = pick(&[200, 2_000, 2_000, 40_000], rng);
        weather.loss = pick(&[0, 0, 0, 3, 20], rng) as f64 / 100.0;
        weather.duplication = pick(&[0, 0, 10], rng) as f64 / 100.0;
        match rng.random_range(0..8) {
            0 => weather.sides = rng.random(),
            1 => weather.sides = rng.random::<u32>() & rng.random::<u32>(),
            2..6 => {
                weather.deaf = std::array::from_fn(|_| match rng.random_range(0..8) {
                    0 => u32::MAX,
                    1 => rng.random(),
                    2 => rng.random::<u32>() | rng.random::<u32>(),
                    _ => 0,
                })
            }
            _ => {}
        }
        weather
    }
}

impl Conditions for Weather {
    fn transmit(
        &mut self,
        (from, to): (NodeIndex, NodeIndex),
        message: &Message,
        _: Timestamp,
        rng: &mut StdRng,
        deliver: &mut dyn FnMut(Duration),
    ) {
        let bit = |mask: u32, node: NodeIndex| mask >> node & 1 == 1;
        let cut = bit(self.sides, from) != bit(self.sides, to) || bit(self.deaf[kind(message)], to);
        if cut || rng.random_bool(self.loss) {
            return;
        }
        for _ in 0..=u8::from(rng.random_bool(self.duplication)) {
            deliver(up_to(self.max_delay_us, rng));
        }
    }

    fn compute(&mut self, _: Task, _: &Job, rng: &mut StdRng) -> Duration {
        up_to(self.max_work_us, rng)
    }

    fn write(&mut self, _: Task, _: &Write, rng: &mut StdRng) -> Duration {
        up_to(self.max_work_us / 2, rng)
    }
}

pub(crate) fn up_to(micros: u64, rng: &mut StdRng) -> Duration {
    Duration::from_micros(rng.random_range(1..=micros))
}
