//! Whole committees under faults. Every test also runs the monitor's checks at each step.

mod batch_rules;
mod decoders;
mod load;
mod privacy;
mod restarts;
mod script;
mod seeds;
mod shares;
mod sync;
