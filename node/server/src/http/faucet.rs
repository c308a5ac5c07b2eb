//! Pays test money to whoever asks.
//!
//! A payment is sealed like any other, and its recipient is neither logged nor kept. For the same
//! reason there is no limit for each recipient: asking would tell who has just been paid.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{Extension, Json, extract::State};
use sotto_api::{ApiError, ErrorCode, FaucetPayment, FaucetRequest};
use sotto_ledger::{Action, Address, Amount, ChainSpec, Memo, Sealer, Terms};
use sotto_types::{Signer, SigningKey, Timestamp};

use super::{
    Api, blocking,
    extract::{Body, Refusal, Reply},
    finish,
    serve::Caller,
};
use crate::{
    limit::{self, Rate},
    sync::Lock,
};

const PAYMENT: Amount = Amount::tokens(1000);
const LIFETIME: Duration = Duration::from_secs(60);
const HOST_BURST: f64 = 100.0;
const HOST_PER_SECOND: f64 = 2.0;
const TOTAL_BURST: f64 = 500.0;
const TOTAL_PER_SECOND: f64 = 10.0;

pub(crate) struct Faucet {
    key: SigningKey,
    sealer: Sealer,
    rates: Mutex<Rates>,
    /// Held from reading the next nonce until the mempool has the envelope.
    turn: tokio::sync::Mutex<()>,
}

struct Rates {
    total: Rate,
    /// Only hosts that were paid lately, so the total rate bounds their number.
    hosts: HashMap<IpAddr, Rate>,
}

/// Submits a transfer of 1,000 to an address. Only a node with a faucet key has this.
#[utoipa::path(
    post, path = "/v1/faucet", request_body = FaucetRequest,
    responses((status = 200, body = FaucetPayment), (status = "4XX", body = ApiError), (status = 503, body = ApiError)),
)]
pub(super) async fn pay(
    State(api): State<Arc<Api>>,
    Extension(Caller(caller)): Extension<Caller>,
    body: Body,
) -> Reply<FaucetPayment> {
    // A task of its own, so that a caller who hangs up cannot end a turn half-way.
    let payment = tokio::spawn(async move {
        let missing = || Refusal::new(ErrorCode::NoFaucet, "this node has no faucet");
        let faucet = api.faucet.as_ref().ok_or_else(missing)?;
        let FaucetRequest { address } = FaucetRequest::parse(&body.bytes)?;
        api.readiness(&api.replica.ask(|state| state.replica.status()).await?)?;
        faucet.rates.locked().take(caller, Instant::now())?;
        Ok(Json(faucet.send(&api, address).await?))
    });
    finish(payment).await?
}

impl Faucet {
    pub fn new(key: SigningKey, spec: &ChainSpec) -> anyhow::Result<Self> {
        let rates = Mutex::new(Rates::new(Instant::now()));
        Ok(Self { key, sealer: spec.sealer()?, rates, turn: tokio::sync::Mutex::new(()) })
    }

    /// The faucet keeps no count of its own. The mempool gives the first nonce that is free, so
    /// the next payment fills the gap that a dropped one leaves.
    async fn send(&self, api: &Api, to: Address) -> Result<FaucetPayment, ApiError> {
        let (_turn, me) = (self.turn.lock().await, Address(self.key.public_key()));
        let account = api.replica.ask(move |state| state.replica.account(&me));
        let (account, status) = tokio::try_join!(account, api.status())?;
        let fee = api.facts.spec.parameters.min_fee;
        let payments = account.next_nonce.next().steps_from(account.nonce);
        if account.balance.0 / payments < PAYMENT.0.saturating_add(fee.0) {
            return Err(ApiError::new(
                ErrorCode::FaucetEmpty,
                format!("the faucet is empty; pay {me} to refill it"),
            ));
        }
        let terms =
            Terms { nonce: account.next_nonce, fee, expiry: status.committed_time + LIFETIME };
        let time = status.sealing_time(Timestamp::now());
        let action = Action::Transfer { to, amount: PAYMENT, memo: Memo::default() };
        let (key, sealer) = (self.key.clone(), self.sealer.clone());
        let envelope =
            blocking(move || sealer.seal(&key, terms, &action, time, &mut rand::rng())).await?;
        Ok(FaucetPayment {
            id: api.replica.submit_one(envelope.bytes().clone()).await?,
            amount: PAYMENT,
        })
    }
}

impl Rates {
    fn new(now: Instant) -> Self {
        Self { total: Rate::new(TOTAL_PER_SECOND, TOTAL_BURST, now), hosts: HashMap::new() }
    }

    fn take(&mut self, caller: IpAddr, now: Instant) -> Result<(), Refusal> {
        self.hosts.retain(|_, rate| !rate.is_full(now));
        let host = self.hosts.entry(limit::host(caller));
        let host = host.or_insert_with(|| Rate::new(HOST_PER_SECOND, HOST_BURST, now));
        let retry_after = host.wait(1.0, now).max(self.total.wait(1.0, now));
        if !retry_after.is_zero() {
            let message = format!(
                "the faucet's rate limit is reached: a host gets {HOST_BURST} payments and then \
                 {HOST_PER_SECOND} a second; all together, {TOTAL_BURST} and then {TOTAL_PER_SECOND}"
            );
            return Err(Refusal {
                error: ApiError::new(ErrorCode::RateLimited, message),
                retry_after,
            });
        }
        host.take(1.0, now);
        self.total.take(1.0, now);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_host_cannot_use_up_the_faucet_and_many_together_are_limited_too() {
        let now = Instant::now();
        let mut rates = Rates::new(now);
        let mut paid = |host: u8, now| {
            (0..1000).filter(|_| rates.take([192, 0, 2, host].into(), now).is_ok()).count()
        };
        assert_eq!([1, 2, 3, 4, 5, 6].map(|host| paid(host, now)), [100, 100, 100, 100, 100, 0]);
        assert_eq!([1, 6].map(|host| paid(host, now + Duration::from_secs(1))), [2, 8]);
    }
}
