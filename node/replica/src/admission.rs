//! Envelopes from wallets and peers: screening them, having them checked, and passing them on.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    iter,
    time::Duration,
};

use sotto_crypto::BatchTime;
use sotto_ledger::{Address, CheckedEnvelope, Envelope, Ledger};
use sotto_mempool::{Refusal, Standing};
use sotto_types::{Blob, Timestamp, TxId};

use crate::{
    Command, Job, Message, Peer, Recipients, Replica, Ticket,
    job::{Verdicts, Work},
    message::MAX_GOSSIP_ENVELOPES,
    proposer::STOP_AT_BLOCKS,
    slot::Branch,
};

/// Envelopes that may wait for their check: from the API, from one peer, and from all peers.
const MAX_QUEUED_LOCAL: usize = 4096;
const MAX_QUEUED_PER_PEER: usize = 1024;
const MAX_QUEUED_GOSSIP: usize = 4096;
/// An envelope waits in the queue and for its batch's check, here and again at the leader, and
/// should be there with half its life left.
const MIN_LIFE_IN_WAITS: u32 = 8;
/// What arrives while these run forms the next batch, so batches grow with the load.
const MAX_JOBS: usize = 2;
/// With this many blocks' worth competing, the API takes only envelopes that outbid one of them.
const CONGESTED_AT_BLOCKS: usize = 8;
/// How far ahead a ciphertext's epoch may end. An honest wallet's ends within 6 s of its own time,
/// on any backend, and that time is at most 5 s ahead of the chain's.
const EPOCH_HORIZON: Duration = Duration::from_secs(12);
/// Gossip can be lost, so an envelope that is still pending after this long is sent again.
const RESEND_AFTER: Duration = Duration::from_secs(3);
const MAX_RESEND_QUEUE: usize = 8192;

#[derive(Default)]
pub(crate) struct Admission {
    /// Each with the time of its arrival.
    queue: VecDeque<(Source, Envelope, Timestamp)>,
    /// How many envelopes are queued or being checked, for each peer and (`None`) for the API.
    counts: HashMap<Option<Peer>, usize>,
    /// The gossip among them.
    gossip: HashSet<TxId>,
    jobs: BTreeMap<u64, Vec<(Source, TxId)>>,
    jobs_started: u64,
    tickets: BTreeMap<Ticket, Answer>,
    resend: VecDeque<(Timestamp, TxId)>,
}

#[derive(Clone, Copy)]
enum Source {
    Wallet { ticket: Ticket, position: usize },
    Peer(Peer),
}

struct Answer {
    results: Vec<Result<TxId, Refusal>>,
    unchecked: usize,
}

impl Source {
    fn peer(self) -> Option<Peer> {
        if let Self::Peer(peer) = self { Some(peer) } else { None }
    }
}

impl Admission {
    fn count(&self, peer: Option<Peer>) -> usize {
        self.counts.get(&peer).copied().unwrap_or_default()
    }

    fn enqueue(&mut self, source: Source, envelope: Envelope, now: Timestamp) {
        *self.counts.entry(source.peer()).or_default() += 1;
        self.queue.push_back((source, envelope, now));
    }

    /// Whether `envelope` would be checked too late to be of use. Such checks delay the next ones,
    /// until nothing is on time.
    fn is_too_slow_for(&self, envelope: &Envelope, now: Timestamp) -> bool {
        let wait = self.queue.front().map_or(Duration::ZERO, |(.., arrived)| now.since(*arrived));
        wait * MIN_LIFE_IN_WAITS > envelope.terms().expiry.since(now)
    }

    fn finish(&mut self, source: Source, id: &TxId) {
        match self.count(source.peer()) {
            0 | 1 => drop(self.counts.remove(&source.peer())),
            count => drop(self.counts.insert(source.peer(), count - 1)),
        }
        if source.peer().is_some() {
            self.gossip.remove(id);
        }
    }
}

impl Replica {
    pub(crate) fn on_submit(&mut self, ticket: Ticket, envelopes: Vec<Blob>) {
        let committed = self.slots.branch(&self.backlog.top());
        let mut answer = Answer { results: Vec::with_capacity(envelopes.len()), unchecked: 0 };
        for (position, bytes) in envelopes.into_iter().enumerate() {
            let result = match self.screen_local(bytes, &committed) {
                Ok((id, Some(envelope))) => {
                    self.admission.enqueue(Source::Wallet { ticket, position }, envelope, self.now);
                    answer.unchecked += 1;
                    Ok(id)
                }
                other => other.map(|(id, _)| id),
            };
            answer.results.push(result);
        }
        self.admission.tickets.insert(ticket, answer);
        self.answer_if_complete(ticket);
    }

