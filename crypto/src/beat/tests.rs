//! What is particular to the BEAT schemes; `conformance` has the rest.

use std::num::NonZeroI8;

use blstrs::Scalar;
use ff::Field;
use rand::RngExt;
use sotto_types::{Blob, ValidatorId, Weight, Weights, codec};

use super::{
    Beat,
    bounds::{TARGET_BITS, one_index_bits, two_index_bits},
    keys::{EncryptionKey, NodeKey},
    placement::{Cuckoo, place},
    plan::Plan,
};
use crate::{
    Flaw, InvalidOpening, Labelled, Opening, Setup, Sharing,
    common::{Header, Verified, keys},
    curve::{decode_g2_all, pairing},
    testing::{Chain, g1, messages, scalars, seeded},
};

fn chains(spec: &str, weights: &[u32], max_batch: usize) -> impl Iterator<Item = Chain> {
    Chain::on_every_kernel(spec.parse().unwrap(), weights, max_batch)
}

fn chain(spec: &str, weights: &[u32], max_batch: usize) -> Chain {
    chains(spec, weights, max_batch).next().unwrap()
}

fn plan(scheme: Beat, spec: &str, max_batch: usize) -> Plan {
    let (backend, weights) = (spec.parse().unwrap(), Weights::equal(4).unwrap());
    Plan::new(scheme, &Setup { backend, weights, max_batch })
}

/// A wallet's ciphertext whose indices differ, and the first of them.
fn with_two_indices(chain: &Chain) -> (Labelled, usize) {
    let mut sealed = (100..120).map(|number| chain.seal_anywhere(number));
    let index = |at: usize, sealed: &Labelled| usize::from(sealed.bytes[2 * at]);
    let sealed = sealed.find(|sealed| index(0, sealed) != index(1, sealed)).unwrap();
    let first = index(0, &sealed);
    (sealed, first)
}

#[test]
fn table_1_of_beat_mev_is_its_formula_rounded_to_the_nearest_bit() {
    let table = [
        (256, 16, 256, 41),
        (128, 11, 384, 40),
        (64, 16, 64, 46),
        (64, 8, 320, 32),
        (16, 8, 64, 35),
    ];
    let bits = table.map(|(batch, alpha, domain, _)| one_index_bits(batch, domain, alpha));
    assert_eq!(bits.map(|bits| bits.round() as i32), table.map(|row| row.3));
    // So the last three rows promise a little more than the formula gives.
    assert_eq!(bits.map(|bits| format!("{bits:.1}")), ["41.1", "40.0", "45.7", "31.9", "34.5"]);
}

#[test]
fn table_4_of_the_weighted_paper_follows_from_its_equations_8_and_9() {
    let table = [
        (8, [(9, 1.1), (65, 8.1), (830, 46.1), (4004, 77.0), (16117, 94.3)]),
        (16, [(69, 3.6), (488, 11.0), (2020, 14.1), (8157, 16.1), (32714, 17.7)]),
    ];
    for (capacity, cells) in table {
        for (domain, (printed, gain)) in [8, 32, 128, 512, 2048].into_iter().zip(cells) {
            let largest = |bits: fn(usize, usize, usize) -> f64| {
                (1..=domain * capacity)
                    .rev()
                    .find(|&batch| bits(batch, domain, capacity) > TARGET_BITS)
                    .unwrap()
            };
            assert_eq!(largest(two_index_bits), printed);
            let ratio = printed as f64 / largest(one_index_bits) as f64;
            // Two gains are printed with no decimal.
            let error = if f64::fract(gain) == 0.0 { 0.5 } else { 0.05 };
            assert!((ratio - gain).abs() < error, "{ratio} for {gain}");
        }
    }
}

#[test]
fn a_full_block_gets_the_papers_sub_batches_and_the_least_domain_that_holds_it() {
    for (scheme, spec, sub_batches, domain) in [
        (Beat::Mev, "beat-mev", 45, 55),
        (Beat::Mev, "beat-mev:setting=opt-1", 22, 225),
        (Beat::Mev, "beat-mev:setting=one-batch", 1, 512),
        (Beat::Plus, "beat-plus", 16, 34),
        (Beat::Plus, "beat-plus:sub-batches=8", 8, 99),
        (Beat::Weighted, "beat-weighted:sub-batches=1", 1, 512),
    ] {
        let plan = plan(scheme, spec, 512);
        assert_eq!((plan.sub_batches(512), plan.domain()), (sub_batches, domain), "{spec}");
    }
    assert_eq!(plan(Beat::Mev, "beat-mev:setting=one-batch", 4096).domain(), 512);
}

