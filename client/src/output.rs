//! What commands print: the result on stdout, and everything else on stderr.

use std::{
    fmt::Display,
    io::{self, Write},
};

use comfy_table::{CellAlignment, Row, Table, presets};
use serde::Serialize;

/// Prints a command's result: `value` under `--json`, and otherwise `text`.
pub fn result(json: bool, value: &impl Serialize, text: impl Display) -> anyhow::Result<()> {
    let text = if json { serde_json::to_string_pretty(value)? } else { text.to_string() };
    match writeln!(io::stdout(), "{text}") {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// Prints progress or a warning. Unlike `eprintln!`, it survives a terminal that has gone.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Makes text that someone else wrote safe for a terminal: nothing in it can move the cursor,
/// start a line or reverse the writing direction.
pub fn escape(text: &str) -> String {
    text.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\"")
}

/// Columns without borders.
pub fn table(rows: impl IntoIterator<Item: Into<Row>>) -> String {
    columns(rows).trim_fmt()
}

/// A column of labels, then columns that are aligned to the right.
pub fn figures(rows: impl IntoIterator<Item: Into<Row>>) -> String {
    let mut table = columns(rows);
    table.column_iter_mut().skip(1).for_each(|c| c.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

/// One named value on each line.
pub fn fields<'a>(rows: impl IntoIterator<Item = (&'a str, String)>) -> String {
    table(rows.into_iter().map(|(name, value)| [name.to_owned(), value]))
}

fn columns(rows: impl IntoIterator<Item: Into<Row>>) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table
}

#[cfg(test)]
mod tests {
    #[test]
    fn escaping_disarms_control_characters_and_keeps_the_rest() {
        let escaped = super::escape("it's \"café\" 日本\x1b[2J\r\n\u{9b}\u{202e}");
        assert_eq!(escaped, r#"it's "café" 日本\u{1b}[2J\r\n\u{9b}\u{202e}"#);
    }
}
