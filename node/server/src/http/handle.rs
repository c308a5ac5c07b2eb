//! Asking the replica's thread, with a bound on what waits for it.

use std::sync::Arc;

use sotto_api::ApiError;
use sotto_types::{Blob, TxId};
use tokio::sync::{Semaphore, oneshot};

use super::{reserve, stopping};
use crate::{
    driver::{Inbox, Input, State, Submission},
    metrics::{Metrics, label},
    records,
};

const MAX_QUERIES: usize = 1024;
const MAX_SUBMITTED_ENVELOPES: usize = 4096;

/// Queries and submissions are counted apart, so that an overloaded node can still be read.
pub(crate) struct ReplicaHandle {
    inbox: Inbox,
    queries: Arc<Semaphore>,
    envelopes: Arc<Semaphore>,
    metrics: Arc<Metrics>,
}

impl ReplicaHandle {
    pub fn new(inbox: Inbox, metrics: Arc<Metrics>) -> Self {
        let [queries, envelopes] =
            [MAX_QUERIES, MAX_SUBMITTED_ENVELOPES].map(Semaphore::new).map(Arc::new);
        Self { inbox, queries, envelopes, metrics }
    }

    /// Consensus waits while `query` runs: it should only copy.
    pub async fn ask<T: Send + 'static>(
        &self,
        query: impl FnOnce(&State) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let (room, (reply, answer)) = (reserve(&self.queries, 1, "queries")?, oneshot::channel());
        self.inbox
            .bulk(Input::Query(Box::new(move |state| drop((reply.send(query(state)), room)))));
        answer.await.map_err(|_| stopping())
    }

    /// One result for each envelope, unless there is no room for them at all.
    pub async fn submit(
        &self,
        envelopes: Vec<Blob>,
    ) -> Result<Vec<Result<TxId, ApiError>>, ApiError> {
        let count = |result: &str, envelopes: usize| {
            self.metrics.submissions.with_label_values(&[result]).inc_by(envelopes as u64);
        };
        let _room = reserve(&self.envelopes, envelopes.len().max(1), "envelopes")
            .inspect_err(|busy| count(&label(busy.code), envelopes.len()))?;
        let (reply, answer) = oneshot::channel();
        self.inbox.bulk(Input::Submit(envelopes, Submission { reply, _room }));
        let results = answer.await.map_err(|_| stopping())?.into_iter();
        let results = results.map(|result| result.map_err(records::refusal));
        let results = results.inspect(|result| match result {
            Ok(_) => count("accepted", 1),
            Err(error) => count(&label(error.code), 1),
        });
        Ok(results.collect())
    }

    pub async fn submit_one(&self, envelope: Blob) -> Result<TxId, ApiError> {
        self.submit(vec![envelope]).await?.pop().expect("the replica answers for each envelope")
    }
}
