use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use futures::{AsyncRead, AsyncWrite, io::Cursor};
use proptest::prelude::*;
use sotto_types::{Signer, codec};
use tokio::{
    sync::mpsc::{self, UnboundedReceiver},
    time::timeout,
};

use super::*;
use crate::metrics::Metrics;

const FRAME_LIMIT: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(60);

struct Node {
    network: Arc<Network>,
    events: UnboundedReceiver<NetworkEvent>,
}

fn key(id: u16) -> SigningKey {
    SigningKey::from_seed(&[id as u8 + 1; 32])
}

fn validator(id: u16) -> Peer {
    Peer::Validator(ValidatorId(id))
}

/// For a node of a chain of 12 validators, which dials the given ones.
fn settings(peers: &[(u16, SocketAddr)]) -> Settings {
    let peer = |&(id, address): &(u16, SocketAddr)| PeerConfig {
        validator: ValidatorId(id),
        address: format!("localhost:{}", address.port()).parse().unwrap(),
        region: None,
        delay: Duration::ZERO,
    };
    Settings {
        chain: ChainId([1; 32]),
        validators: (0..12).map(|id| key(id).public_key()).collect(),
        listen: ([127, 0, 0, 1], 0).into(),
        peers: peers.iter().map(peer).collect(),
        frame_limits_bytes: [FRAME_LIMIT; 3],
    }
}

async fn try_start(id: Option<u16>, settings: Settings) -> anyhow::Result<Node> {
    let (sender, events) = mpsc::unbounded_channel();
    let sink = Box::new(move |event| drop(sender.send(event)));
    let (key, metrics) = (id.map(key), Metrics::new()?.network);
    let supervisor = Supervisor::default();
    let network = Network::start(settings, key.as_ref(), sink, metrics, &supervisor);
    Ok(Node { network: network.await?, events })
}

async fn start(id: Option<u16>, settings: Settings) -> Node {
    try_start(id, settings).await.unwrap()
}

/// Validators 0 and 1, connected. `change` edits the settings of 1, which dials.
async fn pair(change: impl FnOnce(&mut Settings)) -> (Node, Node) {
    let mut first = start(Some(0), settings(&[])).await;
    let mut dialing = settings(&[(0, first.network.address)]);
    change(&mut dialing);
    let mut second = start(Some(1), dialing).await;
    assert_eq!((first.up().await, second.up().await), (validator(1), validator(0)));
    (first, second)
}

impl Node {
    async fn next<T>(&mut self, pick: impl Fn(NetworkEvent) -> Option<T>) -> T {
        loop {
            if let Some(found) = pick(timeout(PATIENCE, self.events.recv()).await.unwrap().unwrap())
            {
                return found;
            }
        }
    }

    async fn up(&mut self) -> Peer {
        self.next(|event| if let NetworkEvent::Up(peer) = event { Some(peer) } else { None }).await
    }

    async fn down(&mut self) -> String {
        let reason = |event| if let NetworkEvent::Down(_, why) = event { Some(why) } else { None };
        format!("{:#}", self.next(reason).await)
    }

    async fn frame(&mut self) -> Frame {
        self.next(|event| if let NetworkEvent::Frame(frame) = event { Some(frame) } else { None })
            .await
    }

    fn send(&self, to: Peer, lane: Lane, bytes: Vec<u8>) {
        self.network.send([to], lane, &bytes.into());
    }
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap();
}

#[tokio::test]
async fn frames_of_any_size_arrive_whole_on_their_lane() {
    let (mut receiver, sender) = pair(|_| {}).await;
    for lane in Lane::ALL {
        for size in [1, pacing::CHUNK_BYTES - 9, pacing::CHUNK_BYTES, 100_001, FRAME_LIMIT] {
            let bytes: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
            sender.send(validator(0), lane, bytes.clone());
            let frame = receiver.frame().await;
            assert!((frame.peer, frame.lane, frame.bytes) == (validator(1), lane, bytes));
        }
    }
}

