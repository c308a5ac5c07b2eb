//! What a sender works out from a node's status.

use sotto_api::Status;
use sotto_types::{Digest, Timestamp};

#[test]
fn the_sealing_time_follows_the_senders_clock_only_just_past_the_latest_block() {
    let status: Status = serde_json::from_value(serde_json::json!({
        "committed_time": 100_000_000, "last_batch_time": 90_000_000,
        "chain_id": Digest::default(), "state_root": Digest::default(),
        "backend": "cgpw", "kernel": "portable", "version": "0.1.0", "ready": true, "faucet": false,
        "time": 0, "round": 9, "committed_height": 8, "executed_height": 8, "min_fee": "0.001",
        "mempool_envelopes": 0, "peers": [], "followers": 0,
    }))
    .unwrap();
    for (now, sealed_for) in [(0, 100_000_000), (100_700_000, 100_700_000), (u64::MAX, 105_000_000)]
    {
        let time = status.sealing_time(Timestamp(now));
        assert_eq!((time.block, time.last_batch), (Timestamp(sealed_for), Timestamp(90_000_000)));
    }
}
