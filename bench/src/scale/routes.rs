//! Timing the API. Each route has a caller of its own, so that a stall of the node counts against
//! all of them, and not only against the one whose turn it is.

use std::{ops::Range, time::Duration};

use anyhow::{Context, ensure};
use futures::{FutureExt, future::try_join_all};
use indicatif::ProgressBar;
use sotto_api::Transaction;
use sotto_client::{Client, ClientError};
use sotto_ledger::Address;
use sotto_types::{Height, Nonce, TxId};
use tokio::time::sleep;

use super::timings::Timings;
use crate::{load::Transfers, progress};

/// Between two requests of a caller. Random, so that none keeps step with the blocks.
const PAUSE: Range<Duration> = Duration::ZERO..Duration::from_millis(100);
/// With the wallet's requests, within the 100 payments that a faucet makes to a host at once.
const FAUCET_SAMPLES: u32 = 50;
const SAMPLED_BLOCKS: usize = 200;

const READS: [&str; 18] = [
    "GET /v1/status",
    "GET /v1/chain",
    "GET /v1/health",
    "GET /v1/ready",
    "GET /v1/accounts/{address}",
    "GET /v1/accounts/{address}/transactions",
    "GET /v1/accounts/{address}/transactions?limit=100",
    "GET /v1/transactions/{id}",
    "GET /v1/blocks?before={height}",
    "GET /v1/blocks?before={height}&limit=100",
    "GET /v1/blocks/{height}",
    "GET /v1/blocks/{height}?limit=100",
    "GET /v1/mempool",
    "GET /v1/proposals",
    "GET /v1/evidence",
    "GET /metrics",
    "GET /openapi.json",
    "GET /",
];

/// A transaction of the chain's history.
struct Subject {
    id: TxId,
    sender: Address,
    height: Height,
}

impl Subject {
    fn path(&self, route: &str) -> String {
        (route.trim_start_matches("GET /"))
            .replace("{address}", &self.sender.to_string())
            .replace("{id}", &self.id.to_string())
            .replace("{height}", &self.height.to_string())
    }
}

/// Submissions come from the first sender of `transfers`, who must not have sent before.
pub(super) async fn time(
    client: &Client,
    transfers: &Transfers,
    samples: u32,
    timings: &mut Timings,
) -> anyhow::Result<()> {
    let subjects = subjects(client).await?;
    ensure!(!subjects.is_empty(), "no block holds a transfer");
    let any = &|| &subjects[rand::random_range(..subjects.len())];
    let seal = |nonce: u32| transfers.seal(0, Nonce(nonce.into()), transfers.now());
    let envelopes: Vec<_> = (0..samples).map(seal).collect();

    let bar = &progress::bar("API routes", 0);
    let read = |route| {
        call(route, samples, bar, async move |_| client.text(&any().path(route)).await)
            .boxed_local()
    };
    let subscribe = async |_| client.events().await;
    let submit = async |sample: u32| client.submit(&envelopes[sample as usize]).await;
    let ask = async |_| client.faucet(any().sender).await;
    let callers = READS.into_iter().map(read).chain([
        call("GET /v1/events, until subscribed", samples, bar, subscribe).boxed_local(),
        call("POST /v1/transactions", samples, bar, submit).boxed_local(),
        call("POST /v1/faucet", samples.min(FAUCET_SAMPLES), bar, ask).boxed_local(),
    ]);
    try_join_all(callers).await?.into_iter().for_each(|route| timings.append(route));
    Ok(())
}

async fn call<T>(
    route: &'static str,
    samples: u32,
    bar: &ProgressBar,
    request: impl AsyncFn(u32) -> Result<T, ClientError>,
) -> anyhow::Result<Timings> {
    let mut timings = Timings::default();
    bar.inc_length(samples.into());
    for sample in 0..samples {
        sleep(rand::random_range(PAUSE)).await;
        timings.time(route, request(sample)).await?;
        bar.inc(1);
    }
    Ok(timings)
}

/// The transactions of blocks from all over the chain, so a full block counts for more.
async fn subjects(client: &Client) -> anyhow::Result<Vec<Subject>> {
    let top = client.status().await?.executed_height.0;
    let subject = |Transaction { id, envelope, height, .. }| {
        Some(Subject { id, sender: envelope?.sender, height: height? })
    };
    let mut subjects = Vec::new();
    for height in (1..=top).rev().step_by(top as usize / SAMPLED_BLOCKS + 1).map(Height) {
        let block = client.block(height).await?.context("an executed block is missing")?;
        subjects.extend(block.transactions.into_iter().filter_map(subject));
    }
    Ok(subjects)
}
