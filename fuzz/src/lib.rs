//! What the fuzz targets share: a small chain that is the same on every run, and valid inputs
//! from it, since random bytes would not get past a decoder's first check.

mod batch;
mod chain;
mod run;

use std::{fs, path::Path};

pub use batch::{BATCH, SealedBatch};
pub use chain::{BTX, Fixture};
pub use run::{RUN, Run, settle};
use serde::{Serialize, de::DeserializeOwned};
use sotto_types::codec;

/// Puts valid inputs in the corpus of `target`, before libFuzzer reads it.
pub fn seed(target: &str, inputs: impl IntoIterator<Item = Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, input) in inputs.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), input).unwrap();
    }
}

/// Decodes, and checks that no other bytes give the same value.
pub fn canonical<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    codec::decode(bytes).ok().inspect(|value| assert_eq!(codec::encode(value), bytes))
}
