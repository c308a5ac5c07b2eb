//! One lane in one direction: a greeting, then frames that each follow a 4-byte length. The
//! stream's other direction carries only acknowledgements, one byte for each chunk of a bulk lane.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use bytes::Bytes;
use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use sotto_replica::Lane;
use sotto_types::{ChainId, codec};
use tokio::time::{sleep, timeout};

use super::{
    outbox::Outbox,
    pacing::{CHUNK_BYTES, Pacer},
};

const WIRE_FORMAT: u32 = 1;
const GREETING_BYTES: usize = 37;
/// An idle consensus lane carries an empty frame this often, to show that the link is alive.
const HEARTBEAT: Duration = Duration::from_secs(2);

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<S: AsyncRead + AsyncWrite + Unpin> Stream for S {}

pub(super) struct Sender<S> {
    stream: S,
    lane: Lane,
    pacer: Pacer,
    chunk: Chunk,
}

pub(super) struct Receiver<S> {
    stream: S,
    pub lane: Lane,
    chunk: Chunk,
}

/// How far into a chunk a stream is. Both ends count, so chunks need no marks.
#[derive(Default)]
struct Chunk(usize);

impl Chunk {
    fn room(&self) -> usize {
        CHUNK_BYTES - self.0
    }

    /// True if these bytes end the chunk.
    fn advance(&mut self, bytes: usize) -> bool {
        self.0 = (self.0 + bytes) % CHUNK_BYTES;
        self.0 == 0
    }
}

impl<S: Stream> Sender<S> {
    pub async fn greet(mut stream: S, chain: ChainId, lane: Lane) -> anyhow::Result<Self> {
        stream.write_all(&codec::encode(&(WIRE_FORMAT, chain, lane as u8))).await?;
        stream.flush().await?;
        Ok(Self { stream, lane, pacer: Pacer::new(Instant::now()), chunk: Chunk::default() })
    }

    pub fn lane(&self) -> Lane {
        self.lane
    }

    /// Waits for frames and writes them, in one piece if they are small. Gives the bytes written.
    pub async fn send_from(&mut self, outbox: &Outbox) -> anyhow::Result<usize> {
        let is_consensus = self.lane == Lane::Consensus;
        let mut next = tokio::select! {
            biased;
            read = self.read_acknowledgements() => return read.map(|()| 0),
            frame = outbox.pop() => Some(frame),
            () = sleep(HEARTBEAT), if is_consensus => Some(Bytes::new()),
        };
        let mut bytes = Vec::new();
        while let Some(frame) = next {
            bytes.extend(u32::try_from(frame.len())?.to_le_bytes());
            bytes.extend_from_slice(&frame);
            next = if bytes.len() < CHUNK_BYTES { outbox.try_pop() } else { None };
        }
        if is_consensus {
            self.stream.write_all(&bytes).await?;
        } else {
            self.write_paced(&bytes).await?;
        }
        self.stream.flush().await?;
        Ok(bytes.len())
    }

    async fn write_paced(&mut self, mut bytes: &[u8]) -> anyhow::Result<()> {
        while !bytes.is_empty() {
            while let wait = self.pacer.wait(Instant::now())
                && wait != Some(Duration::ZERO)
            {
                let read = timeout(wait.unwrap_or(Duration::MAX), self.read_acknowledgements());
                read.await.unwrap_or(Ok(()))?;
            }
            let (piece, rest) = bytes.split_at(bytes.len().min(self.chunk.room()));
            self.stream.write_all(piece).await?;
            if self.chunk.advance(piece.len()) {
                self.pacer.sent(Instant::now());
            }
            bytes = rest;
        }
        Ok(())
    }

    async fn read_acknowledgements(&mut self) -> anyhow::Result<()> {
        let count = self.stream.read(&mut [0; 64]).await?;
        ensure!(count > 0, "it closed the connection");
        let now = Instant::now();
        ensure!((0..count).all(|_| self.pacer.acknowledged(now)), "it acknowledged unsent bytes");
        Ok(())
    }
}

impl<S: Stream> Receiver<S> {
    pub async fn greeted(mut stream: S, chain: ChainId) -> anyhow::Result<Self> {
        let mut greeting = [0; GREETING_BYTES];
        stream.read_exact(&mut greeting).await.context("it hung up before its greeting")?;
        let (format, theirs, lane): (u32, ChainId, u8) = codec::decode(&greeting)?;
        ensure!(format == WIRE_FORMAT, "it speaks version {format}, and this node {WIRE_FORMAT}");
        ensure!(theirs == chain, "it has another genesis: its chain is {theirs}");
        let lane = *Lane::ALL.get(usize::from(lane)).context("it named an unknown lane")?;
        Ok(Self { stream, lane, chunk: Chunk::default() })
    }

    /// The next frame's length, which is zero for a heartbeat.
    pub async fn length(&mut self, limit_bytes: usize) -> anyhow::Result<usize> {
        let length = codec::decode::<u32>(&self.bytes(4).await?)? as usize;
        let lane = self.lane;
        ensure!(
            length <= limit_bytes,
            "it sent a {lane:?} frame of {length} bytes; the limit is {limit_bytes}"
        );
        Ok(length)
    }

    /// Memory is taken as bytes arrive, not as they are promised.
    pub async fn bytes(&mut self, length: usize) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let (start, piece) = (bytes.len(), self.chunk.room().min(length - bytes.len()));
            bytes.resize(start + piece, 0);
            self.stream
                .read_exact(&mut bytes[start..])
                .await
                .context("it closed the connection")?;
            if self.chunk.advance(piece) && self.lane != Lane::Consensus {
                self.stream.write_all(&[1]).await?;
                self.stream.flush().await?;
            }
        }
        Ok(bytes)
    }
}
