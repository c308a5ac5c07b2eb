//! A typed client for one node's HTTP API.

use std::{fmt, net::IpAddr, str::FromStr, time::Duration};

use reqwest::{RequestBuilder, Response, Url, redirect};
use serde::de::DeserializeOwned;
use sotto_api::{
    Account, Activity, ActivityQuery, ApiError, Block, Chain, ErrorCode, FaucetPayment,
    FaucetRequest, Mempool, Status, Submission, Submitted, Transaction, Verdict,
};
use sotto_ledger::{Address, Amount, Envelope};
use sotto_types::{Height, TxId};

use crate::{Events, output::escape};

/// The API port of the first node of a default testnet.
pub const DEFAULT_PORT: u16 = 7400;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// Three of the keep-alive comments that a node puts in an event stream.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(45);
/// Above the largest block in JSON.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// Where a node's API is. It never displays the credentials that a URL may hold.
#[derive(Clone, PartialEq, Eq)]
pub struct Rpc(Url);

#[derive(Clone)]
pub struct Client {
    rpc: Rpc,
    http: reqwest::Client,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach a node at {rpc}: {cause}")]
    Unreachable { rpc: Rpc, cause: String },
    #[error("the node at {rpc} did not answer in time")]
    TimedOut { rpc: Rpc },
    #[error("the node refused: {}", escape(&.0.message))]
    Refused(ApiError),
    #[error("{rpc} does not answer as a Sotto node does: {}", escape(.cause))]
    Foreign { rpc: Rpc, cause: String },
}

impl Client {
    pub fn new(rpc: Rpc) -> anyhow::Result<Self> {
        // It fails only if there is a provider already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is far lighter to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT)
            .redirect(redirect::Policy::none());
        if rpc.is_loopback() {
            builder = builder.no_proxy();
        }
        if rpc.0.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        Ok(Self { rpc, http: builder.build()? })
    }

    pub fn rpc(&self) -> &Rpc {
        &self.rpc
    }

    pub async fn status(&self) -> Result<Status, ClientError> {
        self.json(self.get("v1/status")).await
    }

    /// The node's word: check it against a chain id before sealing anything for it.
    pub async fn chain(&self) -> Result<Chain, ClientError> {
        self.json(self.get("v1/chain")).await
    }

    pub async fn account(&self, address: Address) -> Result<Account, ClientError> {
        self.json(self.get(&format!("v1/accounts/{address}"))).await
    }

    /// A page of what an account has sent and been paid, the newest first.
    pub async fn activity(
        &self,
        address: Address,
        page: ActivityQuery,
    ) -> Result<Activity, ClientError> {
        let from = page.from.map(|from| format!("from={from}"));
        let limit = page.limit.map(|limit| format!("limit={limit}"));
        let query = from.into_iter().chain(limit).collect::<Vec<_>>().join("&");
        self.json(self.get(&format!("v1/accounts/{address}/transactions?{query}"))).await
    }

    pub async fn transaction(&self, id: TxId) -> Result<Option<Transaction>, ClientError> {
        found(self.json(self.get(&format!("v1/transactions/{id}"))).await)
    }

    pub async fn block(&self, height: Height) -> Result<Option<Block>, ClientError> {
        found(self.json(self.get(&format!("v1/blocks/{height}"))).await)
    }

    /// The first page of the mempool.
    pub async fn mempool(&self) -> Result<Mempool, ClientError> {
        self.json(self.get("v1/mempool")).await
    }

    /// The fee that holds the next block's last place, if that block is full.
    pub async fn fee_to_beat(&self) -> Result<Option<Amount>, ClientError> {
        Ok(self.json::<Mempool>(self.get("v1/mempool?limit=1")).await?.to_beat)
    }

    pub async fn submit(&self, envelope: &Envelope) -> Result<(), ClientError> {
        let request = self.post("v1/transactions").json(&Submission::from(envelope));
        self.json::<Submitted>(request).await.map(drop)
    }

    /// Gives one verdict for each submission, in order.
    pub async fn submit_all(&self, all: &[Submission]) -> Result<Vec<Verdict>, ClientError> {
        let verdicts: Vec<_> = self.json(self.post("v1/transactions").json(all)).await?;
        if verdicts.len() != all.len() {
            return Err(self.rpc.foreign("it gave the wrong number of verdicts"));
        }
        Ok(verdicts)
    }

