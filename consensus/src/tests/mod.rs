//! Each rule on its own. Whole committees under faults are the simulator's job.

mod checker;
mod leaders;
mod machine;
mod safety;

use std::{sync::Arc, time::Duration};

use sotto_types::{
    ChainId, Ed25519, Round, Signature, Signer, SigningKey, Timestamp, ValidatorId, Weight,
};

use crate::{
    Block, BlockRef, Checker, Claim, Committee, Phase, Proposal, QuorumCertificate, Timeout,
    TimeoutCertificate, Vote, certificate::Signatures,
};

const CHAIN: ChainId = ChainId([1; 32]);
const INTERVAL: Duration = Duration::from_millis(50);
/// A quorum of four, without validator 0, who is the one under test.
const OTHERS: &[u16] = &[1, 2, 3];

fn key(validator: u16) -> SigningKey {
    SigningKey::from_seed(&[validator as u8; 32])
}

fn weighted(weights: &[u32]) -> Arc<Committee> {
    let members = (0..).zip(weights).map(|(id, &weight)| (key(id).public_key(), Weight(weight)));
    Arc::new(Committee::new(CHAIN, members, Arc::new(Ed25519)).unwrap())
}

fn committee() -> Arc<Committee> {
    weighted(&[1; 4])
}

fn checker() -> Checker {
    Checker::new(committee(), genesis().reference())
}

fn genesis() -> Arc<Block> {
    Arc::new(Block::genesis(CHAIN, Timestamp(0)))
}

fn child(parent: &Block, round: u64) -> Arc<Block> {
    Arc::new(parent.child(&committee(), Round(round), parent.header().time + INTERVAL, Vec::new()))
}

fn sign(signer: u16, claim: Claim) -> Signature {
    key(signer).sign(&claim.statement(CHAIN))
}

fn signatures(signers: &[u16], claim: Claim) -> Signatures {
    signers.iter().map(|&signer| (ValidatorId(signer), sign(signer, claim))).collect()
}

fn qc(block: &Block) -> QuorumCertificate {
    let signers = if block.round() == Round(0) { &[] } else { OTHERS };
    let block = block.reference();
    QuorumCertificate { block, signatures: signatures(signers, Claim::Vote(block)) }
}

fn tc(round: u64, highest: &Block) -> TimeoutCertificate {
    let signed = |&signer| {
        let timeout = timeout(signer, round, highest, None);
        (timeout.signer, highest.round(), timeout.signature)
    };
    let signatures = OTHERS.iter().map(signed).collect();
    TimeoutCertificate { round: Round(round), signatures, high_qc: qc(highest) }
}

fn proposal(parent: &Block, round: u64, tc: Option<TimeoutCertificate>) -> Proposal {
    propose(child(parent, round), qc(parent), tc)
}

fn propose(block: Arc<Block>, qc: QuorumCertificate, tc: Option<TimeoutCertificate>) -> Proposal {
    let signature = sign(block.header().author.0, Claim::Proposal(block.reference()));
    Proposal { block, qc, tc, signature }
}

fn vote(signer: u16, phase: Phase, block: BlockRef) -> Vote {
    Vote { phase, block, signer: ValidatorId(signer), signature: sign(signer, phase.claim(block)) }
}

fn timeout(signer: u16, round: u64, highest: &Block, tc: Option<TimeoutCertificate>) -> Timeout {
    let round = Round(round);
    let signature = sign(signer, Claim::Timeout { round, qc_round: highest.round() });
    Timeout { round, qc: qc(highest), tc, signer: ValidatorId(signer), signature }
}
