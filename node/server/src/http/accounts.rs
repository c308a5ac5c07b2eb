//! Routes for accounts.

use std::{sync::Arc, time::Duration};

use axum::{Json, extract::State};
use sotto_api::{Account, Activity, ActivityQuery, ApiError, ErrorCode, PastTransaction};
use sotto_ledger::Address;
use sotto_replica::AccountView;
use sotto_storage::ArchivedTransaction;
use tokio::time::{sleep, timeout};

use super::{
    Api,
    extract::{DEFAULT_PAGE, Options, Parameter, Refusal, Reply, page_size},
};
use crate::records;

const ARCHIVE_PATIENCE: Duration = Duration::from_secs(10);

/// An account's balance and nonces.
#[utoipa::path(
    get, path = "/v1/accounts/{address}", params(("address" = String, Path)),
    responses((status = 200, body = Account), (status = 400, body = ApiError)),
)]
pub(super) async fn account(
    State(api): State<Arc<Api>>,
    Parameter(address): Parameter<Address>,
) -> Reply<Account> {
    let account = api.replica.ask(move |state| {
        let AccountView { balance, gold, nonce, next_nonce } = state.replica.account(&address);
        Account {
            address,
            balance,
            gold,
            nonce,
            next_nonce,
            height: state.replica.status().executed_height,
        }
    });
    Ok(Json(account.await?))
}

/// The transactions that an account sent or was paid by, the newest first.
#[utoipa::path(
    get, path = "/v1/accounts/{address}/transactions", params(("address" = String, Path), ActivityQuery),
    responses((status = 200, body = Activity), (status = 400, body = ApiError)),
)]
pub(super) async fn activity(
    State(api): State<Arc<Api>>,
    Parameter(address): Parameter<Address>,
    Options(page): Options<ActivityQuery>,
) -> Reply<Activity> {
    let size = page_size(page.limit, DEFAULT_PAGE)?;
    let (index, executed) = (api.replica)
        .ask(move |state| {
            (state.replica.ledger().index(&address), state.replica.status().executed_height)
        })
        .await?;
    let Some(index) = index else { return Ok(Json(Activity::default())) };
    // A caller who has seen a receipt must find it here, and the archive is an fsync behind.
    let archived = async {
        while api.history.height() < executed {
            sleep(Duration::from_millis(2)).await;
        }
    };
    let slow = |_| Refusal::new(ErrorCode::Busy, "the node's disk is not keeping up");
    timeout(ARCHIVE_PATIENCE, archived).await.map_err(slow)?;

    let found = api.read(move |history| history.activity(index, page.from, size));
    let foreign = || {
        Refusal::new(ErrorCode::BadRequest, "`from` is not the `next` of a page of this account")
    };
    let found = found.await?.ok_or_else(foreign)?;
    let past = |found: ArchivedTransaction| PastTransaction {
        time: found.time,
        transaction: records::archived(found),
    };
    let transactions = found.transactions.into_iter().map(past).collect();
    Ok(Json(Activity { transactions, next: found.next }))
}
