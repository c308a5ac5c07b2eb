//! What is particular to BTX; `conformance` has the rest.

use blstrs::{G2Affine, Scalar};
use ff::Field;
use group::CurveAffine;
use sotto_types::{ValidatorId, Weight, Weights};

use super::keys::{EncryptionKey, Powers, share_form};
use crate::{
    BackendSpec, Flaw, InvalidCiphertext, InvalidOpening, Labelled, Opening, Setup,
    common::{Header, keys},
    curve::decode_g2_all,
    testing::{Chain, from_gt, g1, messages, scalars, seeded, stray_point},
};

fn chains(weights: &[u32], max_batch: usize) -> impl Iterator<Item = Chain> {
    Chain::on_every_kernel("btx".parse().unwrap(), weights, max_batch)
}

/// What a sender who picks r by hand can make.
fn seal_with_randomness(chain: &Chain, r: Scalar, plaintext: &[u8]) -> Labelled {
    let key = EncryptionKey::decode(&chain.setup, &chain.keys.encryption_key).unwrap();
    let contents = [&[0; 16], plaintext].concat();
    let bytes = key.sender().seal(b"label", &Header::default(), &[r], &contents, false);
    Labelled { label: b"label"[..].into(), bytes: bytes.into() }
}

/// With a quorum of one, a share of τ is τ.
fn tau_of_single_validator(chain: &Chain) -> Scalar {
    Scalar::from_bytes_le(chain.keys.secret_keys[0].0[33..65].try_into().unwrap()).unwrap()
}

#[test]
fn btx_is_the_default() {
    assert_eq!(BackendSpec::default().name(), "btx");
}

#[test]
fn a_ciphertext_adds_128_bytes_and_a_share_is_48_for_each_unit_of_weight() {
    let chain = chains(&[1, 3], 2).next().unwrap();
    for index in 0..5 {
        assert_eq!(chain.seal(index).bytes.len(), Chain::message(index).len() + 128);
    }
    let lengths = chain.block_of(0, 2).shares(0..2).into_iter().map(|(_, share)| share.0.len());
    assert_eq!(lengths.collect::<Vec<_>>(), [48, 144]);
}

#[test]
fn senders_whose_randomness_cancels_or_repeats_harm_no_one() {
    for chain in chains(&[1; 4], 12) {
        let k = scalars(1, 1)[0];
        let sealed =
            [k, -k, k, k].repeat(3).into_iter().map(|r| seal_with_randomness(&chain, r, b"hi"));
        let block = chain.block(0, &sealed.collect::<Vec<_>>());
        let opened = block.open();
        assert_eq!(opened.plaintexts, vec![Some(b"hi".to_vec()); 12]);
        assert_eq!(chain.node.replay(&block.batch, &opened.opening), Ok(opened));
    }
}

#[test]
fn shares_and_batch_keys_may_be_the_identity() {
    for chain in chains(&[1], 2) {
        let randomness = [tau_of_single_validator(&chain), -Scalar::ONE];
        let block = chain.block(0, &randomness.map(|r| seal_with_randomness(&chain, r, b"hi")));
        assert_eq!(*block.shares([0])[0].1.0, g1(Scalar::ZERO).to_bytes());
        let opened = block.open();
        assert_eq!(opened.plaintexts, vec![Some(b"hi".to_vec()); 2]);
        assert_eq!(chain.node.replay(&block.batch, &opened.opening), Ok(opened));
    }
}

#[test]
fn a_malformed_ciphertext_is_refused_with_its_cause() {
    for chain in chains(&[1], 1) {
        let good = chain.seal(0);
        let with = |at: usize, bytes: &[u8]| {
            let mut changed = good.bytes.to_vec();
            changed[at..][..bytes.len()].copy_from_slice(bytes);
            Labelled { bytes: changed.into(), ..good.clone() }
        };
        let (sealed, causes): (Vec<_>, Vec<_>) = [
            (Labelled { bytes: good.bytes[..127].into(), ..good.clone() }, "it is too short"),
            (seal_with_randomness(&chain, Scalar::ZERO, b""), "its point is the identity"),
            (with(0, &[0xff; 48]), "its point is badly encoded"),
            (with(0, &stray_point(false)), "its point is not on the curve"),
            (with(0, &stray_point(true)), "its point is outside the prime-order subgroup"),
            (with(64, &[0xff; 32]), "its proof is out of range"),
        ]
        .into_iter()
        .unzip();
        for (verdict, cause) in chain.node.verify(&sealed).into_iter().zip(causes) {
            assert_eq!(verdict.err(), Some(InvalidCiphertext::Malformed(cause)));
        }
    }
}

