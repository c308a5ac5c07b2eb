//! Routes for transactions and the mempool.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use sotto_api::{
    ApiError, ErrorCode, MAX_PAGE, Mempool, MempoolQuery, Submissions, Submitted, Transaction,
    Verdict,
};
use sotto_replica::TransactionView;
use sotto_types::TxId;
use utoipa::ToSchema;

use super::{
    Api,
    extract::{Body, Options, Parameter, Refusal, Reply, page_size},
};
use crate::records;

/// An object for an object, and an array for an array.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Verdicts {
    One(Submitted),
    Many(Vec<Verdict>),
}

/// Submits one envelope, or an array of up to 1,024.
#[utoipa::path(
    post, path = "/v1/transactions", request_body = Submissions,
    responses(
        (status = 200, body = Verdicts),
        (status = "4XX", body = ApiError),
        (status = 503, body = ApiError, description = "Try again after `Retry-After` seconds"),
    ),
)]
pub(super) async fn submit(State(api): State<Arc<Api>>, body: Body) -> Result<Response, Refusal> {
    let verdicts = match Submissions::parse(&body.bytes)? {
        Submissions::One(one) => {
            Verdicts::One(Submitted { id: api.replica.submit_one(one.envelope).await? })
        }
        Submissions::Many(many) => {
            let results = api.replica.submit(many.into_iter().map(|one| one.envelope).collect());
            Verdicts::Many(results.await?.into_iter().map(Verdict::from).collect())
        }
    };
    Ok(Json(verdicts).into_response())
}

/// Where a transaction stands. What it does shows only once it has been executed.
#[utoipa::path(
    get, path = "/v1/transactions/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Transaction), (status = "4XX", body = ApiError)),
)]
pub(super) async fn transaction(
    State(api): State<Arc<Api>>,
    Parameter(id): Parameter<TxId>,
) -> Reply<Transaction> {
    let in_flight = api.replica.ask(move |state| match state.replica.transaction(&id)? {
        TransactionView::Pending(envelope) => Some(records::pending(&envelope)),
        TransactionView::Dropped(reason) => Some(records::dropped(id, reason)),
        TransactionView::Committed(envelope, height) => {
            let known = state.block(height)?;
            let position = known.block().payload().iter().position(|b| b == envelope.bytes())?;
            Some(known.transaction(position))
        }
    });
    let dropped = match in_flight.await? {
        Some(found) if found.reason.is_none() => return Ok(Json(found)),
        dropped => dropped,
    };
    // Another leader may have included what this node dropped.
    let archived = api.read(move |history| history.transaction(id)).await?.map(records::archived);
    let unknown =
        || Refusal::new(ErrorCode::NotFound, format!("this node knows no transaction {id}"));
    archived.or(dropped).map(Json).ok_or_else(unknown)
}

/// The pending envelopes, in the order in which a leader would consider them.
#[utoipa::path(
    get, path = "/v1/mempool", params(MempoolQuery),
    responses((status = 200, body = Mempool), (status = 400, body = ApiError)),
)]
pub(super) async fn mempool(
    State(api): State<Arc<Api>>,
    Options(page): Options<MempoolQuery>,
) -> Reply<Mempool> {
    let (offset, size) = (page.offset.unwrap_or(0), page_size(page.limit, MAX_PAGE)?);
    let page = api.replica.ask(move |state| {
        let mempool = state.replica.mempool();
        let transactions =
            mempool.iter().skip(offset).take(size).map(|e| records::pending(e)).collect();
        let to_beat = mempool.fee_to_beat();
        Mempool { total: mempool.len(), bytes: mempool.bytes(), to_beat, transactions }
    });
    Ok(Json(page.await?))
}
