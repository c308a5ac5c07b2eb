//! One run: a fresh chain, its load, and all that its validators report.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    path::Path,
    time::Duration,
};

use anyhow::{Context, ensure};
use serde::Serialize;
use sotto_api::{Event, ExecutedBlock};
use sotto_client::{Client, ClientError, Events};
use sotto_deploy::{ScratchChain, Topology};
use sotto_ledger::{Allocation, Outcome};
use sotto_types::TxId;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{Openings, Run, figures::Observed};
use crate::{
    load::{Perishable, Presealed, Schedule, Senders, Source, Tallied, Tally, Transfers, generate},
    machine::CpuTime,
    progress,
};

const DRAIN_POLL: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Load {
    pub rate: u32,
    pub warm_up_s: u32,
    pub duration_s: u32,
    pub drain_s: u32,
}

/// A running chain, with its load ready.
pub(crate) struct Trial {
    pub chain: ScratchChain,
    load: Load,
    transfers: Transfers,
    presealed: Option<Presealed>,
}

/// The blocks that one validator has reported as executed, in order.
type Reported = watch::Receiver<Vec<ExecutedBlock>>;

impl Load {
    pub(super) fn slots(&self) -> u64 {
        self.measured_slots().end
    }

    pub(super) fn measured_slots(&self) -> Range<u64> {
        let slot_at = |seconds: u32| u64::from(seconds) * u64::from(self.rate);
        slot_at(self.warm_up_s)..slot_at(self.warm_up_s + self.duration_s)
    }
}

impl Trial {
    /// The genesis funds `accounts` besides the load's senders.
    pub async fn start(
        program: &Path,
        topology: &Topology,
        load: Load,
        mut accounts: Vec<Allocation>,
    ) -> anyhow::Result<Self> {
        let senders = Senders::generate(load.slots());
        accounts.extend(senders.allocations());
        let mut chain = ScratchChain::create(program, topology, accounts).await?;
        let transfers = senders.transfers(&chain.spec)?;
        let presealed = match transfers.are_perishable() {
            true => None,
            false => {
                Some(Presealed::seal(transfers.clone(), load.slots(), topology.validators()).await?)
            }
        };
        chain.start().await?;
        Ok(Self { chain, load, transfers, presealed })
    }

    /// Fails if a validator stops, the validators disagree, or a transfer has no effect.
    pub async fn measure(&mut self) -> anyhow::Result<Run> {
        let clients: Vec<_> = self.chain.cluster.running().map(|n| n.client.clone()).collect();
        let (mut recorders, mut reported) = (JoinSet::new(), Vec::new());
        for client in &clients {
            let (log, reader) = watch::channel(Vec::new());
            recorders.spawn(record(client.events().await?, log));
            reported.push(reader);
        }
        let observed = tokio::select! {
            observed = self.observe(&clients, &reported) => observed,
            Some(ended) = recorders.join_next() => {
                Err(ended?).context("a validator's reports broke off")
            }
        };
        self.chain.cluster.check_alive()?;
        let observed = observed?;
        check_agreement(&observed.blocks)?;
        let kernel = clients[0].status().await?.kernel;
        Ok(Run::new(self.chain.topology.backend.clone(), kernel, self.load, &observed))
    }

    async fn observe(&mut self, clients: &[Client], logs: &[Reported]) -> anyhow::Result<Observed> {
        let Load { rate, warm_up_s, duration_s, drain_s } = self.load;
        let seconds = |count: u32| Duration::from_secs(count.into());
        let source: &mut dyn Source = match &mut self.presealed {
            Some(presealed) => presealed,
            None => &mut Perishable::new(self.transfers.clone(), clients.len(), logs[0].clone()),
        };
        let schedule = Schedule::starting_now(rate, self.load.slots());
        let mut tally = Tally::new(schedule);
        let send_and_drain = async {
            generate(clients, schedule, &mut Tallied { source, tally: &mut tally }).await?;
            drain(&tally, logs).await;
            Ok(())
        };
        // What is still missing after the limit is counted, not waited for.
        let limit = seconds(warm_up_s + duration_s + drain_s);
        let run = async { timeout(limit, send_and_drain).await.unwrap_or(Ok(())) };
        let sample = async {
            progress::wait("warming up", seconds(warm_up_s)).await;
            let cpu = CpuTime::now();
            let measuring = async {
                progress::wait("measuring", seconds(duration_s)).await;
                CpuTime::now().zip(cpu).map(|(end, start)| end.busy_since(start))
            };
            let (openings, busy) = tokio::join!(Openings::read(clients), measuring);
            anyhow::Ok((openings?, busy))
        };
        let ((), (openings_before, cpu_busy)) = tokio::try_join!(run, sample)?;
        let blocks = logs.iter().map(|log| log.borrow().clone()).collect();
        let openings = Openings::read(clients).await?.since(openings_before);
        Ok(Observed { tally, blocks, cpu_busy, openings })
    }
}

/// Waits until every validator has executed all that was accepted.
async fn drain(tally: &Tally, logs: &[Reported]) {
    for log in logs {
        let mut missing: HashSet<TxId> = tally.entered.keys().copied().collect();
        let mut read = 0;
        loop {
            for block in &log.borrow()[read..] {
                block.transactions.iter().for_each(|tx| _ = missing.remove(&tx.id));
                read += 1;
            }
            if missing.is_empty() {
                break;
            }
            sleep(DRAIN_POLL).await;
        }
    }
}

async fn record(mut events: Events, log: watch::Sender<Vec<ExecutedBlock>>) -> ClientError {
    loop {
        match events.next().await {
            Ok(Event::Executed(block)) => log.send_modify(|blocks| blocks.push(block)),
            Ok(Event::Committed(_)) => {}
            Err(error) => return error,
        }
    }
}

fn check_agreement(reported: &[Vec<ExecutedBlock>]) -> anyhow::Result<()> {
    let mut roots = HashMap::new();
    for ExecutedBlock { height, state_root, transactions, .. } in reported.iter().flatten() {
        let first = roots.entry(height).or_insert(state_root);
        ensure!(*first == state_root, "validators disagree on the state root at height {height}");
        for tx in transactions {
            ensure!(tx.outcome == Outcome::Executed, "transfer {} failed: {}", tx.id, tx.outcome);
        }
    }
    Ok(())
}
