//! The time, as the replica is told it.

use std::{sync::Mutex, time::Instant};

use sotto_types::Timestamp;

use crate::sync::Lock;

/// The system clock, except that it never steps back. While the system clock is behind a time
/// already given out, this one runs on a little slow, so that timeouts still fire and the two
/// meet again.
pub(crate) struct Clock(Mutex<Reading>);

#[derive(Clone, Copy)]
struct Reading {
    time: Timestamp,
    at: Instant,
}

const CATCH_UP_SPEED: f64 = 0.9;

impl Clock {
    pub fn new() -> Self {
        Self(Mutex::new(Reading { time: Timestamp::now(), at: Instant::now() }))
    }

    pub fn now(&self) -> Timestamp {
        let mut anchor = self.0.locked();
        anchor.advance(Reading { time: Timestamp::now(), at: Instant::now() })
    }
}

impl Reading {
    fn advance(&mut self, system: Self) -> Timestamp {
        let floor = self.time + (system.at - self.at).mul_f64(CATCH_UP_SPEED);
        if system.time >= floor {
            *self = system;
        }
        floor.max(system.time)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn time_keeps_moving_after_the_system_clock_steps_back_and_then_rejoins_it() {
        let (start, seconds) = (Instant::now(), |n: u64| Timestamp(n * 1_000_000));
        let mut anchor = Reading { time: seconds(1000), at: start };
        let mut read = |elapsed, system| {
            anchor.advance(Reading {
                time: seconds(system),
                at: start + Duration::from_secs(elapsed),
            })
        };
        assert_eq!(read(10, 1010), seconds(1010));
        assert_eq!(read(20, 1000), seconds(1019));
        assert_eq!(read(110, 1090), seconds(1100));
        assert_eq!(read(310, 1290), seconds(1290));
    }
}
