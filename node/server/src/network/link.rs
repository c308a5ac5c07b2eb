//! One connection to one peer: a stream for each lane in each direction.

use std::{
    future::poll_fn,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use libp2p::core::muxing::{StreamMuxerBox, StreamMuxerExt, SubstreamBox};
use sotto_replica::{Lane, Peer};
use sotto_types::ChainId;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

use super::{
    Frame, NetworkEvent, Sink,
    outbox::Outbox,
    wire::{Receiver, Sender},
};
use crate::{limit::Rate, metrics::LaneMetrics};

/// A peer whose consensus lane delivers nothing for this long, not even a heartbeat, is gone.
const SILENCE: Duration = Duration::from_secs(10);
/// How many of one peer's frames on one lane may await handling, however small they are.
const MAX_UNHANDLED_FRAMES: usize = 32;
const VALIDATOR_BYTES_PER_SECOND: f64 = 64e6;
const FOLLOWER_BYTES_PER_SECOND: f64 = 4e6;
/// Counted against the rate for each frame, since handling a small one is not free.
const FRAME_COST_BYTES: usize = 4096;

pub(super) struct Link {
    pub peer: Peer,
    /// Emulated distance.
    pub delay: Duration,
    pub lanes: [LinkLane; Lane::ALL.len()],
    /// Signalled when a newer connection to the same peer takes over.
    pub replaced: Notify,
}

pub(super) struct LinkLane {
    pub outbox: Outbox,
    pub metrics: LaneMetrics,
    frame_limit_bytes: usize,
}

/// A frame's part of its sender's allowance. The peer is not read while its allowance is used up,
/// so a flood slows only its source.
pub(crate) struct Allowance {
    _permit: OwnedSemaphorePermit,
}

/// A connection on which both sides have greeted each other.
pub(super) struct Streams {
    pub muxer: StreamMuxerBox,
    pub senders: Vec<Sender<SubstreamBox>>,
    pub receivers: Vec<Receiver<SubstreamBox>>,
}

impl Streams {
    pub async fn open(mut muxer: StreamMuxerBox, chain: ChainId) -> anyhow::Result<Self> {
        let mut senders = Vec::new();
        for lane in Lane::ALL {
            let stream = poll_fn(|cx| muxer.poll_outbound_unpin(cx)).await?;
            senders.push(drive(&mut muxer, Sender::greet(stream, chain, lane)).await?);
        }
        let mut receivers: Vec<Receiver<_>> = Vec::new();
        for _ in Lane::ALL {
            let stream = poll_fn(|cx| muxer.poll_inbound_unpin(cx)).await;
            let stream = stream.context("it hung up before its greeting")?;
            let new = drive(&mut muxer, Receiver::greeted(stream, chain)).await?;
            ensure!(receivers.iter().all(|old| old.lane != new.lane), "it opened a lane twice");
            receivers.push(new);
        }
        Ok(Self { muxer, senders, receivers })
    }
}

/// Streams move only while their muxer is polled.
async fn drive<T>(
    muxer: &mut StreamMuxerBox,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let mut work = pin!(work);
    loop {
        tokio::select! {
            biased;
            result = &mut work => return result,
            event = poll_fn(|cx| muxer.poll_unpin(cx)) => event?,
        };
    }
}

impl LinkLane {
    pub fn new(frame_limit_bytes: usize, metrics: LaneMetrics) -> Self {
        Self { outbox: Outbox::new(2 * frame_limit_bytes), metrics, frame_limit_bytes }
    }
}

impl Link {
    pub fn lane(&self, lane: Lane) -> &LinkLane {
        &self.lanes[lane as usize]
    }

    pub fn enqueue(&self, lane: Lane, frame: Bytes) {
        let lane = self.lane(lane);
        lane.metrics.dropped_frames.inc_by(lane.outbox.push(frame));
    }

    /// Carries frames until the connection ends, and gives the reason.
    pub async fn run(&self, streams: Streams, sink: &Sink) -> anyhow::Error {
        let Streams { mut muxer, senders, receivers } = streams;
        let mut parts = FuturesUnordered::new();
        parts.extend(senders.into_iter().map(|sender| self.send(sender).boxed()));
        parts.extend(receivers.into_iter().map(|receiver| self.receive(receiver, sink).boxed()));
        let connection = async {
            poll_fn(|cx| muxer.poll_inbound_unpin(cx)).await.context("the connection closed")?;
            Err(anyhow!("it opened more streams than there are lanes"))
        };
        parts.push(connection.boxed());
        tokio::select! {
            Some(Err(reason)) = parts.next() => reason,
            () = self.replaced.notified() => anyhow!("a newer connection took over"),
        }
    }

    async fn send(&self, mut sender: Sender<SubstreamBox>) -> anyhow::Result<Never> {
        let lane = self.lane(sender.lane());
        loop {
            lane.metrics.sent_bytes.inc_by(sender.send_from(&lane.outbox).await? as u64);
        }
    }

    async fn receive(
        &self,
        mut receiver: Receiver<SubstreamBox>,
        sink: &Sink,
    ) -> anyhow::Result<Never> {
        let lane = receiver.lane;
        let &LinkLane { ref metrics, frame_limit_bytes, .. } = self.lane(lane);
        let unhandled_bytes = Arc::new(Semaphore::new(frame_limit_bytes));
        let per_second = match self.peer {
            Peer::Validator(_) => VALIDATOR_BYTES_PER_SECOND,
            Peer::Follower(_) => FOLLOWER_BYTES_PER_SECOND,
        };
        let mut rate = Rate::new(per_second, per_second, Instant::now());
        loop {
            let length = unless_silent(lane, receiver.length(frame_limit_bytes)).await?;
            let (cost, now) = ((length + FRAME_COST_BYTES) as f64, Instant::now());
            let wait = rate.wait(cost, now);
            rate.take(cost, now);
            if !wait.is_zero() {
                sleep(wait).await;
            }
            metrics.received_bytes.inc_by(4 + length as u64);
            if length > 0 {
                let part = length.max(frame_limit_bytes / MAX_UNHANDLED_FRAMES).try_into()?;
                let _permit = unhandled_bytes.clone().acquire_many_owned(part).await?;
                let bytes = unless_silent(lane, receiver.bytes(length)).await?;
                let (peer, allowance) = (self.peer, Allowance { _permit });
                sink(NetworkEvent::Frame(Frame { peer, lane, bytes, allowance }));
            }
        }
    }
}

type Never = std::convert::Infallible;

async fn unless_silent<T>(
    lane: Lane,
    read: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    match lane {
        Lane::Consensus => timeout(SILENCE, read).await.context("it fell silent")?,
        _ => read.await,
    }
}
