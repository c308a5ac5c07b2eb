//! Sends what is due, in arrays, and never waits for an answer before sending more.

use std::{iter, mem, time::Duration};

use sotto_api::{ErrorCode, MAX_SUBMISSIONS, Submission};
use sotto_client::Client;
use sotto_ledger::Envelope;
use sotto_types::{Timestamp, TxId};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

/// At high rates, what falls due within this time shares a request.
pub const LEAST_PAUSE: Duration = Duration::from_millis(4);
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

#[derive(Clone)]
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
    /// Too much was waiting for the node already.
    Unsent,
}

pub trait Source {
    /// What to send in `slot`, or `None` if no sender is free.
    fn offer(&mut self, slot: u64) -> Option<Offer>;
    /// Called once for each offer.
    fn settle(&mut self, offer: Offer, reply: Reply);

    /// The id of an envelope that has expired, and a new offer for its slot.
    fn reseal(&mut self) -> Option<(TxId, Offer)> {
        None
    }

    /// Whether `reseal` may yet have something.
    fn may_reseal(&self) -> bool {
        false
    }
}

impl Schedule {
    pub fn starting_now(rate: u32, slots: u64) -> Self {
        Self::starting_at(Timestamp::now(), rate, slots)
    }

    /// `start_time` is now, on the clock that judges the load.
    pub fn starting_at(start_time: Timestamp, rate: u32, slots: u64) -> Self {
        Self { rate, slots, start: Instant::now(), start_time }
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

/// What waits for one node.
#[derive(Default)]
struct Lane {
    requests: usize,
    /// Offers for the next request, which grows while all connections are taken.
    next: Vec<Offer>,
}

/// Runs the schedule, and waits for the last replies.
pub async fn generate(
    clients: &[Client],
    schedule: Schedule,
    source: &mut impl Source,
) -> anyhow::Result<()> {
    let mut requests = JoinSet::new();
    let mut lanes: Vec<Lane> = clients.iter().map(|_| Lane::default()).collect();
    let (mut slot, mut wake) = (0, schedule.start);
    loop {
        tokio::select! {
            biased;
            Some(done) = requests.join_next() => {
                let (node, offers, replies): (usize, Vec<Offer>, Vec<Reply>) = done?;
                lanes[node].requests -= 1;
                offers.into_iter().zip(replies).for_each(|(o, reply)| source.settle(o, reply));
            }
            () = sleep_until(wake), if slot < schedule.slots || source.may_reseal() => {
                let now = Instant::now();
                let slots = slot..schedule.slots.min(slot + MAX_SUBMISSIONS as u64);
                let due = slots.take_while(|&next| schedule.instant(next) <= now);
                let mut offers: Vec<_> =
                    due.inspect(|_| slot += 1).filter_map(|next| source.offer(next)).collect();
                offers.extend(iter::from_fn(|| source.reseal()).map(|(_, offer)| offer));
                for offer in offers {
                    match &mut lanes[offer.node].next {
                        next if next.len() < MAX_SUBMISSIONS => next.push(offer),
                        _ => source.settle(offer, Reply::Unsent),
                    }
                }
                let idle_until = if source.may_reseal() { now } else { schedule.instant(slot) };
                wake = idle_until.max(now + LEAST_PAUSE);
            }
            else => return Ok(()),
        }
        for (node, lane) in lanes.iter_mut().enumerate() {
            if lane.requests < MAX_REQUESTS_PER_NODE && !lane.next.is_empty() {
                lane.requests += 1;
                let (client, offers) = (clients[node].clone(), mem::take(&mut lane.next));
                requests.spawn(async move {
                    let replies = submit(&client, &offers).await;
                    (node, offers, replies)
                });
            }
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
