//! Telling a torn end from damage, at every byte.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use sotto_storage::frame::{Framing, HEADER_BYTES, LogError, LogKind};
use sotto_types::ChainId;

const CHAIN: ChainId = ChainId([1; 32]);
const FRAMING: Framing = Framing { salt: [2; 32] };
const PAYLOADS: [&[u8]; 3] = [b"the first record", b"the second", b"and the last record"];

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 2000,
        ..Default::default()
    }
}

fn log(payloads: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut log = FRAMING.header(LogKind::Journal, CHAIN);
    for payload in payloads {
        log.extend(FRAMING.frame(log.len() as u64, payload.as_ref()).unwrap());
    }
    log
}

fn read(log: &Vec<u8>) -> Result<Vec<Vec<u8>>, LogError> {
    let framing = Framing::read_header(log, LogKind::Journal, CHAIN)?;
    let (mut payloads, mut offset) = (Vec::new(), HEADER_BYTES);
    while let Some(frame) = framing.read(log, offset)? {
        offset = frame.end();
        payloads.push(frame.payload);
    }
    Ok(payloads)
}

#[test]
fn a_last_record_that_lost_either_end_at_any_byte_is_dropped() {
    let (whole, start) = (log(&PAYLOADS), log(&PAYLOADS[..2]).len());
    assert_eq!(read(&whole).unwrap(), PAYLOADS);
    for tear in start..whole.len() {
        assert_eq!(read(&whole[..tear].to_vec()).unwrap(), PAYLOADS[..2], "cut at {tear}");
        // The file's length may reach the disk without some of its pages.
        for lost in [tear..whole.len(), start..tear + 1] {
            let mut torn = whole.clone();
            torn[lost.clone()].fill(0);
            assert_eq!(read(&torn).unwrap(), PAYLOADS[..2], "lost {lost:?}");
        }
    }
}

#[test]
fn any_flipped_bit_before_the_last_record_is_refused() {
    let whole = log(&PAYLOADS);
    let starts = [0, 1, 2].map(|count| log(&PAYLOADS[..count]).len());
    for (byte, bit) in (0..starts[2]).flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
        let mut damaged = whole.clone();
        damaged[byte] ^= 1 << bit;
        let start = starts.into_iter().rfind(|start| *start <= byte).unwrap_or(0);
        match read(&damaged) {
            Err(LogError::Damaged(offset)) => assert_eq!(offset, start as u64),
            Err(LogError::Format(_)) => assert!((16..20).contains(&byte)),
            other => panic!("byte {byte}, bit {bit}: {other:?}"),
        }
    }
}

#[test]
fn a_torn_record_that_quotes_a_frame_is_still_only_torn() {
    let quoted = log(&PAYLOADS).split_off(HEADER_BYTES as usize);
    let mut torn = log(&[quoted]);
    torn[HEADER_BYTES as usize..][..4].fill(0);
    assert!(read(&torn).unwrap().is_empty());
}

#[test]
fn the_header_names_the_kind_of_log_and_its_chain() {
    let log = log(&PAYLOADS);
    let read = |kind, chain| Framing::read_header(&log, kind, chain);
    assert!(matches!(read(LogKind::Archive, CHAIN), Err(LogError::Damaged(0))));
    assert!(matches!(
        read(LogKind::Journal, ChainId([3; 32])),
        Err(LogError::OtherChain { found: CHAIN, .. })
    ));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_overwritten_span_gives_a_record_that_was_not_written(
        payloads in vec(vec(any::<u8>(), 0..60), 0..5),
        place in any::<prop::sample::Index>(),
        noise in vec(prop_oneof![Just(0), any::<u8>()], 0..80),
    ) {
        let mut bytes = log(&payloads);
        let start = place.index(bytes.len() + 1);
        let untouched = (0..=payloads.len()).rfind(|count| log(&payloads[..*count]).len() <= start);
        bytes.splice(start..bytes.len().min(start + noise.len()), noise);
        if let Ok(read) = read(&bytes) {
            prop_assert!(payloads.starts_with(&read) && read.len() >= untouched.unwrap_or(0));
        }
    }
}
