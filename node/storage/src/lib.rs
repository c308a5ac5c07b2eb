//! What a Sotto node keeps on disk.
//!
//! | in the data folder | holds | if it is lost |
//! | --- | --- | --- |
//! | [`Journal`] | what the validator has signed, and blocks not yet executed | it may sign twice |
//! | [`Archive`] | every executed block, with its receipts | it is synced from peers |
//! | the store | accounts, and indexes into the archive | it is rebuilt from the archive |
//!
//! A start reads the journal, the accounts and the end of the archive, so neither its time nor
//! its memory follows the length of the chain.

mod accounts;
mod activity;
mod archive;
mod excerpts;
mod folder;
pub mod frame;
mod history;
mod index;
mod journal;
mod log;

pub use archive::{Archive, Restored};
pub use excerpts::{ArchivedTransaction, Execution, Outline};
pub use folder::{ARCHIVE_FILE, DataFolder, JOURNAL_FILE, STORE_FOLDER};
pub use history::{Activity, History};
pub use index::Place;
pub use journal::Journal;
