//! The genesis, and judging envelopes and blocks, on the default backend.

use std::sync::{Arc, LazyLock};

use rand::{SeedableRng, rngs::StdRng};
use sotto_crypto::{BackendSpec, BatchTime, InvalidCiphertext};
use sotto_ledger::{
    ACTION_BYTES, Action, Address, Allocation, Amount, CheckedEnvelope, Envelope, Genesis,
    GenesisError, InvalidEnvelope, Memo, Misfit, Parameters, Rules, Sealer, Terms, Validator,
};
use sotto_types::{Blob, ChainId, Ed25519, Nonce, Signer, SigningKey, Timestamp, Weight};

static CHAIN: LazyLock<(Genesis, Rules, Sealer)> = LazyLock::new(|| {
    let parameters = Parameters { max_block_envelopes: 3, ..Parameters::default() };
    let validators = vec![Validator { key: key(0).public_key(), weight: Weight(1) }];
    let accounts = vec![Allocation::new(Address(key(1).public_key()), Amount(9))];
    let rng = &mut StdRng::seed_from_u64(1);
    let (genesis, dealt) =
        Genesis::deal(Timestamp(0), BackendSpec::default(), parameters, validators, accounts, rng)
            .unwrap();
    let decryptor = genesis.chain.decryptor(&dealt.decryption_key).unwrap();
    let rules =
        Rules { chain: genesis.chain.id(), parameters, verifier: Arc::new(Ed25519), decryptor };
    let sealer = genesis.chain.sealer().unwrap();
    (genesis, rules, sealer)
});

fn key(number: u8) -> SigningKey {
    SigningKey::from_seed(&[number; 32])
}

fn terms(nonce: u64) -> Terms {
    Terms { nonce: Nonce(nonce), fee: Amount(1000), expiry: Timestamp(100) }
}

fn seal(sender: u8, terms: Terms) -> Envelope {
    let action =
        Action::Transfer { to: Address::default(), amount: Amount(1), memo: Memo::default() };
    CHAIN.2.seal(&key(sender), terms, &action, BatchTime::default(), &mut StdRng::seed_from_u64(2))
}

fn check(bytes: Blob) -> Result<CheckedEnvelope, InvalidEnvelope> {
    CHAIN.1.check(&[CHAIN.1.parse(bytes)?]).remove(0)
}

#[test]
fn a_sealed_envelope_is_valid_and_its_ciphertext_adds_at_most_128_bytes() {
    let sealed = seal(1, terms(0));
    let checked = check(sealed.bytes().clone()).unwrap();
    assert_eq!((checked.id(), checked.terms()), (sealed.id(), terms(0)));
    assert!(checked.ciphertext().len() <= ACTION_BYTES + 128);
}

#[test]
fn a_changed_byte_anywhere_in_an_envelope_is_refused() {
    let bytes = seal(1, terms(0)).bytes().to_vec();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(check(changed.into()).is_err(), "byte {at}");
    }
}

#[test]
fn a_ciphertext_is_invalid_under_any_other_sender_or_terms() {
    let ciphertext = seal(1, terms(0)).ciphertext().clone();
    let (fee, expiry) = (Amount(1001), Timestamp(101));
    let copies = [
        (2, terms(0)),
        (1, terms(1)),
        (1, Terms { fee, ..terms(0) }),
        (1, Terms { expiry, ..terms(0) }),
    ];
    for (sender, terms) in copies {
        let copy = Envelope::sign(CHAIN.1.chain, &key(sender), terms, ciphertext.clone());
        let refusal = check(copy.bytes().clone()).err();
        assert_eq!(refusal, Some(InvalidEnvelope::Ciphertext(InvalidCiphertext::Proof)));
    }
}

#[test]
fn another_chains_envelope_and_an_oversized_one_are_named_as_such() {
    let other = ChainId([1; 32]);
    let foreign = Envelope::sign(other, &key(1), terms(0), Blob::default());
    assert_eq!(check(foreign.bytes().clone()).err(), Some(InvalidEnvelope::WrongChain(other)));
    assert_eq!(check(vec![0; 4097].into()).err(), Some(InvalidEnvelope::TooLarge(4097)));
}

