//! Blocks that are abandoned must stay sealed, on the real curve.

use std::{sync::Arc, time::Duration};

use sotto_consensus::{
    self as consensus, Block, Claim, Phase, QuorumCertificate, TimeoutCertificate,
};
use sotto_replica::Message;
use sotto_sim::NodeIndex;
use sotto_types::{Height, Round, ValidatorId};

use crate::script::{Script, claim, real, with_corrupt};

/// Validator r mod 4 leads round r. The corrupt one runs no replica: the test speaks for it.
const CORRUPT: NodeIndex = 2;
const HONEST: &[NodeIndex] = &[0, 1, 3];

/// The honest validators, holding one transfer. `sees_votes` says who gets a round's votes, and
/// `silenced` whose timeout is lost. Commit votes and shares reach only the adversary.
fn stage(sees_votes: fn(u64) -> Option<NodeIndex>, silenced: fn(u64) -> NodeIndex) -> Script {
    let mut script = Script::new(with_corrupt(CORRUPT as u16, &[]), &real());
    script.rule(move |from, to, message| match claim(message) {
        Some(Claim::Proposal(_)) => true,
        Some(Claim::Vote(block)) => sees_votes(block.round.0) == Some(to),
        Some(Claim::Timeout { round, .. }) => from != silenced(round.0),
        Some(Claim::CommitVote(_)) => false,
        None => matches!(message, Message::Envelopes(_)),
    });
    HONEST.iter().for_each(|&node| script.start(node).unwrap());
    script.pay(1, 1);
    script
}

fn timeout_of(script: &mut Script, node: NodeIndex, round: u64) -> consensus::Timeout {
    script.wait_for(node, |message| match message {
        consensus::Message::Timeout(timeout) if timeout.round == Round(round) => {
            Some(timeout.clone())
        }
        _ => None,
    })
}

/// The QC that the adversary makes from the honest validators' votes.
fn certify(script: &mut Script, block: &Block) -> QuorumCertificate {
    let vote = |&node: &NodeIndex| {
        let signed = script.wait_for(node, |message| {
            Some(message.claim()).filter(|signed| signed.claim == Claim::Vote(block.reference()))
        });
        (signed.signer, signed.signature)
    };
    QuorumCertificate { block: block.reference(), signatures: HONEST.iter().map(vote).collect() }
}

/// Ends `round` with the corrupt validator's timeout, and gives the TC that the `others` form.
fn end_round(
    script: &mut Script,
    round: u64,
    qc: &QuorumCertificate,
    entry: Option<&TimeoutCertificate>,
    others: [NodeIndex; 2],
) -> TimeoutCertificate {
    let mut timeouts = others.map(|node| timeout_of(script, node, round)).to_vec();
    script.forge(CORRUPT, HONEST, |scene| scene.timeout(Round(round), qc.clone(), entry.cloned()));
    timeouts.push(timeout_of(script, CORRUPT, round));
    timeouts.sort_by_key(|timeout| timeout.signer);
    TimeoutCertificate {
        round: Round(round),
        signatures: timeouts.iter().map(|t| (t.signer, t.qc.round(), t.signature)).collect(),
        high_qc: timeouts.into_iter().map(|t| t.qc).max_by_key(QuorumCertificate::round).unwrap(),
    }
}

/// Round 1's block is certified; round 2's, the adversary's, is its empty sibling.
fn first_two_rounds(
    script: &mut Script,
) -> (Arc<Block>, Block, QuorumCertificate, TimeoutCertificate) {
    let genesis = script.cast.chain.genesis.clone();
    let start = QuorumCertificate::genesis(genesis.reference());
    let one = script.proposed(Round(1)).block;
    assert_eq!(one.payload().len(), 1);
    certify(script, &one);
    let tc1 = end_round(script, 1, &start, None, [0, 3]);

    let two = genesis.child(&script.cast.chain.committee, Round(2), script.now(), Vec::new());
    script.forge(CORRUPT, HONEST, |scene| {
        scene.proposal(two.clone(), start.clone(), Some(tc1.clone()))
    });
    let qc2 = certify(script, &two);
    let tc2 = end_round(script, 2, &start, Some(&tc1), [0, 3]);
    (one, two, qc2, tc2)
}

fn sharers(script: &Script, block: &Block) -> Vec<ValidatorId> {
    script
        .monitor
        .seen
        .shares
        .get(&block.reference())
        .into_iter()
        .flat_map(|s| s.keys())
        .copied()
        .collect()
}

/// With the corrupt validator's own, the two shares are a quorum for the one batch. Only the mask
/// keeps the monitor's eavesdropper from opening it.
#[test]
fn shares_for_two_abandoned_blocks_with_one_batch_do_not_combine() {
    let sees_votes = |round| [None, Some(1), None, Some(3)].get(round as usize).copied().flatten();
    let mut script = stage(sees_votes, |round| if round < 3 { 1 } else { 3 });
    let (one, two, qc2, tc2) = first_two_rounds(&mut script);

    let three = script.proposed(Round(3)).block;
    assert_eq!((three.header().parent, three.payload()), (one.header().parent, one.payload()));
    end_round(&mut script, 3, &qc2, Some(&tc2), [0, 1]);
    assert_eq!(sharers(&script, &one), [ValidatorId(1)]);
    assert_eq!(sharers(&script, &three), [ValidatorId(3)]);

    // Validator 3 has timed out in round 4 by now, so the corrupt one's votes make up the quorum.
    script.rule(|from, _, _| from != 3);
    let four = script.proposed(Round(4)).block;
    assert_eq!(four.header().parent, two.reference());
    for phase in [Phase::Certify, Phase::Commit] {
        script.forge(CORRUPT, HONEST, |scene| scene.vote(phase, four.reference()));
    }
    script.wait(|world| world.monitor.committed_at(Height(2)).is_some());
    assert_eq!(script.monitor.committed_at(Height(1)), Some(two.id()));
    assert_eq!(script.monitor.committed_at(Height(2)), Some(four.id()));
}

#[test]
fn a_block_that_has_only_a_qc_gets_no_share() {
    let mut script = stage(|_| None, |_| 1);
    let (one, two, ..) = first_two_rounds(&mut script);
    script.run_for(Duration::from_millis(20)).unwrap();
    assert_eq!(sharers(&script, &one), []);

    script.forge(CORRUPT, HONEST, |scene| scene.vote(Phase::Commit, two.reference()));
    script.heal();
    script.assert_live(0);
    assert_ne!(script.monitor.committed_at(Height(1)), Some(one.id()));
}
