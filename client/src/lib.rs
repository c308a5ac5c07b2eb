//! Sotto's HTTP client, keystore and wallet.

mod events;
mod exit;
mod http;
mod keystore;
pub mod output;
mod phrase;
pub mod store;
pub mod wallet;

pub use events::Events;
pub use exit::Exit;
pub use http::{Client, ClientError, DEFAULT_PORT, Rpc};
pub use keystore::{BadKeyName, KeyName, Keystore, LockedKey};
pub use phrase::{Phrase, PhraseError};