#[test]
fn right_seeds_need_no_key_and_an_unchecked_key_is_not_passed_on() {
    for chain in chains(&[1; 4], 9) {
        let block = chain.block_of(0, 9);
        let opening = block.open().opening.0;
        let seeds = &opening[..9 * 16];
        for key in [&[][..], &opening[9 * 16..], &[0xff; 48]] {
            let replayed =
                chain.node.replay(&block.batch, &Opening([seeds, key].concat().into())).unwrap();
            assert_eq!((replayed.plaintexts, &*replayed.opening.0), (messages(9), seeds));
        }
    }
}

#[test]
fn a_wrong_seed_needs_the_right_key() {
    for chain in chains(&[1; 4], 5) {
        let block = chain.block_of(0, 5);
        let opened = block.open();
        let (seeds, key) = opened.opening.0.split_at(5 * 16);
        let seeds = [&seeds[..64], &[0; 16]].concat();
        let replay =
            |key: &[u8]| chain.node.replay(&block.batch, &Opening([&seeds, key].concat().into()));
        assert_eq!(replay(key), Ok(opened.clone()));
        for wrong in [&[][..], &g1(Scalar::ONE).to_bytes(), &stray_point(true), &key[1..]] {
            assert_eq!(replay(wrong), Err(InvalidOpening));
        }
    }
}

#[test]
fn a_flawed_ciphertext_gives_the_same_result_from_its_true_seed() {
    let chain = chains(&[1], 1).next().unwrap();
    // A flaw leaves r as it was, so the flawless twin reveals the true seed.
    let true_seed = Opening(chain.block(0, &[chain.seal(1)]).open().opening.0[..16].into());
    for flaw in [Flaw::FalseHint, Flaw::Undecryptable] {
        let block = chain.block(0, &[chain.seal_flawed(1, flaw).unwrap()]);
        let replayed = chain.node.replay(&block.batch, &true_seed).unwrap();
        assert_eq!((replayed.plaintexts, &replayed.opening), (block.open().plaintexts, &true_seed));
    }
}

#[test]
fn the_power_that_opens_everything_is_not_published() {
    let chain = chains(&[1], 4).next().unwrap();
    let element = EncryptionKey::decode(&chain.setup, &chain.keys.encryption_key).unwrap().element;
    let key =
        keys::load::<Powers>(&chain.setup, share_form(&chain.setup), &chain.keys.decryption_key)
            .unwrap();
    let tau = tau_of_single_validator(&chain);
    let powers = decode_g2_all::<crate::kernel::Fp>(&key.scheme.points).unwrap();
    assert_eq!(from_gt(blstrs::pairing(&(&g1(tau)).into(), &powers[4])), element);
    assert_eq!(powers[5], G2Affine::identity());
    let withheld = crate::testing::g2(tau.pow_vartime([5])).to_compressed();
    assert!(!chain.keys.decryption_key.windows(96).any(|window| window == withheld));
}

#[test]
fn a_share_is_the_same_on_every_kernel_and_differs_between_blocks() {
    let shares = |chain: Chain| [1, 2].map(|id| chain.block_of(id, 9).shares([1]).remove(0));
    let shares: Vec<[(ValidatorId, _); 2]> = chains(&[1; 4], 9).map(shares).collect();
    assert!(shares.iter().all(|pair| *pair == shares[0]));
    assert_ne!(shares[0][0], shares[0][1]);
}

#[test]
fn a_key_too_large_to_store_is_refused_before_any_work() {
    let weights = Weights::new(vec![Weight(1024); 4]).unwrap();
    let setup = Setup { backend: BackendSpec::default(), weights, max_batch: 512 };
    let message = setup.deal(&mut seeded(0)).err().unwrap().to_string();
    assert!(message.contains("total weight (4096) times the largest batch (512)"), "{message}");
}
