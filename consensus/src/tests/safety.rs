use super::*;
use crate::{SigningState, safety::Safety};

fn restarted(state: SigningState) -> Safety {
    Safety::new(CHAIN, ValidatorId(0), Arc::new(key(0)), state)
}

fn safety() -> Safety {
    restarted(SigningState::default())
}

#[test]
fn one_proposal_a_round() {
    let (mut safety, block) = (safety(), child(&genesis(), 1));
    assert!(safety.propose(block.clone(), qc(&genesis()), None).is_some());
    assert!(safety.propose(block, qc(&genesis()), None).is_none());
}

#[test]
fn one_vote_a_round_even_across_a_restart() {
    let first = proposal(&genesis(), 1, None);
    let signed = safety().vote(&first).unwrap();
    assert!(restarted(signed.state).vote(&first).is_none());
}

#[test]
fn no_vote_or_commit_vote_up_to_a_round_timed_out_in() {
    let (one, mut safety) = (child(&genesis(), 1), safety());
    assert!(safety.timeout(Round(2), &qc(&genesis()), None).is_some());
    assert!(safety.vote(&proposal(&genesis(), 1, None)).is_none());
    assert!(safety.vote(&proposal(&one, 2, None)).is_none());
    assert!(safety.commit_vote(&qc(&one)).is_none());
    assert!(safety.commit_vote(&qc(&child(&one, 2))).is_none());
    assert!(safety.commit_vote(&qc(&child(&one, 3))).is_some());
}

#[test]
fn a_vote_needs_the_parents_qc_from_an_earlier_round() {
    let (one, three) = (child(&genesis(), 1), child(&genesis(), 3));
    assert!(safety().vote(&propose(child(&genesis(), 2), qc(&one), None)).is_none());
    assert!(safety().vote(&proposal(&three, 3, Some(tc(2, &one)))).is_none());
}

#[test]
fn a_vote_across_a_gap_needs_the_previous_rounds_tc() {
    let one = child(&genesis(), 1);
    assert!(safety().vote(&proposal(&one, 4, None)).is_none());
    assert!(safety().vote(&proposal(&one, 4, Some(tc(2, &one)))).is_none());
    assert!(safety().vote(&proposal(&one, 4, Some(tc(3, &one)))).is_some());
}

#[test]
fn no_vote_for_a_block_below_the_highest_qc_in_its_tc() {
    let one = child(&genesis(), 1);
    assert!(safety().vote(&proposal(&genesis(), 3, Some(tc(2, &one)))).is_none());
    assert!(safety().vote(&proposal(&one, 3, Some(tc(2, &genesis())))).is_some());
}

#[test]
fn a_vote_locks_the_parents_round() {
    let (one, mut safety) = (child(&genesis(), 1), safety());
    assert!(safety.vote(&proposal(&one, 2, None)).is_some());
    assert!(safety.timeout(Round(2), &qc(&genesis()), None).is_none());
    assert!(safety.timeout(Round(2), &qc(&one), None).is_some());
}

#[test]
fn a_commit_vote_locks_its_round_and_the_lock_never_falls() {
    let (one, mut safety) = (child(&genesis(), 1), safety());
    assert!(safety.commit_vote(&qc(&one)).is_some());
    assert!(safety.vote(&proposal(&genesis(), 2, Some(tc(1, &genesis())))).is_some());
    assert!(safety.timeout(Round(2), &qc(&genesis()), None).is_none());
    assert!(safety.timeout(Round(2), &qc(&one), None).is_some());
}

#[test]
fn a_timeout_names_a_qc_below_its_round() {
    assert!(safety().timeout(Round(1), &qc(&child(&genesis(), 1)), None).is_none());
}

#[test]
fn a_repeated_timeout_is_the_one_signed_before_though_a_higher_qc_is_known() {
    let entry = tc(1, &genesis());
    let first = safety().timeout(Round(2), &qc(&genesis()), Some(&entry)).unwrap();
    let mut safety = restarted(first.state);
    let again = safety.timeout(Round(2), &qc(&child(&genesis(), 1)), Some(&entry)).unwrap();
    assert_eq!(again.message, first.message);
    assert!(safety.timeout(Round(1), &qc(&genesis()), None).is_none());
}

#[test]
fn nothing_is_signed_up_to_the_committed_round() {
    let (one, mut safety) = (child(&genesis(), 1), safety());
    safety.raise_floor(Round(1));
    assert!(safety.propose(one.clone(), qc(&genesis()), None).is_none());
    assert!(safety.vote(&proposal(&genesis(), 1, None)).is_none());
    assert!(safety.commit_vote(&qc(&one)).is_none());
    assert!(safety.timeout(Round(1), &qc(&genesis()), None).is_none());
    assert!(safety.vote(&proposal(&one, 2, None)).is_some());
}
