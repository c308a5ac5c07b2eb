//! Routes about the node and its chain.

use std::sync::Arc;

use axum::{Json, extract::State, http::header::CONTENT_TYPE, response::IntoResponse};
use sotto_api::{ApiError, Chain, ErrorCode, Evidence, Health, Status};
use sotto_replica::Peer;
use sotto_types::ValidatorId;

use super::{
    Api,
    extract::{Refusal, Reply},
};
use crate::records;

/// A few rounds in a row may fail without the chain being down.
const STALE_AFTER_TIMEOUTS: u32 = 6;
const MAX_READY_LAG_BLOCKS: u64 = 32;

impl Api {
    pub(super) async fn status(&self) -> Result<Status, ApiError> {
        let (status, mempool_envelopes) = self
            .replica
            .ask(|state| (state.replica.status(), state.replica.mempool().len()))
            .await?;
        let (facts, connected) = (&self.facts, self.network.peers());
        let validators = (0..).map(ValidatorId).take(facts.spec.validators.len());
        let peer = |validator| sotto_api::Peer {
            validator,
            region: facts.config.peer(validator).and_then(|peer| peer.region.clone()),
            connected: connected.contains(&Peer::Validator(validator)),
        };
        Ok(Status {
            chain_id: facts.chain.rules.chain,
            backend: facts.spec.backend.to_string(),
            kernel: facts.kernel.to_string(),
            version: env!("CARGO_PKG_VERSION").into(),
            validator: status.validator,
            region: facts.config.region.clone(),
            ready: self.readiness(&status).is_ok(),
            faucet: self.faucet.is_some(),
            time: self.clock.now(),
            round: status.round,
            committed_height: status.committed_height,
            executed_height: status.executed_height,
            committed_time: status.committed_time,
            last_batch_time: status.last_batch_time,
            state_root: status.state_root,
            min_fee: facts.spec.parameters.min_fee,
            mempool_envelopes,
            peers: validators.filter(|id| Some(*id) != status.validator).map(peer).collect(),
            followers: connected.iter().filter(|peer| !peer.is_validator()).count(),
        })
    }

    /// Judged by committed blocks alone: what peers claim to have may be a lie.
    pub(super) fn readiness(&self, status: &sotto_replica::Status) -> Result<(), ApiError> {
        let age = self.clock.now().since(status.committed_time);
        let lag = status.committed_height.steps_from(status.executed_height);
        let reason = if status.committed_time < self.facts.started {
            "it has seen no new block since it started".into()
        } else if age > STALE_AFTER_TIMEOUTS * self.facts.spec.parameters.round_timeout() {
            format!("its latest block is {} s old", age.as_secs())
        } else if lag > MAX_READY_LAG_BLOCKS {
            format!("{lag} committed blocks wait to be executed")
        } else {
            return Ok(());
        };
        Err(ApiError::new(ErrorCode::NotReady, format!("the node is not ready: {reason}")))
    }
}

/// The node's heights, state root and peers.
#[utoipa::path(get, path = "/v1/status", responses((status = 200, body = Status)))]
pub(super) async fn status(State(api): State<Arc<Api>>) -> Reply<Status> {
    Ok(Json(api.status().await?))
}

/// The chain's parameters, validators and encryption key.
#[utoipa::path(get, path = "/v1/chain", responses((status = 200, body = Chain)))]
pub(super) async fn chain(State(api): State<Arc<Api>>) -> Json<Chain> {
    Json(Chain { id: api.facts.chain.rules.chain, spec: api.facts.spec.clone() })
}

/// Succeeds while the replica answers, even if the chain is stalled.
#[utoipa::path(get, path = "/v1/health", responses((status = 200, body = Health), (status = 503, body = ApiError)))]
pub(super) async fn health(State(api): State<Arc<Api>>) -> Reply<Health> {
    Ok(Json(api.replica.ask(|_| Health { ok: true }).await?))
}

/// Succeeds while the node keeps up with a live chain.
#[utoipa::path(get, path = "/v1/ready", responses((status = 200, body = Health), (status = 503, body = ApiError)))]
pub(super) async fn ready(State(api): State<Arc<Api>>) -> Reply<Health> {
    api.readiness(&api.replica.ask(|state| state.replica.status()).await?)?;
    Ok(Json(Health { ok: true }))
}

/// Proofs of misbehaviour: the first of each kind against each validator.
#[utoipa::path(get, path = "/v1/evidence", responses((status = 200, body = Vec<Evidence>)))]
pub(super) async fn evidence(State(api): State<Arc<Api>>) -> Reply<Vec<Evidence>> {
    let all: Vec<_> = api.replica.ask(|state| state.replica.evidence().cloned().collect()).await?;
    Ok(Json(all.iter().map(records::evidence).collect()))
}

/// Metrics, in Prometheus's text format.
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String)))]
pub(super) async fn metrics(State(api): State<Arc<Api>>) -> Result<impl IntoResponse, Refusal> {
    let (status, envelopes, bytes) = (api.replica)
        .ask(|state| {
            let mempool = state.replica.mempool();
            (state.replica.status(), mempool.len(), mempool.bytes())
        })
        .await?;
    let data = api.facts.data.clone();
    let (archive_bytes, disk) =
        api.read(move |history| Ok((history.size_bytes()?, rustix::fs::statvfs(&data)?))).await?;
    let validators = status.peers.iter().filter(|(peer, _)| peer.is_validator()).count();
    let gauges = &api.metrics.sampled;
    for (gauge, value) in [
        (&gauges.ready, api.readiness(&status).is_ok().into()),
        (&gauges.round, status.round.0),
        (&gauges.committed_height, status.committed_height.0),
        (&gauges.executed_height, status.executed_height.0),
        (&gauges.mempool_envelopes, envelopes as u64),
        (&gauges.mempool_bytes, bytes as u64),
        (&gauges.validators, validators as u64),
        (&gauges.followers, (status.peers.len() - validators) as u64),
        (&gauges.archive_bytes, archive_bytes),
        (&gauges.disk_free_bytes, disk.f_bavail.saturating_mul(disk.f_frsize)),
    ] {
        gauge.set(value.try_into().unwrap_or(i64::MAX));
    }
    gauges.committed_age.set(api.clock.now().since(status.committed_time).as_secs_f64());
    let text = api.metrics.text().map_err(|error| Refusal::new(ErrorCode::Internal, error))?;
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
}
