//! A `btx` opening from a peer: it gives the right plaintexts, or is refused.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_crypto::Opening;
use sotto_fuzz::{BATCH, seed};

fuzz_target!(init: seed("opening", [BATCH.open(&BATCH.shares).unwrap().opening.0.to_vec()]), |bytes: &[u8]| {
    if let Ok(opened) = BATCH.decryptor.replay(&BATCH.batch, &Opening(bytes.into())) {
        BATCH.assert_right(&opened);
    }
});
