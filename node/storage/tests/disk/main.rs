//! The journal, archive and store, on real files that are then torn, damaged or deleted.

mod archive;
mod chain;
mod framing;
mod journal;
