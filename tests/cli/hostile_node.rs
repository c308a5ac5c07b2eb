//! The wallet against a stand-in for a node that lies, or loses what it is given.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, Uri},
};
use serde_json::{Value, json};
use sotto_api::Submission;
use sotto_ledger::{Address, Amount, ChainSpec, Envelope};
use sotto_types::{Blob, Timestamp};
use tokio::net::TcpListener;

use crate::support::{Wallet, chain, small};

/// It repeats a real node's replies, as edited by a test. It accepts envelopes and forgets them.
#[derive(Clone)]
struct Script {
    chain: Value,
    status: Value,
    account: Value,
    pool: Value,
    mempool: Value,
    /// Changes the script whenever an envelope arrives.
    on_submit: fn(&mut Script),
    /// How many more submissions it turns away as busy.
    busy_for: usize,
    paths: Vec<String>,
    submitted: Vec<Blob>,
}

type Shared = Arc<Mutex<Script>>;

const SEND: &str = "send --from alice --to bob --amount 731.5 --json";

async fn reply(State(script): State<Shared>, uri: Uri, body: String) -> (StatusCode, Json<Value>) {
    let script = &mut *script.lock().unwrap();
    script.paths.push(uri.to_string());
    let found = match uri.path() {
        "/v1/chain" => script.chain.clone(),
        "/v1/status" => script.status.clone(),
        "/v1/mempool" => script.mempool.clone(),
        "/v1/transactions" => {
            let Submission { envelope } =
                serde_json::from_str(body.trim_matches(['[', ']'])).unwrap();
            let accepted = json!({ "id": Envelope::id_of(&envelope) });
            script.submitted.push(envelope);
            (script.on_submit)(script);
            if let Some(less) = script.busy_for.checked_sub(1) {
                script.busy_for = less;
                return refusal(StatusCode::SERVICE_UNAVAILABLE, "busy");
            }
            if body.starts_with('[') { json!([accepted]) } else { accepted }
        }
        path if path.ends_with(&Address::POOL.to_string()) => script.pool.clone(),
        path if path.starts_with("/v1/accounts/") => script.account.clone(),
        _ => return refusal(StatusCode::NOT_FOUND, "not_found"),
    };
    (StatusCode::OK, found.into())
}

fn refusal(status: StatusCode, code: &str) -> (StatusCode, Json<Value>) {
    (status, json!({"code": code, "message": code}).into())
}

/// A wallet that has pinned a real chain, and now talks to the stand-in. Also gives bob's address.
async fn wallet_and_stand_in() -> (Wallet, Shared, Address) {
    let mut wallet = Wallet::new();
    let (alice, bob) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
    let chain = chain(small(1), alice).await;
    let real = &chain.cluster.nodes[0].client;
    wallet.connect(real.rpc());
    wallet.run("status").await.exits(0, "pinned the chain");
    let script = Shared::new(Mutex::new(Script {
        chain: json!(real.chain().await.unwrap()),
        status: json!(real.status().await.unwrap()),
        account: json!(real.account(alice).await.unwrap()),
        pool: json!(real.account(Address::POOL).await.unwrap()),
        mempool: json!(real.mempool().await.unwrap()),
        on_submit: |_| {},
        busy_for: 0,
        paths: Vec::new(),
        submitted: Vec::new(),
    }));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    wallet.connect(listener.local_addr().unwrap());
    let routes = Router::new().fallback(reply).with_state(script.clone());
    tokio::spawn(axum::serve(listener, routes).into_future());
    (wallet, script, bob)
}

#[tokio::test]
async fn nothing_is_sent_to_a_node_that_swaps_the_encryption() {
    let (wallet, script, _) = wallet_and_stand_in().await;
    script.lock().unwrap().chain["spec"]["backend"] = "plaintext".into();
    wallet.run(SEND).await.exits(1, "not those of its chain");

    let spec = script.lock().unwrap().chain["spec"].clone();
    let honest_id = serde_json::from_value::<ChainSpec>(spec).unwrap().id();
    script.lock().unwrap().chain["id"] = json!(honest_id);
    wallet.run(SEND).await.exits(1, "this wallet is pinned to the chain");
    assert_eq!(script.lock().unwrap().submitted, []);
}

#[tokio::test]
async fn a_lost_transfer_is_repeated_until_the_chains_time_passes_its_expiry() {
    let (wallet, script, bob) = wallet_and_stand_in().await;
    script.lock().unwrap().on_submit = |script| {
        if script.submitted.len() == 3 {
            script.status["committed_time"] = json!(Timestamp::NEVER);
        }
    };
    let dropped = wallet.run(SEND).await.exits(6, "expired").json();
    assert_eq!(dropped["status"], "dropped");

    let Script { paths, submitted, .. } = script.lock().unwrap().clone();
    assert_eq!(submitted, vec![submitted[0].clone(); 3], "one command signs one envelope");
    assert!(!paths.iter().any(|path| path.contains(&bob.to_string())), "{paths:?}");
    for secret in [&bob.0.0[..], &Amount(731_500_000).0.to_le_bytes()] {
        assert!(!submitted[0].windows(secret.len()).any(|part| part == secret));
    }
}

#[tokio::test]
async fn a_transfer_whose_nonce_went_to_another_is_dropped_not_executed() {
    let (wallet, script, _) = wallet_and_stand_in().await;
    script.lock().unwrap().on_submit = |script| script.account["nonce"] = 1.into();
    assert_eq!(wallet.run(SEND).await.exits(6, "nonce used").json()["status"], "dropped");
}

#[tokio::test]
async fn a_busy_node_is_offered_the_same_envelope_until_it_accepts() {
    let (wallet, script, _) = wallet_and_stand_in().await;
    script.lock().unwrap().busy_for = 2;
    assert_eq!(
        wallet.run(&format!("{SEND} --no-wait")).await.succeeds().json()["status"],
        "pending"
    );
    let submitted = script.lock().unwrap().submitted.clone();
    assert_eq!(submitted, vec![submitted[0].clone(); 3]);
}

#[tokio::test]
async fn the_wallets_own_clock_never_declares_a_transfer_expired() {
    let (wallet, ..) = wallet_and_stand_in().await;
    wallet.run(&format!("{SEND} --expires-in 1 --timeout 3")).await.exits(4, "timed out");
}

#[tokio::test]
async fn a_swap_makes_the_requests_of_a_transfer_and_no_mempool_raises_a_fee_past_the_cap() {
    let (wallet, script, _) = wallet_and_stand_in().await;
    let sent = async |line: &str| {
        wallet.run(&format!("{line} --no-wait")).await.succeeds();
        // Or the next command would hand this envelope in again.
        std::fs::remove_dir_all(wallet.home.path().join("outbox")).unwrap();
        let script = &mut *script.lock().unwrap();
        script.paths.sort();
        (std::mem::take(&mut script.paths), Envelope::parse(script.submitted.remove(0)).unwrap())
    };
    let (transfer_paths, transfer) = sent(SEND).await;
    let (swap_paths, swap) = sent("swap --from alice --sell token --amount 5").await;
    assert_eq!((swap_paths, swap.bytes().len()), (transfer_paths, transfer.bytes().len()));
    assert_eq!(transfer.terms().fee.to_string(), "0.001");

    for (rival, offered) in [("0.004", "0.005"), ("900", "0.01")] {
        script.lock().unwrap().mempool["to_beat"] = json!(rival);
        assert_eq!(sent(SEND).await.1.terms().fee.to_string(), offered);
    }
    assert_eq!(wallet.run("fee").await.exits(0, "at most 0.01").stdout, "0.01\n");
}
