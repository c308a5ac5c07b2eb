//! `sotto testnet` and its folder.

use std::{fs, net::TcpListener};

use rustix::process::Signal;

use crate::support::{Testnet, Wallet, eventually, finish};

const TINY: &str = "--validators 1 --block-size 32";

#[tokio::test]
async fn flags_shape_a_new_chain_and_may_not_contradict_an_old_one() {
    let mut testnet = Testnet::new();
    let folder = testnet.folder.path().to_owned();
    fs::write(folder.join("stakes.csv"), "validator,stake\na,10\nb,1\nc,30\n").unwrap();
    fs::write(folder.join("rtt.csv"), ",north,south\nnorth,0,20\n").unwrap();
    let files = format!("--stakes {0}/stakes.csv --rtt {0}/rtt.csv", folder.display());
    let flags =
        format!("--validators 2 --followers 1 --total-weight 8 --block-size 32 --json {files}");
    testnet.start(&flags).await;
    finish(&mut testnet.command("")).await.exits(1, "a testnet is running");
    assert!(testnet.live_file().exists());
    let spec = testnet.nodes[2].client.chain().await.unwrap().spec;
    assert_eq!(spec.validators.iter().map(|v| v.weight.0).collect::<Vec<_>>(), [6, 2]);
    let live = testnet.stop(Signal::TERM).await.exits(0, "Rounding error: at most 0.00%").json();
    assert_eq!(live["nodes"][1]["region"], "south");

    for flag in [
        "--validators 3",
        "--followers 0",
        "--backend plaintext",
        "--regions local",
        "--total-weight 4",
    ] {
        let name = flag.split(' ').next().unwrap();
        finish(&mut testnet.command(flag)).await.exits(2, &format!("{name}: it "));
    }
    testnet.start(&flags).await;
    assert_eq!(testnet.nodes[0].client.chain().await.unwrap().spec, spec);
    testnet.stop(Signal::TERM).await.succeeds();
}

#[tokio::test]
async fn a_reset_deletes_only_the_testnet_and_the_wallet_names_the_way_to_the_new_chain() {
    let (mut testnet, mut wallet) = (Testnet::new(), Wallet::new());
    testnet.start("--validators 1 --followers 2 --block-size 32").await;
    wallet.connect(testnet.nodes[2].client.rpc());
    wallet.add_key("alice").await;
    wallet.run("faucet alice --timeout 240").await.succeeds();
    testnet.stop(Signal::TERM).await.succeeds();

    let folder = testnet.folder.path().to_owned();
    let mine = ["notes.txt", "node1/notes.txt"].map(|name| folder.join(name));
    mine.iter().for_each(|path| fs::write(path, "mine").unwrap());
    finish(&mut testnet.command("--reset --regions mars")).await.exits(2, "nearest names");
    assert!(folder.join("node2/genesis.json").exists(), "a bad flag deletes nothing");
    testnet.start(&format!("--reset {TINY}")).await;
    assert!(mine.iter().all(|path| path.exists()) && !folder.join("node2").exists());
    assert_eq!(fs::read_dir(folder.join("node1")).unwrap().count(), 1);

    wallet.connect(testnet.nodes[0].client.rpc());
    let refused = wallet.run("balance alice").await.exits(1, "--reset").stderr;
    let advice = refused.lines().last().unwrap().trim().strip_prefix("sotto wallet ").unwrap();
    wallet.run(advice).await.succeeds();
    assert_eq!(wallet.balance("alice").await, "0");
    testnet.stop(Signal::TERM).await.succeeds();
}

#[tokio::test]
async fn a_port_in_use_or_someone_elses_files_stop_a_testnet_before_it_writes() {
    let testnet = Testnet::new();
    let port = testnet.ports.first() + 1;
    let taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
    finish(&mut testnet.command(TINY)).await.exits(1, &format!("port {port}"));
    assert_eq!(fs::read_dir(&testnet.folder).unwrap().count(), 0);
    drop(taken);

    let theirs = testnet.folder.path().join("node0/data");
    fs::create_dir_all(&theirs).unwrap();
    finish(&mut testnet.command(&format!("{TINY} --reset"))).await.exits(1, "in the way");
    assert!(theirs.exists());
}

#[tokio::test]
async fn nodes_do_not_outlive_a_killed_testnet_and_its_file_does_not_survive_the_next_run() {
    let mut testnet = Testnet::new();
    testnet.start(TINY).await;
    testnet.stop(Signal::KILL).await;
    let data = fs::File::open(testnet.nodes[0].home.join("data")).unwrap();
    eventually("the node lets go of its folder", async || data.try_lock().ok()).await;
    data.unlock().unwrap();
    finish(&mut testnet.command("--validators 2")).await.exits(2, "--validators");
    assert!(!testnet.live_file().exists());
}
