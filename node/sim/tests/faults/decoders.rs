//! Damaged copies of real traffic and real records.

use std::{collections::BTreeMap, mem::discriminant, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde::{Serialize, de::DeserializeOwned};
use sotto_consensus::Claim;
use sotto_replica::Message;
use sotto_sim::{Crash, Role};
use sotto_types::codec;

use crate::script::{Script, claim, with_corrupt};

/// A run in which every kind of message is sent.
fn eventful() -> Script {
    let mut roles =
        with_corrupt(3, &["selective leader", "repeated shares", "equivocating leader"]);
    roles.push(Role::Follower);
    let mut script = Script::started(roles);
    script.rule(|from, to, message| match claim(message) {
        Some(Claim::Proposal(_)) => (from, to) != (1, 3),
        other => !matches!(other, Some(Claim::CommitVote(_))),
    });
    script.assert_live(0);
    script.heal();
    script.crash(1, Crash::Kill).unwrap();
    script.run_for(Duration::from_secs(1)).unwrap();
    script.start(1).unwrap();
    (0..8).for_each(|_| script.assert_live(1));
    script
}

/// Those of `count` damaged encodings that still decode, each checked to be canonical.
fn mutants<T: Serialize + DeserializeOwned>(value: &T, count: usize, rng: &mut StdRng) -> Vec<T> {
    let original = codec::encode(value);
    let mutant = |_| {
        let (mut bytes, at) = (original.clone(), rng.random_range(0..original.len()));
        match rng.random_range(0..4) {
            0 => bytes.truncate(at),
            1 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = u8::MAX),
            2 => bytes[at] = 0,
            _ => bytes[at] ^= 1 << rng.random_range(0..8),
        }
        codec::decode(&bytes).ok().inspect(|decoded| assert_eq!(codec::encode(decoded), bytes))
    };
    (0..count).filter_map(mutant).collect()
}

#[test]
fn damaged_messages_from_a_validator_break_nothing() {
    let (mut script, mut rng) = (eventful(), StdRng::seed_from_u64(1));
    let kind = |message: &Message| {
        format!("{:?}{:?}", discriminant(message), claim(message).map(|c| c.kind()))
    };
    let samples: BTreeMap<_, _> =
        script.sent.borrow().iter().map(|(_, _, m)| (kind(m), m.clone())).collect();
    assert_eq!(samples.len(), 13, "{:?}", samples.keys());
    for mutant in samples.values().flat_map(|sample| mutants(sample, 400, &mut rng)) {
        script.inject(3, 0, mutant).unwrap();
    }
    script.assert_live(0);
}

#[test]
fn damaged_records_are_refused_or_decode_canonically() {
    let (script, mut rng) = (eventful(), StdRng::seed_from_u64(2));
    let node = &script.nodes[0];
    let records: usize = node.journal().iter().map(|r| mutants(r, 20, &mut rng).len()).sum();
    let blocks: usize = node.archive().iter().map(|b| mutants(b, 100, &mut rng).len()).sum();
    assert!((1..20 * node.journal().len()).contains(&records));
    assert!((1..100 * node.archive().len()).contains(&blocks));
}
