//! The benchmarks on real processes, in short forms. They hold what is counted, not how fast.

use serde_json::Value;

use crate::support::{finish, sotto};

async fn bench(line: &str) -> Value {
    finish(&mut sotto(&format!("bench {line} --json"))).await.succeeds().json()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[tokio::test]
async fn without_faults_blocks_are_opened_on_the_fast_path_and_all_that_is_accepted_executes() {
    let report =
        bench("latency --backends btx --rate 20 --duration 8 --warm-up 2 --drain 240").await;
    let run = &report["runs"][0];
    assert_eq!(report["source"], "measured");
    // A starved machine makes the nodes push back, or keeps requests waiting.
    let turned_away = count(&run["unsent"]) + run["refusals"]["busy"].as_u64().unwrap_or(0);
    assert_eq!(count(&run["executed"]), 160 - turned_away, "{run:#}");
    assert!(run["fast_path_share"].as_f64().unwrap() >= 0.95, "{run:#}");
    for latency in ["proposal_to_execution_ms", "submit_to_execution_ms"] {
        let figures = ["p50", "p90", "p99"].map(|rank| run[latency][rank].as_f64().unwrap());
        // No load makes a block faster than its links: 65 ms is the shortest round trip here.
        assert!(figures.is_sorted() && figures[0] > 65.0, "{run:#}");
    }
}

#[tokio::test]
async fn past_what_a_chain_can_take_push_back_is_counted() {
    // Blocks of 4 every 50 ms take 80 tx/s at most.
    let chain = "--backends plaintext --validators 1 --regions local --block-size 4";
    let report =
        bench(&format!("latency {chain} --rate 800 --duration 4 --warm-up 0 --drain 1")).await;
    let run = &report["runs"][0];
    let [offered, unsent, refused, executed, not_executed] =
        ["offered", "unsent", "refused", "executed", "not_executed"].map(|name| count(&run[name]));
    assert_eq!((offered, unsent + refused + executed + not_executed), (3200, 3200), "{run:#}");
    assert!(refused + unsent > 0, "{run:#}");
    assert_eq!(run["refusals"].as_object().unwrap().values().map(count).sum::<u64>(), refused);
}

#[tokio::test]
async fn killing_one_several_and_all_validators_under_load_loses_no_receipt() {
    let report = bench("soak --kills 5 --duration 0 --rate 40 --block-size 64 --seed 1").await;
    assert!(count(&report["processes_killed"]) >= 9, "{report:#}");
    assert!(count(&report["receipts"]) > 0, "{report:#}");
    assert_eq!(report["memory"]["samples"][0]["resident_mb"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn catching_up_is_timed_on_a_chain_that_holds_transfers() {
    let report = bench("catch-up --blocks 80 --rate 40 --regions local --block-size 32").await;
    assert_eq!(count(&report["blocks"]), 80);
    assert!(count(&report["transactions"]) > 0, "{report:#}");
    assert!(report["speedup"].as_f64().unwrap() > 0.0, "{report:#}");
}

#[tokio::test]
async fn a_grown_chain_is_timed_beside_a_new_one_and_can_be_timed_again_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let brief =
        format!("scale --samples 3 --repeats 1 --rate 40 --dir {}", folder.path().display());
    let built = bench(&format!("{brief} --accounts 300 --transactions 200 --block-size 32")).await;
    let [new, grown] = [0, 1].map(|index| &built["chains"][index]);
    assert_eq!([&new["transactions"], &grown["accounts"], &grown["transactions"]], [0, 300, 200]);
    for (name, samples) in [("GET /v1/transactions/{id}", 3), ("wallet cancel", 1), ("restart", 1)]
    {
        let timings = grown["timings"].as_array().unwrap();
        let timing = timings.iter().find(|timing| timing["name"] == name).unwrap();
        assert_eq!(timing["samples"], samples, "{built:#}");
    }

    let again = bench(&brief).await;
    for fact in ["chain_id", "accounts", "transactions"] {
        assert_eq!(again["chains"][1][fact], grown[fact], "{again:#}");
    }
    let mut other = sotto(&format!("bench {brief} --accounts 7"));
    finish(&mut other).await.exits(2, "--accounts: it has 300");
}
