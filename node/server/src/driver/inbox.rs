//! The ways in to the replica's thread.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, select_biased, unbounded};
use sotto_mempool::Refusal;
use sotto_replica::{Event, Inbound};
use sotto_types::{Blob, TxId};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::State;
use crate::network::Allowance;

pub(crate) enum Input {
    Event(Event),
    Message(Inbound, Allowance),
    Submit(Vec<Blob>, Submission),
    Query(Box<dyn FnOnce(&State) + Send>),
    Stop,
}

pub(crate) struct Submission {
    pub reply: oneshot::Sender<Vec<Result<TxId, Refusal>>>,
    /// Held until the answer, even if the caller has hung up.
    pub _room: OwnedSemaphorePermit,
}

/// Sending never blocks. The queues are bounded by their senders: each message and request holds
/// a permit, and each other event answers a command.
#[derive(Clone)]
pub(crate) struct Inbox {
    urgent: Sender<Input>,
    bulk: Sender<Input>,
}

pub(crate) struct Waiting {
    urgent: Receiver<Input>,
    bulk: Receiver<Input>,
}

impl Inbox {
    pub fn new() -> (Self, Waiting) {
        let (urgent, bulk) = (unbounded(), unbounded());
        (Self { urgent: urgent.0, bulk: bulk.0 }, Waiting { urgent: urgent.1, bulk: bulk.1 })
    }

    pub fn event(&self, event: Event) {
        self.urgent(Input::Event(event));
    }

    /// Once the replica has stopped, inputs are dropped.
    pub fn urgent(&self, input: Input) {
        let _ = self.urgent.send(input);
    }

    /// For what may wait until nothing urgent does.
    pub fn bulk(&self, input: Input) {
        let _ = self.bulk.send(input);
    }
}

impl Waiting {
    pub(super) fn next(&self, patience: Duration) -> Option<Input> {
        select_biased! {
            recv(self.urgent) -> input => Some(input.unwrap_or(Input::Stop)),
            recv(self.bulk) -> input => Some(input.unwrap_or(Input::Stop)),
            default(patience) => None,
        }
    }
}
