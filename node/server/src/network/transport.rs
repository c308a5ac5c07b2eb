//! libp2p's TCP, Noise and yamux, used without a swarm: each link owns its connection and streams.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Context;
use futures::{StreamExt, future::BoxFuture};
use libp2p::{
    Multiaddr, PeerId, Transport as _,
    core::{
        Endpoint,
        muxing::StreamMuxerBox,
        transport::{Boxed, DialOpts, ListenerId, PortUse, TransportEvent},
        upgrade::Version,
    },
    identity::{self, Keypair},
    multiaddr::Protocol,
    noise, tcp, yamux,
};
use sotto_types::{PublicKey, SigningKey};

use crate::{home::HostPort, sync::Lock};

pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

/// yamux lets a connection's receive windows grow to 1 GiB, less 256 KiB for each stream that is
/// allowed, and libp2p does not expose that limit. Allowing this many streams leaves 4 MiB to
/// grow into. A link closes when its peer opens more streams than there are lanes.
const YAMUX_STREAMS: usize = 4096 - 16;

/// An encrypted connection, and who is at its other end.
pub(super) type Connection = (PeerId, StreamMuxerBox);

#[derive(Clone)]
pub(super) struct Dialer(Arc<Mutex<Boxed<Connection>>>);

pub(super) struct Listener {
    transport: Boxed<Connection>,
    pub address: SocketAddr,
}

/// A validator is known by its genesis key. Anyone else gets a new key each time.
pub(super) fn keypair(key: Option<&SigningKey>) -> anyhow::Result<Keypair> {
    Ok(match key {
        Some(key) => Keypair::ed25519_from_bytes(*key.seed())?,
        None => Keypair::generate_ed25519(),
    })
}

pub(super) fn peer_id(key: &PublicKey) -> anyhow::Result<PeerId> {
    let key = identity::ed25519::PublicKey::try_from_bytes(&key.0)
        .with_context(|| format!("the validator key {key} is not an Ed25519 public key"))?;
    Ok(identity::PublicKey::from(key).to_peer_id())
}

fn transport(keypair: &Keypair) -> anyhow::Result<Boxed<Connection>> {
    let mut yamux = yamux::Config::default();
    yamux.set_max_num_streams(YAMUX_STREAMS);
    Ok(tcp::tokio::Transport::new(tcp::Config::new().nodelay(true))
        .upgrade(Version::V1)
        .authenticate(noise::Config::new(keypair)?)
        .multiplex(yamux)
        .timeout(HANDSHAKE_TIMEOUT)
        .boxed())
}

fn multiaddr(address: SocketAddr) -> Multiaddr {
    Multiaddr::from(address.ip()).with(Protocol::Tcp(address.port()))
}

fn socket_address(address: &Multiaddr) -> Option<SocketAddr> {
    match address.iter().collect::<Vec<_>>()[..] {
        [Protocol::Ip4(ip), Protocol::Tcp(port)] => Some((ip, port).into()),
        [Protocol::Ip6(ip), Protocol::Tcp(port)] => Some((ip, port).into()),
        _ => None,
    }
}

impl Dialer {
    pub fn new(keypair: &Keypair) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(Mutex::new(transport(keypair)?))))
    }

    /// Looks the name up each time, because a restarted container may have a new address.
    pub async fn dial(&self, address: &HostPort) -> io::Result<Connection> {
        let mut failure = io::Error::other("the name has no address");
        for address in tokio::net::lookup_host(address.as_str()).await? {
            let options = DialOpts { role: Endpoint::Dialer, port_use: PortUse::New };
            let dialing = self.0.locked().dial(multiaddr(address), options);
            match dialing.map_err(io::Error::other)?.await {
                Ok(connection) => return Ok(connection),
                // Its message already holds those of its causes.
                Err(error) => failure = io::Error::other(error.to_string()),
            }
        }
        Err(failure)
    }
}

impl Listener {
    pub async fn bind(keypair: &Keypair, mut address: SocketAddr) -> anyhow::Result<Self> {
        // libp2p listens with SO_REUSEPORT, and would silently share a port with another node.
        drop(std::net::TcpListener::bind(address)?);
        let mut transport = transport(keypair)?;
        transport.listen_on(ListenerId::next(), multiaddr(address))?;
        if address.port() == 0 {
            let bound = transport.select_next_some().await.into_new_address();
            let bound = bound.as_ref().and_then(socket_address).context("no port was given")?;
            address.set_port(bound.port());
        }
        Ok(Self { transport, address })
    }

    /// The next caller's address, and the handshake to run if it is welcome.
    pub async fn accept(&mut self) -> (SocketAddr, BoxFuture<'static, io::Result<Connection>>) {
        loop {
            match self.transport.select_next_some().await {
                TransportEvent::Incoming { upgrade, send_back_addr, .. } => {
                    if let Some(caller) = socket_address(&send_back_addr) {
                        return (caller, upgrade);
                    }
                }
                TransportEvent::ListenerError { error, .. } => {
                    tracing::warn!(%error, "cannot accept a peer's connection");
                }
                _ => {}
            }
        }
    }
}
