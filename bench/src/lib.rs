//! Sotto's demo and benchmarks.

pub mod machine;
