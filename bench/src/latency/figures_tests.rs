use sotto_api::{ExecutedTransaction, Timeline};
use sotto_ledger::Outcome;
use sotto_types::TxId;

use super::*;
use crate::load::Schedule;

const MS: Duration = Duration::from_millis(1);

#[test]
fn percentiles_are_by_nearest_rank() {
    let all = |p50, p90, p99| Percentiles { p50, p90, p99 };
    let of = |count: u32| Percentiles::of((1..=count).rev().map(|ms| ms * MS).collect());
    assert_eq!(of(200), all(Some(100.0), Some(180.0), Some(198.0)));
    assert_eq!(of(1), all(Some(1.0), Some(1.0), Some(1.0)));
    assert_eq!(of(0), all(None, None, None));
}

#[test]
fn figures_drop_the_warm_up_count_from_the_due_time_and_account_for_every_slot() {
    let load = Load { rate: 1, warm_up_s: 1, duration_s: 4, drain_s: 1 };
    let schedule = Schedule::starting_now(load.rate, load.slots());
    let id = |slot: u8| TxId([slot; 32]);
    let mut tally = Tally::new(schedule);
    let full = Reply::Refused(ErrorCode::MempoolFull);
    tally.replies = vec![Reply::Accepted, Reply::Accepted, Reply::Accepted, full, Reply::Unsent];
    tally.entered = [(id(0), (0, 0)), (id(1), (1, 1)), (id(2), (2, 0))].into();
    // Slots 0 and 1 share a block that is proposed 300 ms after slot 1. Slot 2 never executes.
    let time = schedule.due(1) + 300 * MS;
    let executed_after = |ms: u32| ExecutedBlock {
        height: Default::default(),
        id: Default::default(),
        time,
        state_root: Default::default(),
        path: None,
        timeline: Timeline { executed: time + ms * MS, ..Default::default() },
        transactions: [0, 1]
            .map(|slot| ExecutedTransaction { id: id(slot), outcome: Outcome::Executed })
            .into(),
    };
    let observed = Observed {
        tally,
        blocks: vec![vec![executed_after(100)], vec![executed_after(150)]],
        cpu_busy: Some(0.95),
        openings: Openings::default(),
    };

    let run = Run::new(BackendSpec::default(), String::new(), load, &observed);
    assert_eq!((run.offered, run.unsent, run.submitted), (4, 1, 3));
    assert_eq!((run.refused, run.executed, run.not_executed), (1, 1, 1));
    assert_eq!(run.tps, 0.5);
    assert_eq!(run.proposal_to_execution_ms.p50, Some(100.0));
    assert_eq!(run.proposal_to_execution_ms.p99, Some(150.0));
    assert_eq!(run.submit_to_execution_ms.p50, Some(450.0));
    assert!(run.cpu_saturated && run.generator_saturated);
}
