//! `sotto wallet history`.

use std::time::{Duration, UNIX_EPOCH};

use sotto_api::{ActivityQuery, PastTransaction, Transaction};
use sotto_ledger::{Action, Address, Asset};
use sotto_types::Timestamp;

use super::{
    Wallet,
    args::History,
    show::{quantity, standing},
};
use crate::output::{self, escape, note};

/// The end of the year 9999, after which RFC 3339 has no dates.
const LAST_DATE: Duration = Duration::from_secs(253_402_300_799);

impl Wallet {
    pub(super) async fn history(&self, args: History) -> anyhow::Result<()> {
        let address = self.resolve(&args.account)?;
        let page = ActivityQuery { from: args.page, limit: Some(args.limit.into()) };
        self.nodes.connect().await?;
        let activity = self.nodes.ask(async |node| node.activity(address, page).await).await?;
        if activity.transactions.is_empty() && !self.json {
            note("There are no transactions.");
            return Ok(());
        }

        let keys = self.readable_keys()?;
        let name = |address: Address| match keys.iter().find(|(_, key)| key.address == address) {
            Some((name, _)) => name.to_string(),
            None => address.to_string(),
        };
        let entries = activity.transactions.iter().map(|past| entry(past, address, name));
        output::result(self.json, &activity, entries.collect::<Vec<_>>().join("\n\n"))?;
        if let Some(next) = activity.next.filter(|_| !self.json) {
            note(format!("\nFor older ones, add --page {next}"));
        }
        Ok(())
    }
}

/// Whole ids and addresses are too wide for a table, and shortened ones can be imitated.
fn entry(past: &PastTransaction, owner: Address, name: impl Fn(Address) -> String) -> String {
    let Transaction { id, envelope, height, action, bought, .. } = &past.transaction;
    let sender = envelope.as_ref().map_or(owner, |sealed| sealed.sender);
    let what = match *action {
        Some(Action::Transfer { to, amount, .. }) if sender == owner => {
            format!("{} to {}", quantity(amount, Asset::Token), name(to))
        }
        Some(Action::Transfer { amount, .. }) => {
            format!("{} from {}", quantity(amount, Asset::Token), name(sender))
        }
        Some(Action::Swap { sell, amount, min_out }) => {
            let (bound, out) = bought.map_or(("at least ", min_out), |bought| ("", bought));
            format!("swap of {} for {bound}{}", quantity(amount, sell), quantity(out, sell.other()))
        }
        None => "no readable action".into(),
    };
    let mut facts = vec![standing(&past.transaction)];
    facts.extend(height.map(|height| format!("block {height}")));
    facts.extend(envelope.iter().filter(|_| sender == owner).map(|own| format!("fee {}", own.fee)));

    let mut text = format!("{}  {what}\n  {}\n  id {id}", date(past.time), facts.join(", "));
    if let Some(Action::Transfer { memo, .. }) = action
        && !memo.as_str().is_empty()
    {
        text += &format!("\n  memo {}", escape(memo.as_str()));
    }
    text
}

fn date(time: Timestamp) -> String {
    let since_epoch = time.since(Timestamp(0)).min(LAST_DATE);
    humantime::format_rfc3339_seconds(UNIX_EPOCH + since_epoch).to_string()
}
