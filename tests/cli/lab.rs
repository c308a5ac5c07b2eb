//! The latency lab. Simulations here run at fixed costs, so their figures can be held exactly.

use std::{fs, path::Path};

use rustix::process::Signal;
use serde_json::{Value, json};
use sotto_ledger::Address;
use tempfile::TempDir;

use crate::support::{Finished, chain, eventually, finish, signal, small, sotto, within_patience};

/// Every link takes 50 ms, and nothing else about the network takes any time.
const EVEN: &str = "--simulate --rtt even.csv --costs costs.json --jitter 0 --bandwidth 1000000 \
                    --block-size 8 --rate 10 --duration 5 --warm-up 1";

struct Lab(TempDir);

impl Lab {
    fn new() -> Self {
        let lab = Self(TempDir::new().unwrap());
        lab.write("even.csv", "from,far\nfar,100\n");
        lab
    }

    /// Measures costs, and replaces them: a batch takes `btx` 30 ms to precompute, and 4 ms to open.
    async fn with_fixed_costs() -> Self {
        let lab = Self::new();
        lab.json("latency --simulate --block-size 8 --cores 1 --rate 5 --duration 1 --out first")
            .await;
        let mut results: Value = serde_json::from_str(&lab.read("first/results.json")).unwrap();
        for calibration in results["experiments"][0]["calibrations"].as_array_mut().unwrap() {
            let scale = f64::from(u8::from(calibration["backend"] == "btx"));
            let job =
                |ms: f64| json!({"alone_us": 1e3 * ms * scale, "spread_us": 1e3 * ms * scale});
            let costs = &mut calibration["costs"];
            for name in ["signature_check_us", "fsync_us", "write_mb_us"] {
                assert!(costs[name].as_f64().unwrap() >= 0.0);
                costs[name] = json!(0.0);
            }
            for batch in costs["batches"].as_array_mut().unwrap() {
                for (name, ms) in
                    [("check", 0.0), ("share", 0.0), ("precompute", 30.0), ("open", 4.0)]
                {
                    assert!(batch[name]["alone_us"].as_f64().unwrap() > 0.0);
                    batch[name] = job(ms);
                }
                batch["execute_us"] = json!(0.0);
            }
        }
        lab.write("costs.json", &results.to_string());
        lab
    }

    /// Sets one cost of every backend.
    fn charge(&self, name: &str, us: f64) {
        let mut results: Value = serde_json::from_str(&self.read("costs.json")).unwrap();
        let calibrations = results["experiments"][0]["calibrations"].as_array_mut().unwrap();
        calibrations.iter_mut().for_each(|calibration| calibration["costs"][name] = json!(us));
        self.write("costs.json", &results.to_string());
    }

    async fn bench(&self, line: &str) -> Finished {
        finish(sotto(&format!("bench {line}")).current_dir(&self.0)).await
    }

    async fn json(&self, line: &str) -> Value {
        self.bench(&format!("{line} --json")).await.succeeds().json()
    }

