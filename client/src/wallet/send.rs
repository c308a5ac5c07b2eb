//! `sotto wallet send`.
//!
//! One command uses one nonce, whatever the node says, so no answer can make it pay twice. No
//! request depends on the recipient or the amount.

use std::time::Duration;

use anyhow::Context;
use sotto_api::{DropReason, ErrorCode, Status};
use sotto_crypto::BatchTime;
use sotto_ledger::{Action, Address, Amount, Envelope, Sealer, Terms};
use sotto_types::{Nonce, Signer, SigningKey, Timestamp};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Wallet,
    args::Transfer,
    follow::{Ending, Follower, Goal},
    outbox::Outbox,
    prompt,
};
use crate::{ClientError, Exit, output::note};

const RETRY: Duration = Duration::from_millis(250);

/// A transfer that has its nonce, and the outbox's lock to keep it.
struct Draft {
    key: SigningKey,
    sealer: Sealer,
    action: Action,
    terms: Terms,
    outbox: Outbox,
    status: Status,
}

impl Wallet {
    pub(super) async fn send(&self, transfer: Transfer) -> anyhow::Result<()> {
        let to = self.resolve(&transfer.to)?;
        let (name, locked) = self.own_key(&transfer.from)?;
        let key = locked.unlock(&prompt::password(&name)?)?;
        let deadline = transfer.patience.deadline();

        let draft = timeout_at(deadline, self.draft(key, to, &transfer)).await;
        let draft = draft
            .map_err(|_| Exit::TimedOut.because("timed out before the transfer was sent"))??;
        note(format!("sending    {} to {to}", transfer.amount));
        let goal = if transfer.no_wait { Goal::Accepted } else { Goal::Settled };
        self.conclude(self.dispatch(draft, goal, deadline).await?)
    }

    async fn dispatch(
        &self,
        mut draft: Draft,
        goal: Goal,
        deadline: Instant,
    ) -> anyhow::Result<Ending> {
        loop {
            let envelope = draft.seal();
            let is_perishable = envelope.terms().expiry < draft.terms.expiry;
            let accepted = self.deliver(&envelope, deadline).await?;
            if let Err(error) = draft.outbox.add(&envelope) {
                // The transfer is on its way, and an exit code must not say otherwise.
                note(format!("warning: {error:#}"));
            }
            let follower = Follower::of_own(&self.client, envelope, accepted);
            if !is_perishable {
                drop(draft);
                return Ok(follower.follow(goal, deadline).await);
            }

            // Some schemes' ciphertexts last for moments. The lock keeps the nonce for another try.
            if goal == Goal::Accepted {
                note(
                    "warning: this chain's envelopes expire within moments, and with --no-wait \
                      none is sealed again",
                );
            }
            let ending = follower.follow(goal, deadline).await;
            if ending.transaction.reason != Some(DropReason::Expired) {
                return Ok(ending);
            }
            match timeout_at(deadline, self.client.status()).await {
                Ok(Ok(status)) if status.committed_time < draft.terms.expiry => {
                    draft.status = status
                }
                _ => return Ok(ending),
            }
            note("expired    unopened, so it is sealed again");
        }
    }

    async fn draft(
        &self,
        key: SigningKey,
        to: Address,
        transfer: &Transfer,
    ) -> anyhow::Result<Draft> {
        let spec = self.trusted_chain().await?;
        if !spec.backend.backend().conceals() {
            note(format!(
                "warning: this chain's backend, {}, hides nothing: anyone can read this transfer \
                 while it is pending",
                spec.backend
            ));
        }
        let sealer = spec.sealer()?;
        let sender = Address(key.public_key());
        let fee = transfer.fee.unwrap_or(spec.parameters.min_fee);

        let mut outbox = Outbox::lock(&self.home, sealer.chain, sender).await?;
        let (status, account) =
            tokio::try_join!(self.client.status(), self.client.account(sender))?;
        if Amount::total([transfer.amount, fee]).is_none_or(|cost| cost > account.balance) {
            note(format!(
                "warning: the balance is {}, less than the amount and the fee of {fee}",
                account.balance
            ));
        }
        outbox.prune(account.nonce, status.committed_time);
        let nonce = self.first_free_nonce(&outbox, account.next_nonce).await?;

        // The latest block of a chain that has just resumed may be days old.
        let expiry =
            status.committed_time.max(Timestamp::now()) + Duration::from_secs(transfer.expires_in);
        let memo = transfer.memo.clone().unwrap_or_default();
        let action = Action::Transfer { to, amount: transfer.amount, memo };
        Ok(Draft { key, sealer, action, terms: Terms { nonce, fee, expiry }, outbox, status })
    }

    /// Steps over the wallet's earlier envelopes that the node lacks, and hands them to it.
    async fn first_free_nonce(&self, outbox: &Outbox, mut nonce: Nonce) -> anyhow::Result<Nonce> {
        while let Some(earlier) = outbox.get(nonce) {
            match self.client.submit(earlier).await.map_err(|error| (error.code(), error)) {
                Ok(()) | Err((Some(ErrorCode::NonceUsed | ErrorCode::FeeTooLow), _)) => {
                    nonce = nonce.next();
                }
                Err((Some(ErrorCode::Expired), _)) => break,
                Err((Some(code), _)) if code.is_push_back() => sleep(RETRY).await,
                Err((_, error)) => {
                    let id = earlier.id();
                    return Err(error).context(format!("the earlier transfer {id} must go first"));
                }
            }
        }
        Ok(nonce)
    }

    /// Whether the node said that it holds `envelope`. After `false` it may, or may later take it;
    /// an error is a refusal for good.
    async fn deliver(&self, envelope: &Envelope, deadline: Instant) -> Result<bool, ClientError> {
        let is_final = |code: ErrorCode| {
            !code.is_push_back() && !matches!(code, ErrorCode::Internal | ErrorCode::Expired)
        };
        match timeout_at(deadline, self.client.submit(envelope)).await {
            Ok(Err(refusal)) if refusal.code().is_some_and(is_final) => Err(refusal),
            reply => Ok(matches!(reply, Ok(Ok(())))),
        }
    }
}

impl Draft {
    fn seal(&self) -> Envelope {
        let Status { committed_time, last_batch_time, .. } = self.status;
        let time = BatchTime { block: committed_time, last_batch: last_batch_time };
        let expiry = self.terms.expiry.min(self.sealer.encryptor.expiry(time));
        let terms = Terms { expiry, ..self.terms };
        self.sealer.seal(&self.key, terms, &self.action, time, &mut rand::rng())
    }
}
