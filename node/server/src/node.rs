//! Starting and stopping a node: every part, and how they are joined.

use std::{net::SocketAddr, sync::Arc, thread, time::Duration};

use anyhow::Context;
use sotto_crypto::KernelChoice;
use sotto_replica::{Chain, Identity, Lane, Ordering, Recovered, Replica};
use sotto_storage::{Archive, DataFolder, Journal, Restored};
use sotto_types::ValidatorId;
use tokio::{
    net::TcpListener,
    runtime::{self, Runtime},
    sync::broadcast,
};

use crate::{
    driver::{
        Clock, Driver, Inbox, Input, Workers, intake,
        jobs::{Jobs, Pool, Urgency},
        news,
        ranges::Ranges,
        writers::Writers,
    },
    home::{DATA_FOLDER, Home},
    http::{self, Api, Facts, Faucet, ReplicaHandle},
    metrics::Metrics,
    network::{Network, Settings},
    sync::Supervisor,
};

/// How many events a subscriber may fall behind.
const EVENT_BACKLOG: usize = 256;
/// For disk reads and name lookups.
const MAX_BLOCKING_THREADS: usize = 8;
/// A name lookup cannot be interrupted, and is not worth waiting for.
const STOP_PATIENCE: Duration = Duration::from_secs(1);

/// A running node. It has tokio runtimes of its own, so start and stop it outside any other.
pub struct Node {
    api_address: SocketAddr,
    peer_address: SocketAddr,
    parts: Parts,
}

/// Stops whatever has been started, when dropped.
struct Parts {
    inbox: Inbox,
    supervisor: Supervisor,
    runtimes: Vec<Runtime>,
    /// Released only after the writers have finished.
    folder: DataFolder,
}

impl Node {
    pub fn start(home: Home) -> anyhow::Result<Self> {
        Self::start_with(home, None)
    }

