//! Reporting a transaction, with the exit code that its fate deserves.

use sotto_api::{DropReason, Transaction, TxStatus};
use sotto_ledger::{Action, Amount, Asset};

use super::{Wallet, follow::Ending};
use crate::{
    Exit,
    output::{self, escape, note},
};

impl Wallet {
    pub(super) fn conclude(&self, ending: Ending) -> anyhow::Result<()> {
        if ending.transaction.id != ending.id {
            note(format!("{} was sped up. This is its other version:", ending.id));
        }
        output::result(self.json, &ending.transaction, describe(&ending.transaction))?;
        ending.verdict()
    }
}

impl Ending {
    pub fn verdict(&self) -> anyhow::Result<()> {
        let Transaction { id, status, outcome, reason, .. } = self.transaction;
        if self.timed_out {
            let trouble = self.trouble.as_ref().map(|error| format!(" ({error:#})"));
            return Err(Exit::TimedOut.because(format!(
                "timed out{}. The transaction may still execute; before you repeat it, run:\
                 \n  sotto wallet status {id}",
                trouble.unwrap_or_default()
            )));
        }
        match (status, reason) {
            (TxStatus::Pending | TxStatus::Committed | TxStatus::Executed, _) => Ok(()),
            (TxStatus::Failed, _) => Err(Exit::Failed.because(format!(
                "the transaction was included, but failed{}",
                outcome.map(|outcome| format!(": {outcome}")).unwrap_or_default()
            ))),
            (TxStatus::Dropped, Some(reason @ (DropReason::Expired | DropReason::NonceUsed))) => {
                let message = format!("the transaction was dropped ({reason}), and cannot execute");
                Err(Exit::Dropped.because(message))
            }
            (TxStatus::Dropped, _) => Err(Exit::Other.because(
                "this node has dropped the transaction; another may commit it until it expires",
            )),
        }
    }
}

pub(super) fn quantity(amount: Amount, asset: Asset) -> String {
    let plural = if asset == Asset::Token && amount != Amount::tokens(1) { "s" } else { "" };
    format!("{amount} {asset}{plural}")
}

/// The status, with its cause unless all is well.
pub(super) fn standing(transaction: &Transaction) -> String {
    match *transaction {
        Transaction { status: status @ TxStatus::Failed, outcome: Some(outcome), .. } => {
            format!("{status}: {outcome}")
        }
        Transaction { status, reason: Some(reason), .. } => format!("{status}: {reason}"),
        Transaction { status, .. } => status.to_string(),
    }
}

fn describe(transaction: &Transaction) -> String {
    let Transaction { id, envelope, height, action, bought, .. } = transaction;
    let mut rows = vec![("id", id.to_string()), ("status", standing(transaction))];
    rows.extend(height.map(|height| ("block", height.to_string())));
    rows.extend(envelope.as_ref().map(|sealed| ("from", sealed.sender.to_string())));
    match action {
        Some(Action::Transfer { to, amount, memo }) => {
            rows.extend([("to", to.to_string()), ("amount", amount.to_string())]);
            rows.extend((!memo.as_str().is_empty()).then(|| ("memo", escape(memo.as_str()))));
        }
        &Some(Action::Swap { sell, amount, min_out }) => {
            rows.push(("sell", quantity(amount, sell)));
            rows.push(("min out", quantity(min_out, sell.other())));
            rows.extend(bought.map(|bought| ("bought", quantity(bought, sell.other()))));
        }
        None => {}
    }
    if let Some(sealed) = envelope {
        rows.extend([("fee", sealed.fee.to_string()), ("nonce", sealed.nonce.to_string())]);
    }
    output::fields(rows)
}
