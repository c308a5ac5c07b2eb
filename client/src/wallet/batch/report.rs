//! What became of each row of a list.

use serde::Serialize;
use sotto_api::TxStatus;
use sotto_ledger::Envelope;
use sotto_types::TxId;

use super::list::Row;
use crate::{
    output::{self, escape},
    wallet::{show::standing, turn::Fate},
};

pub(super) struct Report<'a>(Vec<Line<'a>>);

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    row: &'a Row,
    /// A transaction's status, or `unsent` or `refused`.
    status: String,
    /// The same with its cause, for people.
    detail: String,
    id: Option<TxId>,
}

impl<'a> Report<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let unsent = |row| Line { row, status: "unsent".into(), detail: "unsent".into(), id: None };
        Self(rows.iter().map(unsent).collect())
    }

    pub fn paid_earlier(&mut self, row: usize, id: TxId) {
        self.0[row].set(TxStatus::Executed, "executed earlier", Some(id));
    }

    pub fn sent(&mut self, rows: &[usize], envelopes: &[Envelope]) {
        for (&row, envelope) in rows.iter().zip(envelopes) {
            self.0[row].set(TxStatus::Pending, TxStatus::Pending, Some(envelope.id()));
        }
    }

    pub fn ended(&mut self, rows: &[usize], fates: &[Fate]) {
        for (&row, fate) in rows.iter().zip(fates) {
            match fate.as_ref().map(|ending| &ending.transaction) {
                Ok(seen) => self.0[row].set(seen.status, standing(seen), Some(seen.id)),
                Err(refusal) => self.0[row].set("refused", refusal, None),
            }
        }
    }

    pub fn paid(&self) -> usize {
        let executed = TxStatus::Executed.to_string();
        self.0.iter().filter(|line| line.status == executed).count()
    }

    pub fn print(&self, json: bool) -> anyhow::Result<()> {
        let header = ["line", "status", "amount", "to", "id", "memo"].map(String::from);
        let cells = |Line { row, detail, id, .. }: &Line| {
            let id = id.map_or("-".into(), |id| id.to_string());
            let (line, amount, to) =
                (row.line.to_string(), row.amount.to_string(), row.to.to_string());
            [line, detail.clone(), amount, to, id, escape(row.memo.as_str())]
        };
        let table = output::table([header].into_iter().chain(self.0.iter().map(cells)));
        output::result(json, &self.0, table)
    }
}

impl Line<'_> {
    fn set(&mut self, status: impl ToString, detail: impl ToString, id: Option<TxId>) {
        (self.status, self.detail, self.id) = (status.to_string(), detail.to_string(), id);
    }
}
