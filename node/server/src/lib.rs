//! A Sotto node on a real network and disk.
