//! The chain's promises, checked against all that every node sends, reports and executes.

mod privacy;
mod signing;

use std::{
    collections::{BTreeMap, HashMap},
    ops::AddAssign,
    sync::Arc,
};

use sotto_consensus::{self as consensus, Block, BlockRef, Claim, QuorumCertificate};
use sotto_ledger::{Amount, Content, Ledger, Outcome};
use sotto_replica::{
    ArchivedBlock, Diverged, Evidence, Halt, Message, Path, Rejected, Replica, Report, SignedShare,
};
use sotto_types::{BlockId, Height, Round, StateRoot, TxId, ValidatorId};

use self::{privacy::Eavesdropper, signing::SigningHistory};
use crate::{Cast, NodeIndex, Role};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("safety: node {0} committed a block that conflicts with the chain at height {1}")]
    ConflictingCommit(NodeIndex, Height),
    #[error("safety: node {0} has another state root than the rest at height {1}")]
    StateRoot(NodeIndex, Height),
    #[error("safety: honest validator {validator} signed {later:?} after {earlier:?}")]
    Signed { validator: ValidatorId, earlier: Claim, later: Claim },
    #[error("safety: node {0}'s balances and burned fees do not add up to the supply")]
    Money(NodeIndex),
    #[error("safety: transaction {0} was opened to something else than what was sealed")]
    WrongContent(TxId),
    #[error("durability: node {0} reported height {1} as committed, and lost it in a restart")]
    LostCommit(NodeIndex, Height),
    #[error("durability: {0}")]
    Replay(Diverged),
    #[error("privacy: the adversary can open block {0:?}, which is never committed")]
    Exposed(BlockRef),
    #[error("fairness: honest validator {0} is accused")]
    FalseAccusation(ValidatorId),
    #[error("fairness: a message of honest node {0} was rejected: {1}")]
    Rejected(NodeIndex, Rejected),
    #[error("fairness: the block of honest validator {0} was found invalid: {1}")]
    InvalidBlock(ValidatorId, String),
    #[error("fairness: honest validator {0} included a fee that could not be paid")]
    FreeRide(ValidatorId),
    #[error("liveness: the network healed, but {0}")]
    Stalled(String),
    #[error("liveness: node {0} spins while time stands still")]
    Spinning(NodeIndex),
    #[error("liveness: node {0} halted: {1}")]
    Halted(NodeIndex, Halt),
}

/// How much of each thing a run reached, to show that it was put to the test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally {
    pub rounds: u64,
    pub blocks: u64,
    pub abandoned_blocks: u64,
    pub transactions: u64,
    pub undecryptable: u64,
    pub timeouts: u64,
    pub opened_fast: u64,
    pub opened_slow: u64,
    pub replayed: u64,
    pub equivocations_caught: u64,
    pub bad_shares_caught: u64,
    pub restarts: u64,
}

/// All that has been on the network, which is what the adversary knows.
#[derive(Default)]
pub struct Seen {
    pub blocks: BTreeMap<BlockRef, Arc<Block>>,
    pub qcs: BTreeMap<Round, QuorumCertificate>,
    pub shares: BTreeMap<BlockRef, BTreeMap<ValidatorId, SignedShare>>,
}

pub struct Monitor {
    pub seen: Seen,
    roles: Vec<Role>,
    supply: Option<Amount>,
    /// From height 0.
    chain: Vec<BlockId>,
    roots: Vec<StateRoot>,
    sealed: HashMap<TxId, Content>,
    /// The highest commit that each node has reported.
    acknowledged: Vec<Height>,
    histories: BTreeMap<ValidatorId, SigningHistory>,
    eavesdropper: Eavesdropper,
    pub(crate) tally: Tally,
}

impl Monitor {
    pub(crate) fn new(cast: &Cast, roles: &[Role]) -> Self {
        let genesis = &cast.chain.genesis;
        let mut seen = Seen::default();
        seen.blocks.insert(genesis.reference(), genesis.clone());
        Self {
            seen,
            roles: roles.to_vec(),
            supply: Amount::total(cast.opening_balances.iter().map(|account| account.balance)),
            chain: vec![genesis.id()],
            roots: vec![Ledger::new(&cast.opening_balances).root()],
            sealed: HashMap::new(),
            acknowledged: vec![Height(0); roles.len()],
            histories: BTreeMap::new(),
            eavesdropper: Eavesdropper::new(cast, roles),
            tally: Tally::default(),
        }
    }

    /// Notes what an envelope must turn out to hold.
    pub fn expect(&mut self, id: TxId, content: Content) {
        self.sealed.insert(id, content);
    }

    pub fn tally(&self) -> Tally {
        let blocks = self.chain.len() as u64 - 1;
        let proposed = self.seen.blocks.len() as u64 - 1;
        Tally { blocks, abandoned_blocks: proposed.saturating_sub(blocks), ..self.tally }
    }

    /// The highest round that an honest validator has signed for.
    pub fn round(&self) -> Round {
        Round(self.tally.rounds)
    }

    /// A block that the adversary can open, and that is not committed yet.
    pub fn exposed(&self) -> Option<BlockRef> {
        let committed = |block: &&Arc<Block>| self.committed_at(block.height()) == Some(block.id());
        self.eavesdropper.opened.iter().find(|block| !committed(block)).map(|b| b.reference())
    }

    pub fn committed_at(&self, height: Height) -> Option<BlockId> {
        self.chain.get(height.0 as usize).copied()
    }

    pub(crate) fn excuse_loss(&mut self, node: NodeIndex) {
        self.acknowledged[node] = Height(0);
    }

