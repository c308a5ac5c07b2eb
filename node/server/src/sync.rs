//! Threads and locks, for a process in which a panic stops the node.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
};

use anyhow::{Context, anyhow};
use futures::FutureExt;
use tokio::sync::Notify;

pub(crate) trait Lock<T> {
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Lock<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        // The first panic is already stopping the node, and a second would only hide it.
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Starts a node's threads and tasks, and keeps the first failure of any of them.
#[derive(Clone, Default)]
pub(crate) struct Supervisor(Arc<Shared>);

#[derive(Default)]
struct Shared {
    threads: Mutex<Vec<JoinHandle<()>>>,
    failure: Mutex<Option<anyhow::Error>>,
    failed: Notify,
}

impl Supervisor {
    pub fn thread(
        &self,
        name: &'static str,
        work: impl FnOnce() + Send + 'static,
    ) -> anyhow::Result<()> {
        let supervisor = self.clone();
        let thread = (thread::Builder::new().name(name.into()))
            .spawn(move || supervisor.guard(name, work))
            .with_context(|| format!("cannot start the {name} thread"))?;
        self.0.threads.locked().push(thread);
        Ok(())
    }

    pub fn task(&self, name: &'static str, work: impl Future<Output = ()> + Send + 'static) {
        let supervisor = self.clone();
        tokio::spawn(async move {
            if let Err(panic) = AssertUnwindSafe(work).catch_unwind().await {
                supervisor.panicked(name, &*panic);
            }
        });
    }

    /// Runs `work` here and now. If it panics, the node fails.
    pub fn guard(&self, name: &'static str, work: impl FnOnce()) {
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(work)) {
            self.panicked(name, &*panic);
        }
    }

    pub fn fail(&self, error: anyhow::Error) {
        self.0.failure.locked().get_or_insert(error);
        self.0.failed.notify_one();
    }

    pub async fn failed(&self) {
        self.0.failed.notified().await;
    }

    /// Waits for every thread, which must have been told to end, and gives the first failure.
    pub fn join(&self) -> anyhow::Result<()> {
        let threads = std::mem::take(&mut *self.0.threads.locked());
        for thread in threads {
            thread.join().expect("a thread's panic is caught inside it");
        }
        self.0.failure.locked().take().map_or(Ok(()), Err)
    }

    fn panicked(&self, name: &str, panic: &(dyn Any + Send)) {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        self.fail(anyhow!("a bug stopped the node's {name}: {text}"));
    }
}
