//! Emulated distance: frames wait here until they would have crossed their link.
//!
//! It has a thread of its own because tokio's timers round up to the next millisecond, which would
//! add to every hop of every measurement.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use bytes::Bytes;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use sotto_replica::Lane;

use super::link::Link;

/// Past this, frames are lost, as on a real link that is overrun.
const MAX_BYTES_IN_FLIGHT: usize = 128 << 20;

pub(super) struct Delayed {
    pub due: Instant,
    pub link: Arc<Link>,
    pub lane: Lane,
    pub frame: Bytes,
}

/// Runs until the network is dropped.
pub(super) fn run(arrivals: &Receiver<Delayed>) {
    // The serial number keeps frames that are due at the same instant in order.
    let mut in_flight = BTreeMap::<(Instant, u64), Delayed>::new();
    let mut bytes = 0;
    for serial in 0.. {
        while let Some(first) = in_flight.first_entry()
            && first.key().0 <= Instant::now()
        {
            let Delayed { link, lane, frame, .. } = first.remove();
            bytes -= frame.len();
            link.enqueue(lane, frame);
        }
        let arrival = match in_flight.first_key_value() {
            Some(((due, _), _)) => arrivals.recv_deadline(*due),
            None => arrivals.recv().map_err(RecvTimeoutError::from),
        };
        match arrival {
            Ok(delayed) if bytes + delayed.frame.len() <= MAX_BYTES_IN_FLIGHT => {
                bytes += delayed.frame.len();
                in_flight.insert((delayed.due, serial), delayed);
            }
            Ok(lost) => lost.link.lane(lost.lane).metrics.dropped_frames.inc(),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
