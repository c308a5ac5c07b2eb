//! Money for the load's senders, on a chain whose genesis has none for them.
//!
//! Their keys are made for the occasion and never stored, so what is left over is lost. No more is
//! asked for than the fees need, with a margin.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use sotto_api::Submission;
use sotto_client::{Client, Exit, output::note};
use sotto_ledger::{Address, Amount, ChainSpec, Sealer};
use sotto_types::Nonce;
use tokio::time::{sleep, timeout};

use super::Load;
use crate::load::{Clock, MAX_SENDERS, Senders, Transfers};

/// Each account pays this many others, so three rounds reach every sender.
const FAN_OUT: usize = 32;
const PAYERS_AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(600);

pub(super) struct Treasury {
    client: Client,
    sealer: Sealer,
    fee: Amount,
    clock: Clock,
    /// It has one sender.
    own: Transfers,
}

impl Treasury {
    pub fn new(client: Client, spec: &ChainSpec, clock: Clock) -> anyhow::Result<Self> {
        let (sealer, fee) = (spec.sealer()?, spec.parameters.min_fee);
        let own = Transfers::new(Senders::generate(1), sealer.clone(), fee, clock.clone());
        Ok(Self { client, sealer, fee, clock, own })
    }

    /// Gets the money for every run: from the faucet if there is one, and else from the user.
    pub async fn fill(
        &self,
        loads: &[Load],
        repeats: u32,
        faucet: Option<&Client>,
    ) -> anyhow::Result<()> {
        let for_run = |&load| self.needs(load)[0].saturating_add(self.fee.0);
        let needed = loads.iter().map(for_run).fold(0, u64::saturating_add);
        let (needed, address) =
            (Amount(needed.saturating_mul(repeats.into())), self.own.address(0));
        if faucet.is_none() {
            note(format!(
                "No node has a faucet. To pay the load's fees, run this within ten minutes:\n  \
                 sotto wallet send --rpc {} --from NAME --to {address} --amount {needed}",
                self.client.rpc()
            ));
        }
        self.patiently("the load's fees were not paid", async {
            let mut asked = Amount::ZERO;
            loop {
                let balance = self.client.account(address).await?.balance;
                if balance >= needed {
                    return Ok(());
                }
                if let Some(faucet) = faucet.filter(|_| balance >= asked) {
                    let payment = faucet.faucet(address).await?.amount;
                    asked = Amount(balance.0.saturating_add(payment.0));
                }
                sleep(POLL).await;
            }
        })
        .await
    }

    /// New senders, who can pay for `load`.
    pub async fn fund_senders(&self, load: Load) -> anyhow::Result<Transfers> {
        let needs = self.needs(load);
        let senders = Senders::generate(needs.len() as u64);
        let transfers = Transfers::new(senders, self.sealer.clone(), self.fee, self.clock.clone());
        let payment = |payee: usize| (transfers.address(payee), Amount(needs[payee]));
        self.patiently("the load's senders were not funded", async {
            self.pay(&self.own, 0, vec![payment(0)]).await?;
            // In order, so each payer's own payer has been started before it.
            let payers = (0..needs.len()).take_while(|payer| FAN_OUT * payer + 1 < needs.len());
            let payments = payers.map(|payer| {
                let payees = (FAN_OUT * payer + 1..needs.len()).take(FAN_OUT);
                self.pay(&transfers, payer, payees.map(payment).collect())
            });
            stream::iter(payments).buffered(PAYERS_AT_ONCE).try_collect::<()>().await
        })
        .await?;
        // Those who paid others have used nonces, so the load is left to the rest.
        Ok(transfers.without_first((needs.len() - 1).div_ceil(FAN_OUT)))
    }

    /// For each account, what it needs for itself and for those that it pays.
    fn needs(&self, load: Load) -> Vec<u64> {
        // Enough that each has a turn every five seconds.
        let senders = (5 * u64::from(load.rate)).min(load.slots());
        let accounts = (senders + senders.div_ceil(FAN_OUT as u64 - 1) + 1).min(MAX_SENDERS);
        let turns = 2 * load.slots().div_ceil(accounts) + 2;
        let each = turns.saturating_mul(self.fee.0.saturating_add(Transfers::AMOUNT.0));
        let mut needs = vec![each; accounts as usize];
        for payee in (1..needs.len()).rev() {
            let (payer, cost) = ((payee - 1) / FAN_OUT, needs[payee].saturating_add(self.fee.0));
            needs[payer] = needs[payer].saturating_add(cost);
        }
        needs
    }

    /// Waits for the payer's own money, and returns once every payment has been executed.
    async fn pay(
        &self,
        transfers: &Transfers,
        payer: usize,
        payments: Vec<(Address, Amount)>,
    ) -> anyhow::Result<()> {
        let address = transfers.address(payer);
        let first = self.client.account(address).await?.nonce;
        loop {
            let account = self.client.account(address).await?;
            if account.nonce.steps_from(first) >= payments.len() as u64 {
                return Ok(());
            }
            // Whatever the node does not hold has been refused or has expired, or is new.
            let unsent = (first.0..).zip(&payments).filter(|(n, _)| *n >= account.next_nonce.0);
            let seal =
                |(nonce, &payment)| transfers.pay(payer, Nonce(nonce), payment, transfers.now());
            if account.balance > Amount::ZERO {
                let all: Vec<_> = unsent.map(|payment| Submission::from(&seal(payment))).collect();
                if !all.is_empty()
                    && let Err(error) = self.client.submit_all(&all).await
                    && !error.code().is_some_and(|code| code.is_push_back())
                {
                    return Err(error.into());
                }
            }
            sleep(POLL).await;
        }
    }

    async fn patiently(
        &self,
        failure: &str,
        work: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<()> {
        let late = |_| format!("{failure} at {} within {PATIENCE:?}", self.client.rpc());
        timeout(PATIENCE, work).await.map_err(late).map_err(|why| Exit::TimedOut.because(why))?
    }
}
