//! Sotto nodes on a simulated network and disk, with faults.
