//! What will happen, in order of time and then of scheduling.
//!
//! A large committee has tens of thousands of messages in flight. So only the next moment is kept
//! in order, and the rest is sorted when its turn comes.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BinaryHeap},
};

use sotto_types::Timestamp;

const MOMENT_US: u64 = 256;

pub(crate) struct Agenda<T> {
    /// All up to the end of `moment`.
    soon: BinaryHeap<Entry<T>>,
    moment: u64,
    later: BTreeMap<u64, Vec<Entry<T>>>,
    scheduled: u64,
}

struct Entry<T> {
    key: (Timestamp, u64),
    item: T,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Self { soon: BinaryHeap::new(), moment: 0, later: BTreeMap::new(), scheduled: 0 }
    }

    pub fn push(&mut self, at: Timestamp, item: T) {
        self.scheduled += 1;
        let entry = Entry { key: (at, self.scheduled), item };
        match at.0 / MOMENT_US {
            moment if moment <= self.moment => self.soon.push(entry),
            moment => self.later.entry(moment).or_default().push(entry),
        }
    }

    /// The first item, unless it is after `end`.
    pub fn pop(&mut self, end: Timestamp) -> Option<(Timestamp, T)> {
        if self.soon.is_empty() {
            let next = self.later.first_entry().filter(|next| *next.key() <= end.0 / MOMENT_US)?;
            (self.moment, self.soon) = (*next.key(), next.remove().into());
        }
        self.soon.peek().filter(|first| first.key.0 <= end)?;
        self.soon.pop().map(|Entry { key: (at, _), item }| (at, item))
    }
}

/// The earliest is the greatest, since that is what a heap gives first.
impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<T> Eq for Entry<T> {}
