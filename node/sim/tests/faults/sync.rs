//! Joining late, and following.

use std::time::Duration;

use sotto_replica::{Message, Path};
use sotto_sim::{Crash, Cryptography, Role};
use sotto_types::Height;

use crate::script::{Script, honest, real, with_corrupt};

#[test]
fn a_validator_thousands_of_blocks_late_catches_up_and_is_then_counted_on() {
    let mut script = Script::new(honest(4), &Cryptography::StandIn);
    (0..3).for_each(|node| script.start(node).unwrap());
    while script.nodes[0].archived_height() < Height(2000) {
        script.pay(0, 1);
        script.run_for(Duration::from_millis(200)).unwrap();
        script.sent.borrow_mut().clear();
    }
    script.start(3).unwrap();
    script.crash(2, Crash::Kill).unwrap();
    script.assert_live(0);
    assert!(
        script.nodes[3].archive()[..2000]
            .iter()
            .all(|block| block.path.is_none_or(|p| p == Path::Replay))
    );
}

#[test]
fn a_follower_syncs_from_another_follower_and_its_transfers_reach_the_chain() {
    let mut roles = honest(4);
    roles.extend([Role::Follower, Role::Follower]);
    let mut script = Script::new(roles, &Cryptography::StandIn);
    script.nodes[5].only_peer = Some(4);
    script.start_all().unwrap();
    script.assert_live(4);
    script.assert_live(5);
    assert_eq!(script.signed_by(4), []);
}

#[test]
fn nothing_is_executed_on_the_word_of_a_peer_who_serves_wrong_keys() {
    let mut roles = with_corrupt(0, &[]);
    roles.push(Role::Follower);
    let mut script = Script::new(roles, &real());
    (0..4).for_each(|node| script.start(node).unwrap());
    (0..2).for_each(|_| script.assert_live(1));
    let mut entries: Vec<_> =
        script.nodes[0].archive().iter().map(|block| block.entry.clone()).collect();
    let opened: Vec<_> =
        (0..entries.len()).filter(|&i| !entries[i].committed.block.payload().is_empty()).collect();
    entries[opened[0]].opening = entries[opened[1]].opening.clone();

    script
        .rule(|from, to, message| to != 4 || (from == 0 && !matches!(message, Message::Range(_))));
    script.start(4).unwrap();
    script.run_for(Duration::from_millis(50)).unwrap();
    script.heal();
    script.inject(0, 4, Message::Range(entries)).unwrap();
    script.rule(|_, to, _| to != 4);
    script.run_for(Duration::from_millis(100)).unwrap();
    let status = script.replica(4).status();
    assert!(status.committed_height.0 > opened[1] as u64);
    assert_eq!(status.executed_height.0, opened[0] as u64);
    script.heal();
    script.assert_live(4);
}

#[test]
fn a_peer_who_claims_much_and_never_answers_does_not_hold_a_follower_back() {
    let mut roles = with_corrupt(0, &[]);
    roles.push(Role::Follower);
    let mut script = Script::started(roles);
    script.rule(|from, to, message| {
        (from, to) != (0, 4) || *message == Message::Status(Height(u64::MAX))
    });
    script.inject(0, 4, Message::Status(Height(u64::MAX))).unwrap();
    script.run_for(Duration::from_secs(4)).unwrap();
    for _ in 0..200 {
        script.run_for(Duration::from_millis(50)).unwrap();
        let [validator, follower] = [1, 4].map(|node| script.nodes[node].archived_height());
        assert!(validator.steps_from(follower) <= 10, "{follower} of {validator}");
    }
}

#[test]
fn a_flood_of_block_requests_gets_a_bounded_answer() {
    let mut script = Script::started(with_corrupt(3, &[]));
    script.rule(|_, _, message| matches!(message, Message::BlockRequest(_)));
    (1..9).for_each(|wallet| _ = script.pay(1, wallet));
    script.wait(|world| world.monitor.seen.blocks.len() == 2);
    let block = script.monitor.seen.blocks.values().next_back().unwrap().clone();
    (0..5000).for_each(|_| script.inject(3, 1, Message::BlockRequest(block.reference())).unwrap());
    script.run_for(Duration::from_millis(100)).unwrap();
    let answers =
        script.sent.borrow().iter().filter(|(_, _, m)| matches!(m, Message::Block(_))).count();
    assert_eq!(answers, (4usize << 20).div_ceil(block.size_bytes()));
}
