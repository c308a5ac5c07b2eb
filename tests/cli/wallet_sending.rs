//! Swaps, history, changing a pending transfer, and changing nodes.

use sotto_api::{Submission, Transaction};
use sotto_deploy::{Node, ScratchChain, Topology};
use sotto_ledger::Address;

use crate::support::{Finished, Wallet, chain, eventually, finish, small, sotto};

/// A wallet with the keys alice, who is funded, and bob.
pub async fn wallet_on(topology: Topology) -> (Wallet, ScratchChain, Address) {
    let mut wallet = Wallet::new();
    let (alice, _) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
    let chain = chain(topology, alice).await;
    wallet.connect(chain.cluster.nodes[0].client.rpc());
    (wallet, chain, alice)
}

pub async fn until_pending(node: &Node, count: usize) -> Vec<Transaction> {
    let look = async || Some(node.client.mempool().await.ok()?).filter(|pool| pool.total == count);
    eventually("the node holds the envelopes", look).await.transactions
}

#[tokio::test]
async fn every_command_has_an_example_and_a_completion() {
    let help = finish(&mut sotto("wallet --help")).await.succeeds().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"speed-up"), "{help}");
    let script = finish(&mut sotto("completions bash")).await.succeeds().stdout;
    assert!(script.contains("--min-out"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = finish(&mut sotto(&format!("wallet {command} --help"))).await.stdout;
        assert!(help.contains(&format!("Examples:\n  sotto wallet {command}")), "{help}");
        assert!(script.contains(command));
    }
}

#[tokio::test]
async fn swaps_keep_to_their_minimum_and_show_in_the_balance_and_the_history() {
    let (wallet, chain, _) = wallet_on(small(1)).await;
    let swap = "swap --from alice --sell token --amount 100";
    wallet.run(&format!("{swap} --min-out 100")).await.exits(1, "pays 99.69006 gold");
    wallet.run(&format!("{swap} --slippage 51")).await.exits(2, "from 0 to 50");
    let swapped = wallet.run(&format!("{swap} --timeout 240 --json")).await.succeeds().json();
    assert_eq!(swapped["action"]["swap"]["min_out"], "99.191609");
    assert_eq!(swapped["bought"], "99.69006");
    assert_eq!(wallet.run("balance alice").await.stdout, "899.999 tokens\n99.69006 gold\n");

    let exact = wallet.run(&format!("{swap} --slippage 0 --print-envelope")).await.succeeds();
    let submission: Submission = serde_json::from_value(exact.json()).unwrap();
    let node = &chain.cluster.nodes[0].client;
    assert_eq!(node.mempool().await.unwrap().total, 0);
    let id = node.submit_all(&[submission]).await.unwrap().remove(0).into_result().unwrap();
    let status = wallet.run(&format!("status {id} --wait --timeout 240")).await.succeeds().stdout;
    assert!(status.contains("bought") && status.contains("100 tokens"), "{status}");

    let mut send = wallet.command("send --from alice --to bob --amount 2 --timeout 240");
    finish(send.args(["--memo", "\x1b[2J\nid"])).await.succeeds();
    let paid = wallet.run("history bob").await.succeeds().stdout;
    assert!(paid.contains("2 tokens from alice") && paid.contains(r"memo \u{1b}[2J\nid"), "{paid}");

    let newest = wallet.run("history alice --limit 2 --json").await.succeeds().json();
    assert_eq!(newest["transactions"][1]["id"], id.to_string());
    let oldest = wallet.run(&format!("history alice --page {}", newest["next"])).await.succeeds();
    assert_eq!(oldest.stdout.matches("\n  id ").count(), 1);
    assert!(oldest.stdout.contains("swap of 100 tokens for 99.69006 gold"), "{oldest:#?}");
    assert!(!oldest.stderr.contains("--page"));
}

#[tokio::test]
async fn a_transfer_that_is_sped_up_is_paid_once_and_one_that_is_cancelled_is_not() {
    let (wallet, mut chain, _) = wallet_on(small(2)).await;
    chain.cluster.nodes[1].kill();
    // Until then it might propose the transfers, and the changes would lose the race.
    chain.cluster.nodes[0].until("stall", |status| !status.ready).await.unwrap();
    let send = "send --from alice --to bob --amount 7 --expires-in 900 --timeout 240 --json";
    let waiting = wallet.command(send).spawn().unwrap();
    let slow = until_pending(&chain.cluster.nodes[0], 1).await[0].id;
    let regretted = wallet.pay("bob", "--amount 100 --expires-in 900 --no-wait").await;
    wallet.run(&format!("speed-up {slow} --fee 0.001")).await.exits(2, "above 0.001");
    let faster = wallet.run(&format!("speed-up {slow} --no-wait --json")).await.succeeds().json();
    assert_eq!(faster["envelope"]["fee"], "0.00125");
    wallet.run(&format!("cancel {regretted} --no-wait")).await.exits(0, "waits for 1 earlier");
    wallet.run(&format!("speed-up {regretted}")).await.exits(1, "has been cancelled");

    chain.cluster.nodes[1].start().unwrap();
    let output = waiting.wait_with_output().await.unwrap();
    let receipt = Finished::from(output).succeeds().json();
    assert_eq!(receipt["id"], faster["id"]);
    assert_eq!(receipt["action"]["transfer"]["amount"], "7");
    for id in [&slow.to_string(), faster["id"].as_str().unwrap()] {
        let status = format!("status {id} --json");
        assert_eq!(wallet.run(&status).await.succeeds().json(), receipt);
    }
    wallet.run(&format!("cancel {slow}")).await.exits(1, "too late");
    wallet.pay("bob", "--amount 1").await;
    assert_eq!(wallet.balance("bob").await, "8");
}

#[tokio::test]
async fn a_transfer_moves_on_from_a_node_that_dies_and_is_paid_once() {
    let (mut wallet, mut chain, alice) = wallet_on(Topology { followers: 1, ..small(2) }).await;
    let nodes = &mut chain.cluster.nodes;
    nodes[2].start().unwrap();
    nodes[2].until("become ready", |status| status.ready).await.unwrap();
    nodes[1].kill();
    wallet.connect(format!("{},{}", nodes[2].client.rpc(), nodes[1].client.rpc()));
    let send = "send --from alice --to bob --amount 7 --expires-in 900 --timeout 240";
    let waiting = wallet.command(send).spawn().unwrap();
    until_pending(&nodes[2], 1).await;

    nodes[2].kill();
    nodes[1].start().unwrap();
    Finished::from(waiting.wait_with_output().await.unwrap()).exits(0, "Trying");
    assert_eq!(wallet.balance("bob").await, "7");
    assert_eq!(nodes[1].client.account(alice).await.unwrap().next_nonce.0, 1);
}
