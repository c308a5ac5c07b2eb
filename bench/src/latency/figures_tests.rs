use std::time::Duration;

use sotto_api::{ExecutedBlock, ExecutedTransaction, Timeline};
use sotto_types::TxId;

use super::*;
use crate::{latency::Estimate, load::Schedule};

const MS: Duration = Duration::from_millis(1);

#[test]
fn percentiles_are_by_nearest_rank() {
    let of = |samples: Vec<(u32, u64)>| {
        let sample = |(ms, count)| Sample { time: ms * MS, count, slice: 0 };
        let all = Samples::new(samples.into_iter().map(sample).collect()).percentiles();
        [all.p50, all.p90, all.p99, all.mean]
    };
    assert_eq!(
        of((1..=200).rev().map(|ms| (ms, 1)).collect()),
        [100.0, 180.0, 198.0, 100.5].map(Some)
    );
    assert_eq!(of(vec![(7, 1), (2, 9)]), [2.0, 2.0, 7.0, 2.5].map(Some));
    assert_eq!(of(Vec::new()), [None; 4]);
}

#[test]
fn intervals_are_students_over_runs_or_over_the_slices_of_a_single_run() {
    let slices = [1.0, 2.0, 3.0, 4.0, 5.0].map(Some);
    let of = |values: &[f64]| {
        Estimate::of_runs(&values.iter().map(|&value| (Some(value), slices)).collect::<Vec<_>>())
    };
    assert_eq!(of(&[9.0, 10.0, 11.0]), Some(Estimate { value: 10.0, ci95: Some(2.484) }));
    assert_eq!(of(&[2.5]), Some(Estimate { value: 2.5, ci95: Some(1.963) }));
    assert_eq!(of(&[]), None);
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
        chronicle: Chronicle::of(vec![vec![executed_after(100)], vec![executed_after(150)]])
            .unwrap(),
        kernel: String::new(),
        cpu_busy: Some(0.95),
        traffic: None,
    };

    let (run, _) = observed.figures(BackendSpec::default(), load).unwrap();
    assert_eq!((run.offered, run.unsent, run.submitted), (4, 1, 3));
    assert_eq!((run.refused, run.executed, run.not_executed), (1, 1, 1));
    assert_eq!(run.tps, 0.5);
    assert_eq!(run.proposal_to_execution_ms.p50, Some(100.0));
    assert_eq!(run.proposal_to_execution_ms.p99, Some(150.0));
    assert_eq!(run.submit_to_execution_ms.p50, Some(450.0));
    assert!(run.cpu_saturated && run.generator_saturated);
}
