//! The rows of a CSV file that a person saved.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, ensure};

const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= MAX_FILE_BYTES, "it is over the limit of {MAX_FILE_BYTES} bytes");
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The header and the other rows, without blank rows or the space around each cell.
pub fn parse(text: &str) -> anyhow::Result<(Row, Vec<Row>)> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut rows = Vec::new();
    // The reader's line numbers run one behind after a CRLF.
    for record in reader.from_reader(text.replace("\r\n", "\n").as_bytes()).records() {
        let record = record?;
        let mut cells: Vec<String> = record.iter().map(str::to_owned).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if !cells.is_empty() {
            rows.push(Row { line: record.position().map_or(0, csv::Position::line), cells });
        }
    }
    let mut rows = rows.into_iter();
    Ok((rows.next().context("it is empty")?, rows.collect()))
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// A longer row means that a comma in a number has split it in two.
    pub fn check_fits(&self, header: &Row) -> anyhow::Result<()> {
        let (line, found, most) = (self.line, self.cells.len(), header.cells.len());
        ensure!(found <= most, "line {line} has {found} cells, but the header has {most}");
        Ok(())
    }

    pub fn number(&self, column: usize) -> anyhow::Result<f64> {
        let cell = self.cell(column);
        let number = cell.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
        number.with_context(|| {
            format!(
                "line {}, column {}: {cell:?} is not a number such as 1234.5 (zero or more, with \
                 a point for decimals and no separators or units)",
                self.line,
                column + 1
            )
        })
    }
}
