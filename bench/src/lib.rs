//! Sotto's demo and benchmarks.