#[tokio::test]
async fn a_delayed_link_keeps_order_and_never_delivers_early() {
    let delay = Duration::from_millis(400);
    let (mut receiver, sender) = pair(|settings| settings.peers[0].delay = delay).await;
    let sent = Instant::now();
    // Delayed one after another, these would outlast the test's patience.
    let frames = (0..1000u32).map(|number| number.to_le_bytes().to_vec());
    frames.clone().for_each(|bytes| sender.send(validator(0), Lane::Consensus, bytes));
    let receive = async {
        for bytes in frames {
            assert_eq!(receiver.frame().await.bytes, bytes);
            assert!(sent.elapsed() >= delay);
        }
    };
    timeout(PATIENCE, receive).await.unwrap();
}

#[tokio::test]
async fn a_peer_that_stops_reading_costs_a_bounded_queue_and_blocks_no_other_lane_or_peer() {
    let (mut stuck, mut sender) = pair(|_| {}).await;
    let mut other = start(Some(2), settings(&[(1, sender.network.address)])).await;
    sender.up().await;
    sender.send(validator(0), Lane::Sync, vec![0; FRAME_LIMIT]);
    let unhandled = stuck.frame().await;
    for number in 1..=200 {
        sender.send(validator(0), Lane::Sync, vec![number; FRAME_LIMIT / 2]);
        tokio::task::yield_now().await;
        assert!(sender.network.backlog_bytes(validator(0), Lane::Sync).unwrap() <= 2 * FRAME_LIMIT);
    }
    assert!(sender.network.metrics.lane(Lane::Sync).dropped_frames.get() > 190);

    sender.send(validator(0), Lane::Consensus, b"vote".into());
    assert_eq!(stuck.frame().await.bytes, b"vote");
    sender.send(validator(2), Lane::Sync, b"blocks".into());
    assert_eq!(other.frame().await.bytes, b"blocks");

    drop(unhandled);
    while stuck.frame().await.bytes[0] != 200 {}
}

#[tokio::test]
async fn an_oversized_frame_ends_the_connection_and_the_peer_may_come_back() {
    let (mut receiver, mut sender) = pair(|_| {}).await;
    sender.send(validator(0), Lane::Transactions, vec![0; FRAME_LIMIT + 1]);
    let reason = receiver.down().await;
    assert!(reason.contains(&format!("the limit is {FRAME_LIMIT}")), "{reason}");
    sender.up().await;
    sender.send(validator(0), Lane::Transactions, b"small".into());
    assert_eq!(receiver.frame().await.bytes, b"small");
}

#[tokio::test]
async fn reconnecting_does_not_renew_a_validators_budget() {
    let (mut receiver, mut sender) = pair(|_| {}).await;
    let mut unhandled = Vec::new();
    for _ in 0..budget::MAX_UNHANDLED_FRAMES {
        sender.send(validator(0), Lane::Sync, b"early".into());
        unhandled.push(receiver.frame().await);
    }
    sender.send(validator(0), Lane::Transactions, vec![0; FRAME_LIMIT + 1]);
    sender.up().await;
    sender.send(validator(0), Lane::Sync, b"over budget".into());
    for _ in 0..10 {
        sender.send(validator(0), Lane::Consensus, b"vote".into());
        assert_eq!(receiver.frame().await.bytes, b"vote");
    }
    unhandled.pop();
    assert_eq!(receiver.frame().await.bytes, b"over budget");
}

#[tokio::test]
async fn idle_callers_do_not_keep_a_validator_out() {
    let hub = start(Some(0), settings(&[])).await;
    let mut idle = Vec::new();
    for _ in 0..lobby::MAX_HANDSHAKES {
        idle.push(tokio::net::TcpStream::connect(hub.network.address).await.unwrap());
    }
    // One attempt, with no retry that could outlast the idle callers.
    let dialer = Dialer::new(&transport::keypair(Some(&key(1))).unwrap()).unwrap();
    dialer.dial(&hub.network.address.into()).await.unwrap();
}

#[tokio::test]
async fn validators_are_known_by_key_and_listed_in_numeric_order_before_followers() {
    let mut hub = start(Some(0), settings(&[])).await;
    let mut callers = Vec::new();
    for id in [None, Some(10), Some(2), Some(11), Some(1)] {
        callers.push(start(id, settings(&[(0, hub.network.address)])).await);
        hub.up().await;
    }
    let validators = [1, 2, 10, 11].map(validator);
    assert_eq!(hub.network.peers(), [&validators[..], &[Peer::Follower(0)]].concat());
}

