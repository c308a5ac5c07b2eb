//! Sotto's demo and benchmarks.

mod backends;
pub mod catch_up;
pub mod crypto;
pub mod demo;
pub mod faults;
pub mod latency;
mod load;
pub mod machine;
mod progress;
pub mod report;
pub mod sandwich;
pub mod scale;
mod setting;
pub mod soak;