    pub async fn faucet(&self, address: Address) -> Result<FaucetPayment, ClientError> {
        self.json(self.post("v1/faucet").json(&FaucetRequest { address })).await
    }

    /// Every event from now on.
    pub async fn events(&self) -> Result<Events, ClientError> {
        let response = self.send(self.http.get(self.rpc.join("v1/events"))).await?;
        Ok(Events::new(self.rpc.clone(), response))
    }

    /// The body at `path` as text, such as that of `metrics`.
    pub async fn text(&self, path: &str) -> Result<String, ClientError> {
        let body = self.body(self.send(self.get(path)).await?).await?;
        String::from_utf8(body).map_err(|error| self.rpc.foreign(error))
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.http.get(self.rpc.join(path)).timeout(REQUEST_TIMEOUT)
    }

    fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(self.rpc.join(path)).timeout(REQUEST_TIMEOUT)
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ClientError> {
        let body = self.body(self.send(request).await?).await?;
        serde_json::from_slice(&body).map_err(|error| self.rpc.foreign(error))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ClientError> {
        let response = request.send().await.map_err(|error| self.rpc.failed(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match serde_json::from_slice(&self.body(response).await?) {
            Ok(refusal) => ClientError::Refused(refusal),
            // A gateway whose node is down.
            Err(_) if status.is_server_error() => self.rpc.unreachable(status),
            Err(_) => self.rpc.foreign(status),
        })
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, ClientError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.rpc.failed(error))? {
            self.rpc.gather(&mut body, &chunk)?;
        }
        Ok(body)
    }
}

fn found<T>(reply: Result<T, ClientError>) -> Result<Option<T>, ClientError> {
    match reply {
        Err(error) if error.code() == Some(ErrorCode::NotFound) => Ok(None),
        reply => reply.map(Some),
    }
}

impl ClientError {
    /// The cause, if the node refused the request. Without one, it may have acted on it.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused(refusal) => Some(refusal.code),
            _ => None,
        }
    }

    /// Whether the node refused the request for what it is, and not for a trouble of its own.
    pub fn is_final(&self) -> bool {
        let is_passing = |code| matches!(code, ErrorCode::Internal | ErrorCode::RequestTimeout);
        self.code().is_some_and(|code| !code.is_push_back() && !is_passing(code))
    }
}

impl Rpc {
    pub fn local(port: u16) -> Self {
        format!("127.0.0.1:{port}").parse().expect("any port makes a URL")
    }

    fn is_loopback(&self) -> bool {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
        host == "localhost" || host.parse().is_ok_and(is_local)
    }

    fn join(&self, path: &str) -> String {
        format!("{}/{path}", self.0.as_str().trim_end_matches('/'))
    }

    pub(crate) fn gather(&self, body: &mut Vec<u8>, chunk: &[u8]) -> Result<(), ClientError> {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(self.foreign(format!("its reply is over {MAX_REPLY_BYTES} bytes long")));
        }
        body.extend_from_slice(chunk);
        Ok(())
    }

    pub(crate) fn failed(&self, error: reqwest::Error) -> ClientError {
        if error.is_timeout() && !error.is_connect() {
            return ClientError::TimedOut { rpc: self.clone() };
        }
        self.unreachable(anyhow::Error::from(error.without_url()).root_cause())
    }

    pub(crate) fn unreachable(&self, cause: impl fmt::Display) -> ClientError {
        ClientError::Unreachable { rpc: self.clone(), cause: cause.to_string() }
    }

    pub(crate) fn foreign(&self, cause: impl fmt::Display) -> ClientError {
        ClientError::Foreign { rpc: self.clone(), cause: cause.to_string() }
    }
}

impl FromStr for Rpc {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}", text.trim())).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https"))
            .filter(|url| url.query().is_none() && url.fragment().is_none())
            .map(Self)
            .ok_or_else(|| format!("a node's URL looks like http://127.0.0.1:{DEFAULT_PORT}"))
    }
}

impl fmt::Display for Rpc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (origin, path) = (self.0.origin().ascii_serialization(), self.0.path());
        f.pad(&format!("{origin}{}", path.trim_end_matches('/')))
    }
}

impl fmt::Debug for Rpc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
