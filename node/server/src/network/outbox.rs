//! The frames that wait to be sent to one peer on one lane.

use std::{collections::VecDeque, sync::Mutex};

use bytes::Bytes;
use tokio::sync::Notify;

use crate::sync::Lock;

/// What a queued frame costs beyond its bytes, so that tiny frames are bounded too.
const FRAME_OVERHEAD_BYTES: usize = 128;

/// Never makes the sender wait: when it is full, the oldest frames make room.
pub(super) struct Outbox {
    capacity_bytes: usize,
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    frames: VecDeque<Bytes>,
    bytes: usize,
}

impl Outbox {
    pub fn new(capacity_bytes: usize) -> Self {
        Self { capacity_bytes, queue: Mutex::default(), filled: Notify::new() }
    }

    /// Gives the number of frames that were dropped for this one.
    pub fn push(&self, frame: Bytes) -> u64 {
        let mut queue = self.queue.locked();
        let mut dropped = 0;
        while queue.bytes + cost(&frame) > self.capacity_bytes && queue.pop().is_some() {
            dropped += 1;
        }
        queue.bytes += cost(&frame);
        queue.frames.push_back(frame);
        drop(queue);
        self.filled.notify_one();
        dropped
    }

    pub fn try_pop(&self) -> Option<Bytes> {
        self.queue.locked().pop()
    }

    pub async fn pop(&self) -> Bytes {
        loop {
            match self.try_pop() {
                Some(frame) => return frame,
                None => self.filled.notified().await,
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.queue.locked().bytes
    }
}

impl Queue {
    fn pop(&mut self) -> Option<Bytes> {
        self.frames.pop_front().inspect(|frame| self.bytes -= cost(frame))
    }
}

fn cost(frame: &Bytes) -> usize {
    frame.len() + FRAME_OVERHEAD_BYTES
}
