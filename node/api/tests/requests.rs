//! Reading the bodies of requests.

use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};
use sotto_api::{FaucetRequest, Submission, Submissions};
use sotto_ledger::Address;
use sotto_types::PublicKey;

fn submissions() -> impl Strategy<Value = Submissions> {
    let one = || vec(any::<u8>(), 0..20).prop_map(|bytes| Submission { envelope: bytes.into() });
    prop_oneof![one().prop_map(Submissions::One), vec(one(), 0..4).prop_map(Submissions::Many)]
}

#[test]
fn a_refusal_does_not_echo_a_long_body() {
    let body = format!(r#"{{"{}": 1}}"#, "x".repeat(100_000));
    assert!(Submissions::parse(body.as_bytes()).unwrap_err().message.len() < 400);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1000,
        ..Default::default()
    })]

    #[test]
    fn submissions_read_back_however_they_were_saved(sent in submissions()) {
        let text = serde_json::to_string_pretty(&sent).unwrap();
        for body in [format!("\u{feff}\r\n{}", text.replace('\n', "\r\n")), text] {
            prop_assert_eq!(&Submissions::parse(body.as_bytes())?, &sent);
        }
    }

    #[test]
    fn changed_submissions_are_refused_as_the_callers_fault_or_are_what_the_json_says(
        sent in submissions(),
        edits in vec(any::<(Index, u8)>(), 1..3),
    ) {
        let mut body = serde_json::to_vec(&sent).unwrap();
        edits.iter().for_each(|(place, byte)| *place.get_mut(&mut body) = *byte);
        match Submissions::parse(&body) {
            Ok(read) => {
                let said: serde_json::Value = serde_json::from_slice(&body.to_ascii_lowercase())?;
                prop_assert_eq!(serde_json::to_value(read)?, said);
            }
            Err(error) => prop_assert_eq!(error.code.http_status(), 400),
        }
    }

    #[test]
    fn a_changed_faucet_request_never_pays_another_address(
        key in any::<[u8; 32]>(),
        (place, byte) in any::<(Index, u8)>(),
    ) {
        let sent = FaucetRequest { address: Address(PublicKey(key)) };
        let mut body = serde_json::to_vec(&sent).unwrap();
        prop_assert_eq!(FaucetRequest::parse(&body)?, sent);
        *place.get_mut(&mut body) = byte;
        prop_assert!(FaucetRequest::parse(&body).ok().is_none_or(|read| read == sent));
    }
}
