//! The values that pass through the phases of decryption.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde::{Deserialize, Serialize};
use sotto_types::{Blob, BlockId, ChainId, Timestamp};

/// A ciphertext as it arrives, with the label that it must have been made for.
#[derive(Debug, Clone)]
pub struct Labelled {
    pub label: Blob,
    pub bytes: Blob,
}

/// The chain's time, for schemes that have epochs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct BatchTime {
    pub block: Timestamp,
    /// The time of the latest earlier block that held ciphertexts.
    pub last_batch: Timestamp,
}

/// What shares are bound to: those made for different contexts do not combine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Context {
    pub chain: ChainId,
    pub block: BlockId,
}

/// One or more ciphertexts, in order, within the setup's size and the scheme's batch rules.
#[derive(Clone)]
pub struct Batch {
    pub context: Context,
    pub time: BatchTime,
    pub ciphertexts: Vec<Ciphertext>,
}

macro_rules! backend_value {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name(Arc<dyn Any + Send + Sync>);

        impl $name {
            /// For backends: wraps the scheme's own form of the value.
            pub fn new(value: impl Any + Send + Sync) -> Self {
                Self(Arc::new(value))
            }

            /// For backends: the value given to `new`.
            ///
            /// # Panics
            /// If another backend made it.
            pub fn get<T: Any>(&self) -> &T {
                self.0.downcast_ref().expect("a value goes back to the backend that made it")
            }
        }
    };
}

backend_value! {
    /// A ciphertext whose points and proof have been checked.
    Ciphertext
}
backend_value! {
    /// The result of the work that needs only the batch.
    Precomputed
}
backend_value! {
    /// A key that has been checked to open one batch.
    BatchKey
}

/// All that one validator sends for one batch, unchecked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share(pub Blob);

/// What lets another node open a batch again without shares: the batch key, the scheme's replay
/// hints, or both.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening(pub Blob);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opened {
    /// In the batch's order; `None` for a ciphertext that does not decrypt.
    pub plaintexts: Vec<Option<Vec<u8>>>,
    pub opening: Opening,
}

/// Tells work in progress that its result is no longer wanted. Clones share the flag.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
