//! Keeps bulk data out of the way of consensus messages.
//!
//! yamux has no priorities: whatever a bulk lane has written into the socket is ahead of the next
//! vote. So the receiver acknowledges each chunk, and the sender keeps only as many in flight as
//! the path carries without a queue forming, which shows as acknowledgements coming later.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

pub(super) const CHUNK_BYTES: usize = 16 << 10;
const MIN_WINDOW: usize = 2;
const MAX_WINDOW: usize = 256;
/// The queueing that a bulk lane may cause, beyond an allowance for jitter on long paths.
const TOLERATED_QUEUEING: Duration = Duration::from_millis(2);

pub(super) struct Pacer {
    /// How many chunks may be in flight.
    window: usize,
    /// When each of them was written.
    in_flight: VecDeque<Instant>,
    fastest_round_trip: Duration,
}

impl Pacer {
    pub fn new() -> Self {
        Self { window: MIN_WINDOW, in_flight: VecDeque::new(), fastest_round_trip: Duration::MAX }
    }

    pub fn is_open(&self) -> bool {
        self.in_flight.len() < self.window
    }

    pub fn sent(&mut self, now: Instant) {
        self.in_flight.push_back(now);
    }

    /// False if no chunk was waiting for it.
    pub fn acknowledged(&mut self, now: Instant) -> bool {
        let is_limiting = 2 * self.in_flight.len() >= self.window;
        let Some(sent) = self.in_flight.pop_front() else { return false };
        let round_trip = now - sent;
        self.fastest_round_trip = self.fastest_round_trip.min(round_trip);
        let queueing = round_trip - self.fastest_round_trip;
        if queueing > TOLERATED_QUEUEING + self.fastest_round_trip / 32 {
            self.window = (self.window - 1).max(MIN_WINDOW);
        } else if is_limiting {
            self.window = (self.window + 1).min(MAX_WINDOW);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends without pause over a 100 Mbit/s link. Gives the share of the link that was used, and
    /// the longest queue that a vote would have met once the window had settled.
    fn saturate(round_trip: Duration) -> (f64, Duration) {
        let chunk_time = Duration::from_secs_f64(CHUNK_BYTES as f64 * 8.0 / 100e6);
        let (start, chunks) = (Instant::now(), 20_000);
        let (mut now, mut link_free, mut longest) = (start, start, Duration::ZERO);
        let (mut pacer, mut acknowledgements) = (Pacer::new(), VecDeque::new());
        for chunk in 0..chunks {
            while !pacer.is_open() {
                now = acknowledgements.pop_front().unwrap();
                assert!(pacer.acknowledged(now));
            }
            pacer.sent(now);
            link_free = link_free.max(now) + chunk_time;
            acknowledgements.push_back(link_free + round_trip);
            if chunk > chunks / 2 {
                longest = longest.max(link_free - now);
            }
        }
        ((chunk_time * chunks).div_duration_f64(link_free - start), longest)
    }

    #[test]
    fn bulk_data_uses_most_of_a_link_and_queues_little() {
        for round_trip_ms in [1, 20, 150] {
            let (used, queue) = saturate(Duration::from_millis(round_trip_ms));
            assert!(used > 0.5, "{round_trip_ms} ms: used {used}");
            assert!(queue < Duration::from_millis(15), "{round_trip_ms} ms: queued {queue:?}");
        }
    }
}
