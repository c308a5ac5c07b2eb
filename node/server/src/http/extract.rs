//! Reading requests and refusing them, always in the API's JSON form.

use std::{fmt, str::FromStr, sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{StatusCode, header::RETRY_AFTER, request::Parts},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use serde::de::DeserializeOwned;
use sotto_api::{ApiError, ErrorCode, MAX_BODY_BYTES, MAX_PAGE};
use tokio::time::timeout;

use super::{Api, serve::Caller};
use crate::limit::Slot;

/// For the bodies of all requests together, until they are answered.
pub(super) const MAX_BUFFERED_BYTES: usize = 64 << 20;
pub(super) const MAX_BUFFERED_BYTES_PER_HOST: usize = 2 * MAX_BODY_BYTES;
/// A refused body is read to its end, up to this: a client that is still writing sees no reply.
const MAX_DISCARDED_BYTES: usize = 128 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) const DEFAULT_PAGE: usize = 20;

pub(super) type Reply<T> = Result<Json<T>, Refusal>;

pub(super) struct Refusal {
    pub error: ApiError,
    /// Sent only with codes that push back.
    pub retry_after: Duration,
}

impl Refusal {
    pub fn new(code: ErrorCode, message: impl fmt::Display) -> Self {
        ApiError::new(code, message).into()
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self { error, retry_after: Duration::from_secs(1) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let code = self.error.code;
        let status =
            StatusCode::from_u16(code.http_status()).expect("every code has a valid status");
        let seconds = self.retry_after.as_secs_f64().ceil().to_string();
        let retry = code.is_push_back().then_some([(RETRY_AFTER, seconds)]);
        (status, retry, Json(self.error)).into_response()
    }
}

/// A route's one path parameter.
pub(super) struct Parameter<T>(pub T);

impl<T: FromStr<Err: fmt::Display>, S: Sync + Send> FromRequestParts<S> for Parameter<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = Path::<[(String, String); 1]>::from_request_parts(parts, state).await;
        let Path([(name, text)]) = path.map_err(bad_request)?;
        text.parse().map(Self).map_err(|error| bad_request(format!("bad {name}: {error}")))
    }
}

/// The query string.
pub(super) struct Options<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Options<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Query::try_from_uri(&parts.uri).map(|Query(options)| Self(options)).map_err(bad_request)
    }
}

/// A whole body, whatever its content type says.
pub(super) struct Body {
    pub bytes: Vec<u8>,
    room: Slot,
}

impl FromRequest<Arc<Api>> for Body {
    type Rejection = Refusal;

    async fn from_request(request: Request, api: &Arc<Api>) -> Result<Self, Refusal> {
        let &Caller(caller) = request.extensions().get().expect("each connection names its caller");
        let (buffers, mut chunks) =
            (&api.limits.body_bytes, request.into_body().into_data_stream());
        let busy = || Refusal::new(ErrorCode::Busy, "too many request bodies are waiting");
        let (mut body, mut length) =
            (Ok(Self { bytes: Vec::new(), room: buffers.none(caller) }), 0);
        let read = async {
            while length < MAX_DISCARDED_BYTES
                && let Some(chunk) = chunks.next().await
            {
                let chunk = chunk.map_err(bad_request)?;
                length += chunk.len();
                body = if length > MAX_BODY_BYTES {
                    let message =
                        format!("the body is too large: the limit is {MAX_BODY_BYTES} bytes");
                    Err(Refusal::new(ErrorCode::TooLarge, message))
                } else {
                    body.and_then(|mut body| {
                        body.room = buffers.grow(body.room, chunk.len()).ok_or_else(busy)?;
                        body.bytes.extend_from_slice(&chunk);
                        Ok(body)
                    })
                };
            }
            body
        };
        timeout(BODY_TIMEOUT, read).await.unwrap_or_else(|_| {
            let message = format!("the body did not arrive within {BODY_TIMEOUT:?}");
            Err(Refusal::new(ErrorCode::RequestTimeout, message))
        })
    }
}

pub(super) fn page_size(limit: Option<usize>, default: usize) -> Result<usize, Refusal> {
    match limit.unwrap_or(default) {
        size @ 1..=MAX_PAGE => Ok(size),
        size => Err(bad_request(format!("limit must be 1 to {MAX_PAGE}, not {size}"))),
    }
}

fn bad_request(message: impl fmt::Display) -> Refusal {
    Refusal::new(ErrorCode::BadRequest, message)
}