    /// Gives the id, and the envelope too unless it is already known.
    fn screen_local(
        &self,
        bytes: Blob,
        committed: &Branch<'_>,
    ) -> Result<(TxId, Option<Envelope>), Refusal> {
        let envelope = self.chain.rules.parse(bytes)?;
        let id = envelope.id();
        if self.knows(&id) {
            return Ok((id, None));
        }
        self.screen(&envelope, committed)?;
        if committed.blocks() >= STOP_AT_BLOCKS {
            return Err(Refusal::Busy("execution lags behind consensus"));
        }
        if self.admission.count(None) >= MAX_QUEUED_LOCAL
            || self.admission.is_too_slow_for(&envelope, self.now)
        {
            return Err(Refusal::Busy("too many envelopes are waiting to be checked"));
        }
        let congested = CONGESTED_AT_BLOCKS * self.chain.max_block_envelopes().max(64);
        match self.mempool.lowest_fee_beyond(congested) {
            Some(fee) if envelope.terms().fee <= fee => Err(Refusal::Full { fee }),
            _ => Ok((id, Some(envelope))),
        }
    }

    pub(crate) fn on_gossip(&mut self, from: Peer, envelopes: Vec<Blob>) {
        let committed = self.slots.branch(&self.backlog.top());
        for envelope in envelopes.into_iter().filter_map(|bytes| self.chain.rules.parse(bytes).ok())
        {
            let admission = &self.admission;
            if admission.count(Some(from)) >= MAX_QUEUED_PER_PEER
                || admission.gossip.len() >= MAX_QUEUED_GOSSIP
            {
                return;
            }
            let id = envelope.id();
            if !self.knows(&id)
                && self.screen(&envelope, &committed).is_ok()
                && self.admission.gossip.insert(id)
            {
                self.admission.enqueue(Source::Peer(from), envelope, self.now);
            }
        }
    }

    pub(crate) fn start_admission_jobs(&mut self) {
        while self.admission.jobs.len() < MAX_JOBS && !self.admission.queue.is_empty() {
            let unchecked = iter::from_fn(|| self.next_unchecked()).take(MAX_GOSSIP_ENVELOPES);
            let (sources, envelopes): (_, Vec<_>) =
                unchecked.map(|(source, envelope)| ((source, envelope.id()), envelope)).unzip();
            if envelopes.is_empty() {
                break;
            }
            let admission = &mut self.admission;
            admission.jobs_started += 1;
            admission.jobs.insert(admission.jobs_started, sources);
            let work = Work::Admit { number: admission.jobs_started, envelopes };
            self.outbox.push(Command::Compute(Job { chain: self.chain.clone(), work }));
        }
    }

    /// Under load, blocks overtake the gossip that waits here, and their check serves for it too.
    fn next_unchecked(&mut self) -> Option<(Source, Envelope)> {
        while let Some((source, envelope, _)) = self.admission.queue.pop_front() {
            let id = envelope.id();
            let checked = self.slots.iter().find_map(|slot| slot.checked.get(&id)).cloned();
            let known = self.knows(&id);
            if source.peer().is_none() || !known && checked.is_none() {
                return Some((source, envelope));
            }
            self.admission.finish(source, &id);
            self.take_back(checked.iter().filter(|_| !known));
        }
        None
    }

    pub(crate) fn on_verdicts(&mut self, number: u64, verdicts: Verdicts) {
        let sources = self.admission.jobs.remove(&number).unwrap_or_default();
        let mut fresh = Vec::new();
        for ((source, id), verdict) in sources.into_iter().zip(verdicts) {
            self.admission.finish(source, &id);
            let known = self.knows(&id);
            let result = match verdict {
                Ok(_) if known => Ok(()),
                Ok(envelope) => self.admit(envelope),
                Err(invalid) => Err(invalid.into()),
            };
            // A validator sends its gossip to all the others itself.
            if result.is_ok() && !known && !source.peer().is_some_and(Peer::is_validator) {
                fresh.push(id);
            }
            if let Source::Wallet { ticket, position } = source
                && let Some(answer) = self.admission.tickets.get_mut(&ticket)
            {
                answer.results[position] = result.map(|()| id);
                answer.unchecked -= 1;
                self.answer_if_complete(ticket);
            }
        }
        self.gossip(fresh);
    }

