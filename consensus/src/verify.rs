//! The checks that need no consensus state: signatures, quorums, and that each message carries
//! the certificate that its round needs. They run off the consensus loop.

use std::{collections::VecDeque, sync::Arc};

use sotto_types::{Round, Weight};

use crate::{
    BlockRef, Claim, Commit, CommitProof, CommitRule, Committee, FinalBlock, Message,
    QuorumCertificate, SignedClaim, TimeoutCertificate, certificate::Signatures,
};

/// A certificate mostly repeats votes that were checked a moment ago.
const REMEMBERED_PER_SIGNER: usize = 8;
/// Proofs are stored and served again, so they may not be padded with a long chain of headers.
/// This leaves room for thousands of certified blocks in a row with no commit among them.
const MAX_PROOF_BYTES: usize = 1 << 20;

/// A value that has passed a [`Checker`].
#[derive(Debug, Clone)]
pub struct Verified<T>(T);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("a signature is wrong, or its signer is no validator")]
    Signature,
    #[error("a certificate's signers are repeated, out of order or less than a quorum")]
    Quorum,
    #[error("the message lacks the certificate that begins its round")]
    Unjustified,
    #[error("the proposal's QC is not for its parent")]
    WrongParent,
    #[error("a TC does not carry the highest QC that it names")]
    HighQc,
    #[error("the commit proof does not lead from its block to the signed one")]
    BrokenProof,
    #[error("the commit proof is longer than {MAX_PROOF_BYTES} bytes")]
    LongProof,
}

pub struct Checker {
    committee: Arc<Committee>,
    genesis: BlockRef,
    recent: Vec<VecDeque<SignedClaim>>,
}

impl<T> Verified<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> std::ops::Deref for Verified<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl Checker {
    pub fn new(committee: Arc<Committee>, genesis: BlockRef) -> Self {
        let recent = vec![VecDeque::new(); committee.weights().validators()];
        Self { committee, genesis, recent }
    }

    pub fn message(&mut self, message: Message) -> Result<Verified<Message>, Invalid> {
        self.signature(message.claim())?;
        match &message {
            Message::Vote(_) => {}
            Message::Timeout(timeout) => {
                self.justification(timeout.round, &timeout.qc, timeout.tc.as_ref())?;
            }
            Message::Proposal(proposal) => {
                require(proposal.qc.block == proposal.block.header().parent, Invalid::WrongParent)?;
                self.justification(proposal.block.round(), &proposal.qc, proposal.tc.as_ref())?;
            }
        }
        Ok(Verified(message))
    }

    pub fn final_block(&mut self, committed: FinalBlock) -> Result<Verified<FinalBlock>, Invalid> {
        self.proof(committed.block.reference(), &committed.proof).map(|()| Verified(committed))
    }

    pub fn certificate(
        &mut self,
        qc: QuorumCertificate,
    ) -> Result<Verified<QuorumCertificate>, Invalid> {
        self.qc(&qc).map(|()| Verified(qc))
    }

    pub fn commit(&mut self, commit: Commit) -> Result<Verified<Commit>, Invalid> {
        self.proof(commit.block, &commit.proof).map(|()| Verified(commit))
    }

    fn proof(&mut self, block: BlockRef, proof: &CommitProof) -> Result<(), Invalid> {
        let CommitProof { descendants, rule, signatures } = proof;
        require(proof.size_bytes() <= MAX_PROOF_BYTES, Invalid::LongProof)?;
        let mut signed = block;
        for header in descendants {
            require(header.parent == signed, Invalid::BrokenProof)?;
            signed = header.reference();
        }
        let claim = match rule {
            CommitRule::CommitVotes => Claim::CommitVote(signed),
            CommitRule::TwoChain => {
                let consecutive = descendants.last().is_some_and(|last| last.is_consecutive());
                require(consecutive, Invalid::BrokenProof)?;
                Claim::Vote(signed)
            }
        };
        self.votes(claim, signatures)
    }

    /// A round begins with a QC or a TC for the one before, so no one can name a round that the
    /// chain has not reached.
    fn justification(
        &mut self,
        round: Round,
        qc: &QuorumCertificate,
        tc: Option<&TimeoutCertificate>,
    ) -> Result<(), Invalid> {
        let previous = tc.map_or(qc.round(), |tc| tc.round);
        require(qc.round() < round && round.steps_from(previous) == 1, Invalid::Unjustified)?;
        self.qc(qc)?;
        tc.map_or(Ok(()), |tc| self.tc(tc))
    }

    fn qc(&mut self, qc: &QuorumCertificate) -> Result<(), Invalid> {
        if qc.block == self.genesis && qc.signatures.is_empty() {
            return Ok(());
        }
        self.votes(Claim::Vote(qc.block), &qc.signatures)
    }

    fn tc(&mut self, tc: &TimeoutCertificate) -> Result<(), Invalid> {
        let highest = tc.signatures.iter().map(|&(_, qc_round, _)| qc_round).max();
        let carried = tc.high_qc.round();
        require(highest == Some(carried) && carried < tc.round, Invalid::HighQc)?;
        self.quorum(tc.signatures.iter().map(|&(signer, qc_round, signature)| SignedClaim {
            claim: Claim::Timeout { round: tc.round, qc_round },
            signer,
            signature,
        }))?;
        self.qc(&tc.high_qc)
    }

    fn votes(&mut self, claim: Claim, signatures: &Signatures) -> Result<(), Invalid> {
        let signed = |&(signer, signature)| SignedClaim { claim, signer, signature };
        self.quorum(signatures.iter().map(signed))
    }

    fn quorum(
        &mut self,
        mut claims: impl Iterator<Item = SignedClaim> + Clone,
    ) -> Result<(), Invalid> {
        let signers = claims.clone().map(|signed| signed.signer);
        let weights = self.committee.weights();
        require(signers.clone().is_sorted_by(|a, b| a < b), Invalid::Quorum)?;
        let weight: Weight = weights.sum(signers);
        require(weight >= weights.quorum(), Invalid::Quorum)?;
        claims.try_for_each(|signed| self.signature(signed))
    }

    fn signature(&mut self, signed: SignedClaim) -> Result<(), Invalid> {
        let recent = self.recent.get_mut(signed.signer.index()).ok_or(Invalid::Signature)?;
        if recent.contains(&signed) {
            return Ok(());
        }
        let statement = signed.claim.statement(self.committee.chain());
        let right = self.committee.verify(signed.signer, &statement, &signed.signature);
        require(right, Invalid::Signature)?;
        recent.truncate(REMEMBERED_PER_SIGNER - 1);
        recent.push_front(signed);
        Ok(())
    }
}

fn require(condition: bool, otherwise: Invalid) -> Result<(), Invalid> {
    if condition { Ok(()) } else { Err(otherwise) }
}
