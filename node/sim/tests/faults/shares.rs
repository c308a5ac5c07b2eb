//! The two paths of a share, and wrong ones.

use std::time::Duration;

use sotto_consensus::Claim;
use sotto_ledger::Outcome;
use sotto_replica::{Message, Path};
use sotto_sim::{Crash, NodeIndex};
use sotto_types::ValidatorId;

use crate::script::{Script, claim, honest, real, with_corrupt};

fn paths(script: &Script, node: NodeIndex) -> Vec<Path> {
    script.nodes[node].archive().iter().filter_map(|block| block.path).collect()
}

fn has_share(message: &Message) -> bool {
    matches!(message, Message::Share { .. } | Message::Consensus { share: Some(_), .. })
}

fn accused(script: &Script, node: NodeIndex) -> Vec<(ValidatorId, &'static str)> {
    script.replica(node).evidence().map(|piece| (piece.offender(), piece.kind())).collect()
}

#[test]
fn with_no_faults_shares_ride_on_commit_votes_and_the_precomputation_is_done_by_then() {
    let mut script = Script::started(honest(4));
    (0..5).for_each(|_| script.assert_live(1));
    assert_eq!(paths(&script, 0), [Path::Fast; 5]);
    assert!(
        !script
            .sent
            .borrow()
            .iter()
            .any(|(_, _, message)| matches!(message, Message::Share { .. }))
    );
    for block in script.nodes[0].archive().iter().filter(|block| block.path.is_some()) {
        assert!(block.timeline.precomputed.unwrap() < block.timeline.certified.unwrap());
    }
}

#[test]
fn a_block_committed_without_commit_votes_is_opened_by_asking_for_shares() {
    let mut script = Script::started(honest(4));
    script.rule(|_, _, message| !matches!(claim(message), Some(Claim::CommitVote(_))));
    script.assert_live(1);
    assert!(script.sent.borrow().iter().any(|(_, _, m)| matches!(m, Message::ShareRequest(_))));
}

#[test]
fn a_block_committed_before_a_restart_of_all_is_opened_on_the_slow_path() {
    let mut script = Script::started(honest(4));
    script.rule(|_, _, m| !has_share(m));
    let id = script.pay(1, 1);
    script.run_for(Duration::from_secs(1)).unwrap();
    (0..4).for_each(|node| script.crash(node, Crash::PowerLoss).unwrap());
    assert_eq!(paths(&script, 0), []);
    script.heal();
    script.start_all().unwrap();
    assert_eq!((script.outcome(id), paths(&script, 0)), (Outcome::Executed, vec![Path::Slow]));
}

#[test]
fn a_validator_who_gets_no_shares_opens_blocks_from_a_peers_opening() {
    let mut script = Script::started(honest(4));
    script.rule(|_, to, m| to != 3 || !has_share(m));
    script.assert_live(1);
    assert_eq!(paths(&script, 3), [Path::Replay]);
}

/// The share is a valid point, so only the key check stands between it and a wrong result.
#[test]
fn a_well_formed_wrong_share_is_caught_by_the_key_check_and_kept_as_evidence() {
    let mut script = Script::new(with_corrupt(0, &["other-block shares"]), &real());
    // Validator 1 then has a quorum only with the corrupt share, until it asks for 3's.
    script.rule(|from, to, m| {
        (from, to) != (3, 1) || !matches!(claim(m), Some(Claim::CommitVote(_)))
    });
    script.start_all().unwrap();
    (0..3).for_each(|_| script.assert_live(1));
    assert_eq!(accused(&script, 1), [(ValidatorId(0), "share")]);

    script.crash(1, Crash::PowerLoss).unwrap();
    script.start(1).unwrap();
    assert_eq!(accused(&script, 1), [(ValidatorId(0), "share")]);
}

#[test]
fn one_validators_share_given_many_times_counts_once() {
    let mut script = Script::new(with_corrupt(0, &["repeated shares"]), &real());
    script.rule(|from, _, m| from == 0 || !has_share(m));
    script.start_all().unwrap();
    let id = script.pay(1, 1);
    script.run_for(Duration::from_millis(600)).unwrap();
    assert!(
        script.replica(1).status().committed_height > script.replica(1).status().executed_height
    );
    assert_eq!(paths(&script, 1), []);
    script.heal();
    assert_eq!(script.outcome(id), Outcome::Executed);
}

#[test]
fn twelve_validators_open_blocks_with_the_last_nine() {
    let mut script = Script::new(honest(12), &real());
    (3..12).for_each(|node| script.start(node).unwrap());
    script.assert_live(11);
    assert_eq!(paths(&script, 10), [Path::Fast]);
}
