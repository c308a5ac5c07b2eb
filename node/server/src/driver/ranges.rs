//! Serves ranges of the archive to peers that sync.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender, unbounded};
use sotto_replica::{Lane, Message, Peer};
use sotto_storage::History;
use sotto_types::{Height, codec};

use crate::{
    limit::Rate,
    metrics::Metrics,
    network::Network,
    sync::{Lock, Supervisor},
};

/// For all validators together, and again for all followers: a request is far cheaper than its answer.
const BYTES_PER_SECOND: f64 = 32e6;
/// An honest peer reads one range before it asks for the next, so only heights are queued for it.
const MAX_BACKLOG_BYTES: usize = 64 << 10;

/// Peers take turns, each with its latest request, and followers never hold up validators.
pub(crate) struct Ranges {
    server: Arc<Server>,
    validators: Sender<Peer>,
    followers: Sender<Peer>,
}

struct Server {
    wanted: Mutex<HashMap<Peer, Height>>,
    history: Arc<History>,
    network: Arc<Network>,
    metrics: Arc<Metrics>,
}

impl Ranges {
    pub fn start(
        history: Arc<History>,
        network: Arc<Network>,
        metrics: Arc<Metrics>,
        supervisor: &Supervisor,
    ) -> anyhow::Result<Self> {
        let server = Arc::new(Server { wanted: Mutex::default(), history, network, metrics });
        let start = || {
            let (server, (sender, turns)) = (server.clone(), unbounded());
            supervisor.thread("range server", move || server.run(&turns)).map(|()| sender)
        };
        Ok(Self { validators: start()?, followers: start()?, server })
    }

    pub fn serve(&self, peer: Peer, from: Height) {
        if self.server.wanted.locked().insert(peer, from).is_none() {
            let _ = if peer.is_validator() { &self.validators } else { &self.followers }.send(peer);
        }
    }
}

impl Server {
    fn run(&self, turns: &Receiver<Peer>) {
        let mut rate = Rate::new(BYTES_PER_SECOND, BYTES_PER_SECOND, Instant::now());
        for peer in turns {
            let from = self.wanted.locked().remove(&peer);
            let backlog = self.network.backlog_bytes(peer, Lane::Sync);
            if let Some(from) =
                from.filter(|_| backlog.is_some_and(|bytes| bytes <= MAX_BACKLOG_BYTES))
            {
                let frame = codec::encode(&self.range(from));
                let pause = rate.take(frame.len() as f64, Instant::now());
                self.network.send([peer], Lane::Sync, &frame.into());
                thread::sleep(pause);
            }
        }
    }

    fn range(&self, from: Height) -> Message {
        let read = |height| {
            self.history
                .block(Height(height))
                .inspect_err(|error| self.metrics.read_failed(error))
                .ok()?
        };
        Message::range((from.0..).map_while(read).map(|archived| archived.entry))
    }
}
