//! Admission, replacement and eviction.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use sotto_ledger::{Account, Address, Amount, CheckedEnvelope, Envelope, Terms};
use sotto_types::{Nonce, Timestamp, TxId};

use crate::{DropReason, Refusal, dropped::Dropped, survey::Survey};

/// What an entry's parsed fields, curve point and places in the indexes take beside its bytes.
const ENTRY_OVERHEAD_BYTES: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub bytes: usize,
    pub per_sender: u64,
    /// How far ahead an expiry may be.
    pub lifetime: Duration,
    pub min_fee: Amount,
}

/// What the chain says of a sender now.
#[derive(Debug, Clone, Copy)]
pub struct Standing {
    /// After the committed blocks.
    pub next_nonce: Nonce,
    /// After the executed blocks.
    pub balance: Amount,
}

pub struct Mempool {
    limits: Limits,
    /// The time of the latest committed block.
    time: Timestamp,
    pub(crate) queues: HashMap<Address, Queue>,
    pub(crate) ranked: BTreeMap<Rank, CheckedEnvelope>,
    by_id: HashMap<TxId, CheckedEnvelope>,
    by_deadline: BTreeSet<(Timestamp, Address, Nonce)>,
    bytes: usize,
    ready: usize,
    arrivals: u64,
    dropped: Dropped,
    pub(crate) survey: Survey,
}

pub(crate) struct Queue {
    pub next_nonce: Nonce,
    pub entries: BTreeMap<Nonce, Rank>,
}

/// Greater is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub ready: bool,
    pub fee: Amount,
    arrival: Reverse<u64>,
}

const LEAST_READY: Rank = Rank { ready: true, fee: Amount::ZERO, arrival: Reverse(u64::MAX) };

impl Limits {
    pub fn new(min_fee: Amount) -> Self {
        Self { bytes: 64_000_000, per_sender: 256, lifetime: Duration::from_secs(3600), min_fee }
    }
}

impl Mempool {
    /// `time` is that of the latest committed block.
    pub fn new(limits: Limits, time: Timestamp) -> Self {
        Self {
            limits,
            time,
            queues: HashMap::new(),
            ranked: BTreeMap::new(),
            by_id: HashMap::new(),
            by_deadline: BTreeSet::new(),
            bytes: 0,
            ready: 0,
            arrivals: 0,
            dropped: Dropped::default(),
            survey: Survey::default(),
        }
    }

    /// Whether `envelope` would be admitted if it were valid. Ask before checking that it is.
    pub fn screen(
        &self,
        envelope: &Envelope,
        sender: Standing,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let (Terms { nonce, fee, expiry }, next) = (envelope.terms(), sender.next_nonce);
        let Limits { per_sender, lifetime, min_fee, .. } = self.limits;
        if nonce < next {
            return Err(Refusal::NonceUsed { next });
        }
        if nonce.steps_from(next) >= per_sender {
            return Err(Refusal::NonceTooFar { next, limit: per_sender });
        }
        if expiry <= self.time {
            return Err(Refusal::Expired);
        }
        if expiry > now.max(self.time) + lifetime {
            return Err(Refusal::ExpiryTooFar { limit: lifetime });
        }
        if fee < min_fee {
            return Err(Refusal::FeeTooLow { minimum: min_fee });
        }
        let queued = || self.queues.get(&envelope.sender()).into_iter().flat_map(|q| &q.entries);
        if let Some((_, rival)) = queued().find(|(n, rival)| **n == nonce && rival.fee >= fee) {
            return Err(Refusal::Underpriced { fee: rival.fee });
        }
        let others = queued().filter(|(other, _)| **other != nonce).map(|(_, rank)| rank.fee);
        if Amount::total(others.chain([fee])).is_none_or(|fees| fees > sender.balance) {
            return Err(Refusal::CannotPayFee { balance: sender.balance });
        }
        self.victims(envelope, next).map(drop)
    }

