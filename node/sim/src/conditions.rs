//! How the network, the processors and the disks behave.

use std::time::Duration;

use rand::rngs::StdRng;
use sotto_replica::{Job, Lane, Message};
use sotto_types::Timestamp;

use crate::Write;

/// A node's position in the [`World`](crate::World). The first nodes are the validators, in order.
pub type NodeIndex = usize;

/// Work that a node starts or is doing.
#[derive(Debug, Clone, Copy)]
pub struct Task {
    pub node: NodeIndex,
    /// No other task of the world has the same.
    pub number: u64,
    pub now: Timestamp,
}

pub trait Conditions {
    /// Called once for each message, before it is transmitted to any of its recipients.
    fn prepare(&mut self, _message: &Message) {}

    /// Calls `deliver` with the delay of each copy of `message` that arrives: none if it is lost.
    fn transmit(
        &mut self,
        link: (NodeIndex, NodeIndex),
        message: &Message,
        now: Timestamp,
        rng: &mut StdRng,
        deliver: &mut dyn FnMut(Duration),
    );

    /// How long until a message that has just arrived, and passed the gate, reaches the replica.
    fn intake(&mut self, _node: NodeIndex, _lane: Lane, _now: Timestamp) -> Duration {
        Duration::ZERO
    }

    /// How long until the result of `job` is back, unless other work gets in its way.
    fn compute(&mut self, _task: Task, _job: &Job, _rng: &mut StdRng) -> Duration {
        Duration::from_micros(500)
    }

    /// How much longer a job takes, now that the time last given for it is up.
    fn overrun(&mut self, _task: Task) -> Duration {
        Duration::ZERO
    }

    /// How long one write and its fsync take.
    fn write(&mut self, _task: Task, _write: &Write, _rng: &mut StdRng) -> Duration {
        Duration::from_micros(200)
    }
}

/// For scripts: a function that says whether a message arrives, which then takes 5 ms.
impl<Rule: FnMut(NodeIndex, NodeIndex, &Message) -> bool> Conditions for Rule {
    fn transmit(
        &mut self,
        (from, to): (NodeIndex, NodeIndex),
        message: &Message,
        _: Timestamp,
        _: &mut StdRng,
        deliver: &mut dyn FnMut(Duration),
    ) {
        if self(from, to, message) {
            deliver(Duration::from_millis(5));
        }
    }
}
