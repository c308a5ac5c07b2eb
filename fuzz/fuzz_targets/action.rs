//! A decrypted action, which its sender chose freely, and its execution.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_fuzz::{BTX, seed};
use sotto_ledger::{Action, Amount, Asset, Content, Ledger, Revealed};

fn seeds() -> [Vec<u8>; 2] {
    let swap = Action::Swap { sell: Asset::Gold, amount: Amount(5000), min_out: Amount(1) };
    [BTX.action.to_plaintext(), swap.to_plaintext()]
}

fn supply(ledger: &Ledger) -> [Option<Amount>; 2] {
    let held = |asset| ledger.accounts().iter().map(move |account| account.holding(asset));
    [Amount::total(held(Asset::Token).chain([ledger.burned()])), Amount::total(held(Asset::Gold))]
}

fuzz_target!(init: seed("action", seeds()), |bytes: &[u8]| {
    let revealed = Revealed::new(&BTX.envelopes[0], Some(bytes));
    if let Content::Action(action) = &revealed.content {
        assert_eq!(action.to_plaintext(), bytes);
    }
    let mut ledger = Ledger::new(&BTX.genesis.accounts);
    let before = supply(&ledger);
    ledger.execute(vec![revealed]);
    assert_eq!(supply(&ledger), before);
});
