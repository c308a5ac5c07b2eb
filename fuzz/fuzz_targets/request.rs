//! The bodies and path parameters of API requests. Whatever is accepted is written back the same.
#![no_main]

use std::{fmt::Display, str::FromStr};

use libfuzzer_sys::fuzz_target;
use sotto_api::{FaucetRequest, Submissions};
use sotto_fuzz::seed;
use sotto_ledger::{Address, Amount};
use sotto_types::TxId;

fn seeds() -> [Vec<u8>; 6] {
    [
        r#"{"envelope": "00ff"}"#.into(),
        r#"[{"envelope": "00ff"}, {"envelope": ""}]"#.into(),
        format!(r#"{{"address": "{}"}}"#, Address::default()).into(),
        Address::default().to_string().into(),
        TxId::default().to_string().into(),
        "1.5".into(),
    ]
}

fn parameter<T: FromStr + Display + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert!(value.to_string().parse().ok() == Some(value));
    }
}

fuzz_target!(init: seed("request", seeds()), |bytes: &[u8]| {
    if let Ok(read) = Submissions::parse(bytes) {
        assert_eq!(Submissions::parse(&serde_json::to_vec(&read).unwrap()), Ok(read));
    }
    if let Ok(read) = FaucetRequest::parse(bytes) {
        assert_eq!(FaucetRequest::parse(&serde_json::to_vec(&read).unwrap()), Ok(read));
    }
    if let Ok(text) = str::from_utf8(bytes) {
        parameter::<Address>(text);
        parameter::<TxId>(text);
        parameter::<Amount>(text);
    }
});
