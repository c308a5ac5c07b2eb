use proptest::{prelude::*, test_runner::RngSeed};
use sotto_types::{
    Blob, ChainId, Digest, Ed25519, PublicKey, Round, Signature, Signer, SigningKey, Statement,
    Verifier, Weight, Weights, WeightsError,
    codec::{self, DecodeError},
};

type Sample = (Round, Digest, Option<Blob>, Vec<Blob>, bool);

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_decodes_has_exactly_that_encoding(at in 0..80usize, byte: u8, cut in 0..3usize) {
        let blob = Blob::from(vec![1, 2, 3]);
        let sample: Sample = (Round(7), Digest([9; 32]), Some(blob.clone()), vec![blob], true);
        let mut bytes = codec::encode(&sample);
        let at = at % bytes.len();
        bytes[at] = byte;
        bytes.truncate(bytes.len() - cut / 2);
        if let Ok(decoded) = codec::decode::<Sample>(&bytes) {
            prop_assert_eq!(codec::encode(&decoded), bytes);
        }
    }

    #[test]
    fn two_quorums_share_more_than_the_tolerated_weight(each in prop::collection::vec(1..16u32, 1..256)) {
        let weights = Weights::new(each.into_iter().map(Weight).collect()).unwrap();
        let (total, quorum, tolerated) = (weights.total().0, weights.quorum().0, weights.tolerated().0);
        prop_assert!(2 * quorum - total > tolerated);
        prop_assert!(3 * tolerated < total && 3 * (tolerated + 1) >= total);
    }
}

#[test]
fn integers_are_fixed_width_and_hashes_are_their_own_bytes() {
    let digest = Digest(std::array::from_fn(|i| i as u8));
    let expected = [&[1, 2, 0, 0, 0, 0, 0, 0], &digest.0[..]].concat();
    assert_eq!(codec::encode(&(Round(0x201), digest)), expected);
}

#[test]
fn trailing_bytes_and_false_lengths_are_refused() {
    assert_eq!(codec::decode::<Round>(&[0; 9]), Err(DecodeError::Trailing(1)));
    assert_eq!(codec::decode::<Blob>(&codec::encode(&1000u64)), Err(DecodeError::Truncated));
    assert_eq!(codec::decode::<Blob>(&codec::encode(&(1u64 << 40))), Err(DecodeError::TooLong));
    assert!(codec::decode::<Vec<Blob>>(&codec::encode(&u64::MAX)).is_err());
}

#[test]
fn a_signature_holds_for_one_key_chain_kind_and_content() {
    let key = SigningKey::from_seed(&[1; 32]);
    let statement = |chain, kind, round| Statement::new(ChainId([chain; 32]), kind, &Round(round));
    let signature = key.sign(&statement(0, "vote", 1));
    assert!(Ed25519.verify(&key.public_key(), &statement(0, "vote", 1), &signature));
    for other in [statement(1, "vote", 1), statement(0, "timeout", 1), statement(0, "vote", 2)] {
        assert!(!Ed25519.verify(&key.public_key(), &other, &signature));
    }
    let stranger = SigningKey::from_seed(&[2; 32]).public_key();
    assert!(!Ed25519.verify(&stranger, &statement(0, "vote", 1), &signature));
}

#[test]
fn a_key_of_small_order_signs_nothing() {
    // Under lax verification, (identity, 0) is the identity key's signature on everything.
    let mut identity = [0; 32];
    identity[0] = 1;
    let signature = Signature([Digest(identity), Digest::default()]);
    let statement = Statement::new(ChainId::default(), "vote", &());
    assert!(!Ed25519.verify(&PublicKey(identity), &statement, &signature));
}

#[test]
fn a_secret_key_prints_only_its_public_half() {
    let key = SigningKey::from_seed(&[0xab; 32]);
    assert_eq!(format!("{key:?}"), format!("SigningKey(of {:.8})", key.public_key()));
}

#[test]
fn committees_past_the_limits_are_refused() {
    assert_eq!(Weights::equal(0), Err(WeightsError::Size(0)));
    assert_eq!(Weights::equal(257), Err(WeightsError::Size(257)));
    assert_eq!(Weights::new(vec![Weight(1), Weight(0)]), Err(WeightsError::Zero(1)));
    let huge = Weights::new(vec![Weight(u32::MAX), Weight(2)]);
    assert_eq!(huge, Err(WeightsError::Total(Weight(u32::MAX))));
}
