//! Following a transaction through its stages, until nothing more can happen to it.

use std::time::Duration;

use sotto_api::{DropReason, Transaction, TxStatus};
use sotto_ledger::Envelope;
use sotto_types::{Height, TxId};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Client, ClientError, output::note};

const FIRST_PAUSE: Duration = Duration::from_millis(15);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Follower<'a> {
    client: &'a Client,
    /// The wallet's own envelope, which it can hand in again.
    envelope: Option<Envelope>,
    latest: Transaction,
    /// A committed height whose time is past the envelope's expiry.
    expired_by: Option<Height>,
    trouble: Option<ClientError>,
    started: Instant,
    stages_shown: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// The node holds the transaction.
    Accepted,
    /// It is executed, failed or dropped.
    Settled,
}

/// The last that was heard of a transaction.
pub(super) struct Ending {
    pub transaction: Transaction,
    pub timed_out: bool,
    /// Why the last request failed, if it did.
    pub trouble: Option<ClientError>,
}

impl<'a> Follower<'a> {
    pub fn new(client: &'a Client, id: TxId) -> Self {
        Self {
            client,
            envelope: None,
            latest: bare(id, TxStatus::Pending, None),
            expired_by: None,
            trouble: None,
            started: Instant::now(),
            stages_shown: 0,
        }
    }

    pub fn of_own(client: &'a Client, envelope: Envelope, accepted: bool) -> Self {
        let mut follower = Self::new(client, envelope.id());
        follower.latest.envelope = Some((&envelope).into());
        follower.envelope = Some(envelope);
        if accepted {
            follower.show_stages();
        }
        follower
    }

    pub async fn follow(mut self, goal: Goal, deadline: Instant) -> Ending {
        let timed_out = timeout_at(deadline, self.poll_until(goal)).await.is_err();
        Ending { transaction: self.latest, timed_out, trouble: self.trouble }
    }

    async fn poll_until(&mut self, goal: Goal) {
        let mut pause = Duration::ZERO;
        while !self.has_reached(goal) {
            sleep(pause).await;
            // A node that fails may be busy or restarting, and others may hold the transaction.
            self.trouble = self.poll().await.err();
            pause = match self.trouble {
                None => (self.started.elapsed() / 20).clamp(FIRST_PAUSE, LONGEST_PAUSE),
                Some(_) => LONGEST_PAUSE,
            };
        }
    }

    fn has_reached(&self, goal: Goal) -> bool {
        let is_settled = !matches!(self.latest.status, TxStatus::Pending | TxStatus::Committed);
        is_settled || (goal == Goal::Accepted && self.stages_shown > 0)
    }

    async fn poll(&mut self) -> Result<(), ClientError> {
        // In this order: an envelope that is absent after its chance has passed never had a place.
        let missed = self.missed_chance().await?;
        let seen = self.client.transaction(self.latest.id).await?;
        match (seen, missed, &self.envelope) {
            (Some(seen), ..) if seen.height.is_some() => self.latest = seen,
            (_, Some(reason), _) => {
                self.latest = bare(self.latest.id, TxStatus::Dropped, Some(reason));
            }
            (Some(seen), ..) if seen.status == TxStatus::Pending => self.latest = seen,
            // This node has let it go, but another may yet commit it.
            (.., Some(envelope)) => self.client.submit(envelope).await?,
            (Some(dropped), ..) => self.latest = dropped,
            (None, ..) => return Ok(()),
        }
        self.show_stages();
        Ok(())
    }

    /// Why no future block can hold the envelope, if none can. Only the chain's time counts.
    async fn missed_chance(&mut self) -> Result<Option<DropReason>, ClientError> {
        let Some(envelope) = &self.envelope else { return Ok(None) };
        let (status, account) =
            tokio::try_join!(self.client.status(), self.client.account(envelope.sender()))?;
        if status.committed_time > envelope.terms().expiry {
            self.expired_by.get_or_insert(status.committed_height);
        }
        if account.nonce > envelope.terms().nonce {
            return Ok(Some(DropReason::NonceUsed));
        }
        Ok(self.expired_by.filter(|&height| account.height >= height).map(|_| DropReason::Expired))
    }

    /// Shows each stage once, also one that came and went between two polls.
    fn show_stages(&mut self) {
        let Transaction { id, status, height, .. } = self.latest;
        let mut stages = vec![format!("pending    {id}")];
        stages.extend(height.map(|height| format!("committed  in block {height}")));
        if matches!(status, TxStatus::Executed | TxStatus::Failed) {
            stages.push(format!("{status:<10} after {} ms", self.started.elapsed().as_millis()));
        }
        stages.iter().skip(self.stages_shown).for_each(note);
        self.stages_shown = self.stages_shown.max(stages.len());
    }
}

fn bare(id: TxId, status: TxStatus, reason: Option<DropReason>) -> Transaction {
    let (envelope, height, position, outcome, action) = Default::default();
    Transaction { id, status, envelope, height, position, outcome, action, bought: None, reason }
}
