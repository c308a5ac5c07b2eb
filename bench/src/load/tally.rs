//! What became of each slot of a load.

use std::{collections::HashMap, time::Duration};

use sotto_types::TxId;

use super::{Clock, Offer, Reply, Schedule, Source};

/// A slot that is taken up later than this counts against the generator.
const TOLERANCE: Duration = Duration::from_millis(50);

pub struct Tally {
    pub schedule: Schedule,
    pub replies: Vec<Reply>,
    /// For each envelope that a node may hold: the first slot in which it did, and that node.
    pub entered: HashMap<TxId, (u64, usize)>,
    pub late_slots: u64,
    /// The slot of each envelope that took the place of an expired one.
    pub resealed: Vec<u64>,
}

/// Passes on what a source offers and hears, and keeps the tally.
pub struct Tallied<'a> {
    pub source: &'a mut dyn Source,
    pub tally: &'a mut Tally,
    /// The one that the schedule is on.
    pub clock: Clock,
}

impl Tally {
    pub fn new(schedule: Schedule) -> Self {
        let slots = schedule.slots as usize;
        let (replies, entered) = (vec![Reply::Unsent; slots], HashMap::with_capacity(slots));
        Self { schedule, replies, entered, late_slots: 0, resealed: Vec::new() }
    }

    fn note(&mut self, &Offer { slot, node, ref envelope, .. }: &Offer, reply: Reply) {
        self.replies[slot as usize] = reply;
        let first = *self.entered.entry(envelope.id()).or_insert((slot, node));
        if first.0 == slot && !matches!(reply, Reply::Accepted | Reply::Unanswered) {
            self.entered.remove(&envelope.id());
        }
    }
}

impl Source for Tallied<'_> {
    fn offer(&mut self, slot: u64) -> Option<Offer> {
        let delay = self.clock.now().since(self.tally.schedule.due(slot));
        self.tally.late_slots += u64::from(delay > TOLERANCE);
        self.source.offer(slot).inspect(|offer| self.tally.note(offer, Reply::Unanswered))
    }

    fn settle(&mut self, offer: Offer, reply: Reply) {
        self.tally.note(&offer, reply);
        self.source.settle(offer, reply);
    }

    fn reseal(&mut self) -> Option<(TxId, Offer)> {
        self.source.reseal().inspect(|(expired, offer)| {
            self.tally.entered.remove(expired);
            self.tally.resealed.push(offer.slot);
            self.tally.note(offer, Reply::Unanswered);
        })
    }

    fn may_reseal(&self) -> bool {
        self.source.may_reseal()
    }
}
