//! The front-running experiment, in a short form.

use crate::support::{finish, sotto};

#[tokio::test]
async fn a_bot_that_reads_swaps_gains_what_traders_lose_and_a_blind_one_attacks_every_swap() {
    // With two validators the bot leads every second block, so no run can miss its turns.
    let line = "bench sandwich --trades 24 --validators 2 --block-size 8 --json";
    let report = finish(&mut sotto(line)).await.succeeds().json();
    let figure = |run: usize, name: &str| report["runs"][run][name].as_f64().unwrap();
    assert_eq!(
        [&report["runs"][0]["backend"], &report["runs"][1]["backend"]],
        ["plaintext", "btx"]
    );
    assert!(figure(0, "attacks") > 0.0 && figure(0, "bot_profit") > 0.0, "{report:#}");
    assert!(figure(0, "traders_loss") > figure(0, "bot_profit"), "{report:#}");
    assert_eq!(figure(0, "trades_failed"), 0.0, "{report:#}");
    assert!(figure(1, "attacks") > 0.0, "{report:#}");
    assert_eq!(figure(1, "attacks"), figure(1, "trades_in_bot_blocks"), "{report:#}");
}
