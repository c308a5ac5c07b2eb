//! Keeps bulk data out of the way of consensus messages.
//!
//! yamux has no priorities: whatever a bulk lane has written into the socket is ahead of the next
//! vote. So the receiver acknowledges each chunk, and the sender spreads over each round trip only
//! as many as the path carries without a queue forming, which shows as acknowledgements coming later.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

pub(super) const CHUNK_BYTES: usize = 16 << 10;
const MIN_WINDOW: f64 = 2.0;
const MAX_WINDOW: f64 = 256.0;
/// In each round trip the window grows by this many chunks, or shrinks by this share.
const GROWTH: f64 = 3.0;
const RETREAT: f64 = 0.25;
/// The queueing that a bulk lane may cause, beyond an allowance for jitter on long paths.
const TOLERATED_QUEUEING: Duration = Duration::from_millis(2);
/// Chunks may leave this far ahead of their time, since tokio cannot sleep for less.
const TIMER_SLACK: Duration = Duration::from_millis(1);

pub(super) struct Pacer {
    /// How many chunks may be in flight.
    window: f64,
    /// When each of them was written.
    in_flight: VecDeque<Instant>,
    fastest_round_trip: Option<Duration>,
    next_chunk: Instant,
}

impl Pacer {
    pub fn new(now: Instant) -> Self {
        Self {
            window: MIN_WINDOW,
            in_flight: VecDeque::new(),
            fastest_round_trip: None,
            next_chunk: now,
        }
    }

    /// How long until more may be written, or `None` if that takes an acknowledgement.
    pub fn wait(&self, now: Instant) -> Option<Duration> {
        let has_room = (self.in_flight.len() as f64) < self.window;
        has_room.then(|| self.next_chunk.saturating_duration_since(now + TIMER_SLACK))
    }

    pub fn sent(&mut self, now: Instant) {
        self.in_flight.push_back(now);
        let spacing = self.fastest_round_trip.unwrap_or_default().div_f64(self.window);
        self.next_chunk = self.next_chunk.max(now) + spacing;
    }

    /// False if no chunk was waiting for it.
    pub fn acknowledged(&mut self, now: Instant) -> bool {
        let is_limiting = 2.0 * self.in_flight.len() as f64 >= self.window;
        let Some(sent) = self.in_flight.pop_front() else { return false };
        let round_trip = now - sent;
        let fastest = self.fastest_round_trip.map_or(round_trip, |fastest| fastest.min(round_trip));
        self.fastest_round_trip = Some(fastest);
        if round_trip > fastest + fastest / 32 + TOLERATED_QUEUEING {
            self.window = (self.window - RETREAT).max(MIN_WINDOW);
        } else if is_limiting {
            self.window = (self.window + GROWTH / self.window).min(MAX_WINDOW);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends without pause over a 100 Mbit/s link. Gives the share of the link that was used, and
    /// the longest queue that a vote would have met.
    fn saturate(round_trip: Duration) -> (f64, Duration) {
        let chunk_time = Duration::from_secs_f64(CHUNK_BYTES as f64 * 8.0 / 100e6);
        let (start, chunks) = (Instant::now(), 20_000);
        let (mut now, mut link_free, mut longest) = (start, start, Duration::ZERO);
        let (mut pacer, mut acknowledgements) = (Pacer::new(start), VecDeque::new());
        for _ in 0..chunks {
            while pacer.wait(now) != Some(Duration::ZERO) {
                let timer = pacer.wait(now).map(|wait| now + wait);
                now = timer.into_iter().chain(acknowledgements.front().copied()).min().unwrap();
                if acknowledgements.pop_front_if(|due| *due <= now).is_some() {
                    assert!(pacer.acknowledged(now));
                }
            }
            pacer.sent(now);
            link_free = link_free.max(now) + chunk_time;
            acknowledgements.push_back(link_free + round_trip);
            longest = longest.max(link_free - now);
        }
        ((chunk_time * chunks).div_duration_f64(link_free - start), longest)
    }

    #[test]
    fn bulk_data_uses_most_of_a_link_and_queues_little() {
        for round_trip_ms in [1, 20, 150] {
            let (used, queue) = saturate(Duration::from_millis(round_trip_ms));
            assert!(used > 0.8, "{round_trip_ms} ms: used {used}");
            assert!(queue < Duration::from_millis(15), "{round_trip_ms} ms: queued {queue:?}");
        }
    }
}
