//! A `btx` ciphertext: only the sender's passes, and a bad one does not spoil its neighbour.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_crypto::Labelled;
use sotto_fuzz::{BTX, seed};
use sotto_ledger::Envelope;

fuzz_target!(init: seed("ciphertext", [BTX.envelopes[0].ciphertext().to_vec()]), |bytes: &[u8]| {
    let good = &BTX.envelopes[0];
    let label = Envelope::label(good.chain(), good.sender(), good.terms());
    let pair = [bytes, good.ciphertext()].map(|bytes| Labelled { label: label[..].into(), bytes: bytes.into() });
    let verdicts = BTX.chain.rules.decryptor.verify(&pair);
    assert_eq!((verdicts[0].is_ok(), verdicts[1].is_ok()), (*bytes == good.ciphertext()[..], true));
});
