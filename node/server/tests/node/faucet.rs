//! The faucet.

use std::{collections::BTreeSet, thread};

use sotto_api::{FaucetPayment, FaucetRequest, Submitted, Transaction, TxStatus};
use sotto_ledger::{Amount, Terms};
use sotto_types::Nonce;

use crate::support::*;

fn ask(api: Http, seed: u8) -> Response {
    // A loaded machine may make the node unready for a moment.
    let request = FaucetRequest { address: address(seed) };
    until("the faucet", || {
        Some(api.post("/v1/faucet", &request)).filter(|reply| reply.status != 503)
    })
}

#[test]
fn concurrent_requests_are_all_paid_until_the_faucet_is_empty() {
    let net = Net::running(1, "plaintext");
    let api = net.api(0);
    let requests: Vec<_> = (1..=50).map(|seed| thread::spawn(move || ask(api, seed))).collect();
    let paid = requests.into_iter().map(|request| request.join().unwrap().json::<FaucetPayment>());
    let paid: Vec<_> = paid.collect();
    ask(api, 51).assert_refused(409, "faucet_empty", &address(FAUCET).to_string());
    let nonce = |payment: &FaucetPayment| api.until_executed(payment.id).envelope.unwrap().nonce.0;
    assert_eq!(paid.iter().map(nonce).collect::<BTreeSet<_>>(), (0..50).collect());
    assert!((1..=50).all(|seed| api.account(seed).balance == Amount::tokens(1000)));
}

#[test]
fn the_next_payment_takes_the_nonce_of_one_that_was_dropped() {
    let net = Net::running(1, "btx");
    let api = net.api(0);
    // Behind a gap, these two wait in the mempool; the first expires there.
    let submit = |terms| api.submit(&net.seal(FAUCET, terms));
    let doomed = until("admission", || {
        let expiry = api.status().time + std::time::Duration::from_millis(500);
        Some(submit(Terms { expiry, ..terms(1) })).filter(|reply| reply.status == 200)
    });
    let (doomed, behind) = (doomed.json::<Submitted>().id, submit(terms(2)).json::<Submitted>().id);
    until("expiry", || {
        (api.transaction(doomed).json::<Transaction>().status == TxStatus::Dropped).then_some(())
    });
    for nonce in [0, 1, 3] {
        let paid = api.until_executed(ask(api, 1).json::<FaucetPayment>().id);
        assert_eq!(paid.envelope.unwrap().nonce, Nonce(nonce));
    }
    api.until_executed(behind);
    assert_eq!(api.account(1).balance, Amount::tokens(3000));
}

#[test]
fn a_node_without_a_faucet_key_says_so() {
    let mut net = Net::new(1, "plaintext");
    ask(net.start(1), 1).assert_refused(404, "no_faucet", "no faucet");
}
