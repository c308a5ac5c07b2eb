//! The replica's thread, and the workers that carry out its commands.

mod clock;
mod inbox;
pub mod intake;
pub mod jobs;
pub mod news;
pub mod ranges;
mod turns;
pub mod writers;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

pub(crate) use clock::Clock;
use crossbeam_channel::Sender;
pub(crate) use inbox::{Inbox, Input, Submission, Waiting};
use sotto_ledger::Changes;
use sotto_replica::{ArchivedBlock, Command, Event, Peer, Recipients, Replica, Ticket};
use sotto_types::{Height, ValidatorId, codec};

use self::{jobs::Jobs, news::News, ranges::Ranges, writers::JournalWrite};
use crate::{metrics::Metrics, network::Network, records::KnownBlock};

/// The longest sleep, so that a deadline of "never" needs no case of its own.
const MAX_SLEEP: Duration = Duration::from_secs(60);

/// What the API may read, between two events.
pub(crate) struct State {
    pub replica: Replica,
    /// Executed, and on their way to the archive.
    unarchived: VecDeque<Arc<ArchivedBlock>>,
}

/// Where commands go. A worker's queue is bounded by the replica, which stops taking in blocks
/// when too much is outstanding.
pub(crate) struct Workers {
    pub network: Arc<Network>,
    pub validators: Vec<ValidatorId>,
    pub jobs: Jobs,
    pub journal: Sender<JournalWrite>,
    pub archive: Sender<(Arc<ArchivedBlock>, Changes)>,
    pub ranges: Ranges,
    pub news: Sender<News>,
}

pub(crate) struct Driver {
    state: State,
    workers: Workers,
    clock: Arc<Clock>,
    metrics: Arc<Metrics>,
    submissions: HashMap<Ticket, Submission>,
    last_ticket: Ticket,
}

impl State {
    /// A committed block that may not be in the archive yet. Ask here first.
    pub fn block(&self, height: Height) -> Option<KnownBlock> {
        let executed = self.unarchived.iter().find(|archived| archived.block().height() == height);
        (executed.cloned().map(KnownBlock::Executed))
            .or_else(|| self.replica.committed_block(height).cloned().map(KnownBlock::Committed))
    }
}

impl Driver {
    pub fn new(
        replica: Replica,
        workers: Workers,
        clock: Arc<Clock>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let state = State { replica, unarchived: VecDeque::new() };
        Self { state, workers, clock, metrics, submissions: HashMap::new(), last_ticket: Ticket(0) }
    }

    /// Runs until it is told to stop, or the replica halts.
    pub fn run(mut self, first: Vec<Command>, mut waiting: Waiting) -> anyhow::Result<()> {
        first.into_iter().try_for_each(|command| self.obey(command))?;
        loop {
            if self.state.replica.deadline() <= self.clock.now() {
                self.handle(Event::Tick)?;
            }
            let sleep = self.state.replica.deadline().since(self.clock.now());
            match waiting.next(sleep.min(MAX_SLEEP)) {
                Some(Input::Event(event)) => self.handle(event)?,
                Some(Input::Message(message, _allowance)) => {
                    self.handle(Event::Message(message))?
                }
                Some(Input::Submit(envelopes, submission)) => {
                    self.last_ticket.0 += 1;
                    self.submissions.insert(self.last_ticket, submission);
                    self.handle(Event::Submit { ticket: self.last_ticket, envelopes })?;
                }
                Some(Input::Query(query)) => query(&self.state),
                Some(Input::Stop) => return Ok(()),
                None => {}
            }
        }
    }

    fn handle(&mut self, event: Event) -> anyhow::Result<()> {
        if let Event::Archived(height) = event {
            self.state.unarchived.retain(|archived| archived.block().height() > height);
        }
        let timer = self.metrics.replica_steps.start_timer();
        let commands = self.state.replica.handle(self.clock.now(), event);
        timer.observe_duration();
        commands.into_iter().try_for_each(|command| self.obey(command))
    }

    /// A worker is gone only if it has failed, and then the node is already stopping.
    fn obey(&mut self, command: Command) -> anyhow::Result<()> {
        let workers = &self.workers;
        match command {
            Command::Send { to, message } => {
                let (lane, frame) = (message.lane(), codec::encode(&message).into());
                match to {
                    Recipients::One(peer) => workers.network.send([peer], lane, &frame),
                    Recipients::Validators => {
                        let validators = workers.validators.iter().copied().map(Peer::Validator);
                        workers.network.send(validators, lane, &frame);
                    }
                }
            }
            Command::Compute(job) => workers.jobs.start(job),
            Command::Journal { sequence, records, replace } => {
                let _ = workers.journal.send(JournalWrite { sequence, records, replace });
            }
            Command::Archive { mut block, changes } => {
                block.timeline.executed = Some(self.clock.now());
                let block: Arc<ArchivedBlock> = block.into();
                self.state.unarchived.push_back(block.clone());
                let _ = workers.news.send(News::Executed(block.clone()));
                let _ = workers.archive.send((block, changes));
            }
            Command::Serve { peer, from } => workers.ranges.serve(peer, from),
            Command::Submitted { ticket, results } => {
                if let Some(submission) = self.submissions.remove(&ticket) {
                    let _ = submission.reply.send(results);
                }
            }
            Command::Report(report) => drop(workers.news.send(News::Report(report))),
            Command::Halt(reason) => return Err(reason.into()),
        }
        Ok(())
    }
}
