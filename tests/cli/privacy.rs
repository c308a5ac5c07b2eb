//! While a transfer is pending, no validator holds or shows what it does.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use sotto_api::TxStatus;
use sotto_deploy::{Node, ScratchChain, Topology};
use sotto_ledger::{Address, Amount};
use sotto_types::{Blob, TxId};

use crate::support::{Wallet, chain, eventually, small};

const AMOUNT: Amount = Amount(731_942_857);
const MEMO: &str = "the-owl-leaves-at-midnight";

/// A transfer that two of four validators hold, and cannot commit.
struct Held {
    chain: ScratchChain,
    wallet: Wallet,
    id: TxId,
    from: Address,
    to: Address,
    warnings: String,
}

impl Held {
    async fn on(backend: &str) -> Self {
        let mut wallet = Wallet::new();
        let (from, to) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
        let topology = Topology { backend: backend.parse().unwrap(), ..small(4) };
        let mut chain = chain(topology, from).await;
        chain.cluster.nodes[2..].iter_mut().for_each(Node::kill);
        wallet.connect(chain.cluster.nodes[0].client.rpc());
        let line = format!(
            "send --from alice --to bob --amount {AMOUNT} --memo {MEMO} --expires-in 900 --no-wait --json"
        );
        let sent = wallet.run(&line).await.succeeds();
        assert_eq!(sent.json()["status"], "pending");
        let id = sent.json()["id"].as_str().unwrap().parse().unwrap();
        let peer = &chain.cluster.nodes[1].client;
        eventually("gossip brings it", async || peer.transaction(id).await.unwrap()).await;
        Self { chain, wallet, id, from, to, warnings: sent.stderr }
    }

    /// Each secret as text and as bytes, and each of those in hexadecimal too.
    fn needles(&self) -> Vec<(&'static str, Vec<u8>)> {
        let forms = [
            ("recipient", self.to.to_string().into_bytes()),
            ("recipient", self.to.0.0.into()),
            ("amount", AMOUNT.to_string().into_bytes()),
            ("amount", AMOUNT.0.to_le_bytes().into()),
            ("amount", AMOUNT.0.to_be_bytes().into()),
            ("memo", MEMO.into()),
        ];
        let with_hex = |(secret, bytes): (_, Vec<u8>)| {
            [(secret, Blob::from(&bytes[..]).to_string().into_bytes()), (secret, bytes)]
        };
        forms.into_iter().flat_map(with_hex).collect()
    }

    fn secrets_in(&self, haystacks: &[Vec<u8>]) -> BTreeSet<&'static str> {
        let occurs = |needle: &[u8]| {
            haystacks.iter().any(|bytes| bytes.windows(needle.len()).any(|part| part == needle))
        };
        self.needles().into_iter().filter(|(_, n)| occurs(n)).map(|(secret, _)| secret).collect()
    }

    async fn secrets_in_replies(&mut self) -> BTreeSet<&'static str> {
        let mut replies = Vec::new();
        for node in self.chain.cluster.running() {
            let routes = ["status", "chain", "mempool", "blocks", "evidence"].map(String::from);
            let ours = [format!("transactions/{}", self.id), format!("accounts/{}", self.from)];
            let top = node.client.status().await.unwrap().committed_height;
            let blocks = (0..=top.0).map(|height| format!("blocks/{height}"));
            let paths = routes.into_iter().chain(ours).chain(blocks).map(|r| format!("v1/{r}"));
            for path in paths.chain(["metrics".into()]) {
                replies.push(node.client.text(&path).await.unwrap().into_bytes());
            }
        }
        self.secrets_in(&replies)
    }

    /// Logs are among the files.
    fn secrets_in_files(&self) -> BTreeSet<&'static str> {
        let paths: Vec<_> = self.chain.cluster.nodes.iter().flat_map(|n| files(&n.home)).collect();
        assert!(self.chain.cluster.nodes.iter().all(|node| paths.contains(&node.log())));
        // A running node may replace a file between its listing and its reading.
        self.secrets_in(&paths.iter().filter_map(|path| fs::read(path).ok()).collect::<Vec<_>>())
    }
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

fn everything() -> BTreeSet<&'static str> {
    ["recipient", "amount", "memo"].into()
}

#[tokio::test]
async fn a_pending_transfer_is_in_no_reply_log_or_file_until_it_is_committed() {
    let mut held = Held::on("btx").await;
    assert!(!held.warnings.contains("hides nothing"));
    assert_eq!(held.secrets_in_replies().await, BTreeSet::new());
    assert_eq!(held.secrets_in_files(), BTreeSet::new());
    let outbox = files(&held.wallet.home.path().join("outbox"));
    let outbox: Vec<_> = outbox.iter().map(|path| fs::read(path).unwrap()).collect();
    assert_eq!(held.secrets_in(&outbox), BTreeSet::new());
    for node in held.chain.cluster.running() {
        let seen = node.client.transaction(held.id).await.unwrap().unwrap();
        assert_eq!(seen.status, TxStatus::Pending);
    }

    held.chain.cluster.nodes[2..].iter_mut().try_for_each(Node::start).unwrap();
    held.wallet.run(&format!("status {} --wait --timeout 240", held.id)).await.succeeds();
    assert_eq!(held.secrets_in_replies().await, everything());
    let is_on_disk = async || (held.secrets_in_files() == everything()).then_some(());
    eventually("the search finds the executed transfer on disk", is_on_disk).await;
}

#[tokio::test]
async fn on_plaintext_the_same_search_finds_a_pending_transfer_and_the_wallet_warns() {
    let mut held = Held::on("plaintext").await;
    assert!(held.warnings.contains("hides nothing"), "{}", held.warnings);
    assert_eq!(held.secrets_in_replies().await, everything());
}
