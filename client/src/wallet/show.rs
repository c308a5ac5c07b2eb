//! Reporting a transaction, with the exit code that its fate deserves.

use sotto_api::{DropReason, Transaction, TxStatus};
use sotto_ledger::Action;

use super::{Wallet, follow::Ending};
use crate::{
    Exit,
    output::{self, escape},
};

impl Wallet {
    pub(super) fn conclude(&self, ending: Ending) -> anyhow::Result<()> {
        let Ending { transaction, timed_out, trouble } = ending;
        output::result(self.json, &transaction, describe(&transaction))?;
        let Transaction { id, status, outcome, reason, .. } = transaction;
        if timed_out {
            let trouble = trouble.map(|error| format!(" ({error})")).unwrap_or_default();
            return Err(Exit::TimedOut.because(format!(
                "timed out{trouble}. The transaction may still execute; before you repeat it, run:\
                 \n  sotto wallet status {id}"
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

fn describe(transaction: &Transaction) -> String {
    let Transaction { id, status, envelope, height, outcome, action, reason, .. } = transaction;
    let status = match (outcome, reason) {
        (Some(outcome), _) if *status == TxStatus::Failed => format!("{status}: {outcome}"),
        (_, Some(reason)) => format!("{status}: {reason}"),
        _ => status.to_string(),
    };
    let mut rows = vec![("id", id.to_string()), ("status", status)];
    rows.extend(height.map(|height| ("block", height.to_string())));
    rows.extend(envelope.as_ref().map(|sealed| ("from", sealed.sender.to_string())));
    if let Some(Action::Transfer { to, amount, memo }) = action {
        rows.extend([("to", to.to_string()), ("amount", amount.to_string())]);
        rows.extend((!memo.as_str().is_empty()).then(|| ("memo", escape(memo.as_str()))));
    }
    if let Some(sealed) = envelope {
        rows.extend([("fee", sealed.fee.to_string()), ("nonce", sealed.nonce.to_string())]);
    }
    output::fields(rows)
}
