//! What happened in a run: always as a fingerprint, and as text on request.

use std::{
    fmt::Debug,
    hash::{DefaultHasher, Hash, Hasher},
};

use sotto_replica::Message;
use sotto_types::Timestamp;

use crate::NodeIndex;

pub(crate) struct Trace {
    start: Timestamp,
    hasher: DefaultHasher,
    pub lines: Option<Vec<String>>,
}

impl Trace {
    pub fn new(start: Timestamp) -> Self {
        Self { start, hasher: DefaultHasher::new(), lines: None }
    }

    /// `detail` is called only if lines are kept.
    pub fn note<Detail: Debug>(
        &mut self,
        now: Timestamp,
        node: NodeIndex,
        what: &'static str,
        detail: impl FnOnce() -> Detail,
    ) {
        (now, node, what).hash(&mut self.hasher);
        if let Some(lines) = &mut self.lines {
            let seconds = now.since(self.start).as_secs_f64();
            lines.push(format!("{seconds:11.6} node {node:<2} {what} {:?}", detail()));
        }
    }

    pub fn fingerprint(&self) -> u64 {
        self.hasher.finish()
    }
}

/// A message without its signatures and payloads.
pub(crate) fn brief(message: &Message) -> Box<dyn Debug> {
    match message {
        Message::Consensus { message, share: None } => Box::new(message.claim().claim),
        Message::Consensus { message, .. } => Box::new((message.claim().claim, "with share")),
        Message::Share { share, path } => Box::new(("share", share.block, *path)),
        Message::ShareRequest(commit) => Box::new(("share request", commit.block)),
        Message::Qc(qc) => Box::new(("qc", qc.block)),
        Message::Block(block) => Box::new(("block", block.reference())),
        Message::Envelopes(envelopes) => Box::new(("envelopes", envelopes.len())),
        Message::Range(entries) => Box::new(("range", entries.len())),
        Message::BlockRequest(_) | Message::Status(_) | Message::RangeRequest(_) => {
            Box::new(message.clone())
        }
    }
}
