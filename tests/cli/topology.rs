//! The topology file.

use std::fs;

use serde_json::{Value, json};
use sotto_ledger::Address;
use sotto_types::PublicKey;
use tempfile::TempDir;

use crate::support::{Finished, finish, sotto};

const ALICE: Address = Address(PublicKey([7; 32]));
/// Line 5 is the next one.
const START: &str = "format = 1\n[[validators]]\nname = 'a'\npeer = 'a.test:7401'\n";

async fn check(text: &str) -> Finished {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("t.toml"), text).unwrap();
    finish(sotto("deploy check --topology t.toml --json").current_dir(&folder)).await
}

fn column(summary: &Value, field: &str) -> Value {
    summary["nodes"].as_array().unwrap().iter().map(|node| node[field].clone()).collect()
}

#[tokio::test]
async fn the_example_reads_the_same_as_people_save_it() {
    let example = finish(&mut sotto("deploy example")).await.succeeds().stdout;
    let clean = check(&example).await.succeeds().json();
    assert_eq!(column(&clean, "weight"), json!([1, 1, 1, 1, 0]));
    assert_eq!(clean["spare_validators"], 1);
    let saved = format!("\u{feff}{example}")
        .replace('\n', " \r\n\r\n")
        .replace("\"tokyo\"", "' Tokyo '")
        .replace("\"btx\"", "\"BTX\"")
        .replace("\"1000000\"", "1_000_000");
    assert_eq!(check(&saved).await.succeeds().json(), clean);
}

#[tokio::test]
async fn stakes_become_weights_in_the_order_of_the_file() {
    let validator = |(name, stake)| format!("[[validators]]\nname = '{name}'\nstake = {stake}\n");
    let validators = [("a", 10.0), ("b", 40.1), ("c", 20.0), ("d", 30.0)].map(validator).concat();
    let summary = check(&format!("format = 1\n{validators}")).await.succeeds().json();
    assert_eq!(column(&summary, "weight"), json!([1, 4, 2, 3]));
    assert_eq!(summary["spare_validators"], 0);

    let with_total = |total| format!("format = 1\ntotal_weight = {total}\n{validators}");
    let summary = check(&with_total(20)).await.succeeds().json();
    assert_eq!(column(&summary, "weight"), json!([2, 8, 4, 6]));
    check(&with_total(3)).await.exits(2, "line 2, `total_weight`: the total weight must be from 4");
}

#[tokio::test]
async fn a_mistake_is_reported_with_its_line_and_key() {
    let account = format!("[[accounts]]\naddress = '{ALICE}'\n");
    let typo = ALICE.to_string().replace("sotto1q", "sotto1p");
    for (rest, expected) in [
        ("stak = 1", "line 5, `stak`: unknown field"),
        ("stake = 0", "line 5, `stake`: a stake is above 0"),
        ("stake = nan", "line 5, `stake`: a stake is above 0"),
        ("stake = 1,5", "line 5, `stake`"),
        ("name = 'b'", "line 5, `name`: duplicate key"),
        ("region = \"x\\ny\"", "line 5, `region`: a region is"),
        ("api = 'http://a.test:80'", "line 5, `api`"),
        ("api = '0.0.0.0:7401'", "line 5, `api`: port 7401 is taken on this machine by line 4"),
        ("faucet = '1,5'", "line 5, `faucet`: a comma is ambiguous"),
        ("faucet = 0.1", "line 5, `faucet`: write an amount in quotes"),
        ("faucet = '18446744073709'", "line 5, `faucet`: the opening balances add up"),
        (&format!("key = '{typo}'"), "line 5, `key`: the address fails its checksum"),
        ("[[validators]]\nregion = 'x'", "line 5, `validators`: missing field `name`"),
        ("[[validators]]\nname = 'A'", "line 6, `name`: line 3 has the same"),
        ("[[validators]]\nname = 'b'", "line 6, `name`: on hosts, a validator needs `peer"),
        ("[[validators]]\nname = '../b; rm'", "line 6, `name`: a name has"),
        ("[[validators]]\nname = 'b'\nstake = 2", "line 3, `name`: this validator needs a `stake`"),
        ("[[followers]]\nname = 'b'\nstake = 2", "line 7, `stake`: a follower has no stake"),
        ("[parameters]\nmax_block_envelopes = 4097", "line 6, `max_block_envelopes`"),
        ("[parameters]\nround_timeout_ms = 10", "line 6, `round_timeout_ms`: the intervals"),
        ("[pool]\nbalance = 1\ngold = 0", "line 7, `gold`: it must be more than 0"),
        (&format!("{account}balance = -1"), "line 7, `balance`: an amount cannot be negative"),
        (&format!("{account}balance = 1\n{account}balance = 2"), "line 9, `address`: line 6 has"),
    ] {
        check(&format!("{START}{rest}\n")).await.exits(2, expected);
    }
    for (top, expected) in [
        ("format = 2\nnew = 1", "line 1, `format`: this program reads version 1"),
        ("format = 1\nbackends = [\n'btx',\n'rot13']", "line 4, `backends`: there is no backend"),
        ("format = 1\nbackends = ['btx', 'BTX']", "line 2, `backends`: btx is listed twice"),
        ("format = 1\nbackends = []", "line 2, `backends`: list 1 to"),
        ("", "it must start with `format = 1`"),
    ] {
        check(&START.replace("format = 1", top)).await.exits(2, expected);
    }
}

#[tokio::test]
async fn a_secret_pasted_as_a_key_is_refused_and_not_shown() {
    let secret = "5e".repeat(32);
    for line in [format!("key = '{secret}'"), format!("key = {secret}\n[pool]")] {
        let refused = check(&format!("{START}{line}")).await.exits(2, "line 5, `key`");
        assert!(!refused.stderr.contains(&secret));
    }
}
