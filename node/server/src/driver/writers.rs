//! A thread for each log, so that a vote never waits for the archive.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, unbounded};
use prometheus::Histogram;
use sotto_ledger::Changes;
use sotto_replica::{ArchivedBlock, Event, Record, Sequence};
use sotto_storage::{Archive, Journal};

use super::Inbox;
use crate::{metrics::Metrics, sync::Supervisor};

pub(crate) struct JournalWrite {
    pub sequence: Sequence,
    pub records: Vec<Record>,
    pub replace: bool,
}

pub(crate) struct Writers<'a> {
    pub inbox: &'a Inbox,
    pub metrics: &'a Metrics,
    pub supervisor: &'a Supervisor,
}

impl JournalWrite {
    /// One write with the effect of this and then `later`.
    fn then(mut self, later: Self) -> Self {
        if later.replace {
            return later;
        }
        self.records.extend(later.records);
        Self { sequence: later.sequence, ..self }
    }
}

impl Writers<'_> {
    pub fn journal(&self, mut journal: Journal) -> anyhow::Result<Sender<JournalWrite>> {
        self.start("journal", move |first, waiting| {
            // All that queued up during the last fsync shares the next.
            let write = waiting.try_iter().fold(first, JournalWrite::then);
            let store = if write.replace { Journal::replace } else { Journal::append };
            store(&mut journal, &write.records).map(|()| Event::Journaled(write.sequence))
        })
    }

    pub fn archive(
        &self,
        mut archive: Archive,
    ) -> anyhow::Result<Sender<(Arc<ArchivedBlock>, Changes)>> {
        self.start("archive", move |(block, changes): (Arc<ArchivedBlock>, _), _| {
            archive.append(&block, changes).map(|()| Event::Archived(block.block().height()))
        })
    }

    /// The thread finishes its queue when the sender is dropped, and stops at the first failure.
    fn start<W: Send + 'static>(
        &self,
        log: &'static str,
        mut write: impl FnMut(W, &Receiver<W>) -> anyhow::Result<Event> + Send + 'static,
    ) -> anyhow::Result<Sender<W>> {
        let (sender, writes) = unbounded();
        let (inbox, supervisor) = (self.inbox.clone(), self.supervisor.clone());
        let timer: Histogram = self.metrics.writes.with_label_values(&[log]);
        self.supervisor.thread(log, move || {
            let written = writes.iter().try_for_each(|next| {
                timer
                    .observe_closure_duration(|| write(next, &writes))
                    .map(|done| inbox.event(done))
            });
            if let Err(error) = written {
                let advice = "stopped signing after a failed write; make room or mend the disk, \
                              then start the node again";
                supervisor.fail(error.context(advice));
                inbox.event(Event::WriteFailed);
            }
        })?;
        Ok(sender)
    }
}
