//! Server-sent events.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Extension,
    extract::State,
    response::{
        IntoResponse,
        sse::{KeepAlive, Sse},
    },
};
use futures::stream;
use sotto_api::{ApiError, ErrorCode, Event};

use super::{Api, extract::Refusal, serve::Caller};

pub(super) const MAX_SUBSCRIBERS: usize = 128;
pub(super) const MAX_SUBSCRIBERS_PER_HOST: usize = 16;

/// Each block as it is committed, and again as it is executed.
#[utoipa::path(
    get, path = "/v1/events",
    responses((status = 200, body = Event, content_type = "text/event-stream"), (status = 503, body = ApiError)),
)]
pub(super) async fn subscribe(
    State(api): State<Arc<Api>>,
    Extension(Caller(caller)): Extension<Caller>,
) -> Result<impl IntoResponse, Refusal> {
    let slot = api.limits.subscribers.take(caller).ok_or_else(|| {
        let limit = format!("{MAX_SUBSCRIBERS}, and {MAX_SUBSCRIBERS_PER_HOST} from one host");
        Refusal::new(ErrorCode::Busy, format!("too many subscribers: the limit is {limit}"))
    })?;
    // The stream ends when a subscriber falls behind, so that it never misses an event unaware.
    let events = stream::unfold((api.events.subscribe(), slot), async |(mut events, slot)| {
        Some((Ok::<_, Infallible>(events.recv().await.ok()?), (events, slot)))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}
