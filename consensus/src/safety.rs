//! The safety rules. Every consensus signature is made here, and only if they allow it.
//!
//! They take certificates to be verified, and trust nothing else about the caller. Each signed
//! message comes with the state that must be on disk before it leaves.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sotto_types::{ChainId, Round, Signature, Signer, ValidatorId};

use crate::{
    Block, BlockRef, Claim, Message, Phase, Proposal, QuorumCertificate, Timeout,
    TimeoutCertificate, Vote,
};

/// All that a validator must remember, across restarts, about what it has signed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SigningState {
    pub proposed: Round,
    pub voted: Round,
    pub timed_out: Round,
    /// No timeout may name a QC below this round. It never falls.
    pub lock: Round,
    /// The QC that the latest timeout named, so that it is the same when it is sent again.
    pub timeout_qc: Option<QuorumCertificate>,
}

#[must_use]
pub(crate) struct Signed {
    pub state: SigningState,
    pub message: Message,
}

pub(crate) struct Safety {
    chain: ChainId,
    id: ValidatorId,
    signer: Arc<dyn Signer>,
    state: SigningState,
    /// The round of the latest committed block. Nothing is signed for it or below it, which lets
    /// a validator who lost its state rejoin once the chain has moved on.
    floor: Round,
}

impl Safety {
    pub fn new(
        chain: ChainId,
        id: ValidatorId,
        signer: Arc<dyn Signer>,
        state: SigningState,
    ) -> Self {
        Self { chain, id, signer, state, floor: Round(0) }
    }

    pub fn id(&self) -> ValidatorId {
        self.id
    }

    pub fn state(&self) -> &SigningState {
        &self.state
    }

    pub fn raise_floor(&mut self, committed: Round) {
        self.floor = self.floor.max(committed);
    }

    pub fn may_propose(&self, round: Round) -> bool {
        round > self.state.proposed && self.may_vote(round)
    }

    pub fn may_vote(&self, round: Round) -> bool {
        round > self.state.voted && round > self.state.timed_out && round > self.floor
    }

    /// At most one block a round.
    pub fn propose(
        &mut self,
        block: Arc<Block>,
        qc: QuorumCertificate,
        tc: Option<TimeoutCertificate>,
    ) -> Option<Signed> {
        require(self.may_propose(block.round()))?;
        self.state.proposed = block.round();
        let signature = self.sign(Claim::Proposal(block.reference()));
        Some(self.signed(Message::Proposal(Proposal { block, qc, tc, signature })))
    }

    /// At most one vote a round, for a block that extends whatever may have been committed.
    pub fn vote(&mut self, Proposal { block, qc, tc, .. }: &Proposal) -> Option<Signed> {
        let (round, qc_round) = (block.round(), qc.round());
        require(self.may_vote(round))?;
        require(qc.block == block.header().parent)?;
        require(qc_round < round)?;
        if qc_round.next() != round {
            let tc = tc.as_ref()?;
            require(tc.round.next() == round)?;
            require(tc.high_qc.round() <= qc_round)?;
        }
        self.state.voted = round;
        self.raise_lock(qc_round);
        // That timeout's round is over, and the state is written with every signature.
        self.state.timeout_qc = None;
        Some(self.signed_vote(Phase::Certify, block.reference()))
    }

    /// Promises that every later timeout will name this QC or a higher one. The caller keeps it.
    pub fn commit_vote(&mut self, qc: &QuorumCertificate) -> Option<Signed> {
        require(qc.round() > self.state.timed_out)?;
        require(qc.round() > self.floor)?;
        self.raise_lock(qc.round());
        Some(self.signed_vote(Phase::Commit, qc.block))
    }

    /// Signs a timeout that names `high_qc`, or the same one as before if `round` has had one.
    pub fn timeout(
        &mut self,
        round: Round,
        high_qc: &QuorumCertificate,
        tc: Option<&TimeoutCertificate>,
    ) -> Option<Signed> {
        require(round >= self.state.timed_out && round > self.floor)?;
        if round > self.state.timed_out {
            require(high_qc.round() >= self.state.lock)?;
            require(high_qc.round() < round)?;
            self.state.timed_out = round;
            self.state.timeout_qc = Some(high_qc.clone());
        }
        let qc = self.state.timeout_qc.clone()?;
        let tc = tc.filter(|_| qc.round().next() != round).cloned();
        let signature = self.sign(Claim::Timeout { round, qc_round: qc.round() });
        Some(self.signed(Message::Timeout(Timeout { round, qc, tc, signer: self.id, signature })))
    }

    fn raise_lock(&mut self, round: Round) {
        self.state.lock = self.state.lock.max(round);
    }

    fn signed_vote(&self, phase: Phase, block: BlockRef) -> Signed {
        let signature = self.sign(phase.claim(block));
        self.signed(Message::Vote(Vote { phase, block, signer: self.id, signature }))
    }

    fn sign(&self, claim: Claim) -> Signature {
        self.signer.sign(&claim.statement(self.chain))
    }

    fn signed(&self, message: Message) -> Signed {
        Signed { state: self.state.clone(), message }
    }
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
