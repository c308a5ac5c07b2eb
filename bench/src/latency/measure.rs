//! Offering a load to running nodes, and gathering all that they report.

use std::{collections::HashSet, ops::Range, time::Duration};

use anyhow::Context;
use serde::Serialize;
use sotto_api::{Event, ExecutedBlock};
use sotto_client::{Client, ClientError, Events};
use sotto_types::TxId;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};

use super::Traffic;
use crate::{
    load::{Clock, Perishable, Presealed, Schedule, Source, Tallied, Tally, Transfers, generate},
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

/// A load that is ready to be sent.
pub(super) struct Supply {
    pub load: Load,
    transfers: Transfers,
    presealed: Option<Presealed>,
}

/// With the times as each node's clock gave them.
pub(super) struct Gathered {
    pub tally: Tally,
    /// For each node, the blocks that it executed.
    pub blocks: Vec<Vec<ExecutedBlock>>,
    /// Of this machine.
    pub cpu_busy: Option<f64>,
    pub traffic: Option<Traffic>,
}

/// The blocks that one validator has reported as executed, in order.
type Reported = watch::Receiver<Vec<ExecutedBlock>>;

impl Load {
    pub(super) fn span(&self) -> Duration {
        Duration::from_secs((self.warm_up_s + self.duration_s).into())
    }

    pub(super) fn slots(&self) -> u64 {
        self.measured_slots().end
    }

    pub(super) fn measured_slots(&self) -> Range<u64> {
        let slot_at = |seconds: u32| u64::from(seconds) * u64::from(self.rate);
        slot_at(self.warm_up_s)..slot_at(self.warm_up_s + self.duration_s)
    }
}

impl Supply {
    pub async fn prepare(transfers: Transfers, load: Load, nodes: usize) -> anyhow::Result<Self> {
        let presealed = match transfers.are_perishable() {
            true => None,
            false => Some(Presealed::seal(transfers.clone(), load.slots(), nodes).await?),
        };
        Ok(Self { load, transfers, presealed })
    }

    pub async fn offer_to(&mut self, clients: &[Client]) -> anyhow::Result<Gathered> {
        let (mut recorders, mut reported) = (JoinSet::new(), Vec::new());
        for client in clients {
            let (log, reader) = watch::channel(Vec::new());
            recorders.spawn(record(client.events().await?, log));
            reported.push(reader);
        }
        tokio::select! {
            gathered = self.gather(clients, &reported) => gathered,
            Some(ended) = recorders.join_next() => {
                Err(ended?).context("a validator's reports broke off")
            }
        }
    }

    async fn gather(&mut self, clients: &[Client], logs: &[Reported]) -> anyhow::Result<Gathered> {
        let Load { rate, warm_up_s, duration_s, drain_s } = self.load;
        let seconds = |count: u32| Duration::from_secs(count.into());
        let source: &mut dyn Source = match &mut self.presealed {
            Some(presealed) => presealed,
            None => &mut Perishable::new(self.transfers.clone(), clients.len(), logs[0].clone()),
        };
        let schedule = Schedule::starting_now(rate, self.load.slots());
        let mut tally = Tally::new(schedule);
        let send_and_drain = async {
            generate(
                clients,
                schedule,
                &mut Tallied { source, tally: &mut tally, clock: Clock::LOCAL },
            )
            .await?;
            drain(&tally, logs).await;
            Ok(())
        };
        // What is still missing after the limit is counted, not waited for.
        let limit = seconds(warm_up_s + duration_s + drain_s);
        let run = async { timeout(limit, send_and_drain).await.unwrap_or(Ok(())) };
        let sample = async {
            progress::wait("warming up", seconds(warm_up_s)).await;
            let cpu = CpuTime::now();
            let measuring = progress::wait("measuring", seconds(duration_s));
            let (before, ()) = tokio::join!(Traffic::read(clients), measuring);
            let busy = CpuTime::now().zip(cpu).map(|(end, start)| end.busy_since(start));
            let traffic = Traffic::read(clients).await.zip(before);
            let rate =
                |(end, start): (Traffic, _)| end.rate_since(start, clients.len(), duration_s);
            anyhow::Ok((busy, traffic.map(rate)))
        };
        let ((), (cpu_busy, traffic)) = tokio::try_join!(run, sample)?;
        let blocks = logs.iter().map(|log| log.borrow().clone()).collect();
        Ok(Gathered { tally, blocks, cpu_busy, traffic })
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