#[test]
fn cuckoo_placement_refuses_only_what_has_no_placement() {
    const DOMAIN: usize = 6;
    let mut rng = seeded(1);
    for capacity in [1, 2, 3].repeat(100) {
        let (mut cuckoo, mut held) = (Cuckoo::new(DOMAIN, capacity), Vec::new());
        for _ in 0..DOMAIN * capacity + 3 {
            let indices = [(); 2].map(|()| rng.random_range(0..DOMAIN));
            held.push(indices);
            // Hall's condition: no set of bins is the only choice of more than it holds.
            let fits = (0..1_usize << DOMAIN).all(|set| {
                let inside = held.iter().filter(|pair| pair.iter().all(|bin| set >> bin & 1 == 1));
                inside.count() <= set.count_ones() as usize * capacity
            });
            assert_eq!(cuckoo.insert(&indices), fits);
            held.truncate(held.len() - usize::from(!fits));
        }
        let (mut loads, mut slots) = ([0; DOMAIN], Vec::new());
        for member in cuckoo.members() {
            assert_eq!(held[member.slot][member.choice], member.index);
            loads[member.index] += 1;
            slots.push(member.slot);
        }
        slots.sort_unstable();
        assert!(slots.into_iter().eq(0..held.len()) && loads.iter().all(|&load| load <= capacity));
    }
}

#[test]
fn a_full_batch_of_random_indices_fits_and_opens_at_either_index() {
    for (scheme, spec) in [(Beat::Plus, "beat-plus"), (Beat::Weighted, "beat-weighted")] {
        let (chain, plan) = (chain(spec, &[1; 4], 100), plan(scheme, spec, 100));
        let block = chain.block(0, &(0..100).map(|n| chain.seal_anywhere(n)).collect::<Vec<_>>());
        let sub_batches = place(plan, plan.domain(), &block.batch);
        assert_eq!(sub_batches.len(), 16);
        assert!(sub_batches.iter().all(|members| members.is_sorted_by(|a, b| a.index < b.index)));
        let second = sub_batches.concat().iter().filter(|member| member.choice == 1).count();
        assert!((10..90).contains(&second));
        assert_eq!(block.open().plaintexts, messages(100));
    }
}

#[test]
fn a_sender_who_fills_an_index_gets_its_capacity_and_keeps_out_no_one_with_another() {
    for (spec, capacity) in [("beat-plus", 16), ("beat-weighted:sub-batches=8", 8)] {
        let chain = chain(spec, &[1], 40);
        let (victim, target) = with_two_indices(&chain);
        let mut sealed: Vec<_> = (0..20).map(|number| chain.seal_at(number, target)).collect();
        sealed.push(victim);
        let expected: Vec<_> = (0..21).map(|number| number < capacity || number == 20).collect();
        assert_eq!(chain.taken(chain.time(), &sealed), expected);
    }
}

#[test]
fn collisions_in_beat_mev_add_sub_batches_up_to_one_for_each_ciphertext() {
    let chain = chain("beat-mev", &[1; 4], 16);
    for (at_one_index, sub_batches) in [(1, 8), (8, 8), (11, 11), (16, 16)] {
        let index = |number: usize| number.saturating_sub(at_one_index - 1);
        let block =
            chain.block(0, &(0..16).map(|n| chain.seal_at(n, index(n))).collect::<Vec<_>>());
        let share = block.shares([0]).remove(0).1.0;
        assert_eq!(share.len(), 80 + 48 * sub_batches);
        assert!(share.len() <= chain.node.max_share_bytes(ValidatorId(0)));
        assert_eq!(block.open().plaintexts, messages(16));
    }
}

#[test]
fn one_key_punctured_twice_gives_the_pad_away_and_no_wallet_does_that() {
    for (scheme, spec, witnesses) in
        [(Beat::Plus, "beat-plus", 4), (Beat::Weighted, "beat-weighted", 2)]
    {
        let (chain, plan) = (chain(spec, &[1; 4], 8), plan(scheme, spec, 8));
        let key =
            keys::load::<NodeKey>(&chain.setup, plan.share_form(), &chain.keys.decryption_key);
        let cross = decode_g2_all::<crate::kernel::Fp>(&key.unwrap().scheme.cross).unwrap();
        // With no share at all: the second punctured key, evaluated at the first index.
        let attack = |sealed: Labelled| {
            let ciphertext = chain.node.verify(&[sealed]).remove(0).unwrap();
            let Verified { header: Header { indices, .. }, in_g1, .. } = ciphertext.get();
            assert_ne!(indices[0], indices[1]);
            let term = (in_g1[in_g1.len() / 2 + 1], cross[plan.domain() + indices[0] - indices[1]]);
            ciphertext.get::<Verified>().unseal(&pairing(&[term])).plaintext
        };

        let sender =
            EncryptionKey::decode(&chain.setup, plan, &chain.keys.encryption_key).unwrap().sender();
        let mut witnesses = scalars(witnesses, 1);
        witnesses[1] = witnesses[0];
        let header = Header { epoch: 0, indices: vec![2, 5] };
        let bytes = sender.seal(b"", &header, &witnesses, &[7; 17], false).into();
        assert_eq!(attack(Labelled { label: Blob::default(), bytes }), Some(vec![7]));
        assert_eq!(attack(with_two_indices(&chain).0), None);
    }
}