    /// Admitting an envelope that is already here succeeds, and changes nothing.
    pub fn insert(
        &mut self,
        envelope: CheckedEnvelope,
        standing: Standing,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        if self.by_id.contains_key(&envelope.id()) {
            return Ok(());
        }
        self.screen(&envelope, standing, now)?;
        if envelope.deadline() <= self.time {
            return Err(Refusal::Expired);
        }
        for (sender, nonce) in self.victims(&envelope, standing.next_nonce)? {
            self.discard(sender, nonce, DropReason::Evicted);
            self.rerank(sender);
        }
        let (sender, Terms { nonce, fee, .. }) = (envelope.sender(), envelope.terms());
        self.discard(sender, nonce, DropReason::Replaced);

        self.arrivals += 1;
        let rank = Rank { ready: false, fee, arrival: Reverse(self.arrivals) };
        let new_queue = Queue { next_nonce: standing.next_nonce, entries: BTreeMap::new() };
        self.queues.entry(sender).or_insert(new_queue).entries.insert(nonce, rank);
        self.bytes += cost(&envelope);
        self.by_deadline.insert((envelope.deadline(), sender, nonce));
        self.by_id.insert(envelope.id(), envelope.clone());
        self.ranked.insert(rank, envelope);
        self.rerank(sender);
        Ok(())
    }

    /// Takes in the next committed block: its nonces are used, and its time has come.
    pub fn on_commit(&mut self, envelopes: &[Envelope], time: Timestamp) {
        let mut changed = BTreeSet::new();
        for envelope in envelopes {
            let (sender, nonce) = (envelope.sender(), envelope.terms().nonce);
            let Some(queue) = self.queues.get_mut(&sender) else { continue };
            queue.next_nonce = nonce.next();
            if let Some(rival) = self.remove(sender, nonce).filter(|id| *id != envelope.id()) {
                self.dropped.note(rival, DropReason::NonceUsed);
            }
            changed.insert(sender);
        }
        self.time = time;
        while let Some(&(deadline, sender, nonce)) = self.by_deadline.first()
            && deadline <= time
        {
            self.discard(sender, nonce, DropReason::Expired);
            changed.insert(sender);
        }
        changed.into_iter().for_each(|sender| self.rerank(sender));
    }

    /// Takes in an account that a block changed: drops the fees that it can no longer pay.
    pub fn on_execute(&mut self, account: &Account) {
        let Some(queue) = self.queues.get(&account.address) else { return };
        let mut left = Some(account.balance);
        let unpaid = queue.entries.iter().skip_while(|(_, rank)| {
            left = left.and_then(|left| left.checked_sub(rank.fee));
            left.is_some()
        });
        for nonce in unpaid.map(|(nonce, _)| *nonce).collect::<Vec<_>>() {
            self.discard(account.address, nonce, DropReason::CannotPayFee);
        }
        self.rerank(account.address);
    }

    pub fn get(&self, id: &TxId) -> Option<&CheckedEnvelope> {
        self.by_id.get(id)
    }

    /// Why the envelope last left the pool without a block, if it did so lately.
    pub fn drop_reason(&self, id: &TxId) -> Option<DropReason> {
        self.dropped.reason(id)
    }

    /// The first nonce of `sender`, from `committed` on, that no pooled envelope has.
    pub fn free_nonce(&self, sender: &Address, committed: Nonce) -> Nonce {
        let pooled = self.queues.get(sender).into_iter().flat_map(|queue| queue.entries.keys());
        pooled.fold(committed, |free, &nonce| if nonce == free { free.next() } else { free })
    }