    pub(crate) fn on_send(&mut self, from: NodeIndex, message: &Message) -> Result<(), Violation> {
        if let (Message::Consensus { message, .. }, Role::Honest(id)) = (message, &self.roles[from])
        {
            self.tally.rounds = self.tally.rounds.max(message.claim().claim.round().0);
            self.histories.entry(*id).or_default().add(*id, message)?;
        }
        let share = match message {
            Message::Consensus { message: consensus::Message::Proposal(proposal), .. } => {
                self.seen.blocks.insert(proposal.block.reference(), proposal.block.clone());
                self.seen.qcs.entry(proposal.qc.round()).or_insert_with(|| proposal.qc.clone());
                return Ok(());
            }
            Message::Consensus { share: Some(share), .. } | Message::Share { share, .. } => share,
            _ => return Ok(()),
        };
        let shares = self.seen.shares.entry(share.block).or_default();
        if shares.insert(share.signer, share.clone()).is_none() {
            self.eavesdropper.try_to_open(share.block, &self.seen);
        }
        self.check_privacy()
    }

    pub(crate) fn on_rejected(&self, from: NodeIndex, reason: Rejected) -> Result<(), Violation> {
        ensure(!self.roles[from].is_correct(), || Violation::Rejected(from, reason))
    }

    pub(crate) fn on_report(&mut self, node: NodeIndex, report: &Report) -> Result<(), Violation> {
        if !self.roles[node].is_correct() {
            return Ok(());
        }
        match report {
            Report::Committed(block) => {
                self.acknowledged[node] = self.acknowledged[node].max(block.height());
                self.on_committed(node, block)
            }
            Report::Evidence(evidence) => {
                let offender = evidence.offender();
                match evidence {
                    Evidence::Equivocation(_) => self.tally.equivocations_caught += 1,
                    Evidence::BadShare(_) => self.tally.bad_shares_caught += 1,
                }
                ensure(!self.is_honest(offender), || Violation::FalseAccusation(offender))
            }
            Report::InvalidBlock { author, reason, .. } => ensure(!self.is_honest(*author), || {
                Violation::InvalidBlock(*author, reason.clone())
            }),
            Report::TimedOut(_) => {
                self.tally.timeouts += 1;
                Ok(())
            }
            Report::SyncFailed(_) => Ok(()),
        }
    }

    /// From a node's first write after a start, it shows all that it has recovered.
    pub(crate) fn on_journaled(&self, node: NodeIndex, replica: &Replica) -> Result<(), Violation> {
        let promised = self.acknowledged[node];
        ensure(replica.committed_height() >= promised, || Violation::LostCommit(node, promised))
    }

    pub(crate) fn on_executed(
        &mut self,
        node: NodeIndex,
        executed: &ArchivedBlock,
        ledger: &Ledger,
    ) -> Result<(), Violation> {
        if !self.roles[node].is_correct() {
            return Ok(());
        }
        let (block, height) = (executed.block(), executed.block().height());
        self.on_committed(node, block)?;
        let balances = ledger.accounts().iter().map(|account| account.balance);
        let money = Amount::total(balances.chain([ledger.burned()]));
        ensure(money == self.supply, || Violation::Money(node))?;
        match executed.path {
            Some(Path::Fast) => self.tally.opened_fast += 1,
            Some(Path::Slow) => self.tally.opened_slow += 1,
            Some(Path::Replay) => self.tally.replayed += 1,
            None => {}
        }
        if let Some(root) = self.roots.get(height.0 as usize) {
            return ensure(*root == executed.state_root, || Violation::StateRoot(node, height));
        }
        self.roots.push(executed.state_root);
        let author = block.header().author;
        for receipt in &executed.receipts {
            let (id, content) = (receipt.transaction.id, &receipt.transaction.content);
            let as_sealed = self.sealed.get(&id).is_none_or(|sealed| sealed == content);
            ensure(as_sealed, || Violation::WrongContent(id))?;
            let free_ride = receipt.outcome == Outcome::FeeUnpaid && self.is_honest(author);
            ensure(!free_ride, || Violation::FreeRide(author))?;
            self.tally.transactions += 1;
            self.tally.undecryptable += u64::from(*content == Content::Undecryptable);
        }
        Ok(())
    }

    fn on_committed(&mut self, node: NodeIndex, block: &Block) -> Result<(), Violation> {
        let height = block.height();
        if height.0 as usize == self.chain.len()
            && self.chain.last() == Some(&block.header().parent.id)
        {
            self.chain.push(block.id());
            self.check_privacy()?;
        }
        let agrees = self.committed_at(height) == Some(block.id());
        ensure(agrees, || Violation::ConflictingCommit(node, height))
    }

    /// Forgets the opened blocks that are committed, and fails on one that no longer can be.
    fn check_privacy(&mut self) -> Result<(), Violation> {
        let chain = &self.chain;
        let decided = |block: &mut Arc<Block>| (block.height().0 as usize) < chain.len();
        for block in self.eavesdropper.opened.extract_if(.., decided) {
            let committed = chain[block.height().0 as usize] == block.id();
            ensure(committed, || Violation::Exposed(block.reference()))?;
        }
        Ok(())
    }

    fn is_honest(&self, validator: ValidatorId) -> bool {
        self.roles[validator.index()].is_correct()
    }
}

fn ensure(holds: bool, violation: impl FnOnce() -> Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(violation()) }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.rounds += other.rounds;
        self.blocks += other.blocks;
        self.abandoned_blocks += other.abandoned_blocks;
        self.transactions += other.transactions;
        self.undecryptable += other.undecryptable;
        self.timeouts += other.timeouts;
        self.opened_fast += other.opened_fast;
        self.opened_slow += other.opened_slow;
        self.replayed += other.replayed;
        self.equivocations_caught += other.equivocations_caught;
        self.bad_shares_caught += other.bad_shares_caught;
        self.restarts += other.restarts;
    }
}