#[test]
fn keys_that_cancel_make_a_sub_batch_key_the_identity_and_harm_no_one() {
    for spec in ["beat-plus", "beat-mev:setting=one-batch", "beat-weighted"] {
        for chain in chains(spec, &[1; 4], 2) {
            let pair = |first: usize| {
                [(first, 3), (first + 1, -3)].map(|(number, keys)| {
                    chain
                        .seal_flawed(number, Flaw::ChosenKeys(NonZeroI8::new(keys).unwrap()))
                        .unwrap()
                })
            };
            // They cancel once they share a sub-batch and are placed at the same choice.
            let cancels = (0..20).any(|first| {
                let block = chain.block(0, &pair(first));
                let opened = block.open();
                assert_eq!(opened.plaintexts, messages(first + 2)[first..]);
                assert_eq!(chain.node.replay(&block.batch, &opened.opening).as_ref(), Ok(&opened));
                opened.opening.0.ends_with(&g1(Scalar::ZERO).to_bytes())
            });
            assert!(cancels);
        }
    }
}

#[test]
fn a_dense_sub_batch_and_a_table_too_large_for_its_lines_open_on_every_kernel() {
    for (spec, max_batch, size) in
        [("beat-plus:sub-batches=1", 24, 24), ("beat-mev:setting=one-batch", 64, 18)]
    {
        for chain in chains(spec, &[1; 4], max_batch) {
            assert_eq!(chain.block_of(0, size).open().plaintexts, messages(size));
        }
    }
}

#[test]
fn an_index_outside_the_domain_is_refused() {
    let chain = chain("beat-mev", &[1], 8);
    let mut bytes = chain.seal(0).bytes.to_vec();
    bytes[0] = 8;
    let verdict = chain.node.verify(&[Labelled { bytes: bytes.into(), ..chain.seal(0) }]).remove(0);
    assert!(verdict.err().unwrap().to_string().contains("outside the domain"));
}

#[test]
fn ciphertexts_and_shares_have_the_sizes_that_the_docs_give() {
    for (spec, overhead, shares) in [
        ("beat-mev", 258, [80 + 48, 80 + 5 * 48]),
        ("beat-plus", 500, [80 + 48, 80 + 5 * 48]),
        ("beat-weighted", 340, [48 + 48, 48 + 48]),
    ] {
        let chain = chain(spec, &[1, 5], 1);
        assert_eq!(chain.seal(0).bytes.len(), overhead, "{spec}");
        let lengths = chain.block_of(0, 1).shares(0..2).into_iter().map(|(_, share)| share.0.len());
        assert_eq!(lengths.collect::<Vec<_>>(), shares);
        assert_eq!(chain.node.sharing() == Sharing::SlowPath, spec == "beat-weighted");
    }
}

#[test]
fn heavy_validators_open_a_weighted_batch_with_one_point_each() {
    // So many units to a validator that their points of G2 are summed, in more than one run.
    for chain in chains("beat-weighted", &[2, 35, 3, 9, 1, 7], 6) {
        let block = chain.block(0, &(0..6).map(|n| chain.seal_at(n, n % 2)).collect::<Vec<_>>());
        for quorum in [&[0, 1, 2][..], &[1, 3, 4, 5]] {
            let shares = block.shares(quorum.iter().copied());
            assert_eq!(block.open_with(&shares).unwrap().plaintexts, messages(6));
        }
    }
}

#[test]
fn a_weighted_opening_must_name_a_quorum_of_distinct_validators() {
    let chain = chain("beat-weighted", &[1; 4], 1);
    let block = chain.block(0, &[chain.seal_flawed(1, Flaw::FalseHint).unwrap()]);
    let opened = block.open();
    let (seed, key) = opened.opening.0.split_at(16);
    let (_, points): (Vec<u16>, Blob) = codec::decode(key).unwrap();
    let replay = |validators: &[u16]| {
        let points: Blob = points.repeat(2)[..48 * validators.len()].into();
        let key = codec::encode(&(validators, points));
        chain.node.replay(&block.batch, &Opening([seed, &key].concat().into()))
    };
    assert_eq!(replay(&[0, 1, 2]), Ok(opened.clone()));
    for wrong in [&[][..], &[0, 1], &[0, 1, 1], &[0, 1, 3], &[0, 9, 1, 2], &[0, 1, 2, 3]] {
        assert_eq!(replay(wrong), Err(InvalidOpening));
    }
}

#[test]
fn a_weighted_key_too_large_is_refused_before_any_work() {
    let weights = Weights::new(vec![Weight(128); 4]).unwrap();
    let backend = "beat-weighted:sub-batches=1".parse().unwrap();
    let message = Setup { backend, weights, max_batch: 512 }.deal(&mut seeded(0)).err().unwrap();
    assert!(message.to_string().contains("total weight (512) times the index domain (513)"));
}
