//! `sotto status`, against a real node and stand-ins that each get one thing wrong.

use axum::{Json, Router, routing::get};
use serde_json::Value;
use sotto_api::{Peer, Status};
use sotto_types::{ChainId, Height, StateRoot, Timestamp, ValidatorId};
use tokio::net::TcpListener;

use crate::support::{Finished, Testnet, eventually, finish, sotto};

const HOUR_US: u64 = 3_600_000_000;

type Flaw = fn(&mut Status);

async fn stand_in(model: &Status, id: u16, flaw: Flaw) -> String {
    let model = Status { validator: Some(ValidatorId(id)), ready: true, ..model.clone() };
    let answer = move || {
        let mut status = Status { time: Timestamp::now(), ..model.clone() };
        flaw(&mut status);
        async { Json(status) }
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(
        axum::serve(listener, Router::new().route("/v1/status", get(answer))).into_future(),
    );
    address
}

async fn status(flags: &str) -> Finished {
    finish(&mut sotto(&format!("status --timeout 60 {flags}"))).await
}

fn kinds(node: &Value) -> String {
    let problems = node["problems"].as_array().unwrap().iter();
    Vec::from_iter(problems.map(|problem| problem["kind"].as_str().unwrap())).join(" ")
}

#[tokio::test]
async fn status_passes_a_healthy_testnet_and_names_each_fault() {
    let mut testnet = Testnet::new();
    testnet.start("--validators 1 --backend plaintext").await;
    let folder = testnet.folder.path().display().to_string();
    let healthy = eventually("all is well", async || {
        Some(status(&folder).await).filter(|finished| finished.code == Some(0))
    });
    assert!(healthy.await.stdout.contains("validator 0"));

    let mut model = testnet.nodes[0].client.status().await.unwrap();
    (model.committed_height, model.executed_height) = (Height(50), Height(50));
    let faults: [(&str, Flaw); 10] = [
        ("different_genesis", |s| {
            (s.chain_id, s.committed_height) = (ChainId([1; 32]), Height(99))
        }),
        ("", |s| s.region = Some("\x1b[2J".into())),
        ("", |s| s.executed_height = Height(43)),
        ("clock_skew", |s| s.time.0 += HOUR_US),
        ("clock_skew", |s| s.time.0 -= HOUR_US),
        ("not_ready", |s| s.ready = false),
        ("different_version", |s| s.version = "0".into()),
        ("missing_peers", |s| {
            s.peers.push(Peer { validator: ValidatorId(1), region: None, connected: false })
        }),
        ("diverged", |s| s.executed_height = Height(40)),
        ("diverged", |s| (s.executed_height, s.state_root) = (Height(40), StateRoot([1; 32]))),
    ];
    let mut urls = Vec::new();
    for (id, (_, flaw)) in (0..).zip(faults) {
        urls.push(stand_in(&model, id, flaw).await);
    }
    let all = format!("--rpc {}", urls.join(","));
    let report = status(&format!("{all} --json")).await.exits(1, "problems found: 8").json();
    let nodes = report["chains"][0]["nodes"].as_array().unwrap();
    assert_eq!(Vec::from_iter(nodes.iter().map(kinds)), faults.map(|(kind, _)| kind));
    assert_eq!(nodes[2]["lag"], 7);
    let text = status(&all).await.stdout;
    assert!(text.contains("ms ahead of") && text.contains("ms behind") && !text.contains('\x1b'));

    status(&format!("--ready --rpc {}", urls[7])).await.succeeds();
    status(&format!("--ready --rpc {}", urls[5])).await.exits(1, "problems");
    let twin = stand_in(&model, 1, |_| ()).await;
    assert!(status(&format!("--rpc {},{twin}", urls[1])).await.stdout.contains("same validator"));
    let closed = testnet.ports.first() + 8;
    status(&format!("--rpc 127.0.0.1:{closed}")).await.exits(3, "no node can be reached");
    status(&format!("{folder}/node0")).await.exits(2, "neither a deployment nor");
}