    /// For experiments: `ordering` arranges the blocks that this validator proposes.
    pub fn start_with(home: Home, ordering: Option<Box<dyn Ordering>>) -> anyhow::Result<Self> {
        let (inbox, waiting) = Inbox::new();
        let supervisor = Supervisor::default();
        let folder = DataFolder::lock(&home.path.join(DATA_FOLDER))?;
        let mut parts = Parts {
            inbox: inbox.clone(),
            supervisor: supervisor.clone(),
            runtimes: Vec::new(),
            folder,
        };
        let Home { config, genesis, validator, .. } = &home;
        let (spec, kernel) = (&genesis.chain, KernelChoice::selected()?);
        let chain = Chain::new(spec, home.decryptor.clone())?;
        let chain = Arc::new(Chain { options: config.experiment, ..chain });
        let (journal, records) = Journal::open(&parts.folder, spec.id(), validator.is_some())?;
        let Restored { archive, ledger, last, replayed_blocks } =
            Archive::open(&parts.folder, genesis)?;
        let (history, genesis_root) = (archive.history(), archive.genesis_root());
        let (clock, metrics) = (Arc::new(Clock::new()), Arc::new(Metrics::new()?));
        let threads =
            config.threads.unwrap_or(thread::available_parallelism().map_or(1, usize::from));

        // Callers of the API must never keep a thread from the votes.
        let api_runtime = parts.runtime("api", threads.clamp(1, 4))?;
        let listener =
            api_runtime.block_on(TcpListener::bind(config.listen.api)).with_context(|| {
                format!("cannot serve the API on {} (listen.api in config.toml)", config.listen.api)
            })?;
        let network = parts.runtime("network", threads.div_ceil(4))?.block_on(Network::start(
            network_settings(&home),
            validator.as_ref().map(|keys| &keys.signing),
            intake::start(&chain, &inbox, &metrics, &supervisor)?,
            metrics.network.clone(),
            &supervisor,
        ))?;
        let (api_address, peer_address) = (listener.local_addr()?, network.address);

        let events = broadcast::Sender::new(EVENT_BACKLOG);
        let writers = Writers { inbox: &inbox, metrics: &metrics, supervisor: &supervisor };
        let workers = Workers {
            network: network.clone(),
            validators: (0..).map(ValidatorId).take(spec.validators.len()).collect(),
            jobs: Jobs::new(threads, inbox.clone(), metrics.clone(), &supervisor)?,
            journal: writers.journal(journal)?,
            archive: writers.archive(archive)?,
            ranges: Ranges::start(history.clone(), network.clone(), metrics.clone(), &supervisor)?,
            news: news::start(metrics.clone(), events.clone(), &supervisor)?,
        };
        let identity = validator.as_ref().map(|keys| Identity {
            id: keys.id,
            signer: Arc::new(keys.signing.clone()),
            sharer: keys.sharer.clone(),
        });
        if identity.is_some() {
            let (decryptor, size) = (home.decryptor.clone(), spec.parameters.max_block_envelopes);
            let pool = Pool::new(1, Urgency::Background, &supervisor)?;
            let building = metrics.building_tables.clone();
            building.set(1);
            pool.spawn((), move || {
                decryptor.warm_up(size as usize);
                building.set(0);
            });
        }
        tracing::info!(
            chain = %spec.id(),
            backend = %spec.backend,
            %kernel,
            validator = identity.as_ref().map(|identity| identity.id.0),
            height = history.height().0,
            replayed_blocks,
            api = %api_address,
            peer = %peer_address,
            "started",
        );
        let tip = last.map_or_else(|| chain.genesis.clone(), |last| last.entry.committed.block);
        let (recovered, started) = (Recovered { ledger, tip, journal: records }, clock.now());
        let (mut replica, commands) = Replica::start(chain.clone(), identity, recovered, started);
        ordering.into_iter().for_each(|ordering| replica.set_ordering(ordering));
        let (driver, failures) =
            (Driver::new(replica, workers, clock.clone(), metrics.clone()), supervisor.clone());
        supervisor.thread("replica", move || {
            driver.run(commands, waiting).unwrap_or_else(|error| failures.fail(error))
        })?;

        let api = Api {
            faucet: home.faucet.clone().map(|key| Faucet::new(key, spec)).transpose()?,
            facts: Facts {
                spec: spec.clone(),
                config: config.clone(),
                data: home.path.join(DATA_FOLDER),
                chain,
                genesis_root,
                kernel,
                started,
            },
            replica: ReplicaHandle::new(inbox, metrics.clone()),
            limits: http::Limits::default(),
            history,
            network,
            events,
            clock,
            metrics,
        };
        let _context = api_runtime.enter();
        supervisor.task("API", http::serve(listener, http::router(api)));
        Ok(Self { api_address, peer_address, parts })
    }

    pub fn api_address(&self) -> SocketAddr {
        self.api_address
    }

    pub fn peer_address(&self) -> SocketAddr {
        self.peer_address
    }

    /// Completes when the node can go no further. [`Node::stop`] then says why.
    pub async fn failed(&self) {
        self.parts.supervisor.failed().await;
    }

    /// Finishes the writes that have begun, and gives the failure that stopped the node, if any.
    pub fn stop(mut self) -> anyhow::Result<()> {
        self.parts.stop()
    }
}

fn network_settings(Home { config, genesis, .. }: &Home) -> Settings {
    Settings {
        chain: genesis.chain.id(),
        validators: genesis.chain.validators.iter().map(|validator| validator.key).collect(),
        listen: config.listen.peer,
        peers: config.peers.clone(),
        frame_limits_bytes: Lane::ALL.map(|lane| lane.max_frame_bytes(&genesis.chain.parameters)),
    }
}

impl Parts {
    fn runtime(&mut self, name: &str, threads: usize) -> anyhow::Result<runtime::Handle> {
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .max_blocking_threads(MAX_BLOCKING_THREADS)
            .thread_name(name)
            .enable_all()
            .build()?;
        Ok(self.runtimes.push_mut(runtime).handle().clone())
    }

    /// Each thread ends when its queue closes, once the replica and the runtimes have gone.
    fn stop(&mut self) -> anyhow::Result<()> {
        self.inbox.urgent(Input::Stop);
        self.runtimes.drain(..).for_each(|runtime| runtime.shutdown_timeout(STOP_PATIENCE));
        self.supervisor.join()
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::error!("{error:#}");
        }
    }
}
