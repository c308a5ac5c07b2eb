//! Sends what is due, in arrays, and never waits for an answer before sending more.

use std::time::Duration;

use sotto_api::{ErrorCode, MAX_SUBMISSIONS, Submission};
use sotto_client::Client;
use sotto_ledger::Envelope;
use sotto_types::Timestamp;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

/// At high rates, what falls due within this time shares a request.
const LEAST_PAUSE: Duration = Duration::from_millis(4);
/// Half of the connections that a node allows one host.
const MAX_REQUESTS_PER_NODE: usize = 32;

/// Slot `n` falls due `n / rate` seconds after the start.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub rate: u32,
    pub slots: u64,
    start: Instant,
    /// The same moment on the clock that the nodes read.
    start_time: Timestamp,
}

pub struct Offer {
    pub slot: u64,
    pub sender: usize,
    pub node: usize,
    pub envelope: Envelope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reply {
    Accepted,
    Refused(ErrorCode),
    /// The node may or may not hold the envelope.
    Unanswered,
    /// Too many earlier requests were waiting for the node.
    Unsent,
}

pub trait Source {
    /// What to send in `slot`, or `None` if no sender is free.
    fn offer(&mut self, slot: u64) -> Option<Offer>;
    /// Called once for each offer.
    fn settle(&mut self, offer: Offer, reply: Reply);
}

impl Schedule {
    pub fn starting_now(rate: u32, slots: u64) -> Self {
        Self { rate, slots, start: Instant::now(), start_time: Timestamp::now() }
    }

    pub fn due(&self, slot: u64) -> Timestamp {
        self.start_time + self.offset(slot)
    }

    fn instant(&self, slot: u64) -> Instant {
        self.start + self.offset(slot)
    }

    fn offset(&self, slot: u64) -> Duration {
        Duration::from_secs(slot) / self.rate
    }
}

/// Runs the schedule, and waits for the last replies. Gives the number of slots that were taken
/// up more than `tolerance` after they fell due.
pub async fn generate(
    clients: &[Client],
    schedule: Schedule,
    source: &mut impl Source,
    tolerance: Duration,
) -> anyhow::Result<u64> {
    let mut requests = JoinSet::new();
    let mut waiting = vec![0; clients.len()];
    let (mut slot, mut late, mut wake) = (0, 0, schedule.start);
    loop {
        tokio::select! {
            biased;
            Some(done) = requests.join_next() => {
                let (node, offers, replies): (usize, Vec<Offer>, Vec<Reply>) = done?;
                waiting[node] -= 1;
                offers.into_iter().zip(replies).for_each(|(o, reply)| source.settle(o, reply));
                continue;
            }
            () = sleep_until(wake), if slot < schedule.slots => {}
            else => return Ok(late),
        }

        let now = Instant::now();
        let mut batches: Vec<Vec<Offer>> = clients.iter().map(|_| Vec::new()).collect();
        let last = schedule.slots.min(slot + MAX_SUBMISSIONS as u64);
        while slot < last && schedule.instant(slot) <= now {
            late += u64::from(now - schedule.instant(slot) > tolerance);
            if let Some(offer) = source.offer(slot) {
                batches[offer.node].push(offer);
            }
            slot += 1;
        }
        wake = schedule.instant(slot).max(now + LEAST_PAUSE);

        for (node, offers) in batches.into_iter().enumerate().filter(|(_, all)| !all.is_empty()) {
            if waiting[node] == MAX_REQUESTS_PER_NODE {
                offers.into_iter().for_each(|offer| source.settle(offer, Reply::Unsent));
                continue;
            }
            waiting[node] += 1;
            let client = clients[node].clone();
            requests.spawn(async move {
                let replies = submit(&client, &offers).await;
                (node, offers, replies)
            });
        }
    }
}

async fn submit(client: &Client, offers: &[Offer]) -> Vec<Reply> {
    let all: Vec<_> = offers.iter().map(|offer| Submission::from(&offer.envelope)).collect();
    match client.submit_all(&all).await {
        Ok(verdicts) => (verdicts.into_iter().map(|verdict| verdict.into_result()))
            .map(|result| result.map_or_else(|e| Reply::Refused(e.code), |_| Reply::Accepted))
            .collect(),
        Err(error) => vec![error.code().map_or(Reply::Unanswered, Reply::Refused); offers.len()],
    }
}
