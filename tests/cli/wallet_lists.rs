//! `sotto wallet send-many`.

use std::fs;

use serde_json::Value;
use tokio::process::Command;

use crate::{
    support::{Finished, Wallet, finish, small},
    wallet_sending::{until_pending, wallet_on},
};

fn send_many(wallet: &Wallet, list: &str, flags: &str) -> Command {
    let path = wallet.home.path().join("list.csv");
    fs::write(&path, list).unwrap();
    let mut command = wallet.command(&format!("send-many --from alice --json {flags}"));
    command.arg(path);
    command
}

async fn run(wallet: &Wallet, list: &str, flags: &str) -> Finished {
    finish(&mut send_many(wallet, list, &format!("--timeout 240 {flags}"))).await
}

fn column(report: &Finished, name: &str) -> Vec<Value> {
    report.json().as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[tokio::test]
async fn a_list_is_read_as_people_save_it_and_each_mistake_is_named_with_its_line() {
    let wallet = Wallet::new();
    let bob = wallet.add_key("bob").await.to_string();
    let saved =
        format!("\u{feff}Amount, TO ,memo,\r\n\r\n1.50,bob,\"a, b\",\r\n,,,\r\n 2 ,{bob},,");
    let read = run(&wallet, &saved, "--check").await.exits(0, "2 transfers, of 3.5 in all");
    assert_eq!(column(&read, "line"), [3, 5]);
    assert_eq!(column(&read, "to"), [&*bob; 2]);
    assert_eq!(column(&read, "memo"), ["a, b", ""]);

    let mistakes = run(&wallet, "to,amount\nbob,1\n\nbob,-1\nbobb,1\nbob,1,5\n", "").await;
    (mistakes.exits(2, "line 4: amount \"-1\": an amount cannot be negative"))
        .exits(2, "line 5: there is no key bobb")
        .exits(2, "line 6: it has 3 fields");
    for (list, cause) in [
        ("", "it is empty"),
        ("bob,1\n", "must name the columns"),
        ("to;amount\nbob;1\n", "between commas"),
        ("to,amount,asset\nbob,1,gold\n", "\"asset\" is no column"),
        ("to,amount,memo\nbob,1,\"open\nbob,2,\n", "a quote left open"),
        ("to,amount,\nbob,1,500\n", "a column with no name"),
        (&format!("to,amount\n{}", "bob,1\n".repeat(10_001)), "limit of 10000"),
    ] {
        run(&wallet, list, "").await.exits(2, cause);
    }
}

#[tokio::test]
async fn a_list_beyond_a_senders_queue_is_paid_once_though_its_run_is_killed() {
    let mut topology = small(2);
    topology.backend = "plaintext".parse().unwrap();
    topology.parameters.max_block_envelopes = 256;
    let (wallet, mut chain, _) = wallet_on(topology).await;
    let list = format!("to,amount\n{}", "bob,1\n".repeat(300));
    let too_much = run(&wallet, &format!("{list}bob,700\n"), "").await.exits(1, "take 1000.301");
    assert_eq!(column(&too_much, "status"), ["unsent"; 301]);

    chain.cluster.nodes[1].kill();
    let mut killed = send_many(&wallet, &list, "--expires-in 900 --timeout 240").spawn().unwrap();
    until_pending(&chain.cluster.nodes[0], 128).await;
    run(&wallet, &list, "").await.exits(1, "another `send-many` is running");
    killed.kill().await.unwrap();
    let stalled = finish(&mut send_many(&wallet, &list, "--timeout 1")).await;
    assert_eq!(column(&stalled.exits(4, "0 of 300"), "status")[127..129], ["pending", "unsent"]);

    chain.cluster.nodes[1].start().unwrap();
    let resumed = run(&wallet, &list, "").await.succeeds();
    assert_eq!(column(&resumed, "status"), ["executed"; 300]);
    let repeated = run(&wallet, &list, "").await.exits(0, "skipping   300");
    assert_eq!(column(&repeated, "id"), column(&resumed, "id"));
    assert_eq!(wallet.balance("bob").await, "300");

    let edited = "to,amount\nbob,50\nbob,1\n";
    run(&wallet, edited, "").await.exits(2, "1 of these 2 rows were sent before");
    run(&wallet, edited, "--resume").await.succeeds();
    assert_eq!(wallet.balance("bob").await, "350");
    for _ in 0..2 {
        run(&wallet, edited, "--label february").await.succeeds();
        assert_eq!(wallet.balance("bob").await, "401");
    }
}

#[tokio::test]
async fn a_list_is_paid_once_on_a_chain_whose_ciphertexts_expire_within_moments() {
    let mut topology = small(2);
    topology.backend = "cgpw".parse().unwrap();
    topology.parameters.max_block_envelopes = 8;
    let (wallet, mut chain, _) = wallet_on(topology).await;
    chain.cluster.nodes[1].kill();
    // After this, no block can have a time within the life of the first envelopes.
    chain.cluster.nodes[0].until("stall", |status| !status.ready).await.unwrap();
    let list = "to,amount\nbob,1\nbob,2\nbob,4\n";
    let waiting = send_many(&wallet, list, "--expires-in 900 --timeout 240").spawn().unwrap();
    let stale = until_pending(&chain.cluster.nodes[0], 3).await;
    chain.cluster.nodes[1].start().unwrap();
    let paid = Finished::from(waiting.wait_with_output().await.unwrap());
    assert!(stale.iter().all(|first| !paid.stdout.contains(&first.id.to_string())));
    assert_eq!(column(&paid.succeeds(), "status"), ["executed"; 3]);
    assert_eq!(wallet.balance("bob").await, "7");
}