#[test]
fn each_envelope_checked_with_others_gets_its_own_verdict() {
    let mut unsigned = seal(1, terms(0)).bytes().to_vec();
    *unsigned.last_mut().unwrap() ^= 1;
    let copied =
        Envelope::sign(CHAIN.1.chain, &key(2), terms(0), seal(1, terms(0)).ciphertext().clone());
    let good = seal(3, terms(0));
    let verdicts =
        CHAIN.1.check(&[Envelope::parse(unsigned.into()).unwrap(), good.clone(), copied]);
    let verdicts: Vec<_> = verdicts.into_iter().map(|verdict| verdict.map(|e| e.id())).collect();
    let bad_proof = InvalidEnvelope::Ciphertext(InvalidCiphertext::Proof);
    assert_eq!(verdicts, [Err(InvalidEnvelope::Signature), Ok(good.id()), Err(bad_proof)]);
}

#[test]
fn a_block_takes_unexpired_envelopes_with_running_nonces_up_to_its_size() {
    let time = BatchTime { block: Timestamp(100), ..BatchTime::default() };
    let mut draft = CHAIN.1.draft(time, &|_| Nonce(5));
    let mut add =
        |sender, terms| draft.try_add(&check(seal(sender, terms).bytes().clone()).unwrap());
    let wrong_nonce =
        |expected, found| Err(Misfit::Nonce { expected: Nonce(expected), found: Nonce(found) });
    assert_eq!(add(1, terms(4)), wrong_nonce(5, 4));
    assert_eq!(add(1, terms(6)), wrong_nonce(5, 6));
    assert_eq!(add(1, Terms { expiry: Timestamp(99), ..terms(5) }), Err(Misfit::Expired));
    assert_eq!(add(1, terms(5)), Ok(()));
    assert_eq!(add(1, terms(5)), wrong_nonce(6, 5));
    assert_eq!([add(2, terms(5)), add(1, terms(6))], [Ok(()), Ok(())]);
    assert_eq!(add(1, terms(7)), Err(Misfit::Full));
}

#[test]
fn an_edited_genesis_is_refused_or_is_another_chain() {
    let original = &CHAIN.0;
    let edited = |edit: fn(&mut Genesis)| {
        let mut genesis = original.clone();
        edit(&mut genesis);
        genesis
    };
    assert_eq!(original.validate(), Ok(()));
    assert_eq!(edited(|g| g.format = 2).validate(), Err(GenesisError::Format(2)));
    assert_eq!(
        edited(|g| g.accounts[0].balance.0 += 1).validate(),
        Err(GenesisError::AccountsChanged)
    );
    assert_eq!(
        edited(|g| g.chain.parameters.round_timeout_ms = 900).validate(),
        Err(GenesisError::Intervals)
    );
    assert_ne!(
        edited(|g| g.chain.encryption_key = Blob::default()).chain.id(),
        original.chain.id()
    );
    assert_eq!(original.chain.decryptor(&Blob::default()).err(), Some(GenesisError::DecryptionKey));
}

#[test]
fn the_dealer_refuses_repeats_and_a_supply_that_could_overflow() {
    let validator = Validator { key: key(0).public_key(), weight: Weight(1) };
    let account = |number, units| Allocation::new(Address(key(number).public_key()), Amount(units));
    let deal = |validators, accounts| {
        let (backend, rng) = (BackendSpec::default(), &mut StdRng::seed_from_u64(1));
        Genesis::deal(Timestamp(0), backend, Parameters::default(), validators, accounts, rng).err()
    };
    assert_eq!(
        deal(vec![validator; 2], vec![]),
        Some(GenesisError::RepeatedValidator(validator.key))
    );
    let repeated = GenesisError::RepeatedAccount(account(1, 0).address);
    assert_eq!(deal(vec![validator], vec![account(1, 1), account(1, 2)]), Some(repeated));
    assert_eq!(
        deal(vec![validator], vec![account(1, 1), account(2, u64::MAX)]),
        Some(GenesisError::Supply)
    );
}
