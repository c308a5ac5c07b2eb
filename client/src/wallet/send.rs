//! `sotto wallet send` and `sotto wallet swap`, which differ only in their action.

use anyhow::ensure;
use sotto_api::Submission;
use sotto_ledger::{Action, Amount, Asset};

use super::{
    Wallet,
    args::{Sending, Swap, Transfer},
    show::quantity,
    turn::{Draft, View},
};
use crate::output::{self, note};

/// A swap that gets this many percent less than the pool's price deserves a warning.
const STEEP_IMPACT: Amount = Amount::tokens(5);

impl Wallet {
    pub(super) async fn send(&self, transfer: Transfer) -> anyhow::Result<()> {
        let Transfer { to, amount, memo, sending } = transfer;
        let to = self.resolve(&to)?;
        let action = |_: &View| {
            note(format!("sending    {amount} to {to}"));
            Ok(Action::Transfer { to, amount, memo: memo.unwrap_or_default() })
        };
        self.perform(sending, action).await
    }

    pub(super) async fn swap(&self, swap: Swap) -> anyhow::Result<()> {
        let Swap { sell, amount, min_out, slippage, sending } = swap;
        let action = |view: &View| {
            let quote = view.reserves.quote(sell, amount);
            let min_out = min_out.unwrap_or(quote.less_percent(slippage));
            let (sold, bought) = (quantity(amount, sell), quantity(quote, sell.other()));
            ensure!(quote > Amount::ZERO, "the pool pays nothing for {sold}");
            ensure!(quote >= min_out, "the pool pays {bought} for {sold}, less than --min-out");
            // A constant-product pool pays less than its price by the share of it that is taken.
            let held = match sell {
                Asset::Token => view.reserves.gold,
                Asset::Gold => view.reserves.tokens,
            };
            if Amount(held.0 - quote.0) < held.less_percent(STEEP_IMPACT) {
                note(format!(
                    "warning: so large a swap gets over {STEEP_IMPACT}% less than the pool's price"
                ));
            }
            note(format!("swapping   {sold} for about {bought}, and at least {min_out}"));
            Ok(Action::Swap { sell, amount, min_out })
        };
        self.perform(sending, action).await
    }

    /// `action` cannot make a request, so the node cannot tell which command this is.
    async fn perform(
        &self,
        sending: Sending,
        action: impl FnOnce(&View) -> anyhow::Result<Action>,
    ) -> anyhow::Result<()> {
        let payer = self.payer(&sending.from).await?;
        let watch = sending.waiting.watch();
        let turn = self.turn(&payer, watch.deadline).await?;
        let terms = turn.next_terms(sending.offer, watch.deadline).await?;
        let draft = Draft { action: action(&turn.view)?, terms };
        warn_if_uncovered(&draft, &turn.view);
        if sending.print_envelope {
            let envelope = turn.seal(&draft);
            note(format!("sealed     {}, and not sent", envelope.id()));
            if turn.is_perishable() {
                note("warning: this chain's envelopes expire within moments");
            }
            return output::result(true, &Submission::from(&envelope), "");
        }
        self.conclude(turn.dispatch_one(draft, watch, |_| Ok(())).await?)
    }
}

/// Only a warning, since a payment may be on its way.
fn warn_if_uncovered(draft: &Draft, view: &View) {
    let (tokens, gold) = match draft.action {
        Action::Swap { sell: Asset::Gold, amount, .. } => (Amount::ZERO, amount),
        Action::Swap { amount, .. } | Action::Transfer { amount, .. } => (amount, Amount::ZERO),
    };
    let (account, fee) = (view.account, draft.terms.fee);
    if Amount::total([tokens, fee]).is_none_or(|cost| cost > account.balance) {
        let balance = account.balance;
        note(format!("warning: the balance of {balance} does not cover this and its fee of {fee}"));
    }
    if gold > account.gold {
        note(format!("warning: the account has only {}", quantity(account.gold, Asset::Gold)));
    }
}
