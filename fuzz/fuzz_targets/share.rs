//! A `btx` share: the batch opens rightly, or the share's sender alone is blamed.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_crypto::{CombineError, Share};
use sotto_fuzz::{BATCH, seed};

fuzz_target!(init: seed("share", BATCH.shares.iter().map(|(_, share)| share.0.to_vec())), |bytes: &[u8]| {
    let mut shares = BATCH.shares.clone();
    shares[1].1 = Share(bytes.into());
    match BATCH.open(&shares) {
        Ok(opened) => BATCH.assert_right(&opened),
        Err(error) => assert_eq!(error, CombineError::Blame(vec![shares[1].0])),
    }
});
