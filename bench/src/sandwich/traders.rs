//! The traders. Each makes one swap, at a minimum set from the price that it sees.

use std::time::Duration;

use anyhow::bail;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use sotto_api::{Transaction, TxStatus};
use sotto_client::Client;
use sotto_ledger::{
    Account, Action, Address, Allocation, Amount, Asset, ChainSpec, Content, Envelope, Ledger,
    Reserves, Revealed, Sealer, Terms,
};
use sotto_types::{Nonce, Signer, SigningKey, Timestamp, ValidatorId};
use tokio::time::{Instant, sleep};

use super::both;
use crate::progress;

const FUNDS: Amount = Amount::tokens(50_000);
/// From 0.2% to 2% of the pool.
const TRADE_TOKENS: std::ops::RangeInclusive<u32> = 2000..=20_000;
const PATIENCE: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(10);

pub struct Traders {
    trades: Vec<Trade>,
    slippage_percent: Amount,
}

struct Trade {
    key: SigningKey,
    sell: Asset,
    amount: Amount,
}

/// What became of a trade.
pub struct Swap {
    envelope: Envelope,
    pub executed: bool,
    pub proposer: Option<ValidatorId>,
}

impl Traders {
    pub fn new(count: u32, slippage_percent: Amount, seed: u64) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let trade = |_| Trade {
            key: SigningKey::generate(rng),
            sell: if rng.random() { Asset::Token } else { Asset::Gold },
            amount: Amount::tokens(rng.random_range(TRADE_TOKENS)),
        };
        Self { trades: (0..count).map(trade).collect(), slippage_percent }
    }

    pub fn allocations(&self) -> Vec<Allocation> {
        self.trades.iter().map(|trade| both(Address(trade.key.public_key()), FUNDS)).collect()
    }

    /// One at a time, so that no trader's price is moved by another's swap.
    pub async fn trade(&self, client: &Client, spec: &ChainSpec) -> anyhow::Result<Vec<Swap>> {
        let bar = progress::bar(spec.backend.to_string(), self.trades.len() as u64);
        let (sealer, mut swaps) = (spec.sealer()?, Vec::new());
        for trade in bar.wrap_iter(self.trades.iter()) {
            swaps.push(self.swap(trade, client, &sealer, spec.parameters.min_fee).await?);
        }
        Ok(swaps)
    }

    /// The traders' accounts, had the swaps that were executed run with nothing between them.
    pub fn without_bot(&self, opening: &[Allocation], swaps: &[Swap]) -> Vec<Account> {
        let mut ledger = Ledger::new(opening);
        for (&Trade { sell, amount, .. }, swap) in self.trades.iter().zip(swaps) {
            let min_out = if swap.executed { Amount::ZERO } else { Amount(u64::MAX) };
            let content = Content::Action(Action::Swap { sell, amount, min_out });
            ledger.execute(vec![Revealed { content, ..Revealed::new(&swap.envelope, None) }]);
        }
        swaps.iter().map(|swap| ledger.account(&swap.envelope.sender())).collect()
    }

    async fn swap(
        &self,
        trade: &Trade,
        client: &Client,
        sealer: &Sealer,
        fee: Amount,
    ) -> anyhow::Result<Swap> {
        let (&Trade { ref key, sell, amount }, deadline) = (trade, Instant::now() + PATIENCE);
        let mut sent = None;
        while Instant::now() < deadline {
            let Some(envelope) = sent.take() else {
                let (status, pool) =
                    tokio::try_join!(client.status(), client.account(Address::POOL))?;
                let quote = Reserves::from(pool).quote(sell, amount);
                let action = Action::Swap {
                    sell,
                    amount,
                    min_out: quote.less_percent(self.slippage_percent),
                };
                let terms =
                    Terms { nonce: Nonce(0), fee, expiry: status.committed_time + PATIENCE };
                let time = status.sealing_time(Timestamp::now());
                let envelope = sealer.seal(key, terms, &action, time, &mut rand::rng());
                client.submit(&envelope).await?;
                sent = Some(envelope);
                continue;
            };
            match client.transaction(envelope.id()).await? {
                Some(Transaction { status, height: Some(height), outcome: Some(_), .. }) => {
                    let proposer =
                        client.block(height).await?.and_then(|block| block.summary.proposer);
                    return Ok(Swap { envelope, executed: status == TxStatus::Executed, proposer });
                }
                // A scheme with epochs lets a ciphertext expire, and it is then sealed again.
                Some(Transaction { status: TxStatus::Dropped, .. }) => {}
                _ => sent = Some(envelope),
            }
            sleep(POLL).await;
        }
        bail!("a swap was not executed within {} seconds", PATIENCE.as_secs())
    }
}
