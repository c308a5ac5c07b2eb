//! `sotto wallet speed-up` and `sotto wallet cancel`.
//!
//! Both send another envelope with the nonce and expiry of the first, and a higher fee. Those terms
//! come from the outbox: a node that chose them could name any fee, or another transaction's nonce.

use anyhow::{Context, bail};
use sotto_api::{DropReason, ErrorCode};
use sotto_ledger::{Action, Address, Amount, Envelope, Memo, Terms};
use sotto_types::TxId;

use super::{
    Wallet,
    args::{AccountRef, Replacement},
    fee::outbid,
    outbox::Outbox,
    turn::Draft,
};
use crate::{ClientError, Exit, output::note};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    SpeedUp,
    /// Spends the nonce on a transfer of nothing to oneself.
    Cancel,
}

impl Wallet {
    pub(super) async fn replace(&self, args: Replacement, change: Change) -> anyhow::Result<()> {
        let id = args.id;
        let too_late = || format!("it is too late to change {id}; see `sotto wallet status {id}`");
        let payer = self.payer(&AccountRef::Address(self.pending_sender(id).await?)).await?;
        let watch = args.waiting.watch();
        let turn = self.turn(&payer, watch.deadline).await?;
        let entry = turn.outbox.find(&self.versions(id)?).with_context(too_late)?;

        let old = entry.envelope.terms();
        let fee = match args.fee {
            Some(fee) if fee <= old.fee => {
                return Err(Exit::Usage.because(format!("--fee must be above {}", old.fee)));
            }
            Some(fee) => fee,
            None => outbid(old.fee).max(turn.view.fees.suggested),
        };
        let (verb, action) = match change {
            Change::SpeedUp => ("raising", payer.veil.reveal(entry.envelope.id(), &entry.action)?),
            Change::Cancel => ("cancelling", nothing_to(payer.address)),
        };
        note(format!("{verb:<10} {id}, with a fee of {fee} in place of {}", old.fee));
        let ahead = old.nonce.steps_from(turn.view.account.nonce);
        if ahead > 0 {
            note(format!("warning: it waits for {ahead} earlier from this key, whatever its fee"));
        }

        let record = |new: &Envelope| match change {
            Change::SpeedUp => self.add_version(id, new.id()),
            Change::Cancel => Ok(()),
        };
        let draft = Draft { action, terms: Terms { fee, ..old } };
        let ending = turn.dispatch_one(draft, watch, record).await.map_err(|error| match error
            .downcast_ref()
            .and_then(ClientError::code)
        {
            Some(ErrorCode::NonceUsed) => error.context(too_late()),
            _ => error,
        })?;
        if change == Change::Cancel && ending.transaction.reason == Some(DropReason::NonceUsed) {
            return self.conclude(ending).context(too_late());
        }
        self.conclude(ending)
    }

    /// Which of the wallet's keys sent `id`, if that has no place in a block yet.
    async fn pending_sender(&self, id: TxId) -> anyhow::Result<Address> {
        let chain = self.nodes.connect().await?.id();
        if let Some(height) = self.look_up(id).await?.and_then(|seen| seen.height) {
            bail!("it is too late to change {id}: it is in block {height}");
        }
        let ids = self.versions(id)?;
        for (_, key) in self.readable_keys()? {
            if Outbox::holds(&self.home, chain, key.address, &ids)? {
                return Ok(key.address);
            }
        }
        bail!(
            "{id} is not pending from {}: it was sent from another folder, has been cancelled, or \
             has expired",
            self.home.display()
        )
    }
}

fn nothing_to(to: Address) -> Action {
    Action::Transfer { to, amount: Amount::ZERO, memo: Memo::default() }
}
