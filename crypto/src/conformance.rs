//! What every backend must do. A new backend is covered once it is registered.
//!
//! Every test runs on the kernels that this processor has. Those that reach the arithmetic in
//! ways of their own also run on the software model of the vector lanes.

use std::num::NonZeroI8;

use blstrs::Scalar;
use rand::{Rng, RngExt, rngs::StdRng};
use sotto_types::{Blob, ValidatorId, Weights};

use crate::{
    BackendSpec, Cancel, CombineError, Flaw, InvalidOpening, Labelled, MAX_BATCH, Opening,
    SecretKey, Setup, SetupError, Share, Sharing, backends,
    curve::G1_BYTES,
    scalars::decode_scalars,
    testing::{Chain, interpolate, messages, seeded, stray_point},
};

type Plaintexts = Vec<Option<Vec<u8>>>;

const FOUR: &[u32] = &[1; 4];

fn specs() -> impl Iterator<Item = BackendSpec> {
    backends().iter().map(|backend| backend.name().parse().unwrap())
}

fn all(weights: &[u32], max_batch: usize) -> impl Iterator<Item = Chain> {
    specs().flat_map(move |spec| Chain::on_every_kernel(spec, weights, max_batch))
}

/// Leaves out the baseline, which has no keys, proofs or shares.
fn concealing_with_model(weights: &[u32], max_batch: usize) -> impl Iterator<Item = Chain> {
    all(weights, max_batch).filter(|chain| chain.setup.backend.backend().conceals())
}

fn concealing(weights: &[u32], max_batch: usize) -> impl Iterator<Item = Chain> {
    concealing_with_model(weights, max_batch).filter(Chain::is_quick)
}

/// Messages 0 to 5 with `flawed` in place of some, drawn again until their indices fit.
fn with_flaws(chain: &Chain, flaws: &[(usize, Flaw)]) -> Option<(Vec<Labelled>, Plaintexts)> {
    let honest: Vec<_> = (0..6).map(|index| chain.seal(index)).collect();
    for attempt in 0..100 {
        let (mut sealed, mut expected) = (honest.clone(), messages(6));
        for &(slot, flaw) in flaws {
            let number = 10 * attempt + slot;
            sealed[slot] = chain.seal_flawed(number, flaw)?;
            expected[slot] = (flaw != Flaw::Undecryptable).then(|| Chain::message(number));
        }
        if !chain.taken(chain.time(), &sealed).contains(&false) {
            return Some((sealed, expected));
        }
    }
    panic!("no indices fit");
}

fn blame(validators: &[u16]) -> Option<CombineError> {
    Some(CombineError::Blame(validators.iter().copied().map(ValidatorId).collect()))
}

/// Cuts, extends, or overwrites a few bytes, often near the start, where lengths are kept.
fn mutated(bytes: &[u8], rng: &mut StdRng) -> Blob {
    let mut changed = bytes.to_vec();
    while changed == bytes {
        let reach = if rng.random() { bytes.len().min(64) } else { bytes.len() };
        let at = rng.random_range(0..=reach);
        let end = (at + rng.random_range(1..9)).min(bytes.len());
        match rng.random_range(0..6) {
            0 => changed.truncate(at),
            1 => changed.insert(at, rng.random()),
            2 => changed[at..end].fill(0xff),
            _ => rng.fill_bytes(&mut changed[at..end]),
        }
    }
    changed.into()
}

#[test]
fn batches_of_any_size_open_and_replay() {
    for chain in all(FOUR, 104) {
        let sizes: &[usize] =
            if chain.is_quick() { &[1, 2, 7, 8, 9, 100, 104] } else { &[2, 9, 20] };
        for &size in sizes {
            let block = chain.block_of(0, size);
            let opened = block.open();
            assert_eq!(opened.plaintexts, messages(size));
            let replayed = chain.node.replay(&block.batch, &opened.opening).unwrap();
            assert_eq!(replayed.plaintexts, opened.plaintexts);
        }
    }
}

#[test]
fn a_leader_fills_a_block_from_random_indices_and_from_a_flood_at_one() {
    for chain in concealing(FOUR, 40) {
        let flood = (0..20).map(|number| chain.seal_at(number, 3));
        let waiting: Vec<_> =
            flood.chain((20..40).map(|number| chain.seal_anywhere(number))).collect();
        let taken = chain.taken(chain.time(), &waiting);
        assert!(taken[0] && taken[20..].iter().filter(|taken| **taken).count() >= 10);

        let chosen: Vec<usize> = (0..40).filter(|&number| taken[number]).collect();
        let block = chain.block(0, &chosen.iter().map(|&n| waiting[n].clone()).collect::<Vec<_>>());
        let opened = block.open();
        let expected: Vec<_> = chosen.iter().map(|&number| Some(Chain::message(number))).collect();
        assert_eq!(opened.plaintexts, expected);
        assert_eq!(chain.node.replay(&block.batch, &opened.opening).unwrap().plaintexts, expected);
        assert!(block.shares([0])[0].1.0.len() <= chain.node.max_share_bytes(ValidatorId(0)));
    }
}

