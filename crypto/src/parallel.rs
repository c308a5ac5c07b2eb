//! Spreading work over the current rayon pool, and sparing small jobs its cost.

use std::ops::Range;

use rayon::prelude::*;

use crate::kernel::Kernel;

/// `task` of each index below `count`, in order.
pub(crate) fn map<T: Send>(count: usize, task: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    map_erased(count, &task)
}

/// Compiled once for each type of result, where rayon would be compiled for each task.
fn map_erased<T: Send>(count: usize, task: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
    if count <= 1 || rayon::current_num_threads() == 1 {
        (0..count).map(task).collect()
    } else {
        (0..count).into_par_iter().map(task).collect()
    }
}

/// Splits `0..count` into even runs of at most `longest`, as many for each thread, and joins the
/// results of `task` on them. For work that has a fixed cost per run.
pub(crate) fn map_runs<T: Send>(
    count: usize,
    longest: usize,
    task: impl Fn(Range<usize>) -> Vec<T> + Send + Sync,
) -> Vec<T> {
    let threads = if count > 1 { rayon::current_num_threads() } else { 1 };
    let runs = count.div_ceil(longest).next_multiple_of(threads).min(count);
    let results = map(runs, |run| task(run * count / runs..(run + 1) * count / runs));
    let mut joined = Vec::with_capacity(results.iter().map(Vec::len).sum());
    for mut result in results {
        joined.append(&mut result);
    }
    joined
}

/// Joins the results of `in_lanes` on each pack of `items`. Items that would leave most lanes
/// empty go to `alone`, one at a time.
pub(crate) fn map_packs<K: Kernel, I: Sync, T: Send>(
    items: &[I],
    in_lanes: impl Fn(&[I]) -> Vec<T> + Sync,
    alone: impl Fn(&[I]) -> Vec<T> + Sync,
) -> Vec<T> {
    /// So few take no longer than handing them to another thread and back.
    const INLINE: usize = 3;

    let task = |pack: &[I]| match pack.len() {
        few if few <= K::FEW => pack.chunks(1).flat_map(&alone).collect(),
        _ => in_lanes(pack),
    };
    let packs: Vec<&[I]> = items.chunks(K::LANES).collect();
    if items.len() <= INLINE {
        return packs.into_iter().flat_map(task).collect();
    }
    map(packs.len(), |index| task(packs[index])).into_iter().flatten().collect()
}