#[tokio::test]
async fn a_node_with_another_key_or_another_genesis_is_never_a_peer() {
    let mut listener = start(Some(0), settings(&[])).await;
    let address = listener.network.address;
    let other_chain = Settings { chain: ChainId([2; 32]), ..settings(&[(0, address)]) };
    for settings in [other_chain, settings(&[(5, address)])] {
        let mut node = start(Some(5), settings).await;
        let mut misled = start(Some(1), self::settings(&[(3, address)])).await;
        let refused = &listener.network.metrics.refused_connections;
        let before = refused.get();
        until(|| refused.get() >= before + 4).await;
        assert!(node.events.try_recv().is_err() && misled.events.try_recv().is_err());
    }
    assert!(listener.events.try_recv().is_err());
}

#[tokio::test]
async fn followers_past_the_limit_are_refused_and_validators_still_get_in() {
    let hub = start(Some(0), settings(&[])).await;
    let mut callers = Vec::new();
    for _ in 0..connect::MAX_FOLLOWERS + 2 {
        callers.push(start(None, settings(&[(0, hub.network.address)])).await);
    }
    until(|| hub.network.metrics.refused_connections.get() >= 2).await;
    let _validator = start(Some(1), settings(&[(0, hub.network.address)])).await;
    until(|| hub.network.is_connected(validator(1))).await;
    until(|| hub.network.peers().len() > connect::MAX_FOLLOWERS).await;
    assert_eq!(hub.network.peers().len(), connect::MAX_FOLLOWERS + 1);
}

#[tokio::test]
async fn validators_that_dial_each_other_at_once_settle_on_one_working_connection() {
    let mut nodes = [start(Some(0), settings(&[])).await, start(Some(1), settings(&[])).await];
    for (from, to) in [(0, 1), (1, 0)] {
        let dialer = Dialer::new(&transport::keypair(Some(&key(from))).unwrap()).unwrap();
        let target = settings(&[(to, nodes[usize::from(to)].network.address)]).peers.remove(0);
        tokio::spawn(nodes[usize::from(from)].network.clone().keep_dialing(dialer, target));
    }
    // A frame may be lost with the connection that gives way.
    let repeat = |network: Arc<Network>| async move {
        loop {
            network.send(network.peers(), Lane::Consensus, &Bytes::from_static(b"hello"));
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    nodes.iter().for_each(|node| drop(tokio::spawn(repeat(node.network.clone()))));
    for node in &mut nodes {
        for _ in 0..20 {
            assert_eq!(node.frame().await.bytes, b"hello");
        }
    }
}

#[tokio::test]
async fn a_port_that_another_node_listens_on_is_refused() {
    let first = start(Some(0), settings(&[])).await;
    let second = try_start(Some(1), Settings { listen: first.network.address, ..settings(&[]) });
    let error = format!("{:#}", second.await.err().unwrap());
    assert!(error.contains("listen.peer") && error.contains("in use"), "{error}");
}

/// Gives fixed bytes, and swallows what is written.
struct Script(Cursor<Vec<u8>>);

impl AsyncRead for Script {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<std::io::Result<usize>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Script {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<std::io::Result<usize>> {
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        self.poll_flush(cx)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_lane_gives_back_its_frames_and_then_nothing_over_the_limit(
        lane in 0..4u8,
        frames in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..=100), 0..5),
        noise in prop::collection::vec(prop_oneof![Just(0), any::<u8>()], 0..200),
    ) {
        let chain = ChainId([1; 32]);
        let mut bytes = codec::encode(&(1u32, chain, lane));
        for frame in &frames {
            bytes.extend((frame.len() as u32).to_le_bytes().iter().chain(frame));
        }
        let read = futures::executor::block_on(async {
            let script = Script(Cursor::new([bytes, noise].concat()));
            let mut receiver = wire::Receiver::greeted(script, chain).await.ok()?;
            let mut read = Vec::new();
            while let Ok(length) = receiver.length(100).await
                && let Ok(frame) = receiver.bytes(length).await
            {
                read.push(frame);
            }
            Some(read)
        });
        prop_assert_eq!(read.is_some(), lane < 3);
        if let Some(read) = read {
            prop_assert!(read.starts_with(&frames) && read.iter().all(|frame| frame.len() <= 100));
        }
    }
}