    /// Pools envelopes that were checked as part of a block, and that this node may not have had.
    pub(crate) fn take_back<'a>(&mut self, envelopes: impl Iterator<Item = &'a CheckedEnvelope>) {
        for envelope in envelopes {
            // A refusal means that the nonce is used, or that a better envelope has it.
            let _ = self.admit(envelope.clone());
        }
    }

    pub(crate) fn resend_pending(&mut self) {
        let (now, mut due) = (self.now, Vec::new());
        while due.len() < MAX_GOSSIP_ENVELOPES
            && let Some((_, id)) = self.admission.resend.pop_front_if(|(at, _)| *at <= now)
        {
            due.extend(self.mempool.get(&id).map(|_| id));
        }
        self.gossip(due);
    }

    fn gossip(&mut self, ids: Vec<TxId>) {
        let pending = ids.iter().filter_map(|id| self.mempool.get(id));
        let envelopes: Vec<_> = pending.map(|envelope| envelope.bytes().clone()).collect();
        if envelopes.is_empty() {
            return;
        }
        let resend = &mut self.admission.resend;
        let room = MAX_RESEND_QUEUE - resend.len();
        resend.extend(ids.into_iter().take(room).map(|id| (self.now + RESEND_AFTER, id)));
        // A follower tells one peer, who tells the rest.
        let to = match self.identity {
            Some(_) => Some(Recipients::Validators),
            None => self.peers.next_in_turn().map(Recipients::One),
        };
        if let Some(to) = to {
            self.outbox.push(Command::Send { to, message: Message::Envelopes(envelopes) });
        }
    }

    fn admit(&mut self, envelope: CheckedEnvelope) -> Result<(), Refusal> {
        self.check_epoch(&envelope)?;
        let committed = self.slots.branch(&self.backlog.top());
        let standing = standing(&self.ledger, &committed, &envelope.sender());
        self.mempool.insert(envelope.clone(), standing, self.now)?;
        self.on_admitted(&envelope);
        Ok(())
    }

    /// An envelope that no block can take soon would hold its place in the pool for free.
    fn check_epoch(&self, envelope: &CheckedEnvelope) -> Result<(), Refusal> {
        let (scheme, ciphertext) = (&self.chain.rules.decryptor, envelope.verified_ciphertext());
        let horizon = self.now.max(self.backlog.latest().header().time) + EPOCH_HORIZON;
        let end = scheme.expiry(ciphertext);
        if end != Timestamp::NEVER && end > horizon {
            return Err(Refusal::EpochTooFar { limit: EPOCH_HORIZON });
        }
        let last_chance = BatchTime { block: envelope.deadline(), ..BatchTime::default() };
        let fits = scheme.batch_rules(last_chance).try_add(ciphertext);
        fits.then_some(()).ok_or(Refusal::ExpiresBeforeEpoch)
    }

    pub(crate) fn survey_mempool(&mut self) {
        // A proposed block counts: once it holds an epoch's batch, no fee buys a place there.
        let latest = self.slots.iter().next_back().map_or(self.backlog.latest(), |s| &s.block);
        let time = BatchTime { block: self.now, last_batch: latest.latest_payload_time() };
        self.mempool.survey(&self.chain.rules, time);
    }

    fn screen(&self, envelope: &Envelope, committed: &Branch<'_>) -> Result<(), Refusal> {
        let standing = standing(&self.ledger, committed, &envelope.sender());
        self.mempool.screen(envelope, standing, self.now)
    }

    fn knows(&self, id: &TxId) -> bool {
        self.mempool.get(id).is_some() || self.backlog.transaction(id).is_some()
    }

    fn answer_if_complete(&mut self, ticket: Ticket) {
        if self.admission.tickets.get(&ticket).is_some_and(|answer| answer.unchecked == 0)
            && let Some(Answer { results, .. }) = self.admission.tickets.remove(&ticket)
        {
            self.outbox.push(Command::Submitted { ticket, results });
        }
    }
}

fn standing(ledger: &Ledger, committed: &Branch<'_>, sender: &Address) -> Standing {
    Standing {
        next_nonce: committed.next_nonce(ledger, sender),
        balance: ledger.account(sender).balance,
    }
}
