//! From frames to checked messages. Signatures take time, so each lane has a thread for them, and
//! followers, who may be anyone, share another.

use std::sync::Arc;

use anyhow::ensure;
use crossbeam_channel::{Sender, unbounded};
use sotto_replica::{Chain, Event, Gate, Inbound, Lane, Message, Peer};
use sotto_types::codec;

use super::{Inbox, Input, turns::in_turns};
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
        let work = move || {
            in_turns(frames, |frame: &Frame| frame.peer)
                .for_each(|frame| pass(frame, &mut gate, &inbox, &metrics))
        };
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
    match check(frame.peer, frame.lane, &frame.bytes, gate) {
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

fn check(peer: Peer, lane: Lane, bytes: &[u8], gate: &mut Gate) -> anyhow::Result<Inbound> {
    let message: Message = codec::decode(bytes)?;
    ensure!(message.lane() == lane, "it is on the wrong lane");
    Ok(gate.check(peer, message)?)
}

fn log_peer(peer: Peer, news: &str) {
    match peer {
        Peer::Validator(id) => tracing::info!(validator = id.0, "peer {news}"),
        Peer::Follower(number) => tracing::debug!(follower = number, "peer {news}"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
    use sotto_ledger::{Genesis, Ledger, Parameters, Validator};
    use sotto_replica::{Command, Recovered, Replica, Sequence};
    use sotto_types::{Signer, SigningKey, Timestamp, ValidatorId, Weight};

    use super::*;

    const SENDER: Peer = Peer::Validator(ValidatorId(0));

    /// The frames of a lone validator's first round: its proposal and its votes.
    fn first_round() -> (Arc<Chain>, Vec<Vec<u8>>) {
        let key = SigningKey::from_seed(&[1; 32]);
        let validators = vec![Validator { key: key.public_key(), weight: Weight(1) }];
        let (backend, start) = ("plaintext".parse().unwrap(), Timestamp(0));
        let dealt = Genesis::deal(
            start,
            backend,
            Parameters::default(),
            validators,
            vec![],
            &mut rand::rng(),
        );
        let (Genesis { chain: spec, .. }, dealt) = dealt.unwrap();
        let chain =
            Arc::new(Chain::new(&spec, spec.decryptor(&dealt.decryption_key).unwrap()).unwrap());
        let identity = chain.identity(Arc::new(key), &dealt.secret_keys[0]).ok();
        let fresh =
            Recovered { ledger: Ledger::new(&[]), tip: chain.genesis.clone(), journal: vec![] };
        let (mut replica, _) = Replica::start(chain.clone(), identity, fresh, start);
        let now = start + spec.parameters.idle_interval();
        let events = [Event::Tick, Event::Journaled(Sequence(1)), Event::Journaled(Sequence(2))];
        let commands = events.into_iter().flat_map(|event| replica.handle(now, event));
        let frames = commands.filter_map(|command| match command {
            Command::Send { message, .. } => Some(codec::encode(&message)),
            _ => None,
        });
        (chain, frames.collect())
    }

    #[test]
    fn a_signed_message_passes_only_unchanged_on_its_lane_and_from_a_validator() {
        let (chain, frames) = first_round();
        let passes = |peer, lane, bytes: &[u8]| {
            check(peer, lane, bytes, &mut Gate::new(chain.clone())).is_ok()
        };
        assert_eq!(frames.len(), 3);
        for frame in &frames {
            assert!(passes(SENDER, Lane::Consensus, frame));
            assert!(!passes(SENDER, Lane::Sync, frame));
            assert!(!passes(Peer::Follower(0), Lane::Consensus, frame));
        }
        let seeded = ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 2000,
            ..Default::default()
        };
        proptest!(seeded, |((which, place) in any::<(Index, Index)>(), flip in 1..=u8::MAX)| {
            let mut frame = which.get(&frames).clone();
            prop_assert!(!passes(SENDER, Lane::Consensus, &frame[..place.index(frame.len())]));
            *place.get_mut(&mut frame) ^= flip;
            prop_assert!(!passes(SENDER, Lane::Consensus, &frame));
        });
    }
}
