//! Amounts, addresses and actions, as people type them and as attackers encode them.

use proptest::{prelude::*, test_runner::RngSeed};
use sotto_ledger::{
    ACTION_BYTES, Action, Address, AddressError, Amount, AmountError, Content, Envelope, Memo,
};
use sotto_types::PublicKey;

#[test]
fn amounts_are_exact_decimals() {
    for (text, units, shown) in [
        ("1.5", 1_500_000, "1.5"),
        ("1000", 1_000_000_000, "1000"),
        ("0", 0, "0"),
        (".000001", 1, "0.000001"),
        (" 2.50000000 ", 2_500_000, "2.5"),
        ("18446744073709.551615", u64::MAX, "18446744073709.551615"),
    ] {
        assert_eq!(text.parse(), Ok(Amount(units)));
        assert_eq!(Amount(units).to_string(), shown);
    }
}

#[test]
fn a_bad_amount_is_refused_for_its_own_reason() {
    for (text, error) in [
        ("1,5", AmountError::Comma),
        ("-1", AmountError::Negative),
        ("0.0000001", AmountError::Decimals),
        ("18446744073709.551616", AmountError::TooLarge),
        ("1e3", AmountError::NotANumber),
        ("1.2.3", AmountError::NotANumber),
        ("+1", AmountError::NotANumber),
        (".", AmountError::NotANumber),
        ("", AmountError::NotANumber),
    ] {
        assert_eq!(text.parse::<Amount>(), Err(error), "{text:?}");
    }
}

#[test]
fn any_one_wrong_character_in_an_address_is_refused() {
    let address = Address(PublicKey([7; 32]));
    let text = address.to_string();
    assert_eq!(text.parse(), Ok(address));
    assert_eq!(text.to_uppercase().parse(), Ok(address));
    for at in "sotto1".len()..text.len() {
        for wrong in ["1", "b", "q", "p", ""].into_iter().filter(|wrong| **wrong != text[at..=at]) {
            let typo = format!("{}{wrong}{}", &text[..at], &text[at + 1..]);
            assert_eq!(typo.parse::<Address>(), Err(AddressError::Checksum), "{typo}");
        }
    }
    assert_eq!("alice".parse::<Address>(), Err(AddressError::Prefix));
}

#[test]
fn every_action_has_one_length_and_one_encoding() {
    for memo in [String::new(), "é".repeat(128)] {
        let action = Action::Transfer {
            to: Address::default(),
            amount: Amount(5),
            memo: memo.parse().unwrap(),
        };
        let mut plaintext = action.to_plaintext();
        assert_eq!(plaintext.len(), ACTION_BYTES);
        assert_eq!(Content::from_plaintext(Some(&plaintext)), Content::Action(action));
        assert_eq!(
            Content::from_plaintext(Some(&plaintext[..ACTION_BYTES - 1])),
            Content::Malformed
        );
        plaintext[ACTION_BYTES - 1] = 1;
        assert_eq!(Content::from_plaintext(Some(&plaintext)), Content::Malformed);
    }
    assert!("x".repeat(257).parse::<Memo>().is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_amount_survives_being_written_and_read(units: u64) {
        prop_assert_eq!(Amount(units).to_string().parse(), Ok(Amount(units)));
    }

    #[test]
    fn a_changed_plaintext_is_malformed_or_encodes_back_to_itself(at in 0..64usize, byte: u8) {
        let action = Action::Transfer { to: Address::default(), amount: Amount(5), memo: "hi".parse().unwrap() };
        let mut plaintext = action.to_plaintext();
        plaintext[at] = byte;
        match Content::from_plaintext(Some(&plaintext)) {
            Content::Action(action) => prop_assert_eq!(action.to_plaintext(), plaintext),
            other => prop_assert_eq!(other, Content::Malformed),
        }
    }

    #[test]
    fn random_bytes_are_no_envelope(bytes in prop::collection::vec(any::<u8>(), 0..600)) {
        prop_assert!(Envelope::parse(bytes.into()).is_err());
    }
}
