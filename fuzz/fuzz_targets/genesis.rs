//! A genesis, as a node reads it, and its chain's spec, as a wallet does.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_fuzz::{BTX, seed};
use sotto_ledger::{Genesis, Ledger};

fuzz_target!(init: seed("genesis", [serde_json::to_vec(&BTX.genesis).unwrap()]), |bytes: &[u8]| {
    let Ok(genesis) = serde_json::from_slice::<Genesis>(bytes) else { return };
    let _ = genesis.chain.sealer();
    if genesis.validate().is_ok() {
        assert_eq!(genesis == BTX.genesis, genesis.chain.id() == BTX.chain.rules.chain);
        Ledger::new(&genesis.accounts);
    }
});
