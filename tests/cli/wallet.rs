//! The wallet's commands, offline and on a real chain.

use std::{collections::BTreeSet, fs};

use sotto_deploy::Node;
use tokio::task::JoinSet;

use crate::support::{Wallet, chain, finish, small};

#[tokio::test]
async fn keys_are_made_listed_and_imported_and_no_phrase_reaches_a_pipe() {
    let wallet = Wallet::new();
    let made = wallet.run("new alice").await.exits(0, "shown only on a terminal");
    let alice = made.stdout.trim();
    assert_eq!(wallet.run("address alice --json").await.json()["address"], alice);
    wallet.run("new alice").await.exits(1, "already exists");

    let phrase = wallet.home.path().join("phrase.txt");
    fs::write(&phrase, "zoo ".repeat(11) + "wrong\r\n").unwrap();
    for name in ["bob", "twin"] {
        let mut import = wallet.command(&format!("import {name}"));
        let child = import.stdin(fs::File::open(&phrase).unwrap()).spawn().unwrap();
        assert!(child.wait_with_output().await.unwrap().status.success());
    }
    let keys = wallet.run("list --json").await.json();
    assert_eq!((&keys[0]["name"], &keys[0]["address"]), (&"alice".into(), &alice.into()));
    assert_eq!((&keys[2]["name"], &keys[2]["address"]), (&"twin".into(), &keys[1]["address"]));
    wallet.run("import empty").await.exits(2, "not 0");
}

#[tokio::test]
async fn bad_input_is_a_usage_error_and_a_missing_node_is_not() {
    let wallet = Wallet::new();
    let alice = wallet.add_key("alice").await.to_string();
    let typo = alice.replacen(&alice[10..12], if &alice[10..12] == "qq" { "pp" } else { "qq" }, 1);
    for (flags, cause) in [
        ("--to alice --amount 1,5", "comma"),
        ("--to alice --amount -1", "negative"),
        ("--to alice --amount 0.0000001", "6 decimals"),
        ("--to nobody --amount 1", "no key nobody"),
        ("--to ../alice --amount 1", "neither"),
        (&format!("--to {typo} --amount 1"), "checksum"),
        (&format!("--to alice --amount 1 --memo {}", "é".repeat(129)), "limit is 256"),
    ] {
        wallet.run(&format!("send --from alice {flags}")).await.exits(2, cause);
    }
    let send = || wallet.command("send --from alice --to alice --amount 1");
    finish(send().env_remove("SOTTO_PASSWORD")).await.exits(2, "set SOTTO_PASSWORD");
    finish(send().env("SOTTO_PASSWORD", "guess")).await.exits(1, "wrong password");
    finish(&mut send()).await.exits(3, "cannot reach");
}

#[tokio::test]
async fn a_transfer_that_is_included_but_fails_has_its_own_exit_code() {
    let mut wallet = Wallet::new();
    let alice = wallet.add_key("alice").await;
    let chain = chain(small(1), alice).await;
    wallet.connect(chain.cluster.nodes[0].client.rpc());

    let mut send = wallet.command(&format!("send --from {alice} --to alice --amount 5000 --json"));
    send.args(["--memo", "\x1b[2J\nstatus executed"]);
    // Loopback is never reached through a proxy.
    send.env("http_proxy", "http://127.0.0.1:0").env_remove("no_proxy").env_remove("NO_PROXY");
    let failed = finish(&mut send).await.exits(5, "insufficient funds").json();
    assert_eq!(failed["status"], "failed");
    assert_eq!(wallet.balance("alice").await, "999.999");

    let unknown = format!("status {:064}", 0);
    wallet.run(&unknown).await.exits(1, "knows no transaction");
    wallet.run(&format!("{unknown} --wait --timeout 1")).await.exits(4, "knows no transaction");

    let status = format!("status {}", failed["id"].as_str().unwrap());
    let shown = wallet.run(&status).await.exits(5, "insufficient funds").stdout;
    assert!(shown.contains(r"\u{1b}[2J\nstatus executed") && !shown.contains('\x1b'), "{shown}");
}

#[tokio::test]
async fn processes_that_send_from_one_key_at_once_never_replace_each_other() {
    let mut wallet = Wallet::new();
    let (alice, bob) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
    let mut topology = small(4);
    // Slow gossip: a node seldom knows of the transfer that was sent just before.
    let far_apart = ["sa-east-1", "ap-southeast-1", "af-south-1", "us-west-2"];
    topology.geography = sotto_deploy::RttTable::built_in().select(&far_apart).unwrap();
    let mut chain = chain(topology, alice).await;

    let mut sends = JoinSet::new();
    for turn in 1..=8 {
        wallet.connect(chain.cluster.nodes[turn % 4].client.rpc());
        let flags = format!("--amount {turn} --fee 0.00{turn} --timeout 240 --json");
        let mut send = wallet.command(&format!("send --from alice --to bob {flags}"));
        sends.spawn(async move { finish(&mut send).await.succeeds().json() });
    }
    let receipts = sends.join_all().await;
    let nonces: BTreeSet<_> = receipts.iter().map(|r| r["envelope"]["nonce"].as_u64()).collect();
    assert_eq!(nonces, (0..8).map(Some).collect());
    chain.cluster.common_root().await.unwrap();
    assert_eq!(wallet.balance(bob).await, "36");
}

#[tokio::test]
async fn a_stalled_chain_is_a_time_out_and_the_next_transfer_queues_behind_the_first() {
    let mut wallet = Wallet::new();
    let (alice, bob) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
    let mut chain = chain(small(2), alice).await;
    wallet.connect(chain.cluster.nodes[0].client.rpc());
    chain.cluster.nodes[1].kill();
    let first = wallet.pay(bob, "--amount 1 --no-wait --expires-in 900").await;
    let waited = wallet.run(&format!("status {first} --wait --timeout 1 --json")).await;
    assert_eq!(waited.exits(4, "may still execute").json()["status"], "pending");

    // The only node that held the first transfer forgets it.
    chain.cluster.nodes.iter_mut().for_each(Node::kill);
    chain.start().await.unwrap();
    wallet.pay(bob, "--amount 2 --fee 1").await;
    assert_eq!(wallet.balance(bob).await, "3");
}
