use std::{fs, os::unix::fs::PermissionsExt};

use sotto_client::{KeyName, Keystore, Phrase, PhraseError, Rpc};
use sotto_ledger::Address;
use sotto_types::{Blob, Signer, SigningKey};
use tempfile::TempDir;

/// The first test vector of BIP-39.
const PHRASE: &str =
    "abandon abandon abandon abandon abandon abandon abandon abandon abandon abandon abandon about";

/// It may never change, or written-down phrases would recover other keys.
const ADDRESS: &str = "sotto1vpcvwsmk4dkgwl0338n3dtdae9njsphnfscd8v5fxa9ck36s6ykqc2f2ch";

fn store_with_alice() -> (TempDir, Keystore, KeyName, SigningKey) {
    let home = TempDir::new().expect("a temporary folder");
    let (store, name) = (Keystore::new(home.path()), "alice".parse().expect("a good name"));
    let key = SigningKey::from_seed(&[0xa7; 32]);
    store.add(&name, &key, "right").expect("the store is empty");
    (home, store, name, key)
}

#[test]
fn a_key_is_private_encrypted_and_opens_only_with_its_password() {
    let (_home, store, name, key) = store_with_alice();
    let file = fs::read_to_string(store.path(&name)).unwrap();
    assert!(file.starts_with("{\n  \"format\": 1,"), "{file}");
    assert!(!file.contains(&Blob::from(&key.seed()[..]).to_string()));
    assert_eq!(fs::metadata(store.path(&name)).unwrap().permissions().mode() & 0o777, 0o600);
    let locked = store.get(&name).unwrap();
    assert_eq!(locked.unlock("right").unwrap().seed(), key.seed());
    assert!(locked.unlock("wrong").unwrap_err().to_string().contains("wrong password"));
}

#[test]
fn a_key_is_never_overwritten() {
    let (_home, store, name, key) = store_with_alice();
    let refused = store.add(&name, &SigningKey::from_seed(&[1; 32]), "other").unwrap_err();
    assert!(refused.to_string().contains("already exists"));
    assert_eq!(store.get(&name).unwrap().address, Address(key.public_key()));
}

#[test]
fn a_changed_key_file_is_refused_with_its_cause() {
    let (_home, store, name, key) = store_with_alice();
    let good = fs::read_to_string(store.path(&name)).unwrap();
    let addresses = [Address(key.public_key()), Address::default()].map(|a| a.to_string());
    for (old, new, cause) in [
        ("\"format\": 1", "\"format\": 2", "format version 2"),
        ("\"passes\": 3", "\"passes\": 4000000000", "limit"),
        ("\"passes\": 3", "\"passes\": 0", "cannot hash"),
        ("\"nonce\": \"", "\"nonce\": \"00", "has been changed"),
        (&addresses[0], &addresses[1], "has been changed"),
        ("\"salt\"", "\"pepper\"", "missing field `salt`"),
    ] {
        fs::write(store.path(&name), good.replace(old, new)).unwrap();
        let error = store.get(&name).and_then(|locked| locked.unlock("right")).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{new}: {error:#}");
    }
}

#[test]
fn a_name_cannot_leave_the_folder_or_pass_for_an_address() {
    let long = "a".repeat(65);
    for name in ["", "..", "../x", "a/b", ".hidden", "-flag", "a b", "é", "Sotto1abc", &long] {
        assert!(name.parse::<KeyName>().is_err(), "{name:?}");
    }
    assert_eq!("Node_7-a".parse::<KeyName>().unwrap().to_string(), "Node_7-a");
}

#[test]
fn a_phrase_gives_the_same_key_however_it_is_written_down() {
    let numbered: String =
        (1..).zip(PHRASE.split(' ')).map(|(n, word)| format!("{n}. {word},\r\n")).collect();
    for text in [PHRASE, &numbered, &format!("\u{feff} {}\n", PHRASE.to_uppercase())] {
        let address = Address(text.parse::<Phrase>().unwrap().key().public_key());
        assert_eq!(address.to_string(), ADDRESS);
    }
}

#[test]
fn a_new_phrase_has_24_words_that_recover_its_key() {
    let phrase = Phrase::generate(&mut rand::rng());
    let words: Vec<_> = phrase.words().collect();
    assert_eq!(words.len(), 24);
    assert_eq!(words.join(" ").parse::<Phrase>().unwrap().key().seed(), phrase.key().seed());
}

#[test]
fn a_wrong_phrase_is_refused_with_its_cause() {
    let error = |text: &str| text.parse::<Phrase>().err();
    assert_eq!(error("abandon about"), Some(PhraseError::Length(2)));
    assert_eq!(error(&PHRASE.replace("about", "abuot")), Some(PhraseError::Word(12)));
    assert_eq!(error(&PHRASE.replace("about", "above")), Some(PhraseError::Checksum));
}

#[test]
fn a_url_is_completed_and_never_shows_its_password() {
    let shown = |text: &str| text.parse::<Rpc>().map(|rpc| rpc.to_string()).ok();
    assert_eq!(shown("localhost:7400").unwrap(), "http://localhost:7400");
    assert_eq!(shown("https://me:secret@localhost/node/").unwrap(), "https://localhost/node");
    assert_eq!(shown("ftp://localhost"), None);
}
