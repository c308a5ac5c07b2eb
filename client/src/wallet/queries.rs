//! The commands that need a node but no password.

use std::time::Duration;

use anyhow::Context;
use sotto_api::{DropReason, ErrorCode};
use sotto_ledger::{Amount, Asset};
use sotto_types::TxId;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Wallet,
    args::{AccountRef, Patience},
    follow::{Ending, Follower, Watch},
    show::quantity,
};
use crate::{
    Exit,
    output::{self, escape},
};

const RETRY: Duration = Duration::from_millis(200);

impl Wallet {
    pub(super) async fn balance(&self, account: &AccountRef) -> anyhow::Result<()> {
        let address = self.resolve(account)?;
        self.nodes.connect().await?;
        let account = self.nodes.ask(async |node| node.account(address).await).await?;
        let mut held = vec![quantity(account.balance, Asset::Token)];
        held.extend((account.gold > Amount::ZERO).then(|| quantity(account.gold, Asset::Gold)));
        output::result(self.json, &account, held.join("\n"))
    }

    pub(super) async fn faucet(&self, to: &AccountRef, patience: Patience) -> anyhow::Result<()> {
        let (address, deadline) = (self.resolve(to)?, patience.deadline());
        let ask = async || {
            self.nodes.connect().await?;
            // One node only: a request that seems to fail may have been paid.
            let node = self.nodes.ask(async |node| Ok(node.clone())).await?;
            loop {
                match node.faucet(address).await {
                    // A rate limit is the faucet's answer, not a passing condition.
                    Err(error) if error.code().is_some_and(is_passing) => sleep(RETRY).await,
                    payment => return anyhow::Ok(payment?),
                }
            }
        };
        loop {
            let payment = (timeout_at(deadline, ask()).await).map_err(|_| {
                Exit::TimedOut.because("timed out waiting for the faucet to answer")
            })??;
            let ending =
                Follower::new(self, payment.id).follow(Watch::until_settled(deadline)).await;
            // Some schemes' ciphertexts last for moments, and the faucet seals only once.
            if ending.transaction.reason != Some(DropReason::Expired) {
                return self.conclude(ending);
            }
            output::note("expired    unopened, so the faucet is asked again");
        }
    }

    pub(super) async fn transaction_status(
        &self,
        id: TxId,
        wait: Option<Patience>,
    ) -> anyhow::Result<()> {
        self.nodes.connect().await?;
        let unknown = || format!("{} knows no transaction {id}", self.nodes.rpc());
        let Some(patience) = wait else {
            let transaction = self.look_up(id).await?.with_context(unknown)?;
            return self.conclude(Ending { id, transaction, timed_out: false, trouble: None });
        };
        let deadline = patience.deadline();
        // Gossip may yet bring it.
        while self.look_up(id).await?.is_none() {
            if Instant::now() > deadline {
                return Err(Exit::TimedOut.because(format!("timed out: {}", unknown())));
            }
            sleep(RETRY).await;
        }
        self.conclude(Follower::new(self, id).follow(Watch::until_settled(deadline)).await)
    }

    pub(super) async fn node_status(&self) -> anyhow::Result<()> {
        self.nodes.connect().await?;
        let status = self.nodes.ask(async |node| node.status().await).await?;
        let connected = status.peers.iter().filter(|peer| peer.connected).count();
        let role = status.validator.map_or("follower".into(), |id| format!("validator {id}"));
        let rows = [
            ("node", format!("{} ({role})", self.nodes.rpc())),
            ("chain", status.chain_id.to_string()),
            ("backend", escape(&status.backend)),
            ("ready", if status.ready { "yes" } else { "no" }.into()),
            ("committed", format!("block {}", status.committed_height)),
            ("executed", format!("block {}", status.executed_height)),
            ("state root", status.state_root.to_string()),
            ("mempool", format!("{} envelopes", status.mempool_envelopes)),
            ("least fee", status.min_fee.to_string()),
            ("peers", format!("{connected} of {} connected", status.peers.len())),
        ];
        output::result(self.json, &status, output::fields(rows))
    }
}

fn is_passing(code: ErrorCode) -> bool {
    code.is_push_back() && code != ErrorCode::RateLimited
}
