//! Open-loop load: transactions fall due at a fixed rate, whatever the chain does.

mod clock;
mod crowd;
mod generator;
mod live;
mod perishable;
mod presealed;
mod senders;
mod tally;

pub use clock::Clock;
pub use crowd::Crowd;
pub use generator::{LEAST_PAUSE, Offer, Reply, Schedule, Source, generate};
pub use live::LiveLoad;
pub use perishable::Perishable;
pub use presealed::Presealed;
pub use senders::{MAX_SENDERS, Senders, Transfers};
pub use tally::{Tallied, Tally};

/// The most transactions a second that any command offers.
pub const MAX_RATE: i64 = 100_000;
