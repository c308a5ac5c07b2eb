//! Crashes at the moments that have broken other chains.

use std::time::Duration;

use sotto_consensus::{self as consensus, Claim};
use sotto_replica::Message;
use sotto_sim::{Crash, Cryptography, NodeIndex};
use sotto_types::{Height, Round};

use crate::script::{Script, claim, honest};

fn restart_all(script: &mut Script) {
    (0..script.nodes.len()).for_each(|node| script.crash(node, Crash::PowerLoss).unwrap());
    script.start_all().unwrap();
}

fn first_timeout(script: &mut Script, node: NodeIndex) -> consensus::Message {
    script.wait_for(node, |m| matches!(m, consensus::Message::Timeout(_)).then(|| m.clone()))
}

fn is_timeout(message: &Message) -> bool {
    matches!(claim(message), Some(Claim::Timeout { .. }))
}

#[test]
fn all_validators_restart_just_after_timing_out_and_send_the_same_timeouts() {
    let mut script = Script::started(honest(4));
    script.assert_live(0);
    script.rule(|_, _, _| false);
    let before = [0, 1, 2, 3].map(|node| first_timeout(&mut script, node));
    restart_all(&mut script);
    script.sent.borrow_mut().clear();
    assert_eq!([0, 1, 2, 3].map(|node| first_timeout(&mut script, node)), before);
    script.heal();
    script.assert_live(0);
}

#[test]
fn all_validators_restart_when_the_newest_certificate_is_a_tc() {
    let mut script = Script::new(honest(4), &Cryptography::StandIn);
    script.rule(|_, _, message| is_timeout(message));
    script.start_all().unwrap();
    script
        .wait(|world| world.nodes.iter().all(|n| n.replica().unwrap().status().round == Round(3)));
    script.run_for(Duration::from_millis(2)).unwrap();
    restart_all(&mut script);
    assert_eq!([0, 1, 2, 3].map(|node| script.replica(node).status().round), [Round(3); 4]);
    script.heal();
    script.assert_live(0);
}

#[test]
fn a_tc_that_only_one_validator_saw_form_reaches_the_rest() {
    let mut script = Script::new(honest(4), &Cryptography::StandIn);
    script.rule(|from, to, message| is_timeout(message) && to == 0 && from != 0);
    script.start_all().unwrap();
    script.wait(|world| world.nodes[0].replica().unwrap().status().round == Round(2));
    // The two who are left cannot form it again, and validator 0 has left that round.
    script.crash(3, Crash::Kill).unwrap();
    script
        .rule(|from, _, message| from != 0 || claim(message).is_none_or(|c| c.round() > Round(1)));
    assert_eq!([1, 2].map(|node| script.replica(node).status().round), [Round(1); 2]);
    script.assert_live(0);
}

/// The monitor fails the run if a validator then signs anything that conflicts.
#[test]
fn power_loss_after_any_step_of_a_round_leaves_no_room_for_a_second_signature() {
    for (steps, victim) in (0..60).flat_map(|steps| [(steps, 1), (steps, 2)]) {
        let mut script = Script::started(honest(4));
        script.pay(1, 1);
        script.nodes[victim].crash_after = Some((steps, Crash::PowerLoss));
        script.wait(|world| world.nodes[victim].replica().is_none());
        script.start(victim).unwrap();
        script.pay(victim, 2);
        script.assert_live(0);
    }
}

#[test]
fn a_validator_whose_write_fails_sends_nothing_more() {
    let mut script = Script::started(honest(4));
    script.assert_live(0);
    script.run_for(Duration::from_millis(25)).unwrap();
    let signed = script.signed_by(2);
    script.nodes[2].failing_disk = true;
    script.assert_live(0);
    assert!(script.nodes[2].replica().is_none());
    assert_eq!(script.signed_by(2), signed);
    script.start(2).unwrap();
    script.assert_live(2);
}

#[test]
fn a_lone_validator_keeps_its_chain_through_a_crash_at_any_step() {
    for steps in 0..40 {
        let mut script = Script::started(honest(1));
        script.pay(0, 1);
        script.nodes[0].crash_after = Some((steps, Crash::PowerLoss));
        script.wait(|world| world.nodes[0].replica().is_none());
        script.start(0).unwrap();
        script.assert_live(0);
    }
}

#[test]
fn a_validator_whose_archive_was_deleted_syncs_it_again_and_votes() {
    let mut script = Script::started(honest(4));
    script.assert_live(0);
    script.wait(|world| world.nodes[3].archived_height() > Height(100));
    script.delete_archive(3).unwrap();
    script.start(3).unwrap();
    script.assert_live(0);
    script.crash(1, Crash::Kill).unwrap();
    script.assert_live(3);
}

#[test]
fn the_journal_does_not_grow_with_the_chain() {
    let mut script = Script::started(honest(1));
    let mut longest = 0;
    for _ in 0..60 {
        script.run_for(Duration::from_secs(10)).unwrap();
        longest = longest.max(script.nodes[0].journal().len());
    }
    assert!(script.nodes[0].archived_height() > Height(9000));
    assert!(longest < 10_000, "{longest} records");
}
