//! Making a chain of a given size, through its API, as fast as it takes transfers.

use std::{env, fmt, num::NonZero, ops::Range, time::Duration};

use anyhow::ensure;
use futures::{StreamExt, TryStreamExt, stream};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sotto_api::{ErrorCode, Submission};
use sotto_client::{Client, Exit, output::note};
use sotto_deploy::{ScratchChain, Topology};
use sotto_ledger::Allocation;
use sotto_types::{Digest, Nonce};
use tokio::time::{Instant, sleep};

use crate::{
    load::{Crowd, MAX_SENDERS, Senders, Transfers},
    progress,
};

const REQUEST_TRANSFERS: u64 = 512;
/// Enough to keep the node busy while the next request is sealed.
const REQUESTS_AT_ONCE: usize = 3;
const RETRY: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Size {
    /// Besides the senders, the faucets and the pool.
    pub accounts: u64,
    pub transactions: u64,
}

impl Size {
    pub const NEW: Self = Self { accounts: 0, transactions: 0 };

    /// Even a new chain's transfers need someone to pay.
    pub fn crowd(self) -> Crowd {
        Crowd(NonZero::new(self.accounts).unwrap_or(NonZero::<u64>::MIN))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NEW => write!(f, "a new chain"),
            Self { accounts, transactions } => {
                write!(f, "a chain of {accounts} accounts and {transactions} transfers")
            }
        }
    }
}

/// The senders of the load under which a chain is timed. They have no part in its history.
pub(super) fn idle_senders() -> Senders {
    Senders::from_seed(Digest::default(), MAX_SENDERS)
}

/// Transfers pay the accounts in turn, and the genesis funds those that they do not reach. The
/// chain is left stopped.
pub(super) async fn grow(topology: &Topology, size: Size) -> anyhow::Result<ScratchChain> {
    note(format!("Making {size}"));
    let (senders, crowd) = (Senders::generate(size.transactions), size.crowd());
    let unreached = (size.transactions..size.accounts).map(|number| crowd.member(number));
    let mut accounts = [senders.allocations(), idle_senders().allocations()].concat();
    accounts.extend(unreached.map(|address| Allocation::new(address, Transfers::AMOUNT)));
    let mut chain = ScratchChain::create(&env::current_exe()?, topology, accounts).await?;
    let transfers = senders.transfers(&chain.spec)?;
    if transfers.are_perishable() {
        return Err(Exit::Usage.because(format!(
            "the ciphertexts of {} expire too soon for this benchmark: choose another --backend",
            topology.backend
        )));
    }
    chain.start().await?;

    let client = chain.cluster.nodes[0].client.clone();
    let bar = progress::bar("growing", size.transactions);
    let send = async |first: u64| {
        let numbers = first..size.transactions.min(first + REQUEST_TRANSFERS);
        let (transfers, count) = (transfers.clone(), numbers.end - first);
        let sealed = tokio::task::spawn_blocking(move || seal(&transfers, crowd, numbers)).await?;
        hand_in(&client, sealed).await.map(|()| bar.inc(count))
    };
    let firsts = stream::iter((0..size.transactions).step_by(REQUEST_TRANSFERS as usize));
    let sent: anyhow::Result<()> = firsts.map(send).buffered(REQUESTS_AT_ONCE).try_collect().await;
    chain.cluster.check_alive().and(sent)?;

    let validator = &mut chain.cluster.nodes[0];
    // Committing takes an envelope out of the mempool a moment before its block shows.
    let drained = validator.until("empty its mempool", |now| now.mempool_envelopes == 0).await?;
    validator
        .until("execute all", |now| {
            now.committed_time > drained.time && now.executed_height == now.committed_height
        })
        .await?;
    chain.cluster.stop().await;
    Ok(chain)
}

fn seal(transfers: &Transfers, crowd: Crowd, numbers: Range<u64>) -> Vec<Submission> {
    let (senders, now) = (transfers.senders() as u64, transfers.now());
    let seal = |number: u64| {
        let (sender, nonce) = ((number % senders) as usize, Nonce(number / senders));
        let payment = (crowd.member(number), Transfers::AMOUNT);
        Submission::from(&transfers.pay(sender, nonce, payment, now))
    };
    numbers.into_par_iter().map(seal).collect()
}

/// Returns once the node has taken them all, however often it pushes back.
async fn hand_in(client: &Client, mut waiting: Vec<Submission>) -> anyhow::Result<()> {
    let mut deadline = Instant::now() + PATIENCE;
    loop {
        match client.submit_all(&waiting).await {
            Err(error) if error.code().is_some_and(ErrorCode::is_push_back) => {}
            verdicts => {
                for (submission, verdict) in std::mem::take(&mut waiting).into_iter().zip(verdicts?)
                {
                    match verdict.into_result() {
                        Ok(_) => deadline = Instant::now() + PATIENCE,
                        Err(error) if error.code.is_push_back() => waiting.push(submission),
                        Err(error) => anyhow::bail!("a transfer was refused: {}", error.message),
                    }
                }
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        ensure!(Instant::now() < deadline, "the node took no transfer for {PATIENCE:?}");
        sleep(RETRY).await;
    }
}