#[test]
fn a_sender_and_a_node_agree_on_when_a_ciphertext_expires() {
    for chain in all(&[1], 1) {
        let block = chain.block_of(0, 1);
        assert_eq!(chain.node.expiry(&block.batch.ciphertexts[0]), chain.time().block);
    }
}

#[test]
fn a_cancelled_precomputation_gives_nothing() {
    for chain in concealing(FOUR, 2) {
        let cancel = Cancel::default();
        cancel.raise();
        assert!(chain.node.precompute(&chain.block_of(0, 2).batch, &cancel).is_none());
    }
}

#[test]
fn the_smallest_setup_works() {
    for chain in all(&[1], 1) {
        chain.node.warm_up(MAX_BATCH);
        assert_eq!(chain.block_of(0, 1).open().plaintexts, messages(1));
    }
}

#[test]
fn any_quorum_gives_the_same_result_and_less_gives_none() {
    let weights = [3, 1, 2, 1];
    for chain in concealing(&weights, 2) {
        let block = chain.block_of(0, 2);
        let (shares, expected) = (block.shares(0..4), messages(2));
        for subset in 0..16 {
            let chosen = shares.iter().rev().filter(|(from, _)| subset >> from.0 & 1 == 1);
            let chosen: Vec<_> = chosen.cloned().collect();
            let weight: u32 = chosen.iter().map(|(from, _)| weights[from.index()]).sum();
            let result =
                if weight >= 5 { Ok(expected.clone()) } else { Err(CombineError::BelowQuorum) };
            let plaintexts = block.open_with(&chosen).map(|opened| opened.plaintexts);
            assert_eq!(plaintexts, result, "subset {subset:04b}");
        }
        for (from, share) in shares {
            assert!(share.0.len() <= chain.node.max_share_bytes(from));
        }
    }
}

/// `combine` counts weight before it computes, so only the secrets show the true threshold.
#[test]
fn the_dealt_shares_of_one_unit_less_than_a_quorum_miss_every_secret() {
    for chain in specs().filter_map(|spec| Chain::on_every_kernel(spec, &[3, 1, 2, 1], 2).next()) {
        let held = |key: &SecretKey| decode_scalars(key.0.get(1..)?.as_chunks().0);
        let held: Vec<_> = chain.keys.secret_keys.iter().filter_map(held).collect();
        // A scheme whose secret keys do not grow with weight has a test of its own.
        if held.is_empty() || held[0].len() == held[1].len() {
            continue;
        }
        let (secrets, units) = (held[1].len(), held.concat());
        for secret in 0..secrets {
            let at_zero = |from| interpolate(from, |unit| units[unit * secrets + secret]);
            assert_eq!(at_zero(0..5), at_zero(2..7));
            assert_ne!(at_zero(0..5), at_zero(0..4));
            assert_eq!(at_zero(0..5) == Scalar::from(0), secret == 0, "the mask's secret is zero");
        }
    }
}

#[test]
fn a_large_committee_opens_with_exactly_a_quorum() {
    for chain in concealing(&[1; 31], 3) {
        let block = chain.block_of(0, 3);
        let shares = block.shares((0..31).filter(|validator| validator % 3 != 1));
        assert_eq!(block.open_with(&shares).unwrap().plaintexts, messages(3));
        assert_eq!(block.combine(&shares[1..]).err(), Some(CombineError::BelowQuorum));
    }
}

#[test]
fn repeated_validators_and_strangers_add_no_weight() {
    for chain in concealing(FOUR, 1) {
        let block = chain.block_of(0, 1);
        let mut shares = block.shares([0, 1, 1, 0]);
        shares.push((ValidatorId(4), shares[0].1.clone()));
        assert_eq!(block.combine(&shares).err(), Some(CombineError::BelowQuorum));
        shares.extend(block.shares([3]));
        assert_eq!(block.open_with(&shares).unwrap().plaintexts, messages(1));
    }
}

