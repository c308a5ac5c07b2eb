//! The report as one HTML page, which needs no other file and runs no script.

use std::fmt::Write;

use super::{canvas::Plot, settings_file};
use crate::latency::{Labels, Results, check, table};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 900px;
  margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums;
  display: block; overflow-x: auto }
th, td { padding: .3em .7em; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; padding-left: 0 }
figure { margin: 2.5em 0 }
svg { max-width: 100%; height: auto }
figcaption, li { color: #444; font-size: 14px }
pre { background: #f4f4f4; padding: 1em; overflow-x: auto }
</style>
"#;

pub(super) fn page(results: &Results, plots: &[Plot]) -> anyhow::Result<String> {
    let mut html = String::from(HEAD);
    let title = format!("Sotto's latency, {}", results.source);
    html += &(element("title", &title) + &element("h1", &title));
    html += &element("p", &Labels::of(results).common(&[]));
    html += &grid(&table::rows(results));
    let notes: String = results.notes().iter().map(|note| element("li", note)).collect();
    writeln!(html, "<ul>\n{notes}</ul>")?;
    if !results.check.is_empty() {
        html += &(element("h2", "The simulation against real processes")
            + &grid(&check::rows(results)));
    }
    for Plot { svg, caption } in plots {
        writeln!(html, "<figure>\n{svg}{}</figure>", element("figcaption", caption))?;
    }
    for (number, experiment) in (1..).zip(&results.experiments) {
        html += &element("h2", &format!("Experiment {number}"));
        html += &element("p", &experiment.to_string());
        let mut command = format!("sotto bench latency experiment-{number}/settings.toml");
        if !experiment.settings.contains_key("backends") {
            command += " --rpc URL,..";
        } else if experiment.settings.contains_key("simulate") {
            command += " --costs results.json";
        }
        html +=
            &element("p", "To repeat it, run this in the report's folder. The settings follow.");
        html += &(element("pre", &command) + &element("pre", &settings_file(experiment)?));
    }
    Ok(html + "</html>\n")
}

/// The first row is the header.
fn grid(rows: &[Vec<String>]) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        let cells = cells.iter().map(|cell| element(if index == 0 { "th" } else { "td" }, cell));
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    format!("<table>\n{}</table>\n", rows.iter().enumerate().map(row).collect::<String>())
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", text.replace('&', "&amp;").replace('<', "&lt;"))
}
