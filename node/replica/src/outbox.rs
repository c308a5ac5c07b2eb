//! Collects commands, and holds back those that must wait for the journal.

use std::collections::VecDeque;

use sotto_consensus as consensus;

use crate::{Command, Message, Peer, Recipients, Record, Report, Sequence};

/// The journal is rewritten when it has grown by this much, and by twice its size after the last
/// rewrite. That bounds both restart time and the share of writes that are rewrites.
const COMPACT_AFTER_BYTES: usize = 4 << 20;
/// A stand-in for the size of a record that holds no block or proof.
const SMALL_RECORD_BYTES: usize = 512;
const MAX_WRITES_IN_FLIGHT: u64 = 256;
/// Beyond this, messages are lost, as any message may be.
const MAX_HELD: usize = 4096;

#[derive(Default)]
pub(crate) struct Outbox {
    ready: Vec<Command>,
    /// Records for the next write.
    unwritten: Vec<Record>,
    written: Sequence,
    durable: Sequence,
    /// Each with the write that it waits for.
    held: VecDeque<(Sequence, Command)>,
    appended_bytes: usize,
    snapshot_bytes: usize,
}

impl Outbox {
    pub fn persist(&mut self, record: Record) {
        self.appended_bytes += size_bytes(&record);
        self.unwritten.push(record);
    }

    /// For a command that depends on nothing in the journal.
    pub fn push(&mut self, command: Command) {
        self.ready.push(command);
    }

    pub fn send(&mut self, peer: Peer, message: Message) {
        self.push(Command::Send { to: Recipients::One(peer), message });
    }

    pub fn report(&mut self, report: Report) {
        self.push(Command::Report(report));
    }

    /// For anything that this node signed or promises: it leaves once all that has been persisted
    /// so far is on disk.
    pub fn push_when_durable(&mut self, command: Command) {
        let needed = self.covering_write();
        if needed <= self.durable {
            self.push(command);
        } else if self.held.len() < MAX_HELD {
            self.held.push_back((needed, command));
        }
    }

    /// The write after which all that has been persisted so far is on disk. A start begins with a
    /// snapshot, since what was read from the journal may not have reached the disk.
    pub fn covering_write(&self) -> Sequence {
        Sequence((self.written.0 + u64::from(!self.unwritten.is_empty())).max(1))
    }

    pub fn on_durable(&mut self, sequence: Sequence) {
        self.durable = self.durable.max(sequence);
        while let Some((_, command)) = self.held.pop_front_if(|(needed, _)| *needed <= sequence) {
            self.ready.push(command);
        }
    }

    /// Whether the disk is so far behind that the replica should take on nothing more to write.
    pub fn is_stalled(&self) -> bool {
        self.written.0 - self.durable.0 >= MAX_WRITES_IN_FLIGHT
    }

    pub fn wants_snapshot(&self) -> bool {
        self.written == Sequence(0)
            || self.appended_bytes > COMPACT_AFTER_BYTES.max(2 * self.snapshot_bytes)
    }

    /// Replaces the journal, and the records not yet written, by `records`.
    pub fn write_snapshot(&mut self, records: Vec<Record>) {
        self.snapshot_bytes = records.iter().map(size_bytes).sum();
        self.appended_bytes = 0;
        self.unwritten = records;
        self.write(true);
    }

    pub fn take(&mut self) -> Vec<Command> {
        if !self.unwritten.is_empty() {
            self.write(false);
        }
        std::mem::take(&mut self.ready)
    }

    fn write(&mut self, replace: bool) {
        self.written.0 += 1;
        let records = std::mem::take(&mut self.unwritten);
        // First, since messages wait for it.
        self.ready.insert(0, Command::Journal { sequence: self.written, records, replace });
    }
}

fn size_bytes(record: &Record) -> usize {
    match record {
        Record::Consensus(consensus::Record::Block(block)) => block.size_bytes(),
        Record::Consensus(consensus::Record::Commit(commit)) => {
            commit.proof.size_bytes().max(SMALL_RECORD_BYTES)
        }
        _ => SMALL_RECORD_BYTES,
    }
}