#[test]
fn a_changed_byte_anywhere_in_a_ciphertext_or_its_label_is_refused() {
    let flipped = |bytes: &[u8], index: usize| {
        let mut bytes = bytes.to_vec();
        bytes[index] ^= 1 << (index % 8);
        Blob::from(bytes)
    };
    for chain in concealing_with_model(FOUR, 1) {
        let good = chain.seal(1);
        let Labelled { label, bytes } = &good;
        let mut sealed = vec![Labelled { label: label[1..].into(), ..good.clone() }];
        sealed.extend(
            (0..label.len()).map(|i| Labelled { label: flipped(label, i), ..good.clone() }),
        );
        sealed.extend(
            (0..bytes.len())
                .step_by(if chain.is_quick() { 1 } else { 7 })
                .map(|i| Labelled { bytes: flipped(bytes, i), ..good.clone() }),
        );
        // In the middle of a pack, so that bad neighbours are seen to do it no harm.
        sealed.insert(20, good.clone());
        for (index, verdict) in chain.node.verify(&sealed).iter().enumerate() {
            assert_eq!(verdict.is_ok(), index == 20, "ciphertext {index}");
        }
    }
}

#[test]
fn a_ciphertext_for_another_key_is_refused() {
    for chain in concealing(FOUR, 1) {
        let other = chain.setup.deal(&mut seeded(99)).unwrap();
        let node = chain.setup.decryptor(&other.decryption_key).unwrap();
        assert!(node.verify(&[chain.seal(1)])[0].is_err());
    }
}

#[test]
fn a_bad_share_is_pinned_on_its_sender() {
    for chain in concealing(&[1, 2, 1, 1], 2) {
        let block = chain.block_of(0, 2);
        let honest = block.shares(0..4);
        let (own, others) = (&honest[1].1.0, &honest[0].1.0);
        let ending = |end: &[u8]| [&own[..own.len() - end.len()], end].concat();
        for bad in [
            Vec::new(),
            own[1..].to_vec(),
            [own, &[0][..]].concat(),
            ending(others),
            ending(&stray_point(false)),
            ending(&stray_point(true)),
            chain.block_of(0, 1).shares([1])[0].1.0.to_vec(),
        ] {
            let mut shares = honest.clone();
            shares[1].1 = Share(bad.into());
            assert_eq!(block.combine(&shares).err(), blame(&[1]));
        }
        let mut swapped = honest.clone();
        (swapped[0].0, swapped[3].0) = (ValidatorId(3), ValidatorId(0));
        assert_eq!(block.combine(&swapped).err(), blame(&[0, 3]));
    }
}

#[test]
fn shares_of_two_blocks_with_the_same_ciphertexts_do_not_combine() {
    for chain in concealing(FOUR, 2).filter(|chain| chain.node.sharing() == Sharing::FastPath) {
        let (abandoned, proposed_again) = (chain.block_of(1, 2), chain.block_of(2, 2));
        let mixed = [abandoned.shares([0, 1]), proposed_again.shares([2])].concat();
        assert_eq!(abandoned.combine(&mixed).err(), blame(&[2]));
        assert_eq!(proposed_again.combine(&mixed).err(), blame(&[0, 1]));
    }
}

#[test]
fn a_batch_key_opens_no_ciphertext_outside_its_batch() {
    for chain in concealing(FOUR, 9) {
        let block = chain.block_of(0, 8);
        let key = block.combine(&block.shares(0..3)).unwrap();
        let other = chain.block(0, &[0, 1, 2, 11, 4, 5, 6, 7].map(|index| chain.seal(index)));
        assert_eq!(chain.node.open(&other.batch, &other.precomputed, &key).plaintexts[3], None);
        assert_eq!(chain.node.replay(&other.batch, &block.open().opening), Err(InvalidOpening));
    }
}

#[test]
fn a_flawed_ciphertext_harms_no_other_and_replays_as_it_opens() {
    let [plus, minus] = [5, -5].map(|keys| Flaw::ChosenKeys(NonZeroI8::new(keys).unwrap()));
    for chain in all(FOUR, 6) {
        let cases: [&[_]; 3] =
            [&[(2, Flaw::FalseHint)], &[(2, Flaw::Undecryptable)], &[(1, plus), (3, minus)]];
        for flaws in cases.into_iter().take(if chain.is_quick() { 3 } else { 1 }) {
            let Some((sealed, expected)) = with_flaws(&chain, flaws) else { continue };
            let block = chain.block(0, &sealed);
            let opened = block.open();
            assert_eq!(opened.plaintexts, expected);
            let replayed = chain.node.replay(&block.batch, &opened.opening).unwrap();
            assert_eq!(replayed.plaintexts, expected);
            assert_eq!(chain.node.replay(&block.batch, &replayed.opening), Ok(replayed));
        }
    }
}

#[test]
fn no_opening_changes_the_plaintexts() {
    for chain in all(FOUR, 2).filter(Chain::is_quick) {
        let block = chain.block_of(0, 2);
        let (opening, mut rng) = (block.open().opening, seeded(1));
        for _ in 0..30 {
            if let Ok(replayed) =
                chain.node.replay(&block.batch, &Opening(mutated(&opening.0, &mut rng)))
            {
                assert_eq!(replayed.plaintexts, messages(2));
            }
        }
    }
}

