//! `sotto deploy`. Containers and Kubernetes themselves are tested by `.ci/deploy`.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use serde_json::{Value, json};
use sotto_client::Client;
use sotto_deploy::PortLease;
use sotto_ledger::Address;
use sotto_server::home;
use tempfile::TempDir;

use crate::support::{Finished, Wallet, eventually, finish, sotto};

/// A folder with a topology file.
struct Desk(TempDir);

impl Desk {
    fn new(topology: &str) -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.describe(topology);
        desk
    }

    fn describe(&self, topology: &str) {
        let text = format!("format = 1\nparameters.max_block_envelopes = 8\n{topology}");
        fs::write(self.join("t.toml"), text).unwrap();
    }

    fn join(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    async fn run(&self, line: &str) -> Finished {
        finish(sotto(line).current_dir(&self.0)).await
    }

    async fn deploy(&self, target: &str) -> Finished {
        self.run(&format!("deploy {target} --topology t.toml --out out --json")).await
    }
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let contents = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => files(&path),
    };
    paths.flat_map(contents).collect()
}

const REMOTE: &str = "
    backends = ['btx', 'plaintext']
    validators = [
        {name = 'a', peer = 'a.test:7401', region = 'São \"Paulo\" $(x) %h: #'},
        {name = 'b', peer = '10.0.0.2:9001', api = '10.0.0.2:9000'},
        {name = 'c', peer = '[2001:db8::3]:7401', api = '0.0.0.0:80'},
    ]
    followers = [{name = 'd', api = 'd.test:7400', faucet = 5000}]";

#[tokio::test]
async fn bundles_run_a_chain_for_each_backend_with_an_operators_own_key() {
    let (desk, mut wallet, ports) = (Desk::new(""), Wallet::new(), PortLease::take(12).unwrap());
    let alice = wallet.add_key("alice").await;
    let key = desk.run("deploy keygen --out mine").await.succeeds().stdout;
    let at = |offset| format!("'localhost:{}'", ports.first() + offset);
    desk.describe(&format!(
        "backends = ['btx', 'plaintext']\npool = {{balance = 70, gold = '0.5'}}\n\
         [[accounts]]\naddress = '{alice}'\nbalance = '12.5'\n\
         [[validators]]\nname = 'a'\napi = {}\npeer = {}\n\
         [[validators]]\nname = 'b'\napi = {}\npeer = {}\n{key}\
         [[followers]]\nname = 'c'\napi = {}\nfaucet = 5000\n",
        at(0),
        at(1),
        at(4),
        at(5),
        at(8),
    ));
    let roster = desk.deploy("hosts").await.succeeds().json();
    desk.run("node --home out/nodes/b/btx").await.exits(1, "signing.key");
    let mut nodes = Vec::new();
    for chain in ["btx", "plaintext"] {
        let place = desk.join(&format!("out/nodes/b/{chain}/signing.key"));
        fs::copy(desk.join("mine/signing.key"), place).unwrap();
        for name in ["a", "b", "c"] {
            let mut node = sotto(&format!("node --home out/nodes/{name}/{chain}"));
            nodes.push(node.current_dir(&desk.0).stderr(Stdio::null()).spawn().unwrap());
        }
    }
    for line in ["status out", "status --topology t.toml"] {
        eventually("all is well", async || (desk.run(line).await.code == Some(0)).then_some(()))
            .await;
    }

    let chains = roster["chains"].as_array().unwrap();
    assert_eq!(chains.len(), 2);
    for chain in chains {
        let rpc = chain["nodes"][2]["rpc"].as_str().unwrap();
        wallet.connect(rpc);
        wallet.run(&format!("pin {}", chain["chain_id"].as_str().unwrap())).await.succeeds();
        assert_eq!(wallet.balance(alice).await, "12.5");
        wallet.run("faucet alice --timeout 240").await.succeeds();
        assert_eq!(wallet.balance(alice).await, "1012.5");
        let pool = Client::new(rpc.parse().unwrap()).unwrap().account(Address::POOL).await.unwrap();
        assert_eq!([pool.balance, pool.gold].map(|amount| amount.to_string()), ["70", "0.5"]);
    }

    let mut stopped = nodes.remove(0);
    stopped.kill().await.unwrap();
    let report = desk.run("status out --json --timeout 60").await.exits(1, "problems").json();
    let problems = report["chains"][0]["nodes"][0]["problems"].as_array().unwrap();
    let kinds: Vec<_> = problems.iter().map(|problem| &problem["kind"]).collect();
    assert_eq!(kinds, ["unreachable", "closed_port"]);
}

