//! `sotto wallet send-many`: the transfers of a CSV file, each paid at most once.

mod journal;
mod list;
mod report;

use anyhow::{Context, ensure};
use journal::{Journal, Payment};
use list::Row;
use report::Report;
use sotto_ledger::{Amount, Envelope, Terms};

use super::{
    Wallet,
    args::{Offer, SendMany},
    follow::{Follower, Watch, follow_all},
    turn::{Draft, Fate, Payer},
};
use crate::{
    Exit,
    output::{escape, note},
};

/// Half of what a node queues for one sender, which leaves room for the key's other commands.
const GROUP: usize = 128;
/// Ciphertexts that expire within moments must be sealed and checked within them.
const PERISHABLE_GROUP: usize = 8;

struct Run<'a> {
    wallet: &'a Wallet,
    args: &'a SendMany,
    payer: &'a Payer,
    rows: &'a [Row],
    journal: Journal,
    report: Report<'a>,
}

impl Wallet {
    pub(super) async fn send_many(&self, args: SendMany) -> anyhow::Result<()> {
        let unusable = |cause: anyhow::Error| {
            let file = escape(&args.file.to_string_lossy());
            Exit::Usage.because(format!("cannot use {file}, so nothing was sent: {cause:#}"))
        };
        let rows = list::read(&args.file, |account| self.resolve(account)).map_err(unusable)?;
        let total = total(&rows).map_err(unusable)?;
        note(format!("checked    {} transfers, of {total} in all", rows.len()));
        let report = Report::new(&rows);
        let Some(from) = args.from.as_ref().filter(|_| !args.check) else {
            return report.print(self.json);
        };

        let payer = &self.payer(from).await?;
        let chain = self.nodes.connect().await?.id();
        let label = args.label.as_deref().unwrap_or_default();
        let journal = Journal::open(&self.home, chain, payer, label, &rows)?;
        let mut run = Run { wallet: self, args: &args, payer, rows: &rows, journal, report };
        run.check_overlap()?;
        let result = run.pay().await;
        run.report.print(self.json)?;
        result.with_context(|| {
            format!(
                "{} of {} rows are paid. The same command pays the rest, and none twice",
                run.report.paid(),
                rows.len()
            )
        })
    }
}

impl Run<'_> {
    /// A new list that repeats rows may be a corrected one, or next month's. Only its author knows.
    fn check_overlap(&self) -> anyhow::Result<()> {
        let repeated = self.rows.len() - self.unsent().len();
        if repeated == 0 || self.journal.knows_list() || self.args.resume {
            return Ok(());
        }
        Err(Exit::Usage.because(format!(
            "{repeated} of these {} rows were sent before, as part of another list, so nothing was \
             sent. Add --resume to pay only the others, or a new --label to pay them all",
            self.rows.len()
        )))
    }

    async fn pay(&mut self) -> anyhow::Result<()> {
        self.settle_earlier_run().await?;
        let unsent = self.unsent();
        if unsent.len() < self.rows.len() {
            let paid = self.rows.len() - unsent.len();
            note(format!(
                "skipping   {paid} rows that are paid; a new --label would pay them again"
            ));
        }
        let (mut rest, mut offer) = (&unsent[..], self.args.offer);
        while !rest.is_empty() {
            rest = &rest[self.pay_group(rest, &mut offer).await?..];
            note(format!("paid       {} of {}", self.report.paid(), self.rows.len()));
        }
        Ok(())
    }

    /// Learns the fate of what an interrupted run has sent. Nothing new is sent before that.
    async fn settle_earlier_run(&mut self) -> anyhow::Result<()> {
        let mut open = Vec::new();
        for row in 0..self.rows.len() {
            match self.journal.payment(row) {
                Some(Payment::Paid(id)) => self.report.paid_earlier(row, *id),
                Some(Payment::Sent(envelope)) => open.push((row, Envelope::clone(envelope))),
                None => {}
            }
        }
        open.sort_by_key(|(_, envelope)| envelope.terms().nonce);
        let (rows, envelopes): (Vec<_>, Vec<_>) = open.into_iter().unzip();
        if rows.is_empty() {
            return Ok(());
        }
        note(format!("waiting    for {} rows that an earlier run sent", rows.len()));
        let follow = |envelope| Ok(Follower::of_own(self.wallet, envelope, false));
        let fates = follow_all(envelopes.into_iter().map(follow), self.watch()).await;
        self.record(&rows, &fates)?;
        fates.iter().flatten().filter(|ending| ending.timed_out).try_for_each(|open| open.verdict())
    }

    /// Pays some of `unsent`, from its start, and says how many. The first group fixes the fee.
    async fn pay_group(&mut self, unsent: &[usize], offer: &mut Offer) -> anyhow::Result<usize> {
        let watch = self.watch();
        let turn = self.wallet.turn(self.payer, watch.deadline).await?;
        let terms = turn.next_terms(*offer, watch.deadline).await?;
        offer.fee = Some(terms.fee);
        self.check_funds(unsent, terms.fee, turn.view.account.balance)?;

        let size = if turn.is_perishable() { PERISHABLE_GROUP } else { GROUP };
        let group = &unsent[..size.min(unsent.len())];
        let draft = |(place, &row): (u64, &usize)| Draft {
            action: self.rows[row].action(),
            terms: Terms { nonce: terms.nonce.plus(place), ..terms },
        };
        let drafts: Vec<_> = (0..).zip(group).map(draft).collect();
        let record = |first: usize, envelopes: &[Envelope]| {
            self.journal.record_sent(&group[first..], envelopes)?;
            self.report.sent(&group[first..], envelopes);
            Ok(())
        };
        let fates = turn.dispatch(&drafts, watch, record).await?;
        self.record(group, &fates)?;
        for (&row, fate) in group.iter().zip(fates) {
            let verdict = fate.map_err(Into::into).and_then(|ending| ending.verdict());
            verdict.with_context(|| format!("line {}", self.rows[row].line))?;
        }
        Ok(group.len())
    }

    fn check_funds(&self, unsent: &[usize], fee: Amount, balance: Amount) -> anyhow::Result<()> {
        let cost = Amount::total(unsent.iter().flat_map(|&row| [self.rows[row].amount, fee]));
        let cost = cost.context("the amounts and fees add up to more than any balance")?;
        let count = unsent.len();
        ensure!(
            cost <= balance,
            "{count} rows and their fees take {cost}; the balance is {balance}"
        );
        Ok(())
    }

    fn record(&mut self, rows: &[usize], fates: &[Fate]) -> anyhow::Result<()> {
        self.report.ended(rows, fates);
        self.journal.record_fates(rows, fates)
    }

    fn unsent(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&row| self.journal.payment(row).is_none()).collect()
    }

    fn watch(&self) -> Watch {
        Watch { shows_stages: false, ..Watch::until_settled(self.args.patience.deadline()) }
    }
}

fn total(rows: &[Row]) -> anyhow::Result<Amount> {
    Amount::total(rows.iter().map(|row| row.amount))
        .context("its amounts add up to more than any balance")
}
