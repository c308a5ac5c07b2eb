//! How the network, the processors and the disks behave.

use std::time::Duration;

use rand::rngs::StdRng;
use sotto_replica::{Job, Message};
use sotto_types::Timestamp;

/// A node's position in the [`World`](crate::World). The first nodes are the validators, in order.
pub type NodeIndex = usize;

pub trait Conditions {
    /// Calls `deliver` with the delay of each copy of `message` that arrives: none if it is lost.
    fn transmit(
        &mut self,
        link: (NodeIndex, NodeIndex),
        message: &Message,
        now: Timestamp,
        rng: &mut StdRng,
        deliver: &mut dyn FnMut(Duration),
    );

    /// How long until the result of `job` is back.
    fn compute(&mut self, _node: NodeIndex, _job: &Job, _rng: &mut StdRng) -> Duration {
        Duration::from_micros(500)
    }

    /// How long one write and its fsync take.
    fn write(&mut self, _node: NodeIndex, _rng: &mut StdRng) -> Duration {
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
