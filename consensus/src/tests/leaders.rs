use super::*;

/// The authors of a chain's blocks over `rounds`, if the `dead` never propose; and the misses.
fn run(committee: &Committee, rounds: u64, dead: &[u16]) -> (Vec<u16>, usize) {
    let (mut tip, mut authors) = (Block::genesis(CHAIN, Timestamp(0)), Vec::new());
    for round in (1..=rounds).map(Round) {
        let leader = committee.leader(tip.header(), round).0;
        if !dead.contains(&leader) {
            tip = tip.child(committee, round, Timestamp(0), Vec::new());
            authors.push(leader);
        }
    }
    let misses = rounds as usize - authors.len();
    (authors, misses)
}

#[test]
fn equal_validators_take_turns_in_numeric_order() {
    assert_eq!(run(&weighted(&[1; 12]), 13, &[]).0, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 1]);
}

#[test]
fn turns_follow_weight_and_are_spread_out() {
    assert_eq!(run(&weighted(&[4, 2, 1]), 7, &[]).0, [1, 0, 2, 0, 1, 0, 0]);
}

#[test]
fn a_dead_validator_costs_ever_fewer_rounds() {
    // Its 1,000 turns, less those in bench spells of 64, 128, 256, 512, 1,024 and 2,048 rounds.
    assert_eq!(run(&committee(), 4000, &[2]).1, 6);
}

#[test]
fn a_validator_leads_again_after_its_spell_and_is_then_forgiven() {
    let mut tip = child(&child(&genesis(), 1), 3);
    assert_eq!(tip.header().penalties[0].validator, ValidatorId(2));
    for round in 4..70 {
        tip = child(&tip, round);
        assert_ne!(tip.header().author, ValidatorId(2));
    }
    tip = child(&tip, 70);
    assert_eq!((tip.header().author, tip.header().penalties.len()), (ValidatorId(2), 0));
}

#[test]
fn a_run_of_timeouts_benches_less_than_a_third_of_the_weight() {
    let tip = child(&child(&genesis(), 1), u64::MAX / 2);
    assert_eq!(tip.header().penalties.len(), 3);
    let mut authors = std::collections::BTreeSet::new();
    (1..=8).fold(tip, |tip, _| {
        let next = child(&tip, tip.round().0 + 1);
        authors.insert(next.header().author);
        next
    });
    assert_eq!(authors.len(), 3);
}

#[test]
fn after_a_tc_the_round_alone_names_the_leader() {
    let benching_two = child(&child(&genesis(), 1), 3);
    assert_eq!(committee().leader(benching_two.header(), Round(6)), ValidatorId(2));
}
