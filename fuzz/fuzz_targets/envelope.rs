//! An envelope. Even with its signature forged, its proof holds it to what the sender sealed.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_fuzz::{BTX, seed};
use sotto_ledger::Envelope;

fn sealed(envelope: &Envelope) -> impl PartialEq {
    (envelope.chain(), envelope.sender(), envelope.terms(), envelope.ciphertext())
}

fuzz_target!(init: seed("envelope", BTX.envelopes.iter().map(|e| e.bytes().to_vec())), |bytes: &[u8]| {
    let Ok(envelope) = BTX.chain.rules.parse(bytes.into()) else { return };
    if let [Ok(checked)] = &BTX.chain.rules.check(&[envelope])[..] {
        assert!(BTX.envelopes.iter().any(|original| sealed(original) == sealed(checked)));
    }
});
