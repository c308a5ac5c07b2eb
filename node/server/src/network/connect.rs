//! Dialing validators, accepting callers, and keeping one connection to each peer.

use std::{
    net::IpAddr,
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use futures::FutureExt;
use libp2p::{
    PeerId,
    core::{Endpoint, muxing::StreamMuxerBox},
};
use sotto_replica::{Lane, Peer};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{
    Connected, Network, NetworkEvent,
    budget::Budget,
    link::{Link, LinkLane, Streams},
    lobby::Lobby,
    transport::{Dialer, HANDSHAKE_TIMEOUT, Listener},
};
use crate::{
    home::PeerConfig,
    limit::Slots,
    sync::{Lock, Supervisor},
};

pub(super) const MAX_FOLLOWERS: usize = 32;
const MAX_FOLLOWERS_PER_HOST: usize = 8;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(2);
/// Connections that open this close together are two validators calling each other at once.
const COLLISION: Duration = Duration::from_secs(2);

impl Network {
    /// Both sides dial, so a link needs only one reachable end, and a restarted node is back at once.
    pub(super) async fn keep_dialing(self: Arc<Self>, dialer: Dialer, target: PeerConfig) {
        let (peer, address) = (Peer::Validator(target.validator), &target.address);
        let (mut retry, mut last_complaint) = (FIRST_RETRY, String::new());
        let mut changes = self.changes.subscribe();
        // The sender lives as long as `self`.
        while changes.wait_for(|()| !self.is_connected(peer)).await.is_ok() {
            let started = Instant::now();
            let attempt = async {
                let (id, muxer) = contain(dialer.dial(address)).await??;
                let answered = self.validators.get(&id);
                ensure!(answered == Some(&target.validator), "another key answers there");
                let budget = self.budgets[target.validator.index()].clone();
                self.serve(peer, budget, self.greet(muxer).await?, Endpoint::Dialer).await;
                Ok(())
            };
            let complaint = attempt.await.err().map(|error| format!("{error:#}"));
            if let Some(reason) = complaint.as_ref().filter(|new| **new != last_complaint) {
                let validator = target.validator.0;
                tracing::info!(validator, %address, reason, "cannot reach a validator; will retry");
            }
            last_complaint = complaint.unwrap_or_default();
            if last_complaint.is_empty() && started.elapsed() > LAST_RETRY {
                retry = FIRST_RETRY;
            }
            sleep(retry.mul_f64(rand::random_range(0.5..1.0))).await;
            retry = (2 * retry).min(LAST_RETRY);
        }
    }

    pub(super) async fn keep_accepting(self: Arc<Self>, mut listener: Listener, tasks: Supervisor) {
        let mut lobby = Lobby::default();
        let followers = Arc::new(Slots::new(MAX_FOLLOWERS, MAX_FOLLOWERS_PER_HOST));
        loop {
            let (caller, handshake) = listener.accept().await;
            let turned_out = lobby.enter(caller.ip());
            let (network, followers) = (self.clone(), followers.clone());
            tasks.task("peer connection", async move {
                let welcome = async {
                    let (id, muxer) = contain(handshake).await??;
                    let (peer, budget) = network.identify(&id, caller.ip(), &followers)?;
                    anyhow::Ok((peer, budget, network.greet(muxer).await?))
                };
                let welcomed = tokio::select! {
                    welcomed = welcome => welcomed,
                    _ = turned_out => Err(anyhow!("too many handshakes are in progress")),
                };
                match welcomed {
                    Ok((peer, budget, streams)) => network.serve(peer, budget, streams, Endpoint::Listener).await,
                    // Strangers must not be able to fill the log.
                    Err(reason) => {
                        network.metrics.refused_connections.inc();
                        tracing::debug!(%caller, reason = format!("{reason:#}"), "refused a caller");
                    }
                }
            });
        }
    }

    fn identify(
        &self,
        id: &PeerId,
        caller: IpAddr,
        followers: &Slots,
    ) -> anyhow::Result<(Peer, Arc<Budget>)> {
        if let Some(&validator) = self.validators.get(id) {
            ensure!(self.me != Some(validator), "it has our own key");
            return Ok((Peer::Validator(validator), self.budgets[validator.index()].clone()));
        }
        let place = followers.take(caller).context("too many followers")?;
        let number = self.next_follower.fetch_add(1, Ordering::Relaxed);
        Ok((Peer::Follower(number), Budget::follower(self.settings.frame_limits_bytes, place)))
    }

    async fn greet(&self, muxer: StreamMuxerBox) -> anyhow::Result<Streams> {
        let streams = timeout(HANDSHAKE_TIMEOUT, Streams::open(muxer, self.settings.chain));
        contain(streams).await?.context("it sent no greeting")?
    }

    /// Runs a connection until it ends, unless a better one to the same peer exists.
    async fn serve(&self, peer: Peer, budget: Arc<Budget>, streams: Streams, role: Endpoint) {
        let (delay, is_dialed_by_lower) = match peer {
            Peer::Validator(id) => (
                self.settings
                    .peers
                    .iter()
                    .find(|entry| entry.validator == id)
                    .map(|entry| entry.delay),
                role.is_dialer() == (self.me < Some(id)),
            ),
            Peer::Follower(_) => (None, true),
        };
        let lanes = Lane::ALL.map(|lane| {
            LinkLane::new(self.settings.frame_limits_bytes[lane as usize], self.metrics.lane(lane))
        });
        let delay = delay.unwrap_or_default();
        let link = Arc::new(Link { peer, delay, lanes, budget, replaced: Notify::new() });
        let since = Instant::now();
        if !self.attach(Connected { link: link.clone(), since, is_dialed_by_lower }) {
            return;
        }
        let (Ok(reason) | Err(reason)) = contain(link.run(streams, &self.sink)).await;
        let mut links = self.links.locked();
        if links.get(&peer).is_some_and(|current| Arc::ptr_eq(&current.link, &link)) {
            links.remove(&peer);
            (self.sink)(NetworkEvent::Down(peer, reason));
            drop(links);
            self.changes.send_replace(());
        }
    }

    /// In a collision both ends keep the connection that the lower-numbered validator dialed. At
    /// other times the new one wins: the peer would not have called if the old one worked.
    fn attach(&self, new: Connected) -> bool {
        let (peer, mut links) = (new.link.peer, self.links.locked());
        if let Some(old) = links.get(&peer) {
            let is_collision = new.since.saturating_duration_since(old.since) < COLLISION;
            if is_collision && old.is_dialed_by_lower && !new.is_dialed_by_lower {
                return false;
            }
            old.link.replaced.notify_one();
            (self.sink)(NetworkEvent::Down(peer, anyhow!("it connected again")));
        }
        links.insert(peer, new);
        (self.sink)(NetworkEvent::Up(peer));
        true
    }
}

/// A panic over a peer's bytes is printed and ends that connection alone: no peer may stop a node.
async fn contain<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|_| anyhow!("handling its bytes panicked"))
}
