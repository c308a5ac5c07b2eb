//! Runs the replica's cryptography on rayon, the most urgent first.
//!
//! A block is opened at just the moment when the next one's precomputation starts, and rayon
//! finishes the pieces of a running job before it starts another. So work that can wait has a pool
//! of its own, at a lower priority, and the kernel takes the cores from it.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use rayon::{ThreadPool, ThreadPoolBuilder};
use sotto_crypto::lengthen_time_slice;
use sotto_replica::{Event, Job, JobKind};
use sotto_types::Round;

use super::Inbox;
use crate::{
    metrics::Metrics,
    sync::{Lock, Supervisor},
};

pub(crate) struct Jobs {
    urgent: Pool<(JobKind, Round)>,
    background: Pool<(JobKind, Round)>,
    inbox: Inbox,
    metrics: Arc<Metrics>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    Urgent,
    Background,
}

/// A rayon pool that starts the work with the least priority value first. Work that has been
/// given to it still runs after it is dropped.
pub(crate) struct Pool<P> {
    threads: ThreadPool,
    queue: Arc<Mutex<Queue<P>>>,
    supervisor: Supervisor,
}

struct Queue<P> {
    /// The serial number keeps work of equal priority in order.
    waiting: BTreeMap<(P, u64), Box<dyn FnOnce() + Send>>,
    serial: u64,
}

impl Jobs {
    pub fn new(
        threads: usize,
        inbox: Inbox,
        metrics: Arc<Metrics>,
        supervisor: &Supervisor,
    ) -> anyhow::Result<Self> {
        let pool = |urgency| Pool::new(threads, urgency, supervisor);
        Ok(Self {
            urgent: pool(Urgency::Urgent)?,
            background: pool(Urgency::Background)?,
            inbox,
            metrics,
        })
    }

    pub fn start(&self, job: Job) {
        let (pool, kind) = match job.kind() {
            JobKind::Open => (&self.urgent, "open"),
            JobKind::Replay => (&self.urgent, "replay"),
            JobKind::CheckBlock => (&self.urgent, "check_block"),
            JobKind::Share => (&self.urgent, "share"),
            JobKind::Precompute => (&self.background, "precompute"),
            JobKind::Admit => (&self.background, "admit"),
        };
        let (inbox, metrics, queued) = (self.inbox.clone(), self.metrics.clone(), Instant::now());
        pool.spawn(job.priority(), move || {
            metrics.job_waits.with_label_values(&[kind]).observe(queued.elapsed().as_secs_f64());
            let result =
                metrics.job_runs.with_label_values(&[kind]).observe_closure_duration(|| job.run());
            inbox.event(Event::Computed(result));
        });
    }
}

impl<P: Ord + Send + 'static> Pool<P> {
    pub fn new(threads: usize, urgency: Urgency, supervisor: &Supervisor) -> anyhow::Result<Self> {
        let name = if urgency == Urgency::Urgent { "urgent job" } else { "background job" };
        let builder =
            ThreadPoolBuilder::new().num_threads(threads).thread_name(move |_| name.into());
        let builder = builder.start_handler(move |_| {
            if let Err(error) = give_way(urgency) {
                tracing::warn!(%error, "cannot lower the priority of a thread for cryptography");
            }
        });
        let queue = Arc::new(Mutex::new(Queue { waiting: BTreeMap::new(), serial: 0 }));
        Ok(Self { threads: builder.build()?, queue, supervisor: supervisor.clone() })
    }

    pub fn spawn(&self, priority: P, work: impl FnOnce() + Send + 'static) {
        let mut queue = self.queue.locked();
        queue.serial += 1;
        let key = (priority, queue.serial);
        queue.waiting.insert(key, Box::new(work));
        drop(queue);
        // Which work to do is decided only when a thread is free for it.
        let (queue, supervisor) = (self.queue.clone(), self.supervisor.clone());
        self.threads.spawn(move || {
            let first = queue.locked().waiting.pop_first();
            if let Some((_, work)) = first {
                supervisor.guard("cryptography", work);
            }
        });
    }
}

/// A vote passes through several threads, each of which would otherwise wait for a core.
fn give_way(urgency: Urgency) -> io::Result<()> {
    // At this distance a thread gets a tenth of a contested core.
    const NICENESS: i32 = 10;

    // Only on Linux is niceness a thread's own.
    if urgency == Urgency::Background && cfg!(target_os = "linux") {
        rustix::process::nice(NICENESS)?;
    }
    // Both are longer than any default, and urgent work interrupts the rest.
    lengthen_time_slice(Duration::from_millis(if urgency == Urgency::Urgent { 4 } else { 10 }))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn waiting_work_starts_in_order_of_priority_and_then_of_arrival() {
        let pool = Pool::new(1, Urgency::Background, &Supervisor::default()).unwrap();
        let ((release, gate), (done, order)) = (channel::<()>(), channel());
        pool.spawn(0, move || gate.recv().unwrap());
        for (priority, name) in [(3, "c"), (1, "a"), (3, "d"), (2, "b")] {
            let done = done.clone();
            pool.spawn(priority, move || done.send(name).unwrap());
        }
        release.send(()).unwrap();
        assert_eq!(order.iter().take(4).collect::<String>(), "abcd");
    }

    #[tokio::test]
    async fn a_panic_in_a_job_stops_the_node_with_its_message() {
        let supervisor = Supervisor::default();
        let pool = Pool::new(2, Urgency::Urgent, &supervisor).unwrap();
        pool.spawn(0, || rayon::scope(|scope| scope.spawn(|_| panic!("a wrong table"))));
        supervisor.failed().await;
        assert!(supervisor.join().unwrap_err().to_string().contains("a wrong table"));
    }
}
