//! Reading a list of transfers from a CSV file.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use serde::Serialize;
use sotto_ledger::{Action, Address, Amount, Memo};

use crate::{output::escape, wallet::args::AccountRef};

const MAX_ROWS: usize = 10_000;
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_MISTAKES_SHOWN: usize = 20;
const HEADER: &str = "the first row must name the columns, between commas: to,amount,memo";

#[derive(Serialize)]
pub(super) struct Row {
    pub line: usize,
    pub to: Address,
    pub amount: Amount,
    pub memo: Memo,
}

/// Where each field is in a row.
struct Columns {
    to: usize,
    amount: usize,
    memo: Option<usize>,
    count: usize,
}

impl Row {
    pub fn action(&self) -> Action {
        Action::Transfer { to: self.to, amount: self.amount, memo: self.memo.clone() }
    }
}

/// Gives every row, or else names the mistakes.
pub(super) fn read(
    path: &Path,
    resolve: impl Fn(&AccountRef) -> anyhow::Result<Address>,
) -> anyhow::Result<Vec<Row>> {
    let records = records(&text(path)?)?;
    let [(line, header), records @ ..] = &records[..] else { bail!("it is empty; {HEADER}") };
    let columns = Columns::of(header).with_context(|| format!("line {line}"))?;
    ensure!(!records.is_empty(), "it has no transfers");

    let (mut rows, mut mistakes) = (Vec::new(), Vec::new());
    for (line, record) in records {
        match columns.row(*line, record, &resolve) {
            Ok(row) => rows.push(row),
            Err(mistake) => mistakes.push(format!("\n  line {line}: {mistake:#}")),
        }
    }
    let (count, shown) = (mistakes.len(), &mistakes[..mistakes.len().min(MAX_MISTAKES_SHOWN)]);
    ensure!(count == 0, "mistakes in {count} of its {} rows:{}", records.len(), shown.concat());
    Ok(rows)
}

fn text(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is over the limit of {MAX_FILE_BYTES} bytes");
    let text = String::from_utf8(bytes).context("it is not UTF-8; save it as \"CSV UTF-8\"")?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// The records that are not blank, each with its line.
fn records(text: &str) -> anyhow::Result<Vec<(usize, StringRecord)>> {
    let mut reader = ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(Trim::All);
    let mut records = Vec::new();
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record?;
        let start = record.position().context("a record has no position")?;
        // A position is that of the empty lines before its record.
        let empty = text.as_bytes()[start.byte() as usize..].iter().take_while(|&&b| b == b'\n');
        let line = start.line() as usize + empty.count();
        if record.iter().any(|field| !field.is_empty()) {
            ensure!(records.len() <= MAX_ROWS, "it is over the limit of {MAX_ROWS} transfers");
            records.push((line, record));
        }
    }
    Ok(records)
}

impl Columns {
    fn of(header: &StringRecord) -> anyhow::Result<Self> {
        let (mut to, mut amount, mut memo) = (None, None, None);
        for (index, name) in header.iter().enumerate() {
            let column = match name.to_lowercase().as_str() {
                "to" => &mut to,
                "amount" => &mut amount,
                "memo" => &mut memo,
                "" => continue,
                // Whatever it says, such as the asset, would be ignored.
                _ => bail!("{} is no column; {HEADER}", quoted(name)),
            };
            ensure!(column.replace(index).is_none(), "two columns are named {}", quoted(name));
        }
        let missing = |name| anyhow!("there is no column \"{name}\"; {HEADER}");
        let (to, amount) =
            (to.ok_or_else(|| missing("to"))?, amount.ok_or_else(|| missing("amount"))?);
        Ok(Self { to, amount, memo, count: header.len() })
    }

    fn row(
        &self,
        line: usize,
        record: &StringRecord,
        resolve: impl Fn(&AccountRef) -> anyhow::Result<Address>,
    ) -> anyhow::Result<Row> {
        // A comma in an amount moves its last digits into the next column.
        ensure!(
            record.len() == self.count,
            "it has {} fields and the first row has {}. Amounts take no commas, a memo with one \
             needs quotes, and an empty memo keeps its comma",
            record.len(),
            self.count
        );
        for (index, field) in record.iter().enumerate() {
            let is_named = [Some(self.to), Some(self.amount), self.memo].contains(&Some(index));
            ensure!(is_named || field.is_empty(), "{} is in a column with no name", quoted(field));
            // It would swallow the rows after it.
            ensure!(
                !field.contains('\n'),
                "a field runs over several lines: is a quote left open?"
            );
        }
        let (to, amount) = (&record[self.to], &record[self.amount]);
        let account = to.parse().map_err(|cause| anyhow!("to {}: {cause}", quoted(to)))?;
        Ok(Row {
            line,
            to: resolve(&account)?,
            amount: amount.parse().with_context(|| format!("amount {}", quoted(amount)))?,
            memo: self.memo.map_or("", |index| &record[index]).parse()?,
        })
    }
}

fn quoted(field: &str) -> String {
    format!("\"{}\"", escape(&format!("{field:.80}")))
}