    /// Each run's median from proposal to execution, in whole milliseconds.
    async fn medians(&self, flags: &str) -> Vec<i64> {
        let median = |run: &Value| run["proposal_to_execution_ms"]["p50"].as_f64().unwrap();
        let results = self.json(&format!("latency {flags}")).await;
        runs(&results).iter().map(|run| median(run).round() as i64).collect()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn runs(results: &Value) -> &[Value] {
    results["runs"].as_array().unwrap()
}

fn column(results: &Value, name: &str) -> Value {
    runs(results).iter().map(|run| run[name].clone()).collect()
}

#[tokio::test]
async fn the_simulation_charges_each_delay_and_cost_where_the_protocol_meets_it() {
    let lab = Lab::with_fixed_costs().await;
    // Three delays, and the opening. Late shares add a delay, which hides a late precomputation.
    let switches = "--shares commit-vote,after-commit --precompute proposal,after-commit";
    assert_eq!(
        lab.medians(&format!("{EVEN} --cores 4 {switches}")).await,
        [154, 204, 184, 204, 150]
    );

    // A quorum of three needs no slow validator, unless another is down.
    let plain = format!("{EVEN} --cores 4 --backends plaintext");
    let faulty = lab.medians(&format!("{plain} --slow 1 --slow-by 20 --crashed 0,1")).await;
    assert!(faulty[0] == 150 && faulty[1] >= 170, "{faulty:?}");

    // The vote, the commit vote and the commit each wait for the disk.
    lab.charge("fsync_us", 2000.0);
    let [on_disk] = lab.medians(&plain).await[..] else { panic!() };
    assert!((156..=166).contains(&on_disk), "{on_disk}");
    lab.charge("fsync_us", 0.0);

    // One signature on the proposal, and those of at least two votes and two commit votes.
    lab.charge("signature_check_us", 1000.0);
    let [checked] = lab.medians(&plain).await[..] else { panic!() };
    assert!((154..=160).contains(&checked), "{checked}");
    lab.charge("signature_check_us", 0.0);

    let narrow = lab.medians(&plain.replace("1000000", "1")).await;
    assert!(narrow[0] > 160, "{narrow:?}");
}

#[tokio::test]
async fn a_report_holds_all_that_is_needed_to_repeat_it_and_labels_what_is_simulated() {
    let lab = Lab::with_fixed_costs().await;
    let sweep = EVEN.replace("--jitter 0", "--jitter 2").replace("--rate 10", "--rate 10,20");
    let first = lab.json(&format!("latency {sweep} --repeats 2 --out a")).await;
    let [b, p] = ["btx", "plaintext"];
    assert_eq!(column(&first, "backend"), json!([b, p, b, p, p, b, p, b]));
    assert_eq!(column(&first, "executed"), json!([50, 50, 100, 100, 50, 50, 100, 100]));
    assert!(first["summaries"][0]["submit_to_execution_ms"]["p50"]["ci95"].as_f64().unwrap() > 0.0);
    let sent =
        |run: usize| first["runs"][run]["sent_bytes_per_validator_per_s"]["transactions"].as_f64();
    // Each validator gossips a quarter of 10 tx/s to three others, with 128 bytes of overhead.
    assert!((sent(0).unwrap() - sent(1).unwrap() - 7.5 * 128.0).abs() < 100.0);

    let page = lab.read("a/report.html");
    assert!(!page.contains("src=") && !page.contains("href="));
    let plots = "latency-throughput latency-distribution timeline overhead-block-size \
                 overhead-committee-size bytes";
    for name in plots.split_whitespace() {
        let plot = lab.read(&format!("a/{name}.svg"));
        assert!(plot.contains("(simulated)") && page.contains(&plot), "{name}");
    }
    for (name, least_rows) in [("summary", 4), ("runs", 8), ("blocks", 200)] {
        let sheet = lab.read(&format!("a/{name}.csv"));
        assert!(sheet.lines().skip(1).all(|row| row.starts_with("simulated,")), "{name}");
        assert!(sheet.lines().count() > least_rows, "{name}");
    }

    let again = "latency a/experiment-1/settings.toml --costs a";
    assert_eq!(lab.json(again).await["runs"], first["runs"]);
    assert_ne!(lab.json(&format!("{again} --seed 2 --out b")).await["runs"], first["runs"]);
    lab.bench(&format!("{again} --out b")).await.exits(2, "--overwrite");

    assert_eq!(lab.json("report a").await["summaries"], first["summaries"]);
    let merged = lab.json("report a b a --out both").await;
    assert_eq!(merged["summaries"][0]["runs"], json!([0, 5, 8, 13]));

    // Results may come from anyone.
    lab.write(
        "odd.json",
        &lab.read("a/results.json").replace("\"far\"", r#""=<script>\u001b[2J""#),
    );
    let printed = lab.bench("report odd.json --out odd").await.succeeds().stdout;
    assert!(!printed.contains('\x1b') && !lab.read("odd/report.html").contains("<script"));
    assert!(lab.read("odd/runs.csv").contains(",'=<script>"));
}

#[tokio::test]
async fn every_backend_can_be_simulated() {
    let names: Vec<_> = sotto_crypto::backends().iter().map(|backend| backend.name()).collect();
    let load = "--block-size 8 --cores 64 --rate 4 --duration 3 --warm-up 0 --drain 600";
    let results =
        Lab::new().json(&format!("latency --simulate --backends {} {load}", names.join(","))).await;
    assert_eq!(column(&results, "backend"), json!(names));
    assert!(runs(&results).iter().all(|run| run["executed"].as_u64() > Some(0)), "{results:#}");
}

#[tokio::test]
async fn a_signal_keeps_the_runs_that_have_finished() {
    let lab = Lab::new();
    let line = "bench latency --backends plaintext --validators 1 --regions local --rate 5 \
                --duration 1 --warm-up 0 --repeats 100 --out kept --json";
    let process = sotto(line).current_dir(&lab.0).spawn().unwrap();
    let saved = lab.0.path().join("kept/results.json");
    eventually("a run is saved", async || saved.exists().then_some(())).await;
    signal(process.id().unwrap(), Signal::INT);
    let ended = within_patience("it stops", process.wait_with_output()).await.unwrap();
    let finished = runs(&Finished::from(ended).exits(130, "interrupted").json()).len();
    assert!(lab.read("kept/report.html").contains(&format!("Only {finished} of 100 runs")));
}

#[tokio::test]
async fn real_validators_obey_the_switches_and_one_may_be_down() {
    let flags = "--backends btx --shares after-commit --precompute after-commit --crashed 1 \
                 --regions local --block-size 8 --rate 5 --duration 3 --warm-up 0 --drain 240";
    let results = Lab::new().json(&format!("latency {flags}")).await;
    let run = &runs(&results)[0];
    let at = |stage: &str| run["stages_ms"][stage].as_f64().unwrap();
    assert!(run["fast_path_share"] == 0.0 && at("precomputed") > at("committed"), "{run:#}");
    assert!(run["sent_bytes_per_validator_per_s"]["consensus"].as_f64() > Some(0.0), "{run:#}");
}

#[tokio::test]
async fn a_deployed_chain_is_loaded_with_money_from_its_faucet() {
    let mut topology = small(2);
    topology.backend = "plaintext".parse().unwrap();
    let chain = chain(topology, Address(Default::default())).await;
    let rpc = chain.cluster.nodes[0].client.rpc();
    let load = "--rate 20 --duration 3 --warm-up 0 --drain 240";
    let results = Lab::new().json(&format!("latency --rpc {rpc} {load}")).await;
    let run = &runs(&results)[0];
    assert!(run["source"] == "deployed" && run["executed"].as_u64() > Some(0), "{run:#}");
    assert!(run["not_executed"] == 0 && run["refusals"]["insufficient_funds"].is_null(), "{run:#}");
    // It is this machine's clock, so the offset must be within its own bound.
    let clock = &run["clocks"]["nodes"][0];
    assert!(clock["ahead_us"].as_i64().unwrap().abs() <= clock["error_us"].as_i64().unwrap() + 2);
    assert!(run["clocks"]["unprobed_leaders"].as_f64() > Some(0.0), "{run:#}");
}

#[tokio::test]
async fn a_wrong_experiment_is_refused_before_any_run_with_its_cause() {
    let lab = Lab::new();
    for (text, cause) in [
        ("rate = 5", "format = 1"),
        ("format = 2", "reads `format = 1`"),
        ("format = 1\nvalidator = 4", "--validators"),
        ("format = 1\nvalidators = [4, 257]", "1..=256"),
        ("format = 1\nrate = \"1,000\"", "write a number as 1000"),
        ("format = 1\nrate = []", "empty list"),
        ("\u{feff}format = 1\r\nCrashed = [0, 2]\r\n", "no quorum"),
        ("format = 1\nregions = [[\"local\"], [\"us-eats-1\"]]", "us-east-1"),
        ("format = 1\njitter = 1.5", "needs --simulate"),
        ("format = 1\nrate = [1, 2, 3, 4]\nslow = [0, 1, 2]\nrepeats = 100", "2400 runs"),
    ] {
        lab.write("wrong.toml", text);
        lab.bench("latency wrong.toml").await.exits(2, cause);
    }
    lab.bench("latency --rpc 127.0.0.1:1 --validators 7")
        .await
        .exits(2, "cannot be used with --rpc");
    lab.bench("report even.csv --out x").await.exits(2, "cannot read results");
}

#[tokio::test]
async fn every_shipped_experiment_is_valid() {
    let lab = Lab::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("experiments");
    for file in fs::read_dir(folder).unwrap() {
        fs::copy(file.unwrap().path(), lab.0.path().join("shipped.toml")).unwrap();
        // The folder is the last thing to be checked.
        lab.bench("latency shipped.toml --out even.csv").await.exits(2, "cannot write in");
    }
}

#[tokio::test]
async fn stakes_are_rounded_to_a_chosen_total_and_the_error_is_reported() {
    let lab = Lab::new();
    lab.write("stakes.csv", "stake\n50\n30\n20\n");
    let committee = "--validators 3 --stakes stakes.csv --total-weight";
    let crypto = format!("crypto --batch 2 --max-batch 2 --runs 1 {committee} 3");
    let report = lab.json(&crypto).await;
    assert_eq!(report["total_weight"], 3);
    assert!((report["one_third_error"].as_f64().unwrap() - (1.0 / 3.0 - 0.2)).abs() < 1e-9);
    assert!(lab.bench(&crypto).await.stdout.contains("13.33% in the one-third bound"));
    lab.bench(&format!("latency {committee} 10 --out even.csv")).await.exits(2, "weights 5,3,2");
}
