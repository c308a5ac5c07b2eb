//! The results as CSV. Its columns are the JSON's fields, with their paths joined by dots.

use serde::Serialize;
use serde_json::{Value, json};

use crate::latency::{Results, Stage, drop_repeated};

/// Lists that would make a column of each item.
const LEFT_OUT: [&str; 5] = ["detail", "slices", "nodes", "runs", "summaries"];

type Row = Vec<(String, String)>;

/// Each with its file's name.
pub(super) fn all(results: &Results) -> anyhow::Result<[(&'static str, String); 3]> {
    Ok([
        ("summary.csv", sheet(&results.summaries)?),
        ("runs.csv", sheet(&results.runs)?),
        ("blocks.csv", blocks(results)?),
    ])
}

fn sheet(records: &[impl Serialize]) -> anyhow::Result<String> {
    let mut rows = Vec::new();
    for record in records {
        let mut row = Row::new();
        flatten(String::new(), &serde_json::to_value(record)?, &mut row);
        rows.push(row);
    }
    let mut columns: Vec<_> =
        ["source", "backend", "shares", "precompute", "validators", "rate"].into();
    columns.extend(rows.iter().flatten().map(|(column, _)| column.as_str()));
    drop_repeated(&mut columns);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(&columns)?;
    for row in &rows {
        let cell = |column: &&str| {
            row.iter().find(|(name, _)| name == column).map_or("", |(_, cell)| cell)
        };
        writer.write_record(columns.iter().map(cell))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// `run` counts the rows of `runs.csv` from 0.
fn blocks(results: &Results) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = ["source", "backend", "run", "height", "envelopes", "proposed_ms"];
    let stages = Stage::ALL.map(|stage| format!("{}_ms", text(&json!(stage))));
    writer.write_record(header.map(String::from).into_iter().chain(stages))?;
    for (run, record) in results.runs.iter().enumerate() {
        let (source, backend) = (record.scenario.source, &record.run.backend);
        for block in record.detail.iter().flat_map(|detail| &detail.blocks) {
            let stages = Stage::ALL.map(|stage| block.stages_ms.get(&stage));
            writer.serialize((
                source,
                backend,
                run,
                block.height,
                block.envelopes,
                block.proposed_ms,
                stages,
            ))?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn flatten(path: String, value: &Value, row: &mut Row) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(key, _)| !LEFT_OUT.contains(&key.as_str())) {
                flatten(
                    if path.is_empty() { key.clone() } else { format!("{path}.{key}") },
                    field,
                    row,
                );
            }
        }
        Value::Null => {}
        _ => row.push((path, text(value))),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" "),
        // A spreadsheet would take anything else for a formula.
        Value::String(words) if words.starts_with(char::is_alphanumeric) => words.clone(),
        Value::String(words) => format!("'{words}"),
        _ => value.to_string(),
    }
}