#[tokio::test]
async fn each_secret_is_private_and_in_one_bundle_only() {
    let desk = Desk::new(REMOTE);
    desk.deploy("hosts").await.succeeds();
    let all = files(&desk.join("out"));
    let is_secret = |path: &&PathBuf| path.extension().is_some_and(|kind| kind == "key");
    let secrets: Vec<_> = all.keys().filter(is_secret).collect();
    assert_eq!(secrets.len(), 2 * (3 * 2 + 1));
    for path in secrets {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
        // The plaintext backend's shares are empty.
        let Some(key) = str::from_utf8(&all[path]).unwrap().split_whitespace().nth(3) else {
            assert!(path.ends_with("plaintext/share.key"));
            continue;
        };
        let holders = all.values().filter(|bytes| String::from_utf8_lossy(bytes).contains(key));
        assert_eq!(holders.count(), 1, "{path:?}");
    }
}

#[tokio::test]
async fn an_api_listens_on_loopback_unless_the_topology_opens_it() {
    let desk = Desk::new(REMOTE);
    let roster = desk.deploy("hosts").await.succeeds().json();
    let config = |name| home::read_config(&desk.join(&format!("out/nodes/{name}/plaintext")));
    let listening = ["a", "b", "c", "d"].map(|name| config(name).unwrap().listen);
    assert_eq!(
        listening.map(|listen| format!("{} {}", listen.api, listen.peer)),
        [
            "127.0.0.1:7402 0.0.0.0:7403",
            "10.0.0.2:9002 10.0.0.2:9003",
            "0.0.0.0:82 [::]:7403",
            "0.0.0.0:7402 127.0.0.1:0"
        ]
    );
    let nodes = roster["chains"][1]["nodes"].as_array().unwrap();
    assert_eq!(
        nodes.iter().map(|node| node["rpc"].clone()).collect::<Value>(),
        json!([null, "http://10.0.0.2:9002", "http://[2001:db8::3]:82", "http://d.test:7402"])
    );
}

#[tokio::test]
async fn a_region_stays_text_or_is_refused() {
    let desk = Desk::new(REMOTE);
    desk.deploy("kubernetes").await.exits(2, "line 6, `region`");
    assert!(!desk.join("out").exists());
    desk.deploy("hosts").await.succeeds();
    let region = home::read_config(&desk.join("out/nodes/a/btx")).unwrap().region;
    assert_eq!(region.unwrap(), "São \"Paulo\" $(x) %h: #");
    for (path, bytes) in files(&desk.join("out")) {
        let is_expected = path.ends_with("config.toml") || path.ends_with("prometheus.yaml");
        assert!(is_expected || !String::from_utf8_lossy(&bytes).contains("$(x)"), "{path:?}");
    }
}

#[tokio::test]
async fn no_key_or_deployment_is_overwritten() {
    let desk = Desk::new(REMOTE);
    desk.deploy("hosts").await.succeeds();
    let key = desk.run("deploy keygen --out mine").await.succeeds().stdout;
    let before = files(desk.0.path());
    for target in ["hosts", "compose", "kubernetes --any-region"] {
        desk.deploy(target).await.exits(1, "never overwritten");
    }
    assert_eq!(desk.run("deploy keygen --out mine").await.exits(0, "left as it is").stdout, key);
    assert!(files(desk.0.path()) == before);
}

#[tokio::test]
async fn what_cannot_go_into_an_image_is_refused_before_any_key_is_made() {
    let desk = Desk::new(REMOTE);
    desk.deploy("compose --binary t.toml").await.exits(1, "not a Linux program");
    desk.deploy("compose --base-port 65530").await.exits(2, "run past 65535");
    desk.deploy("kubernetes --any-region --image a;b").await.exits(2, "an image looks like");
    assert!(!desk.join("out").exists());
}
