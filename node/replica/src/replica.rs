//! The replica's state, its start, and the routing of events. The parts that it joins each add
//! their handlers in a file of their own.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use sotto_consensus::{self as consensus, Block, Consensus, Phase, Vote};
use sotto_ledger::Ledger;
use sotto_mempool::{Limits, Mempool};
use sotto_types::{Round, Timestamp, ValidatorId};

use crate::{
    Chain, Command, Event, Evidence, Halt, Identity, Inbound, JobResult, Message, Path, Peer,
    Recipients, Record, Report,
    admission::Admission,
    execution::Backlog,
    gate::{Body, commit_voted},
    job::Finished,
    outbox::Outbox,
    peers::Peers,
    proposer::Proposer,
    shares::Shares,
    slot::Slots,
    sync::Sync,
};

/// How often a node tells its peers its height, and sends pending envelopes again.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// What a driver found on disk.
pub struct Recovered {
    /// The state after `tip`.
    pub ledger: Ledger,
    /// The last block in the archive, which must be fsynced, or the genesis block.
    pub tip: Arc<Block>,
    pub journal: Vec<Record>,
}

pub struct Replica {
    pub(crate) chain: Arc<Chain>,
    pub(crate) identity: Option<Identity>,
    pub(crate) consensus: Consensus,
    pub(crate) mempool: Mempool,
    pub(crate) ledger: Ledger,
    pub(crate) slots: Slots,
    pub(crate) backlog: Backlog,
    pub(crate) shares: Shares,
    pub(crate) admission: Admission,
    pub(crate) proposer: Proposer,
    pub(crate) peers: Peers,
    pub(crate) sync: Sync,
    pub(crate) evidence: BTreeMap<(ValidatorId, &'static str), Evidence>,
    pub(crate) outbox: Outbox,
    pub(crate) now: Timestamp,
    pub(crate) fetch_at: Timestamp,
    heartbeat_at: Timestamp,
    last_timeout: Round,
    halted: bool,
}

impl Replica {
    /// Without an `identity`, the replica is a follower.
    pub fn start(
        chain: Arc<Chain>,
        identity: Option<Identity>,
        Recovered { ledger, tip, journal }: Recovered,
        now: Timestamp,
    ) -> (Self, Vec<Command>) {
        let (mut records, mut evidence) = (Vec::new(), BTreeMap::new());
        for record in journal {
            match record {
                Record::Consensus(record) => records.push(record),
                Record::Evidence(piece) => drop(evidence.insert(piece.key(), piece)),
            }
        }
        let (consensus, announced) = Consensus::start(
            chain.committee.clone(),
            chain.timing(),
            identity.as_ref().map(|identity| (identity.id, identity.signer.clone())),
            chain.genesis.reference(),
            tip.clone(),
            records,
            now,
        );
        let mut replica = Self {
            mempool: Mempool::new(Limits::new(chain.rules.parameters.min_fee), tip.header().time),
            chain,
            identity,
            consensus,
            ledger,
            slots: Slots::default(),
            backlog: Backlog::new(tip),
            shares: Shares::new(),
            admission: Admission::default(),
            proposer: Proposer::new(),
            peers: Peers::default(),
            sync: Sync::new(),
            evidence,
            outbox: Outbox::default(),
            now,
            fetch_at: Timestamp::NEVER,
            heartbeat_at: now + HEARTBEAT,
            last_timeout: Round(0),
            halted: false,
        };
        announced.into_iter().for_each(|command| replica.obey(command));
        let commands = replica.handle(now, Event::Tick);
        (replica, commands)
    }

    /// `now` is the node's wall clock. If it steps back, the replica's time stands still.
    pub fn handle(&mut self, now: Timestamp, event: Event) -> Vec<Command> {
        if self.halted {
            return Vec::new();
        }
        self.now = self.now.max(now);
        match self.dispatch(event).and_then(|()| self.settle()) {
            Ok(()) => self.outbox.take(),
            Err(reason) => {
                self.halted = true;
                vec![Command::Halt(reason)]
            }
        }
    }

    /// When to send [`Event::Tick`]. Any event may change it.
    pub fn deadline(&self) -> Timestamp {
        if self.halted {
            return Timestamp::NEVER;
        }
        let timers = [self.proposer.wake_at, self.shares.request_at, self.sync.wake_at];
        let timers = timers.into_iter().chain([self.fetch_at, self.heartbeat_at]);
        timers.fold(self.consensus.deadline(), Timestamp::min)
    }

    /// A node that cannot keep up takes no new blocks, as if it were down, and syncs later.
    pub(crate) fn is_overloaded(&self) -> bool {
        self.backlog.is_full() || self.outbox.is_stalled()
    }

    fn dispatch(&mut self, event: Event) -> Result<(), Halt> {
        match event {
            Event::Message(_) if self.outbox.is_stalled() => {}
            Event::Message(inbound) => self.on_message(inbound),
            Event::PeerUp(peer) => self.on_peer_up(peer),
            Event::PeerDown(peer) => self.on_peer_down(peer),
            Event::Submit { ticket, envelopes } => self.on_submit(ticket, envelopes),
            Event::Computed(JobResult(finished)) => match finished {
                Finished::Admit { number, verdicts } => self.on_verdicts(number, verdicts),
                Finished::Block { block, result } => self.on_step(block, result)?,
                Finished::Cancelled => {}
            },
            Event::Journaled(sequence) => self.on_journaled(sequence),
            Event::Archived(height) => self.on_archived(height),
            Event::WriteFailed => return Err(Halt::WriteFailed),
            Event::Tick => self.on_tick(),
        }
        Ok(())
    }

