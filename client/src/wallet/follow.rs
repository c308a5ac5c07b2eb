//! Following a transaction through its stages, until nothing more can happen to it.

use std::time::Duration;

use futures::{StreamExt, stream};
use sotto_api::{DropReason, Transaction, TxStatus};
use sotto_ledger::Envelope;
use sotto_types::{Height, TxId};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Wallet, versions::furthest};
use crate::{Client, ClientError, output::note};

const FIRST_PAUSE: Duration = Duration::from_millis(15);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Each takes up to two of the 64 connections that a node allows one host.
const FOLLOWED_AT_ONCE: usize = 8;

pub(super) struct Follower<'a> {
    wallet: &'a Wallet,
    id: TxId,
    /// The wallet's own envelope, which it can hand in again.
    envelope: Option<Envelope>,
    latest: Transaction,
    /// Whether a node has said that it holds or held the transaction.
    is_known: bool,
    /// A committed height whose time is past the envelope's expiry.
    expired_by: Option<Height>,
    trouble: Option<anyhow::Error>,
    started: Instant,
    stages_shown: usize,
}

/// How to follow.
#[derive(Clone, Copy)]
pub(super) struct Watch {
    pub goal: Goal,
    pub deadline: Instant,
    pub shows_stages: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// A node holds the transaction.
    Accepted,
    /// It is executed, failed or dropped.
    Settled,
}

/// The last that was heard of a transaction.
pub(super) struct Ending {
    /// The id that was followed. `transaction` may be another version of it.
    pub id: TxId,
    pub transaction: Transaction,
    pub timed_out: bool,
    /// Why the last request failed, if it did.
    pub trouble: Option<anyhow::Error>,
}

impl Watch {
    pub fn until_settled(deadline: Instant) -> Self {
        Self { goal: Goal::Settled, deadline, shows_stages: true }
    }

    pub fn tell(self, stage: &str) {
        if self.shows_stages {
            note(stage);
        }
    }
}

/// Follows one sender's transactions, the earliest first. Errors pass through in their places.
pub(super) async fn follow_all<'a, E>(
    followers: impl Iterator<Item = Result<Follower<'a>, E>>,
    watch: Watch,
) -> Vec<Result<Ending, E>> {
    let follow =
        |follower: Result<Follower<'a>, E>| async move { Ok(follower?.follow(watch).await) };
    stream::iter(followers).map(follow).buffered(FOLLOWED_AT_ONCE).collect().await
}

impl<'a> Follower<'a> {
    pub fn new(wallet: &'a Wallet, id: TxId) -> Self {
        Self {
            wallet,
            id,
            envelope: None,
            latest: bare(id, TxStatus::Pending, None),
            is_known: false,
            expired_by: None,
            trouble: None,
            started: Instant::now(),
            stages_shown: 0,
        }
    }

    pub fn of_own(wallet: &'a Wallet, envelope: Envelope, accepted: bool) -> Self {
        let mut follower = Self::new(wallet, envelope.id());
        follower.latest.envelope = Some((&envelope).into());
        Self { envelope: Some(envelope), is_known: accepted, ..follower }
    }

    pub async fn follow(mut self, watch: Watch) -> Ending {
        let timed_out = timeout_at(watch.deadline, self.poll_until(watch)).await.is_err();
        Ending { id: self.id, transaction: self.latest, timed_out, trouble: self.trouble }
    }

    async fn poll_until(&mut self, watch: Watch) {
        let (nodes, mut pause) = (&self.wallet.nodes, Duration::ZERO);
        self.show_stages(watch);
        while !self.has_reached(watch.goal) {
            sleep(pause).await;
            // A node that fails may be busy or restarting, and others may hold the transaction.
            self.trouble = nodes.ask(async |node| self.poll(node).await).await.flatten().err();
            self.show_stages(watch);
            pause = match self.trouble {
                None => (self.started.elapsed() / 20).clamp(FIRST_PAUSE, LONGEST_PAUSE),
                Some(_) => LONGEST_PAUSE,
            };
        }
    }

    fn has_reached(&self, goal: Goal) -> bool {
        let is_settled = !matches!(self.latest.status, TxStatus::Pending | TxStatus::Committed);
        is_settled || (goal == Goal::Accepted && self.is_known)
    }

    /// The inner error is the wallet's own, which another node would not mend.
    async fn poll(&mut self, node: &Client) -> Result<anyhow::Result<()>, ClientError> {
        // In this order, and all from one node: an envelope that is absent after its chance has
        // passed never had a place.
        let missed = self.missed_chance(node).await?;
        let seen = match self.wallet.versions(self.id) {
            Ok(ids) => furthest(node, &ids).await?,
            Err(error) => return Ok(Err(error)),
        };
        match (seen, missed, &self.envelope) {
            (Some(seen), ..) if seen.height.is_some() => self.latest = seen,
            (_, Some(reason), _) => self.latest = bare(self.id, TxStatus::Dropped, Some(reason)),
            (Some(seen), ..) if seen.status == TxStatus::Pending => self.latest = seen,
            // This node has let it go or never had it, but another may yet commit it.
            (.., Some(envelope)) => node.submit(envelope).await?,
            (Some(dropped), ..) => self.latest = dropped,
            (None, ..) => return Ok(Ok(())),
        }
        self.is_known = true;
        Ok(Ok(()))
    }

    /// Why no future block can hold the envelope, if none can. Only the chain's time counts.
    async fn missed_chance(&mut self, node: &Client) -> Result<Option<DropReason>, ClientError> {
        let Some(envelope) = &self.envelope else { return Ok(None) };
        let (status, account) = tokio::try_join!(node.status(), node.account(envelope.sender()))?;
        self.wallet.nodes.keep_if(node, status.ready);
        if status.committed_time > envelope.terms().expiry {
            self.expired_by.get_or_insert(status.committed_height);
        }
        if account.nonce > envelope.terms().nonce {
            return Ok(Some(DropReason::NonceUsed));
        }
        Ok(self.expired_by.filter(|&height| account.height >= height).map(|_| DropReason::Expired))
    }

    /// Shows each stage once, also one that came and went between two polls.
    fn show_stages(&mut self, watch: Watch) {
        let Transaction { id, status, height, .. } = self.latest;
        let mut stages = Vec::from_iter(self.is_known.then(|| format!("pending    {id}")));
        stages.extend(height.map(|height| format!("committed  in block {height}")));
        if matches!(status, TxStatus::Executed | TxStatus::Failed) {
            stages.push(format!("{status:<10} after {} ms", self.started.elapsed().as_millis()));
        }
        stages.iter().skip(self.stages_shown).for_each(|stage| watch.tell(stage));
        self.stages_shown = self.stages_shown.max(stages.len());
    }
}

fn bare(id: TxId, status: TxStatus, reason: Option<DropReason>) -> Transaction {
    let (envelope, height, position, outcome, action) = Default::default();
    Transaction { id, status, envelope, height, position, outcome, action, bought: None, reason }
}
