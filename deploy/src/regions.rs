//! Round-trip times between regions, from which a local chain takes its link delays.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::sheet;

/// Where the demo and the benchmarks put their validators.
pub const FOUR_REGIONS: [&str; 4] = ["us-east-1", "us-west-2", "eu-central-1", "ap-northeast-1"];
/// The built-in region without any delay.
pub const LOCAL: &str = "local";
const MAX_RTT_MS: f64 = 10_000.0;

/// Round trips in milliseconds, by the lower-case names of their two ends.
#[derive(Debug, Default, PartialEq)]
pub struct RttTable(BTreeMap<(String, String), f64>);

/// The regions that nodes take in turn, and the round trips between them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Geography {
    regions: Vec<String>,
    rtt_us: Vec<Vec<u64>>,
}

#[derive(Deserialize)]
struct CloudPing {
    data: BTreeMap<String, BTreeMap<String, Option<f64>>>,
}

impl RttTable {
    /// Median round trips between AWS regions in July 2025, as measured by cloudping.co, rounded
    /// to 5 ms.
    pub fn built_in() -> Self {
        Self::from_csv(include_str!("regions.csv")).expect("the built-in table is well formed")
    }

    /// Reads `{"data": {FROM: {TO: ms}}}` from a `.json` file, and a CSV matrix from any other.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let is_json = path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("json"));
        let parse = if is_json { Self::from_json } else { Self::from_csv };
        let table = sheet::read_text(path).and_then(|text| parse(&text)).and_then(|table| {
            ensure!(!table.0.is_empty(), "it holds none");
            Ok(table)
        });
        table.with_context(|| format!("cannot read round trips from {}", path.display()))
    }

    fn from_json(text: &str) -> anyhow::Result<Self> {
        let file: CloudPing = serde_json::from_str(text)
            .context(r#"it is not of the form {"data": {FROM: {TO: milliseconds}}}"#)?;
        let mut table = Self::default();
        for (from, row) in &file.data {
            for (to, ms) in row.iter().filter_map(|(to, ms)| Some((to, (*ms)?))) {
                table.insert(from, to, ms)?;
            }
        }
        Ok(table)
    }

    fn from_csv(text: &str) -> anyhow::Result<Self> {
        let (header, rows) = sheet::parse(text)?;
        ensure!(
            header.cells.len() > 1,
            "line {} must be a header, separated by commas: a corner cell, then the regions",
            header.line
        );
        let mut table = Self::default();
        for row in rows {
            row.check_fits(&header)?;
            let from = row.cell(0);
            ensure!(
                header.cells[1..].iter().any(|to| fold(to) == fold(from)),
                "line {} starts with {from:?}, which is not one of the header's regions",
                row.line
            );
            for column in (1..row.cells.len()).filter(|&column| !row.cell(column).is_empty()) {
                let inserted = table.insert(from, header.cell(column), row.number(column)?);
                inserted.with_context(|| format!("line {}", row.line))?;
            }
        }
        Ok(table)
    }

    fn insert(&mut self, from: &str, to: &str, ms: f64) -> anyhow::Result<()> {
        for name in [from, to] {
            let plain = |c: char| c.is_alphanumeric() || " -_.()".contains(c);
            ensure!(!name.is_empty() && name.chars().all(plain), "{name:?} cannot name a region");
        }
        ensure!(
            (0.0..=MAX_RTT_MS).contains(&ms),
            "{from} to {to} is {ms} ms; a round trip is 0 to {MAX_RTT_MS} ms"
        );
        let earlier = self.0.insert((fold(from), fold(to)), ms);
        ensure!(earlier.is_none_or(|earlier| earlier == ms), "{from} to {to} has two values");
        Ok(())
    }

    pub fn regions(&self) -> BTreeSet<&str> {
        self.0.keys().flat_map(|(from, to)| [from.as_str(), to]).collect()
    }

    /// The part of the table that nodes in `regions` need.
    pub fn select(&self, regions: &[impl AsRef<str>]) -> anyhow::Result<Geography> {
        ensure!(!regions.is_empty(), "no region is given");
        let regions: Vec<String> = regions.iter().map(|name| fold(name.as_ref())).collect();
        let known = self.regions();
        if let Some(unknown) = regions.iter().find(|name| !known.contains(name.as_str())) {
            let mut nearest = Vec::from_iter(known);
            nearest.sort_by_key(|name| strsim::damerau_levenshtein(name, unknown));
            nearest.truncate(3);
            bail!("there is no region {unknown:?}; the nearest names are {}", nearest.join(", "));
        }
        let row = |from| regions.iter().map(|to| self.rtt_us(from, to)).collect();
        let rtt_us = regions.iter().map(|from| row(from)).collect::<anyhow::Result<_>>()?;
        Ok(Geography { regions, rtt_us })
    }

    /// Half a matrix is enough, and the diagonal may be left out.
    fn rtt_us(&self, from: &str, to: &str) -> anyhow::Result<u64> {
        let get = |from: &str, to: &str| self.0.get(&(from.to_owned(), to.to_owned())).copied();
        let ms = get(from, to).or_else(|| get(to, from)).or((from == to).then_some(0.0));
        let ms = ms.with_context(|| format!("no round trip is given between {from} and {to}"))?;
        Ok((ms * 1000.0).round() as u64)
    }
}

impl Geography {
    /// One region, with no delay.
    pub fn local() -> Self {
        Self { regions: vec![LOCAL.into()], rtt_us: vec![vec![0]] }
    }

    pub fn regions(&self) -> &[String] {
        &self.regions
    }

    pub fn region_of(&self, node: usize) -> &str {
        &self.regions[node % self.regions.len()]
    }

    /// The one-way delay between two nodes.
    pub fn delay(&self, from: usize, to: usize) -> std::time::Duration {
        let count = self.regions.len();
        std::time::Duration::from_micros(self.rtt_us[from % count][to % count] / 2)
    }

    pub fn longest_rtt_ms(&self) -> u32 {
        (self.rtt_us.iter().flatten().max().unwrap_or(&0) / 1000) as u32
    }
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