    fn on_message(&mut self, Inbound { from, body }: Inbound) {
        match body {
            Body::Consensus { message, share } => {
                if let Some(share) = share {
                    self.on_share(share, Path::Fast);
                }
                if !(matches!(*message, consensus::Message::Proposal(_)) && self.is_overloaded()) {
                    self.run_consensus(consensus::Event::Message(message));
                }
            }
            Body::Share { share, path } => self.on_share(share, path),
            Body::ShareRequest(commit) => self.on_share_request(from, commit),
            Body::Qc(qc) => self.on_reminder(from, qc),
            Body::BlockRequest(block) => self.on_block_request(from, block),
            Body::Block(block) => self.on_block(from, block),
            Body::Envelopes(envelopes) => self.on_gossip(from, envelopes),
            Body::Status(height) => self.on_status(from, height),
            Body::RangeRequest(height) => self.on_range_request(from, height),
            Body::Range(entries) => self.on_range(from, entries),
        }
    }

    fn on_peer_up(&mut self, peer: Peer) {
        self.peers.connected.entry(peer).or_default();
        self.send_status(peer);
        // Otherwise a round that began before the connection did would have to time out.
        for message in self.consensus.sent_this_round().iter().filter(|_| peer.is_validator()) {
            let message = Message::Consensus { message: message.clone(), share: None };
            self.outbox.push_when_durable(Command::Send { to: Recipients::One(peer), message });
        }
    }

    fn on_tick(&mut self) {
        self.run_consensus(consensus::Event::Tick);
        if self.now >= self.heartbeat_at {
            self.heartbeat_at = self.now + HEARTBEAT;
            for (&peer, state) in &mut self.peers.connected {
                (state.served_bytes, state.slowness) = (0, state.slowness * 3 / 4);
                self.outbox.send(peer, Message::Status(self.backlog.archived));
            }
            self.resend_pending();
        }
    }

    /// Takes every step that the last event made possible.
    fn settle(&mut self) -> Result<(), Halt> {
        // A proposal is a new block to advance, but a round has only one.
        for may_propose in [true, false] {
            while let Some(block) = self.slots.next_changed() {
                self.advance(block);
            }
            self.execute_opened()?;
            if !(may_propose && self.try_propose()) {
                break;
            }
            // A validator who is a quorum by itself is already in the next round.
            self.proposer.wake_at = self.now;
        }
        self.survey_mempool();
        self.start_admission_jobs();
        self.request_shares();
        self.fetch_missing();
        self.drive_sync();
        if self.outbox.wants_snapshot() {
            let consensus = self.consensus.snapshot().into_iter().map(Record::Consensus);
            let evidence = self.evidence.values().cloned().map(Record::Evidence);
            let records = self.backlog.snapshot().chain(consensus).chain(evidence);
            self.outbox.write_snapshot(records.collect());
        }
        Ok(())
    }

    pub(crate) fn run_consensus(&mut self, event: consensus::Event) {
        for command in self.consensus.handle(self.now, event) {
            self.obey(command);
        }
    }

    fn obey(&mut self, command: consensus::Command) {
        match command {
            consensus::Command::Persist(record) => self.outbox.persist(Record::Consensus(record)),
            consensus::Command::Broadcast(message) => self.broadcast(message),
            consensus::Command::Remind(validator, qc) => {
                // The QC may hold this validator's own vote.
                let (to, message) = (Recipients::One(Peer::Validator(validator)), Message::Qc(qc));
                self.outbox.push_when_durable(Command::Send { to, message });
            }
            consensus::Command::Connected(block) => self.on_connected(block),
            consensus::Command::Certified(block) => {
                if let Some(slot) = self.slots.get_mut(&block) {
                    slot.timeline.certified = Some(self.now);
                }
            }
            consensus::Command::Committed(committed) => self.on_committed(committed),
            consensus::Command::Abandoned(block) => self.on_abandoned(block),
            consensus::Command::Equivocated(pair) => self.on_evidence(Evidence::Equivocation(pair)),
        }
    }

    fn broadcast(&mut self, message: consensus::Message) {
        match &message {
            consensus::Message::Vote(Vote { phase: Phase::Certify, block, .. }) => {
                if let Some(slot) = self.slots.get_mut(block) {
                    slot.timeline.voted = Some(self.now);
                }
            }
            consensus::Message::Timeout(timeout) if timeout.round > self.last_timeout => {
                self.last_timeout = timeout.round;
                self.outbox.report(Report::TimedOut(timeout.round));
            }
            _ => {}
        }
        let share = commit_voted(&message).and_then(|block| self.on_own_commit_vote(block));
        let message = Message::Consensus { message, share };
        self.outbox.push_when_durable(Command::Send { to: Recipients::Validators, message });
    }
}