#[test]
fn damaged_ciphertexts_and_shares_are_refused_without_a_panic() {
    for chain in concealing(FOUR, 1) {
        let (good, block, mut rng) = (chain.seal(1), chain.block_of(0, 1), seeded(2));
        let damaged =
            (0..100).map(|_| Labelled { bytes: mutated(&good.bytes, &mut rng), ..good.clone() });
        assert!(chain.node.verify(&damaged.collect::<Vec<_>>()).iter().all(Result::is_err));
        let honest = block.shares(0..3);
        for _ in 0..30 {
            let mut shares = honest.clone();
            shares[2].1 = Share(mutated(&shares[2].1.0, &mut rng));
            let [sent, right] = [&shares, &honest].map(|shares| &shares[2].1.0);
            // A proof before the point is read only when the key is wrong.
            if sent.len() == right.len() && sent.ends_with(&right[right.len() - G1_BYTES..]) {
                assert_eq!(block.open_with(&shares).unwrap().plaintexts, messages(1));
                shares[0].1 = honest[1].1.clone();
                assert_eq!(block.combine(&shares).err(), blame(&[0, 2]));
            } else {
                assert_eq!(block.combine(&shares).err(), blame(&[2]));
            }
        }
    }
}

#[test]
fn damaged_keys_are_refused_or_change_no_plaintext() {
    for spec in specs().filter(|spec| spec.backend().conceals()) {
        let chain = Chain::on_every_kernel(spec, FOUR, 3).next().unwrap();
        let (Chain { setup, keys, .. }, mut rng) = (&chain, seeded(3));
        let (block, sealed) = (chain.block_of(0, 3), [0, 1, 2].map(|index| chain.seal(index)));
        let shares = block.shares(0..4);
        for _ in 0..100 {
            assert!(setup.encryptor(&mutated(&keys.encryption_key, &mut rng)).is_err());
            let secret = SecretKey(mutated(&keys.secret_keys[0].0, &mut rng).to_vec().into());
            assert!(chain.node.sharer(ValidatorId(0), &secret).is_err());

            let Ok(node) = setup.decryptor(&mutated(&keys.decryption_key, &mut rng)) else {
                continue;
            };
            let damaged = Chain {
                node,
                setup: setup.clone(),
                keys: keys.clone(),
                encryptor: chain.encryptor.clone(),
                kernel: chain.kernel,
            };
            if let Ok(opened) = damaged.block(0, &sealed).open_with(&shares) {
                assert_eq!(opened.plaintexts, messages(3));
            }
        }
    }
}

#[test]
fn keys_load_only_where_they_belong() {
    for chain in concealing(FOUR, 2) {
        let Chain { setup, keys, node, .. } = &chain;
        for validator in [1, 4].map(ValidatorId) {
            assert!(node.sharer(validator, &keys.secret_keys[0]).is_err());
        }
        let other_weights = Setup { weights: Weights::equal(5).unwrap(), ..setup.clone() };
        assert!(other_weights.decryptor(&keys.decryption_key).is_err());
        assert!(Setup { max_batch: 3, ..setup.clone() }.decryptor(&keys.decryption_key).is_err());
    }
}

#[test]
fn a_batch_size_out_of_range_is_refused() {
    for (backend, max_batch) in specs().flat_map(|spec| [(spec.clone(), 0), (spec, MAX_BATCH + 1)])
    {
        let setup = Setup { backend, weights: Weights::equal(4).unwrap(), max_batch };
        assert_eq!(setup.deal(&mut seeded(0)).err(), Some(SetupError::BatchSize(max_batch)));
    }
}

#[test]
fn only_listed_parameters_are_taken_and_each_of_them_works() {
    for backend in backends() {
        let spec =
            |parameter: &str| format!("{}:{parameter}", backend.name()).parse::<BackendSpec>();
        assert!(spec("colour=red").unwrap_err().to_string().contains("\"colour\""));
        for (key, values) in backend.parameters() {
            assert!(spec(&format!("{key}=?")).unwrap_err().to_string().contains(values[0]));
            for value in *values {
                let spec = spec(&format!("{key}={value}")).unwrap();
                assert_eq!(spec.to_string().parse(), Ok(spec.clone()));
                // Large enough that `spread` changes the domain.
                let chain = Chain::on_every_kernel(spec, FOUR, 20).next().unwrap();
                let block = chain.block_of(0, 13);
                let (mut shares, opened) = (block.shares(0..3), block.open());
                assert_eq!(opened.plaintexts, messages(13));
                let replayed = chain.node.replay(&block.batch, &opened.opening).unwrap();
                assert_eq!(replayed.plaintexts, messages(13));
                shares[1].1 = shares[0].1.clone();
                assert_eq!(block.combine(&shares).err(), blame(&[1]));
            }
        }
    }
}