    /// Every envelope, the best first.
    pub fn iter(&self) -> impl Iterator<Item = &CheckedEnvelope> {
        self.ranked.values().rev()
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// The memory in use, which is what [`Limits::bytes`] bounds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// If at least `count` envelopes are ready and not passed over, the lowest ready fee.
    pub fn lowest_fee_beyond(&self, count: usize) -> Option<Amount> {
        let (lowest, _) = self.ranked.range(LEAST_READY..).next()?;
        (self.ready - self.survey.passed_over().len() >= count).then_some(lowest.fee)
    }

    /// The entries to evict for `envelope`: the worst ones, and only if it outranks them all.
    fn victims(&self, envelope: &Envelope, next: Nonce) -> Result<Vec<(Address, Nonce)>, Refusal> {
        let (sender, Terms { nonce, fee, .. }) = (envelope.sender(), envelope.terms());
        let rival = self.queues.get(&sender).and_then(|queue| queue.entries.get(&nonce));
        let kept = self.bytes - rival.map_or(0, |rank| cost(&self.ranked[rank]));
        let mut excess = (kept + cost(envelope)).saturating_sub(self.limits.bytes);
        let mut victims = Vec::new();
        if excess == 0 {
            return Ok(victims);
        }
        let ready = nonce <= self.free_nonce(&sender, next);
        for (rank, worth) in self.worst_first().filter(|(rank, _)| Some(*rank) != rival) {
            let worst = &self.ranked[rank];
            let place = (worst.sender(), worst.terms().nonce);
            let is_predecessor = place.0 == sender && place.1 < nonce;
            if (rank.ready, worth) >= (ready, Some(fee)) || is_predecessor {
                return Err(Refusal::Full { fee: rank.fee });
            }
            victims.push(place);
            excess = excess.saturating_sub(cost(worst));
            if excess == 0 {
                return Ok(victims);
            }
        }
        Err(Refusal::Full { fee })
    }

    /// Each rank, with the fee that defends its place: none if it is passed over.
    fn worst_first(&self) -> impl Iterator<Item = (&Rank, Option<Amount>)> {
        let behind_gaps = self.ranked.range(..LEAST_READY).map(|(rank, _)| (rank, Some(rank.fee)));
        let competing = (self.ranked.range(LEAST_READY..))
            .filter(|(rank, envelope)| !self.survey.passes_over(**rank, envelope))
            .map(|(rank, _)| (rank, Some(rank.fee)));
        behind_gaps.chain(self.survey.passed_over().map(|rank| (rank, None))).chain(competing)
    }

    fn discard(&mut self, sender: Address, nonce: Nonce, reason: DropReason) {
        if let Some(id) = self.remove(sender, nonce) {
            self.dropped.note(id, reason);
        }
    }

    /// The sender's queue must be reranked afterwards.
    fn remove(&mut self, sender: Address, nonce: Nonce) -> Option<TxId> {
        let rank = self.queues.get_mut(&sender)?.entries.remove(&nonce)?;
        let envelope = self.ranked.remove(&rank)?;
        self.survey.forget(rank, &envelope);
        self.by_id.remove(&envelope.id());
        self.by_deadline.remove(&(envelope.deadline(), sender, nonce));
        self.bytes -= cost(&envelope);
        self.ready -= usize::from(rank.ready);
        Some(envelope.id())
    }

    /// Marks which of a sender's envelopes are ready, and forgets a sender who has none.
    fn rerank(&mut self, sender: Address) {
        let Some(queue) = self.queues.get_mut(&sender) else { return };
        for (position, (nonce, rank)) in (0..).zip(&mut queue.entries) {
            let ready = *nonce == queue.next_nonce.plus(position);
            if ready != rank.ready
                && let Some(envelope) = self.ranked.remove(rank)
            {
                self.ready = self.ready + usize::from(ready) - usize::from(rank.ready);
                self.survey.forget(*rank, &envelope);
                rank.ready = ready;
                self.ranked.insert(*rank, envelope);
            }
        }
        if queue.entries.is_empty() {
            self.queues.remove(&sender);
        }
    }
}

fn cost(envelope: &Envelope) -> usize {
    envelope.bytes().len() + ENTRY_OVERHEAD_BYTES
}
