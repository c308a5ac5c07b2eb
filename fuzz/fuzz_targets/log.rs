//! A log file. The fuzzer can learn a checksum from the comparison with it, so frames that were
//! never written may pass, but only with every byte as a writer would have put it.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sotto_fuzz::seed;
use sotto_storage::frame::{Framing, LogKind};
use sotto_types::ChainId;

const CHAIN: ChainId = ChainId([1; 32]);
const PAYLOADS: [&[u8]; 3] = [b"first", b"", b"third"];

fn written() -> Vec<u8> {
    let framing = Framing { salt: [2; 32] };
    let mut log = framing.header(LogKind::Journal, CHAIN);
    for payload in PAYLOADS {
        log.extend(framing.frame(log.len() as u64, payload).unwrap());
    }
    log
}

fuzz_target!(init: seed("log", [written()]), |bytes: &[u8]| {
    let log = bytes.to_vec();
    let Ok(framing) = Framing::read_header(&log, LogKind::Journal, CHAIN) else { return };
    let mut again = framing.header(LogKind::Journal, CHAIN);
    while let Ok(Some(frame)) = framing.read(&log, again.len() as u64) {
        again.extend(framing.frame(frame.offset, &frame.payload).unwrap());
        assert_eq!(frame.end(), again.len() as u64);
    }
    assert!(log.starts_with(&again));
});
