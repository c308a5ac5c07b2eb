//! A chain in a temporary folder, and a plain HTTP client.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sotto_api::{Account, Status, Submission, Submitted, Transaction, TxStatus};
use sotto_crypto::BatchTime;
use sotto_ledger::{
    Action, Address, Allocation, Amount, Envelope, Genesis, Parameters, Terms, Validator,
};
use sotto_server::{
    Node,
    home::{self, Config, Home, NewHome, PeerConfig},
};
use sotto_types::{Nonce, Signer, SigningKey, Timestamp, TxId, ValidatorId, Weight};
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_secs(120);
pub const MEMO: &str = "rent for March";

/// Validators `0..n`, and a follower `n`. Node 0 has a faucet.
pub struct Net {
    pub genesis: Genesis,
    nodes: Vec<Option<Node>>,
    folder: TempDir,
}

#[derive(Clone, Copy)]
pub struct Http(pub SocketAddr);

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(&[seed; 32])
}

pub fn address(seed: u8) -> Address {
    Address(key(seed).public_key())
}

/// Seeds of keys.
pub const ALICE: u8 = 200;
pub const BOB: u8 = 201;
pub const FAUCET: u8 = 202;

pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn terms(nonce: u64) -> Terms {
    Terms { nonce: Nonce(nonce), fee: Amount(1000), expiry: Timestamp::now() + 5 * PATIENCE }
}

impl Net {
    pub fn new(validators: u8, backend: &str) -> Self {
        // Both ends of every connection of every test are in this process.
        let files = getrlimit(Resource::Nofile);
        let current = files.current.map(|n| n.max(8192).min(files.maximum.unwrap_or(u64::MAX)));
        setrlimit(Resource::Nofile, Rlimit { current, ..files }).unwrap();
        let parameters =
            Parameters { max_block_envelopes: 16, idle_interval_ms: 200, ..Parameters::default() };
        let members =
            (0..validators).map(|id| Validator { key: key(id).public_key(), weight: Weight(1) });
        let funded =
            [ALICE, FAUCET].map(|seed| Allocation::new(address(seed), Amount::tokens(50_001)));
        let (backend, time) = (backend.parse().unwrap(), Timestamp::now());
        let (genesis, dealt) = Genesis::deal(
            time,
            backend,
            parameters,
            members.collect(),
            funded.into(),
            &mut rand::rng(),
        )
        .unwrap();
        let nodes = (0..=validators).map(|_| None).collect();
        let net = Self { genesis, nodes, folder: tempfile::tempdir().unwrap() };
        let any_port = ([127, 0, 0, 1], 0).into();
        for id in 0..=validators {
            let (signing, faucet) = (key(id), key(FAUCET));
            let new = NewHome {
                config: &Config { threads: Some(1), ..Config::new(any_port, any_port) },
                genesis: &net.genesis,
                decryption_key: &dealt.decryption_key,
                validator: dealt.secret_keys.get(usize::from(id)).map(|share| (&signing, share)),
                faucet: (id == 0).then_some(&faucet),
            };
            home::create(&net.home(id.into()), new).unwrap();
        }
        net
    }

    /// With every validator ready.
    pub fn running(validators: u8, backend: &str) -> Self {
        let mut net = Self::new(validators, backend);
        let apis: Vec<_> = (0..validators.into()).map(|id| net.start(id)).collect();
        apis.into_iter().for_each(Http::until_ready);
        net
    }

    pub fn home(&self, id: usize) -> PathBuf {
        self.folder.path().join(format!("node{id}"))
    }

    /// The node takes any free port, and dials the validators that are running.
    pub fn try_start(&mut self, id: usize, follow: bool) -> anyhow::Result<Http> {
        let mut home = Home::load(&self.home(id), follow)?;
        let validators = self.nodes.iter().take(self.genesis.chain.validators.len());
        home.config.peers.extend((0..).zip(validators).filter_map(|(id, node)| {
            let address = node.as_ref()?.peer_address().into();
            Some(PeerConfig {
                validator: ValidatorId(id),
                address,
                region: None,
                delay: Duration::ZERO,
            })
        }));
        self.nodes[id] = Some(Node::start(home)?);
        Ok(self.api(id))
    }

    pub fn start(&mut self, id: usize) -> Http {
        self.try_start(id, false).unwrap()
    }

    /// Why the node will not start.
    pub fn refusal(&mut self, id: usize) -> String {
        format!("{:#}", self.try_start(id, false).err().expect("the node started"))
    }

    pub fn take(&mut self, id: usize) -> Node {
        self.nodes[id].take().unwrap()
    }

    pub fn api(&self, id: usize) -> Http {
        Http(self.nodes[id].as_ref().unwrap().api_address())
    }

    /// A transfer of one token to Bob.
    pub fn seal(&self, sender: u8, terms: Terms) -> Envelope {
        let action = Action::Transfer {
            to: address(BOB),
            amount: Amount::tokens(1),
            memo: MEMO.parse().unwrap(),
        };
        self.seal_action(sender, terms, &action)
    }

    pub fn seal_action(&self, sender: u8, terms: Terms, action: &Action) -> Envelope {
        let sealer = self.genesis.chain.sealer().unwrap();
        sealer.seal(&key(sender), terms, action, BatchTime::default(), &mut rand::rng())
    }

    /// Has Alice pay Bob through a node, and waits until that node has executed it.
    pub fn pay(&self, through: usize) -> Transaction {
        let api = self.api(through);
        let envelope = self.seal(ALICE, terms(api.account(ALICE).next_nonce.0));
        api.until_executed(api.submit(&envelope).json::<Submitted>().id)
    }
}

impl Http {
    /// HTTP/1.0, whose replies end with the connection and are never chunked.
    pub fn open(self, method: &str, path: &str, body: &[u8]) -> TcpStream {
        let mut socket = TcpStream::connect(self.0).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let head = format!("{method} {path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n", body.len());
        socket.write_all(&[head.as_bytes(), body].concat()).unwrap();
        socket
    }

    pub fn request(self, method: &str, path: &str, body: &[u8]) -> Response {
        let mut text = String::new();
        self.open(method, path, body).read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn get(self, path: &str) -> Response {
        self.request("GET", path, b"")
    }

    pub fn post(self, path: &str, body: &impl serde::Serialize) -> Response {
        self.request("POST", path, &serde_json::to_vec(body).unwrap())
    }

    pub fn submit(self, envelope: &Envelope) -> Response {
        self.post("/v1/transactions", &Submission::from(envelope))
    }

    pub fn status(self) -> Status {
        self.get("/v1/status").json()
    }

    pub fn account(self, seed: u8) -> Account {
        self.get(&format!("/v1/accounts/{}", address(seed))).json()
    }

    pub fn transaction(self, id: TxId) -> Response {
        self.get(&format!("/v1/transactions/{id}"))
    }

    pub fn metric(self, series: &str) -> f64 {
        let text = self.get("/metrics").body;
        let line = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        line.unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
    }

    pub fn until_ready(self) {
        until("readiness", || (self.get("/v1/ready").status == 200).then_some(()));
    }

    pub fn until_executed(self, id: TxId) -> Transaction {
        until("execution", || {
            let found = Some(self.transaction(id)).filter(|response| response.status == 200);
            Some(found?.json::<Transaction>()).filter(|found| found.status == TxStatus::Executed)
        })
    }
}

impl Response {
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, code: &str, cause: &str) {
        let error: Value = serde_json::from_str(&self.body).expect(&self.body);
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
        assert_eq!(self.head.contains("retry-after: "), matches!(status, 429 | 503));
    }
}
