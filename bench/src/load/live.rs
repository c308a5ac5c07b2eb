//! Load that is sealed as it goes, for runs of any length on nodes that come and go.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use sotto_api::{ErrorCode, Event, ExecutedBlock};
use sotto_client::Client;
use sotto_deploy::ScratchChain;
use sotto_ledger::Envelope;
use sotto_types::{Nonce, Timestamp, TxId};
use tokio::task::JoinSet;

use super::{Offer, Reply, Schedule, Senders, Source, Transfers, generate};

const RECONNECT: Duration = Duration::from_millis(50);

/// Keeps a chain's validators busy until it is dropped.
pub struct LiveLoad {
    _tasks: JoinSet<()>,
}

/// Each sender repeats its envelope, to one validator after another, until it is known to have
/// been executed: a killed node loses its mempool.
struct Repeating {
    transfers: Transfers,
    nodes: usize,
    current: HashMap<usize, Envelope>,
    unconfirmed: Unconfirmed,
}

#[derive(Clone, Default)]
struct Unconfirmed(Arc<Mutex<HashSet<TxId>>>);

impl LiveLoad {
    /// Enough of them that each has a turn every five seconds.
    pub fn senders(rate: u32) -> Senders {
        Senders::generate(5 * u64::from(rate))
    }

    /// `on_block` hears of each block that a validator reports as executed, with that validator.
    pub fn start(
        chain: &ScratchChain,
        transfers: Transfers,
        rate: u32,
        on_block: impl Fn(usize, ExecutedBlock) + Clone + Send + 'static,
    ) -> Self {
        let validators = &chain.cluster.nodes[..chain.topology.validators()];
        let clients: Vec<_> = validators.iter().map(|node| node.client.clone()).collect();
        let unconfirmed = Unconfirmed::default();
        let mut tasks = JoinSet::new();
        for (node, client) in clients.iter().cloned().enumerate() {
            let (unconfirmed, on_block) = (unconfirmed.clone(), on_block.clone());
            tasks.spawn(watch(client, move |block| {
                block.transactions.iter().for_each(|tx| _ = unconfirmed.lock().remove(&tx.id));
                on_block(node, block);
            }));
        }
        let mut source =
            Repeating { transfers, nodes: clients.len(), current: HashMap::new(), unconfirmed };
        tasks.spawn(async move {
            let endless = Schedule::starting_now(rate, u64::MAX);
            // It ends only if a request's task panics, which has then said why.
            let _ = generate(&clients, endless, &mut source).await;
        });
        Self { _tasks: tasks }
    }
}

async fn watch(client: Client, on_block: impl Fn(ExecutedBlock)) {
    loop {
        if let Ok(mut events) = client.events().await {
            while let Ok(event) = events.next().await {
                if let Event::Executed(block) = event {
                    on_block(block);
                }
            }
        }
        tokio::time::sleep(RECONNECT).await;
    }
}

impl Source for Repeating {
    fn offer(&mut self, slot: u64) -> Option<Offer> {
        let senders = self.transfers.senders() as u64;
        let (turn, sender) = ((slot / senders) as usize, (slot % senders) as usize);
        let next_nonce = match self.current.get(&sender).map(|last| (last.id(), last.terms())) {
            None => Some(Nonce(0)),
            Some((id, terms)) if terms.expiry < Timestamp::now() => {
                let is_executed = !self.unconfirmed.lock().remove(&id);
                Some(terms.nonce.plus(is_executed.into()))
            }
            Some((id, _)) if self.unconfirmed.lock().contains(&id) => None,
            Some((_, terms)) => Some(terms.nonce.next()),
        };
        if let Some(nonce) = next_nonce {
            let envelope = self.transfers.seal(sender, nonce, Timestamp::now());
            self.unconfirmed.lock().insert(envelope.id());
            self.current.insert(sender, envelope);
        }
        let envelope = self.current.get(&sender)?.clone();
        Some(Offer { slot, sender, node: (sender + turn) % self.nodes, envelope })
    }

    fn settle(&mut self, offer: Offer, reply: Reply) {
        // It was committed while no one was listening.
        if reply == Reply::Refused(ErrorCode::NonceUsed) {
            self.unconfirmed.lock().remove(&offer.envelope.id());
        }
    }
}

impl Unconfirmed {
    fn lock(&self) -> MutexGuard<'_, HashSet<TxId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
