//! The state machine. Each file beside this one handles one part of the protocol.

mod commits;
mod proposals;
mod recovery;
mod rounds;
mod votes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use sotto_types::{Blob, Round, Timestamp, ValidatorId};

pub use self::{proposals::Turn, recovery::Record};
use crate::{
    Block, BlockRef, Commit, Committee, Equivocation, FinalBlock, Message, Phase, Proposal,
    QuorumCertificate, SigningState, TimeoutCertificate, Verified,
    safety::{Safety, Signed},
    tally::{TimeoutTally, VoteTally},
    tree::Tree,
};

#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub block_interval: Duration,
    pub idle_interval: Duration,
    pub round_timeout: Duration,
}

#[derive(Debug)]
pub enum Event {
    Message(Verified<Message>),
    /// A peer's answer to a request for one of the [`Consensus::missing`] blocks.
    Fetched(Arc<Block>),
    /// The block after the latest committed one, from range sync.
    Synced(Verified<FinalBlock>),
    /// From a peer's [`Command::Remind`].
    Qc(Verified<QuorumCertificate>),
    /// A peer's proof that a block is committed.
    Decided(Verified<Commit>),
    /// The payload of a [`Command::Connected`] block is valid.
    Valid(BlockRef),
    /// The payload to propose in the current [`Consensus::turn`].
    Propose(Vec<Blob>),
    /// The [`Consensus::deadline`] has come.
    Tick,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// No later command may have an effect outside the node until this record is on disk.
    Persist(Record),
    /// Send this to every other validator.
    Broadcast(Message),
    /// Send this QC to one validator, who may have missed it.
    Remind(ValidatorId, QuorumCertificate),
    /// This block and all its ancestors are now known: check its payload.
    Connected(Arc<Block>),
    Certified(BlockRef),
    /// Given in order of height, each block after its `Connected`.
    Committed(FinalBlock),
    /// A connected block that can no longer be committed.
    Abandoned(BlockRef),
    Equivocated(Box<Equivocation>),
}

pub struct Consensus {
    committee: Arc<Committee>,
    timing: Timing,
    /// A follower has none, and signs nothing.
    safety: Option<Safety>,
    /// The state found at start. It outlasts a validator's spell as a follower.
    signed_earlier: SigningState,
    tree: Tree,
    high_qc: QuorumCertificate,
    high_tc: Option<TimeoutCertificate>,
    /// The highest block known to be committed, while it or an ancestor is missing.
    decided: Option<Commit>,
    /// Each validator's latest proposal. Who may lead is known only once the parent is.
    proposals: BTreeMap<ValidatorId, Proposal>,
    votes: BTreeMap<(Round, Phase), VoteTally>,
    current: CurrentRound,
    now: Timestamp,
    commands: Vec<Command>,
}

/// What is forgotten when a round ends.
struct CurrentRound {
    round: Round,
    entered: Timestamp,
    timeout_at: Timestamp,
    remind_at: Timestamp,
    /// When the clock reaches the time of a block that is otherwise ready for a vote.
    vote_at: Timestamp,
    valid: BTreeSet<BlockRef>,
    timeouts: TimeoutTally,
    sent: Vec<Message>,
}

impl Consensus {
    pub fn handle(&mut self, now: Timestamp, event: Event) -> Vec<Command> {
        self.now = now;
        match event {
            Event::Message(message) => self.on_message(message.into_inner()),
            Event::Fetched(block) => self.on_fetched(block),
            Event::Synced(block) => self.on_synced(block.into_inner()),
            Event::Qc(qc) => self.on_qc(&qc),
            Event::Decided(commit) => self.decide(commit.into_inner()),
            Event::Valid(block) => self.on_valid(block),
            Event::Propose(payload) => self.on_propose(payload),
            Event::Tick => self.on_tick(),
        }
        self.accept_proposals();
        self.try_vote();
        self.try_commit();
        std::mem::take(&mut self.commands)
    }

    /// When to send [`Event::Tick`].
    pub fn deadline(&self) -> Timestamp {
        self.current.timeout_at.min(self.current.vote_at).min(self.current.remind_at)
    }

    pub fn round(&self) -> Round {
        self.current.round
    }

    /// The latest committed block.
    pub fn committed(&self) -> &Arc<Block> {
        self.tree.root()
    }

    /// Certified blocks that this node lacks, and should ask its peers for.
    pub fn missing(&self) -> Vec<BlockRef> {
        let decided = self.decided.iter().map(|commit| commit.block);
        self.tree.missing(decided.chain([self.high_qc.block]))
    }

    /// This validator's messages of the current round, for a peer who has just connected.
    pub fn sent_this_round(&self) -> &[Message] {
        &self.current.sent
    }

    fn on_message(&mut self, message: Message) {
        match message {
            Message::Proposal(proposal) => self.on_proposal(proposal),
            Message::Vote(vote) => self.on_vote(vote),
            Message::Timeout(timeout) => self.on_timeout(timeout),
        }
    }

    /// Asks the safety rules for a signature. If they give one, stores their state, sends the
    /// message, and counts it like anyone else's.
    fn sign(&mut self, request: impl FnOnce(&mut Safety) -> Option<Signed>) {
        let Some(Signed { state, message }) = self.safety.as_mut().and_then(request) else {
            return;
        };
        let sent = &mut self.current.sent;
        if !sent.contains(&message) {
            self.commands.push(Command::Persist(Record::Signing(state)));
            sent.push(message.clone());
        }
        self.commands.push(Command::Broadcast(message.clone()));
        self.on_message(message);
    }
}
