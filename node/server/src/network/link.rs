//! One connection to one peer: a stream for each lane in each direction.

use std::{future::poll_fn, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use libp2p::core::muxing::{StreamMuxerBox, StreamMuxerExt, SubstreamBox};
use sotto_replica::{Lane, Peer};
use sotto_types::ChainId;
use tokio::{sync::Notify, time::timeout};

use super::{
    Frame, NetworkEvent, Sink,
    budget::Budget,
    outbox::Outbox,
    wire::{Receiver, Sender},
};
use crate::metrics::LaneMetrics;

/// A peer whose consensus lane delivers nothing for this long, not even a heartbeat, is gone.
const SILENCE: Duration = Duration::from_secs(10);

pub(super) struct Link {
    pub peer: Peer,
    /// Emulated distance.
    pub delay: Duration,
    pub lanes: [LinkLane; Lane::ALL.len()],
    pub budget: Arc<Budget>,
    /// Signalled when a newer connection to the same peer takes over.
    pub replaced: Notify,
}

pub(super) struct LinkLane {
    pub outbox: Outbox,
    pub metrics: LaneMetrics,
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
        Self { outbox: Outbox::new(2 * frame_limit_bytes), metrics }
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
        loop {
            let length =
                unless_silent(lane, receiver.length(self.budget.frame_limit_bytes(lane))).await?;
            let allowance = self.budget.admit(lane, length).await?;
            let bytes = unless_silent(lane, receiver.bytes(length)).await?;
            self.lane(lane).metrics.received_bytes.inc_by(4 + length as u64);
            if length > 0 {
                sink(NetworkEvent::Frame(Frame { peer: self.peer, lane, bytes, allowance }));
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
