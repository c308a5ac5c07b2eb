//! A few rounds among four replicas, for what they send and store.

use std::{collections::VecDeque, sync::LazyLock};

use sotto_replica::{
    ArchivedBlock, Command, Event, Gate, Message, Peer, Recipients, Record, Replica, Ticket,
};
use sotto_types::{Timestamp, ValidatorId};

use crate::BTX;

pub static RUN: LazyLock<Run> = LazyLock::new(Run::new);

/// As validator 0 saw it.
#[derive(Default)]
pub struct Run {
    pub received: Vec<(ValidatorId, Message)>,
    pub journal: Vec<Record>,
    pub archive: Vec<ArchivedBlock>,
}

/// Finishes every job and write at once, and shows each command to `watch`.
pub fn settle(
    replica: &mut Replica,
    now: Timestamp,
    commands: Vec<Command>,
    mut watch: impl FnMut(&Command),
) {
    let mut commands = VecDeque::from(commands);
    while let Some(command) = commands.pop_front() {
        watch(&command);
        let event = match command {
            Command::Compute(job) => Event::Computed(job.run()),
            Command::Journal { sequence, .. } => Event::Journaled(sequence),
            Command::Archive { block, .. } => Event::Archived(block.block().height()),
            _ => continue,
        };
        commands.extend(replica.handle(now, event));
    }
}

impl Run {
    fn new() -> Self {
        let ids = [0, 1, 2, 3].map(ValidatorId);
        let mut replicas = ids.map(|id| BTX.replica(id, Vec::new()));
        let (mut run, mut gate) = (Self::default(), Gate::new(BTX.chain.clone()));
        let envelopes = BTX.envelopes.iter().map(|envelope| envelope.bytes().clone()).collect();
        let mut events = VecDeque::from([(ids[1], Event::Submit { ticket: Ticket(0), envelopes })]);
        // The leap at the end makes a round time out.
        for now in [100_000, 700_000, 1_300_000, 9_000_000].map(Timestamp) {
            events.extend(ids.map(|id| (id, Event::Tick)));
            while let Some((id, event)) = events.pop_front() {
                let (replica, unsettled) = &mut replicas[id.index()];
                unsettled.extend(replica.handle(now, event));
                settle(replica, now, std::mem::take(unsettled), |command| match command {
                    Command::Send { to: Recipients::Validators, message } => {
                        for other in ids.into_iter().filter(|other| *other != id) {
                            let inbound = gate.check(Peer::Validator(id), message.clone()).unwrap();
                            events.push_back((other, Event::Message(inbound)));
                        }
                        run.received.extend((id != ids[0]).then(|| (id, message.clone())));
                    }
                    Command::Journal { records, .. } if id == ids[0] => {
                        run.journal.extend(records.clone())
                    }
                    Command::Archive { block, .. } if id == ids[0] => {
                        run.archive.push(*block.clone())
                    }
                    _ => {}
                });
            }
        }
        assert!(run.archive.iter().any(|block| !block.receipts.is_empty()));
        run
    }
}
