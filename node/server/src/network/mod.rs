//! Frames between nodes, over libp2p.
//!
//! Each pair of nodes has one connection, on which each [`Lane`] has its own streams, queue and
//! allowance. Sending never waits and may lose frames; the replica copes with loss.

mod budget;
mod connect;
mod delay;
mod link;
mod lobby;
mod outbox;
mod pacing;
#[cfg(test)]
mod tests;
mod transport;
mod wire;

use std::{
    collections::{BTreeMap, HashMap},
    net::SocketAddr,
    sync::{Arc, Mutex, atomic::AtomicU64},
    time::Instant,
};

use anyhow::Context;
pub(crate) use budget::Allowance;
use bytes::Bytes;
use libp2p::PeerId;
use sotto_replica::{Lane, Peer};
use sotto_types::{ChainId, PublicKey, SigningKey, ValidatorId};
use tokio::sync::watch;

use self::{
    budget::Budget,
    delay::Delayed,
    link::Link,
    transport::{Dialer, Listener},
};
use crate::{
    home::PeerConfig,
    metrics::NetworkMetrics,
    sync::{Lock, Supervisor},
};

pub(crate) struct Settings {
    pub chain: ChainId,
    /// In the order of the genesis.
    pub validators: Vec<PublicKey>,
    pub listen: SocketAddr,
    pub peers: Vec<PeerConfig>,
    /// In the order of [`Lane::ALL`].
    pub frame_limits_bytes: [usize; Lane::ALL.len()],
}

pub(crate) enum NetworkEvent {
    Up(Peer),
    Down(Peer, anyhow::Error),
    Frame(Frame),
}

pub(crate) struct Frame {
    pub peer: Peer,
    pub lane: Lane,
    pub bytes: Vec<u8>,
    /// To be kept until the frame has been handled.
    pub allowance: Allowance,
}

/// Takes the network's events. It must not block, or call the network.
pub(crate) type Sink = Box<dyn Fn(NetworkEvent) + Send + Sync>;

pub(crate) struct Network {
    /// Where it listens.
    pub address: SocketAddr,
    settings: Settings,
    me: Option<ValidatorId>,
    validators: HashMap<PeerId, ValidatorId>,
    /// One for each validator, across all its connections.
    budgets: Vec<Arc<Budget>>,
    links: Mutex<BTreeMap<Peer, Connected>>,
    /// Signalled when a link goes down.
    changes: watch::Sender<()>,
    next_follower: AtomicU64,
    delay_line: crossbeam_channel::Sender<Delayed>,
    sink: Sink,
    metrics: NetworkMetrics,
}

struct Connected {
    link: Arc<Link>,
    since: Instant,
    is_dialed_by_lower: bool,
}

impl Network {
    /// Listens and dials on the current runtime, for as long as that lives. A follower has no `key`.
    pub async fn start(
        settings: Settings,
        key: Option<&SigningKey>,
        sink: Sink,
        metrics: NetworkMetrics,
        supervisor: &Supervisor,
    ) -> anyhow::Result<Arc<Self>> {
        let keypair = transport::keypair(key)?;
        let validators: HashMap<_, _> = (settings.validators.iter().zip(0..))
            .map(|(key, id)| Ok((transport::peer_id(key)?, ValidatorId(id))))
            .collect::<anyhow::Result<_>>()?;
        let listener = Listener::bind(&keypair, settings.listen).await.with_context(|| {
            format!("cannot listen for peers on {} (listen.peer in config.toml)", settings.listen)
        })?;
        let dialer = Dialer::new(&keypair)?;
        let (delay_line, arrivals) = crossbeam_channel::unbounded();
        supervisor.thread("link delay", move || delay::run(&arrivals))?;
        let network = Arc::new(Self {
            address: listener.address,
            me: validators.get(&keypair.public().to_peer_id()).copied(),
            budgets: validators
                .iter()
                .map(|_| Budget::validator(settings.frame_limits_bytes))
                .collect(),
            settings,
            validators,
            links: Mutex::default(),
            changes: watch::Sender::new(()),
            next_follower: AtomicU64::new(0),
            delay_line,
            sink,
            metrics,
        });
        supervisor
            .task("peer listener", network.clone().keep_accepting(listener, supervisor.clone()));
        for peer in network.settings.peers.iter().filter(|peer| Some(peer.validator) != network.me)
        {
            supervisor.task("dialer", network.clone().keep_dialing(dialer.clone(), peer.clone()));
        }
        Ok(network)
    }

    /// Sends `frame` to each of `peers` that is connected.
    pub fn send(&self, peers: impl IntoIterator<Item = Peer>, lane: Lane, frame: &Bytes) {
        let now = Instant::now();
        for link in peers.into_iter().filter_map(|peer| self.link(peer)) {
            if link.delay.is_zero() {
                link.enqueue(lane, frame.clone());
            } else {
                let (due, frame) = (now + link.delay, frame.clone());
                // The delay line ends early only by a panic, which is stopping the node.
                let _ = self.delay_line.send(Delayed { due, link, lane, frame });
            }
        }
    }

    /// Validators in order, then followers.
    pub fn peers(&self) -> Vec<Peer> {
        self.links.locked().keys().copied().collect()
    }

    pub fn is_connected(&self, peer: Peer) -> bool {
        self.links.locked().contains_key(&peer)
    }

    /// The bytes that wait to be sent to `peer`, if it is connected.
    pub fn backlog_bytes(&self, peer: Peer, lane: Lane) -> Option<usize> {
        self.link(peer).map(|link| link.lane(lane).outbox.bytes())
    }

    fn link(&self, peer: Peer) -> Option<Arc<Link>> {
        self.links.locked().get(&peer).map(|connected| connected.link.clone())
    }
}
