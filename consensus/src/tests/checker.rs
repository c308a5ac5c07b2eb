use sotto_types::{Blob, codec};

use super::*;
use crate::{Commit, CommitProof, CommitRule, Invalid, Message};

fn fault(message: Message) -> Option<Invalid> {
    checker().message(message).err()
}

#[test]
fn a_vote_holds_only_for_its_signer_and_phase() {
    let right = vote(1, Phase::Certify, child(&genesis(), 1).reference());
    let mut checker = checker();
    assert!(checker.message(Message::Vote(right)).is_ok());
    let (stranger, other) = (ValidatorId(4), ValidatorId(2));
    for wrong in [
        Vote { phase: Phase::Commit, ..right },
        Vote { signer: other, ..right },
        Vote { signer: stranger, ..right },
    ] {
        assert_eq!(checker.message(Message::Vote(wrong)).err(), Some(Invalid::Signature));
    }
}

#[test]
fn a_qc_needs_distinct_signers_of_quorum_weight() {
    let one = child(&genesis(), 1);
    let with = |weights: &[u32], signers: &[u16]| {
        let signatures = signatures(signers, Claim::Vote(one.reference()));
        let timeout = Timeout {
            qc: QuorumCertificate { signatures, ..qc(&one) },
            ..timeout(1, 2, &one, None)
        };
        Checker::new(weighted(weights), genesis().reference())
            .message(Message::Timeout(timeout))
            .err()
    };
    for signers in [&[][..], &[1, 2], &[1, 1, 2], &[2, 1, 3], &[1, 2, 9]] {
        assert_eq!(with(&[1; 4], signers), Some(Invalid::Quorum), "{signers:?}");
    }
    assert_eq!(with(&[1; 4], &[0, 1, 3]), None);
    assert_eq!(with(&[5, 1, 1, 1], &[1, 2, 3]), Some(Invalid::Quorum));
    assert_eq!(with(&[5, 1, 1, 1], &[0, 3]), None);
}

#[test]
fn a_qc_of_commit_votes_or_for_another_block_is_refused() {
    let (one, two) = (child(&genesis(), 1), child(&genesis(), 2));
    for claim in [Claim::CommitVote(one.reference()), Claim::Vote(two.reference())] {
        let qc = QuorumCertificate { signatures: signatures(OTHERS, claim), ..qc(&one) };
        assert_eq!(
            fault(Message::Proposal(propose(child(&one, 2), qc, None))),
            Some(Invalid::Signature)
        );
    }
    let misplaced = propose(child(&genesis(), 2), qc(&one), None);
    assert_eq!(fault(Message::Proposal(misplaced)), Some(Invalid::WrongParent));
}

#[test]
fn no_message_can_name_a_round_that_has_not_begun() {
    for round in [0, 2, u64::MAX] {
        assert_eq!(
            fault(Message::Timeout(timeout(1, round, &genesis(), None))),
            Some(Invalid::Unjustified)
        );
        assert_eq!(
            fault(Message::Proposal(proposal(&genesis(), round, None))),
            Some(Invalid::Unjustified)
        );
    }
    let with_tc =
        |round| fault(Message::Timeout(timeout(1, round, &genesis(), Some(tc(1, &genesis())))));
    assert_eq!(
        [2, 3, u64::MAX].map(with_tc),
        [None, Some(Invalid::Unjustified), Some(Invalid::Unjustified)]
    );
}

#[test]
fn a_tc_carries_the_highest_qc_that_it_names() {
    let one = child(&genesis(), 1);
    let with = |tc| fault(Message::Proposal(proposal(&genesis(), 3, Some(tc))));
    assert_eq!(
        with(TimeoutCertificate { high_qc: qc(&genesis()), ..tc(2, &one) }),
        Some(Invalid::HighQc)
    );
    let forged = QuorumCertificate::genesis(one.reference());
    assert_eq!(with(TimeoutCertificate { high_qc: forged, ..tc(2, &one) }), Some(Invalid::Quorum));
    let lowered = tc(2, &one)
        .signatures
        .iter()
        .map(|&(signer, _, signature)| (signer, Round(0), signature))
        .collect();
    assert_eq!(
        with(TimeoutCertificate { signatures: lowered, ..tc(2, &genesis()) }),
        Some(Invalid::Signature)
    );
}

#[test]
fn a_commit_proof_needs_commit_votes_or_a_certified_child_in_the_next_round() {
    let one = child(&genesis(), 1);
    let (two, three, stranger) = (child(&one, 2), child(&one, 3), child(&genesis(), 2));
    let fault = |descendants: &[&Arc<Block>], rule, phase: Phase| {
        let signed = descendants.last().map_or(one.reference(), |block| block.reference());
        let descendants = descendants.iter().map(|block| block.header().clone()).collect();
        let proof =
            CommitProof { descendants, rule, signatures: signatures(OTHERS, phase.claim(signed)) };
        checker().commit(Commit { block: one.reference(), proof }).err()
    };
    assert_eq!(fault(&[], CommitRule::CommitVotes, Phase::Commit), None);
    assert_eq!(fault(&[&three], CommitRule::CommitVotes, Phase::Commit), None);
    assert_eq!(fault(&[&two], CommitRule::TwoChain, Phase::Certify), None);
    assert_eq!(fault(&[], CommitRule::CommitVotes, Phase::Certify), Some(Invalid::Signature));
    assert_eq!(fault(&[], CommitRule::TwoChain, Phase::Certify), Some(Invalid::BrokenProof));
    assert_eq!(fault(&[&three], CommitRule::TwoChain, Phase::Certify), Some(Invalid::BrokenProof));
    assert_eq!(
        fault(&[&stranger], CommitRule::CommitVotes, Phase::Commit),
        Some(Invalid::BrokenProof)
    );
}

#[test]
fn a_commit_proof_padded_with_real_headers_is_refused() {
    let chain: Vec<_> =
        std::iter::successors(Some(genesis()), |tip| Some(child(tip, tip.round().0 + 1)))
            .take(9000)
            .collect();
    let descendants = chain[2..].iter().map(|block| block.header().clone()).collect();
    let signatures = signatures(OTHERS, Claim::CommitVote(chain[8999].reference()));
    let proof = CommitProof { descendants, rule: CommitRule::CommitVotes, signatures };
    assert_eq!(
        checker().commit(Commit { block: chain[1].reference(), proof }).err(),
        Some(Invalid::LongProof)
    );
}

#[test]
fn a_block_decodes_only_with_the_payload_in_its_header() {
    let block = genesis().child(&committee(), Round(1), Timestamp(1), vec![Blob::from(vec![7])]);
    let mut bytes = codec::encode(&block);
    assert_eq!(codec::decode(&bytes), Ok(block));
    *bytes.last_mut().unwrap() = 8;
    assert!(codec::decode::<Block>(&bytes).is_err());
}
