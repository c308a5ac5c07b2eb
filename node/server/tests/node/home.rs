//! A home that is wrong makes the node refuse to start, and say why.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use proptest::{prelude::*, test_runner::RngSeed};
use sotto_server::home::{self, Config};

use crate::support::*;

const CONFIG: &str = r#"format = 1
threads = 2

[listen]
peer = "127.0.0.1:0"
api = "127.0.0.1:0"

[[peers]]
validator = 1
address = "localhost:7403"
delay_ms = 35.25
"#;

/// Swaps one file of node 0 for `bytes`, expects a refusal that holds `causes`, and puts it back.
#[track_caller]
fn assert_refused(net: &mut Net, name: &str, bytes: impl AsRef<[u8]>, causes: &[&str]) {
    let path = net.home(0).join(name);
    let original = fs::read(&path).unwrap();
    fs::write(&path, bytes).unwrap();
    let refusal = net.refusal(0);
    assert!(causes.iter().all(|cause| refusal.contains(cause)), "{refusal}");
    fs::write(path, original).unwrap();
}

#[test]
fn a_mistake_in_the_config_is_shown_with_its_line_and_key() {
    let mut net = Net::new(4, "plaintext");
    for (right, wrong, causes) in [
        ("threads = 2", "thread = 2", ["line 2", "unknown field `thread`"]),
        ("threads = 2", "threads = 0", ["line 2", "`threads` must be 1 to 1024"]),
        ("localhost:7403", "localhost", ["line 10", "address = "]),
        ("35.25", "-1", ["line 11", "`delay_ms` must be 0 to 10000"]),
        ("35.25", "nan", ["line 11", "`delay_ms` must be"]),
        ("validator = 1", "validator = 4", ["`validator = 4`", "0 to 3"]),
        ("format = 1", "format = 2\nnew = true", ["format version 2", "reads version 1"]),
    ] {
        assert_refused(
            &mut net,
            "config.toml",
            CONFIG.replace(right, wrong),
            &[&["config.toml"], &causes[..]].concat(),
        );
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let mut net = Net::new(4, "btx");
    let home = net.home(0);
    fs::write(home.join("config.toml"), CONFIG).unwrap();
    for name in ["config.toml", "genesis.json", "signing.key", "share.key"] {
        let text = fs::read_to_string(home.join(name)).unwrap().replace('\n', "\r\n");
        fs::write(home.join(name), format!("\u{feff}{text}")).unwrap();
    }
    let config = home::read_config(&home).unwrap();
    assert_eq!(config.peers[0].delay, Duration::from_micros(35_250));
    assert_eq!(Config::parse(&toml::to_string(&config).unwrap()).unwrap(), config);
    fs::write(home.join("config.toml"), CONFIG.split("[[peers]]").next().unwrap()).unwrap();
    assert_eq!(net.start(0).status().chain_id, net.genesis.chain.id());
}

#[test]
fn a_file_of_another_node_chain_or_version_is_refused() {
    let (mut net, other) = (Net::new(4, "btx"), Net::new(5, "btx"));
    let read = |net: &Net, id, name| fs::read(net.home(id).join(name)).unwrap();
    let edit =
        |name, from, to| String::from_utf8(read(&net, 0, name)).unwrap().replacen(from, to, 1);
    for (name, bytes, cause) in [
        ("genesis.json", read(&other, 0, "genesis.json"), "not the one that this chain was made"),
        ("genesis.json", edit("genesis.json", "50001", "60001").into(), "opening balances"),
        ("genesis.json", edit("genesis.json", "0.001", "0.002").into(), "belongs to chain"),
        (
            "genesis.json",
            edit("genesis.json", "\"format\": 1", "\"format\": 9").into(),
            "version 9",
        ),
        ("signing.key", read(&other, 4, "signing.key"), "no validator in genesis.json has"),
        ("signing.key", read(&net, 0, "faucet.key"), "first line"),
        ("signing.key", edit("signing.key", "key 1", "key 2").into(), "format version 2"),
        ("share.key", read(&net, 1, "share.key"), "not the share of validator 0"),
        ("data/journal", read(&other, 0, "data/journal"), "belongs to chain"),
    ] {
        assert_refused(&mut net, name, bytes, &[cause]);
    }
    net.start(0);
}

#[test]
fn a_secret_that_anyone_can_read_is_refused() {
    let mut net = Net::new(1, "plaintext");
    fs::set_permissions(net.home(0).join("signing.key"), fs::Permissions::from_mode(0o644))
        .unwrap();
    assert!(net.refusal(0).contains("chmod 600"));
}

#[test]
fn a_running_nodes_home_can_be_neither_used_nor_removed() {
    let mut net = Net::running(1, "plaintext");
    let home = net.home(0);
    assert!(net.refusal(0).contains("another node is already running"));
    assert!(home::remove(&home).is_err());
    net.pay(0);

    net.take(0).stop().unwrap();
    fs::write(home.join("wallet"), "keep me").unwrap();
    home::remove(&home).unwrap();
    assert!(home::is_vacant(&home));
    assert_eq!(fs::read_dir(&home).unwrap().count(), 1);
}

#[test]
fn a_changed_genesis_is_refused_or_is_the_same_or_names_another_chain() {
    let genesis = Net::new(4, "plaintext").genesis;
    let text = serde_json::to_vec(&genesis).unwrap();
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 2000,
        ..Default::default()
    };
    proptest!(config, |(place in 0..text.len(), byte in prop_oneof![b'0'..=b'9', any::<u8>()])| {
        let mut text = text.clone();
        text[place] = byte;
        if let Ok(read) = home::parse_genesis(&text) {
            prop_assert_eq!(read == genesis, read.chain.id() == genesis.chain.id());
        }
    });
}
