//! The HTTP API.

mod accounts;
mod blocks;
mod events;
mod explorer;
mod extract;
mod faucet;
mod handle;
mod serve;
mod status;
mod transactions;

use std::{path::PathBuf, sync::Arc};

use axum::{
    Json, Router,
    http::{Method, Uri},
    response::sse,
    routing::{get, post},
};
pub(crate) use faucet::Faucet;
pub(crate) use handle::ReplicaHandle;
pub(crate) use serve::serve;
use sotto_api::{ApiError, ErrorCode};
use sotto_crypto::KernelChoice;
use sotto_ledger::ChainSpec;
use sotto_replica::Chain;
use sotto_storage::History;
use sotto_types::{StateRoot, Timestamp};
use tokio::sync::{Semaphore, broadcast};
use utoipa::OpenApi;

use self::extract::Refusal;
use crate::{driver::Clock, home::Config, limit::Slots, metrics::Metrics, network::Network};

/// Reads of the archive that may run or wait at once.
const MAX_READS: usize = 256;

/// All that the routes can reach.
pub(crate) struct Api {
    pub facts: Facts,
    pub replica: ReplicaHandle,
    pub history: Arc<History>,
    pub network: Arc<Network>,
    pub events: broadcast::Sender<sse::Event>,
    pub faucet: Option<Faucet>,
    pub limits: Limits,
    pub clock: Arc<Clock>,
    pub metrics: Arc<Metrics>,
}

/// What does not change while a node runs.
pub(crate) struct Facts {
    pub spec: ChainSpec,
    pub chain: Arc<Chain>,
    pub genesis_root: StateRoot,
    pub config: Config,
    pub data: PathBuf,
    pub kernel: KernelChoice,
    pub started: Timestamp,
}

pub(crate) struct Limits {
    body_bytes: Slots,
    reads: Arc<Semaphore>,
    subscribers: Slots,
}

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Sotto",
        description = "The HTTP API of a Sotto node. Amounts are decimal strings, bytes are \
                       hexadecimal, and times are microseconds since the Unix epoch.",
    ),
    paths(
        status::status,
        status::chain,
        status::health,
        status::ready,
        status::evidence,
        status::metrics,
        accounts::account,
        accounts::activity,
        transactions::submit,
        transactions::transaction,
        transactions::mempool,
        blocks::list,
        blocks::block,
        blocks::proposals,
        events::subscribe,
        faucet::pay,
    )
)]
struct Document;

pub(crate) fn router(api: Api) -> Router {
    Router::new()
        .merge(explorer::routes())
        .route("/openapi.json", get(async || Json(Document::openapi())))
        .route("/metrics", get(status::metrics))
        .route("/v1/status", get(status::status))
        .route("/v1/chain", get(status::chain))
        .route("/v1/health", get(status::health))
        .route("/v1/ready", get(status::ready))
        .route("/v1/evidence", get(status::evidence))
        .route("/v1/accounts/{address}", get(accounts::account))
        .route("/v1/accounts/{address}/transactions", get(accounts::activity))
        .route("/v1/transactions", post(transactions::submit))
        .route("/v1/transactions/{id}", get(transactions::transaction))
        .route("/v1/mempool", get(transactions::mempool))
        .route("/v1/blocks", get(blocks::list))
        .route("/v1/blocks/{height}", get(blocks::block))
        .route("/v1/proposals", get(blocks::proposals))
        .route("/v1/events", get(events::subscribe))
        .route("/v1/faucet", post(faucet::pay))
        .fallback(async |uri: Uri| {
            let message = format!("there is no route {:.200}; see /openapi.json", uri.path());
            Refusal::new(ErrorCode::NotFound, message)
        })
        .method_not_allowed_fallback(async |method: Method| {
            Refusal::new(ErrorCode::MethodNotAllowed, format!("this route does not take {method}"))
        })
        .with_state(Arc::new(api))
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: Slots::new(
                extract::MAX_BUFFERED_BYTES,
                extract::MAX_BUFFERED_BYTES_PER_HOST,
            ),
            reads: Arc::new(Semaphore::new(MAX_READS)),
            subscribers: Slots::new(events::MAX_SUBSCRIBERS, events::MAX_SUBSCRIBERS_PER_HOST),
        }
    }
}

impl Api {
    /// Reads the archive, away from the runtime's workers.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&History) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let (history, room) = (self.history.clone(), reserve(&self.limits.reads, 1, "reads")?);
        let (result, _) = blocking(move || (read(&history), room)).await?;
        result.map_err(|error| {
            self.metrics.read_failed(&error);
            ApiError::new(ErrorCode::Internal, "the node cannot read its disk; its log says why")
        })
    }
}

/// Takes room in a queue of `what`, or pushes back at once.
fn reserve(
    queue: &Arc<Semaphore>,
    room: usize,
    what: &str,
) -> Result<tokio::sync::OwnedSemaphorePermit, ApiError> {
    let busy = |_| {
        ApiError::new(ErrorCode::Busy, format!("the node is busy: too many {what} are waiting"))
    };
    queue.clone().try_acquire_many_owned(room.try_into().unwrap_or(u32::MAX)).map_err(busy)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ApiError> {
    finish(tokio::task::spawn_blocking(work)).await
}

async fn finish<T>(task: tokio::task::JoinHandle<T>) -> Result<T, ApiError> {
    task.await.map_err(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => stopping(),
    })
}

fn stopping() -> ApiError {
    ApiError::new(ErrorCode::NotReady, "the node is stopping")
}
