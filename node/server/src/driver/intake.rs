//! From frames to checked messages. Signatures take time, so each lane has a thread for them, and
//! followers, who may be anyone, share another.

use std::sync::Arc;

use anyhow::ensure;
use crossbeam_channel::{Sender, unbounded};
use sotto_replica::{Chain, Event, Gate, Inbound, Lane, Message, Peer};
use sotto_types::codec;

use super::{Inbox, Input};
use crate::{
    metrics::{Metrics, lane_label},
    network::{Frame, NetworkEvent, Sink},
    sync::Supervisor,
};

/// The threads end when the sink is dropped.
pub(crate) fn start(
    chain: &Arc<Chain>,
    inbox: &Inbox,
    metrics: &Arc<Metrics>,
    supervisor: &Supervisor,
) -> anyhow::Result<Sink> {
    let start = |name| -> anyhow::Result<Sender<Frame>> {
        let (mut gate, inbox, metrics) = (Gate::new(chain.clone()), inbox.clone(), metrics.clone());
        let (sender, frames) = unbounded();
        let work = move || frames.iter().for_each(|frame| pass(frame, &mut gate, &inbox, &metrics));
        supervisor.thread(name, work).map(|()| sender)
    };
    let lanes = [start("vote intake")?, start("gossip intake")?, start("sync intake")?];
    let (followers, inbox) = (start("follower intake")?, inbox.clone());
    Ok(Box::new(move |event| match event {
        NetworkEvent::Up(peer) => {
            log_peer(peer, "connected");
            inbox.event(Event::PeerUp(peer));
        }
        NetworkEvent::Down(peer, reason) => {
            log_peer(peer, &format!("disconnected: {reason:#}"));
            inbox.event(Event::PeerDown(peer));
        }
        NetworkEvent::Frame(frame) if frame.peer.is_validator() => {
            drop(lanes[frame.lane as usize].send(frame))
        }
        NetworkEvent::Frame(frame) => drop(followers.send(frame)),
    }))
}

fn pass(frame: Frame, gate: &mut Gate, inbox: &Inbox, metrics: &Metrics) {
    match check(&frame, gate) {
        Ok(message) if frame.lane == Lane::Consensus => {
            inbox.urgent(Input::Message(message, frame.allowance))
        }
        Ok(message) => inbox.bulk(Input::Message(message, frame.allowance)),
        Err(reason) => {
            let rejected = metrics.rejected_messages.with_label_values(&[lane_label(frame.lane)]);
            rejected.inc();
            // A peer that keeps at it must not fill the log.
            if rejected.get().is_power_of_two() {
                tracing::warn!(peer = %frame.peer, %reason, so_far = rejected.get(), "rejected a message");
            }
        }
    }
}

fn check(frame: &Frame, gate: &mut Gate) -> anyhow::Result<Inbound> {
    let message: Message = codec::decode(&frame.bytes)?;
    ensure!(message.lane() == frame.lane, "it is on the wrong lane");
    Ok(gate.check(frame.peer, message)?)
}

fn log_peer(peer: Peer, news: &str) {
    match peer {
        Peer::Validator(id) => tracing::info!(validator = id.0, "peer {news}"),
        Peer::Follower(number) => tracing::debug!(follower = number, "peer {news}"),
    }
}
