//! Transfers on a chain whose nodes come and go.

use rustix::process::Signal;
use sotto_api::{Transaction, TxStatus};
use sotto_client::Client;
use sotto_deploy::Topology;
use sotto_ledger::{Action, Amount};
use sotto_types::TxId;

use crate::support::{Testnet, Wallet, chain, eventually, is_alive, signal, small, sotto};

async fn receipt(client: &Client, id: TxId) -> Transaction {
    let look = async || client.transaction(id).await.ok()?.filter(|tx| tx.outcome.is_some());
    eventually("the node has the receipt", look).await
}

#[tokio::test]
async fn a_transfer_is_executed_on_every_validator_and_survives_a_stop() {
    let (mut testnet, mut wallet) = (Testnet::new(), Wallet::new());
    testnet.start("").await;
    assert_eq!(testnet.nodes.len(), 4);
    wallet.connect(testnet.nodes[0].client.rpc());
    let (alice, bob) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
    wallet.run("faucet alice --timeout 240").await.succeeds();
    assert_eq!(wallet.balance("alice").await, "1000");

    let line =
        format!("send --from alice --to {bob} --amount 1.5 --memo lunch --timeout 240 --json");
    let sent = wallet.run(&line).await.succeeds();
    let stages: Vec<_> = sent.stderr.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(stages, ["sending", "pending", "committed", "executed"]);
    assert_eq!(sent.json()["status"], "executed");
    let id = sent.json()["id"].as_str().unwrap().parse().unwrap();

    let first = receipt(&testnet.nodes[0].client, id).await;
    let memo = "lunch".parse().unwrap();
    assert_eq!(first.action, Some(Action::Transfer { to: bob, amount: Amount(1_500_000), memo }));
    let root_after = async |client: &Client| {
        assert_eq!(receipt(client, id).await, first);
        assert_eq!(client.account(alice).await.unwrap().balance.to_string(), "998.499");
        assert_eq!(client.account(bob).await.unwrap().balance.to_string(), "1.5");
        client.block(first.height.unwrap()).await.unwrap().unwrap().summary.state_root.unwrap()
    };
    let root = root_after(&testnet.nodes[0].client).await;
    for node in &testnet.nodes {
        assert_eq!(root_after(&node.client).await, root);
    }

    let stopped = testnet.stop(Signal::INT).await.succeeds();
    assert!(stopped.stdout.contains("The testnet is ready"), "{stopped:#?}");
    assert!(!testnet.live_file().exists() && !testnet.nodes.iter().any(|node| is_alive(node.pid)));
    wallet.run("balance alice").await.exits(3, "cannot reach");

    testnet.start("").await;
    for node in &testnet.nodes {
        assert_eq!(root_after(&node.client).await, root);
    }
    wallet.pay("bob", "--amount 2").await;
    assert_eq!(wallet.balance("bob").await, "3.5");
    testnet.stop(Signal::TERM).await.succeeds();
}

#[tokio::test]
async fn with_one_of_four_killed_transfers_execute_and_it_catches_up_after_a_restart() {
    let (mut testnet, mut wallet) = (Testnet::new(), Wallet::new());
    testnet.start("--block-size 32").await;
    let (survivor, victim) = (&testnet.nodes[1], &testnet.nodes[2]);
    wallet.connect(survivor.client.rpc());
    let alice = wallet.add_key("alice").await;
    wallet.run("faucet alice --timeout 240").await.succeeds();

    signal(victim.pid, Signal::KILL);
    eventually("the victim is gone", async || (!is_alive(victim.pid)).then_some(())).await;
    let mut missed = Vec::new();
    for _ in 0..4 {
        missed.push(wallet.pay(alice, "--amount 1").await);
    }

    let mut restart = sotto("node --home");
    restart.arg(&victim.home).stderr(std::process::Stdio::null());
    let mut restarted = restart.spawn().unwrap();
    for id in missed {
        let caught_up = receipt(&victim.client, id).await;
        assert_eq!(caught_up.status, TxStatus::Executed);
        let root = async |client: &Client| {
            client.block(caught_up.height.unwrap()).await.unwrap().unwrap().summary.state_root
        };
        assert_eq!(root(&victim.client).await.unwrap(), root(&survivor.client).await.unwrap());
    }

    // The chain now needs the restarted validator for its quorum.
    signal(testnet.nodes[3].pid, Signal::KILL);
    wallet.pay(alice, "--amount 1").await;
    restarted.kill().await.unwrap();
    testnet.stop(Signal::TERM).await.exits(0, "node2 ended");
}

#[tokio::test]
async fn a_follower_that_joins_late_catches_up_and_forwards_transfers() {
    let mut wallet = Wallet::new();
    let (alice, bob) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
    let mut chain = chain(Topology { followers: 1, ..small(4) }, alice).await;
    wallet.connect(chain.cluster.nodes[0].client.rpc());
    let early = wallet.pay(bob, "--amount 5").await;

    let follower = &mut chain.cluster.nodes[4];
    follower.start().unwrap();
    let status = follower.until("become ready", |status| status.ready).await.unwrap();
    assert_eq!(status.validator, None);
    assert_eq!(receipt(&follower.client, early).await.status, TxStatus::Executed);
    wallet.connect(follower.client.rpc());
    wallet.pay(bob, "--amount 2").await;
    assert_eq!(wallet.balance(bob).await, "7");
    chain.cluster.common_root().await.unwrap();
}
