//! Random faults.

use std::ops::Range;

use sotto_crypto::backends;
use sotto_sim::{Cryptography, Summary, Tally, run_seed};

fn passing(seed: u64, cryptography: Cryptography) -> Summary {
    let summary = run_seed(seed, Some(cryptography), false);
    if let Some(failure) = &summary.failure {
        panic!("seed {seed} ({}): {failure}", summary.plan);
    }
    summary
}

fn survives(seeds: Range<u64>) {
    let mut total = Tally::default();
    seeds.for_each(|seed| total += passing(seed, Cryptography::StandIn).tally);
    let Tally { abandoned_blocks, undecryptable, opened_slow, replayed, restarts, .. } = total;
    let reached = [abandoned_blocks, undecryptable, opened_slow, replayed, restarts];
    let caught = [total.equivocations_caught, total.bad_shares_caught];
    assert!(reached.iter().chain(&caught).all(|&count| count > 50), "too gentle: {total:?}");
}

#[test]
fn every_promise_holds_on_the_first_seeds() {
    survives(1..150);
}

#[test]
fn every_promise_holds_on_the_next_seeds() {
    survives(150..300);
}

#[test]
fn every_promise_holds_on_each_real_backend() {
    for backend in backends() {
        let summary = passing(3, Cryptography::Real(backend.name().parse().unwrap()));
        assert!(summary.tally.transactions > 0, "{}", backend.name());
    }
}

#[test]
fn one_seed_gives_one_trace() {
    let run = |seed| run_seed(seed, None, true);
    for seed in 1..5 {
        let (first, second) = (run(seed), run(seed));
        assert!(first.trace.len() > 1000 && first.trace == second.trace);
        assert_eq!(first.fingerprint, run_seed(seed, None, false).fingerprint);
        assert_ne!(first.fingerprint, run(seed + 1).fingerprint);
    }
}
