//! Reading the bodies of requests.

use serde::{Deserialize, de::IgnoredAny};
use utoipa::ToSchema;

use crate::{ApiError, ErrorCode, FaucetRequest, MAX_SUBMISSIONS, Submission};

/// The body of `POST /v1/transactions`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, ToSchema)]
#[serde(untagged)]
pub enum Submissions {
    One(Submission),
    Many(Vec<Submission>),
}

impl Submissions {
    pub fn parse(body: &[u8]) -> Result<Self, ApiError> {
        const SHAPE: &str = r#"{"envelope": "<hex>"} or an array of them"#;
        if !text(body).trim_ascii_start().starts_with(b"[") {
            return json(body, SHAPE).map(Self::One);
        }
        let count = json::<Vec<IgnoredAny>>(body, SHAPE)?.len();
        if count > MAX_SUBMISSIONS {
            let message = format!("the array has {count} items; the limit is {MAX_SUBMISSIONS}");
            return Err(ApiError::new(ErrorCode::TooLarge, message));
        }
        json(body, SHAPE).map(Self::Many)
    }
}

impl FaucetRequest {
    pub fn parse(body: &[u8]) -> Result<Self, ApiError> {
        json(body, r#"{"address": "sotto1..."}"#)
    }
}

fn json<'a, T: Deserialize<'a>>(body: &'a [u8], shape: &str) -> Result<T, ApiError> {
    serde_json::from_slice(text(body)).map_err(|error| {
        // The library quotes the input, which may be megabytes long.
        let message = format!("malformed body, expected {shape}: {:.300}", error.to_string());
        ApiError::new(ErrorCode::BadRequest, message)
    })
}

fn text(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}
