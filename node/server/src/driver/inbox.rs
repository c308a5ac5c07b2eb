//! The ways in to the replica's thread.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, select_biased, unbounded};
use sotto_mempool::Refusal;
use sotto_replica::{Event, Inbound};
use sotto_types::{Blob, TxId};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::State;
use crate::network::Allowance;

/// One turn in this many goes to bulk input first, so that urgent input cannot starve it.
const BULK_TURN: u64 = 8;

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
    turns: u64,
}

impl Inbox {
    pub fn new() -> (Self, Waiting) {
        let (urgent, bulk) = (unbounded(), unbounded());
        (
            Self { urgent: urgent.0, bulk: bulk.0 },
            Waiting { urgent: urgent.1, bulk: bulk.1, turns: 0 },
        )
    }

    pub fn event(&self, event: Event) {
        self.urgent(Input::Event(event));
    }

    /// Once the replica has stopped, inputs are dropped.
    pub fn urgent(&self, input: Input) {
        let _ = self.urgent.send(input);
    }

    /// For what may give way to urgent input.
    pub fn bulk(&self, input: Input) {
        let _ = self.bulk.send(input);
    }
}

impl Waiting {
    pub(super) fn next(&mut self, patience: Duration) -> Option<Input> {
        self.turns += 1;
        let (first, second) = match self.turns % BULK_TURN {
            0 => (&self.bulk, &self.urgent),
            _ => (&self.urgent, &self.bulk),
        };
        select_biased! {
            recv(first) -> input => Some(input.unwrap_or(Input::Stop)),
            recv(second) -> input => Some(input.unwrap_or(Input::Stop)),
            default(patience) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urgent_input_goes_first_but_does_not_starve_the_rest() {
        let (inbox, mut waiting) = Inbox::new();
        inbox.bulk(Input::Stop);
        (0..100).for_each(|_| inbox.event(Event::Tick));
        let mut inputs = std::iter::from_fn(|| waiting.next(Duration::ZERO));
        assert_eq!(
            inputs.position(|input| matches!(input, Input::Stop)),
            Some(BULK_TURN as usize - 1)
        );
    }
}
