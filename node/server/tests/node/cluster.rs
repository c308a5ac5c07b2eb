//! Several nodes: agreement, followers, restarts, and each kind of damage with its remedy.

use std::fs;

use sotto_api::{Block, Transaction};
use sotto_ledger::Amount;
use sotto_types::Timestamp;

use crate::support::*;

/// Every one of `nodes` executes `transaction`, in the same block and to the same state root.
fn assert_agreement(net: &Net, nodes: impl IntoIterator<Item = usize>, transaction: &Transaction) {
    let mut seen = nodes.into_iter().map(|id| net.api(id)).map(|api| {
        assert_eq!(api.until_executed(transaction.id), *transaction);
        let block: Block = api.get(&format!("/v1/blocks/{}", transaction.height.unwrap())).json();
        (block.summary.id, block.summary.state_root.unwrap())
    });
    let first = seen.next().unwrap();
    seen.for_each(|other| assert_eq!(other, first));
}

fn spoil_first_record(net: &Net, id: usize, log: &str) {
    let path = net.home(id).join("data").join(log);
    let mut bytes = fs::read(&path).unwrap();
    bytes[140] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_late_follower_syncs_serves_the_api_and_forwards_transactions() {
    let mut net = Net::running(4, "btx");
    let early = net.pay(1);
    let follower = net.start(4);
    assert_agreement(&net, 0..5, &early);
    let forwarded = net.pay(4);
    assert_agreement(&net, 0..5, &forwarded);
    assert_eq!(follower.account(BOB).balance, Amount::tokens(2));
    assert_eq!(follower.status().validator, None);
    until("metrics", || {
        (follower.metric(r#"sotto_blocks_opened_total{path="replay"}"#) == 2.0).then_some(())
    });
    until("the follower", || (net.api(0).status().followers == 1).then_some(()));
}

#[test]
fn twelve_validators_agree_and_are_listed_in_numeric_order() {
    let net = Net::running(12, "btx");
    assert_agreement(&net, 0..12, &net.pay(11));
    let status = net.api(10).status();
    let peers: Vec<_> = status.peers.iter().map(|peer| peer.validator.0).collect();
    assert_eq!((status.validator.unwrap().0, peers), (10, vec![0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11]));
}

#[test]
fn a_node_resumes_with_its_receipts_even_without_its_store() {
    let mut net = Net::running(1, "btx");
    for (round, loses_store) in (1..).zip([false, true]) {
        let paid = net.pay(0);
        net.take(0).stop().unwrap();
        if loses_store {
            fs::remove_dir_all(net.home(0).join("data/store")).unwrap();
        }
        let api = net.start(0);
        assert_eq!(api.transaction(paid.id).json::<Transaction>(), paid);
        assert_eq!(api.account(BOB).balance, Amount::tokens(round));
    }
}

#[test]
fn a_damaged_archive_is_refused_and_its_remedy_brings_the_node_back() {
    let mut net = Net::running(4, "btx");
    let before = [net.pay(3), net.pay(3)];
    net.take(3).stop().unwrap();
    spoil_first_record(&net, 3, "archive");
    let refusal = net.refusal(3);
    assert!(
        refusal.contains("damaged at byte 100") && refusal.contains("keep the journal"),
        "{refusal}"
    );

    fs::remove_file(net.home(3).join("data/archive")).unwrap();
    fs::remove_dir_all(net.home(3).join("data/store")).unwrap();
    net.start(3).until_ready();
    before.iter().for_each(|paid| assert_agreement(&net, 0..4, paid));
    // Now there is no quorum without it.
    net.take(0).stop().unwrap();
    assert_agreement(&net, 1..4, &net.pay(3));
}

#[test]
fn a_damaged_or_missing_journal_is_refused_and_its_remedy_brings_the_node_back() {
    let mut net = Net::running(4, "plaintext");
    net.pay(3);
    net.take(3).stop().unwrap();
    let stopped = Timestamp::now();
    spoil_first_record(&net, 3, "journal");
    let refusal = net.refusal(3);
    assert!(refusal.contains("damaged") && refusal.contains("--follow"), "{refusal}");
    fs::remove_file(net.home(3).join("data/journal")).unwrap();
    let refusal = net.refusal(3);
    assert!(refusal.contains("missing") && refusal.contains("--follow"), "{refusal}");

    let following = net.try_start(3, true).unwrap();
    following.until_ready();
    let status = following.status();
    assert!(status.validator.is_none() && status.committed_time > stopped);
    net.take(3).stop().unwrap();
    net.start(3).until_ready();
    net.take(0).stop().unwrap();
    assert_agreement(&net, 1..4, &net.pay(3));
    assert_eq!(net.api(1).get("/v1/evidence").body, "[]");
}
