//! Turning real stakes into the small integer weights of a genesis.

use std::path::Path;

use anyhow::{Context, ensure};
use sotto_types::{Weight, Weights};

use crate::sheet;

/// Each unit of weight is a decryption share to compute and send, so precision is costly.
const MAX_MEAN_WEIGHT: usize = 8;
const GOOD_ENOUGH_ERROR: f64 = 0.02;

/// Positive stakes. Those of a CSV file are sorted, largest first.
#[derive(Debug, PartialEq)]
pub struct Stakes(pub(crate) Vec<f64>);

#[derive(Debug)]
pub struct Rounded {
    pub weights: Weights,
    /// The most by which any coalition's share of the weight differs from its share of the stake.
    pub error: f64,
}

impl Stakes {
    /// Reads the `stake` column of a CSV file.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let stakes = sheet::read_text(path).and_then(|text| Self::from_csv(&text));
        stakes.with_context(|| format!("cannot read stakes from {}", path.display()))
    }

    fn from_csv(text: &str) -> anyhow::Result<Self> {
        let (header, rows) = sheet::parse(text)?;
        let named = |column: &usize| header.cell(*column).eq_ignore_ascii_case("stake");
        let [column] = (0..header.cells.len()).filter(named).collect::<Vec<_>>()[..] else {
            anyhow::bail!(
                "line {} must be a header, separated by commas, with one column named \"stake\"",
                header.line
            );
        };
        let mut stakes = Vec::new();
        for row in rows {
            row.check_fits(&header)?;
            ensure!(
                !row.cells.iter().any(|cell| cell.eq_ignore_ascii_case("total")),
                "line {} is a total, not a validator: remove it",
                row.line
            );
            stakes.push(row.number(column)?);
        }
        stakes.retain(|&stake| stake > 0.0);
        stakes.sort_by(|a, b| b.total_cmp(a));
        ensure!(stakes.iter().sum::<f64>().is_finite(), "the stakes are too large to add up");
        Ok(Self(stakes))
    }

    /// Weights for the first `validators` stakes: the smallest that are good enough, or else
    /// the closest within the limit.
    pub fn round(&self, validators: usize) -> anyhow::Result<Rounded> {
        let mut best = Rounded { weights: Weights::equal(validators)?, error: f64::INFINITY };
        let stakes = self.0.get(..validators).with_context(|| {
            format!("{validators} validators are wanted, but only {} have a stake", self.0.len())
        })?;
        let mut weights = vec![1; validators];
        for _ in validators..=validators * MAX_MEAN_WEIGHT {
            let error = rounding_error(stakes, &weights);
            if error < best.error {
                let weights = Weights::new(weights.iter().copied().map(Weight).collect())?;
                best = Rounded { weights, error };
            }
            if error <= GOOD_ENOUGH_ERROR {
                break;
            }
            // Sainte-Laguë's method, which favours neither large nor small stakes.
            let claim = |index: usize| stakes[index] / (f64::from(weights[index]) + 0.5);
            let next = (0..validators).min_by(|&a, &b| claim(b).total_cmp(&claim(a)));
            weights[next.expect("a committee is never empty")] += 1;
        }
        Ok(best)
    }
}

/// The total variation distance between the two distributions.
fn rounding_error(stakes: &[f64], weights: &[u32]) -> f64 {
    let (all_stake, all_weight): (f64, u32) = (stakes.iter().sum(), weights.iter().sum());
    let excess = |(stake, &weight): (&f64, &u32)| {
        (f64::from(weight) / f64::from(all_weight) - stake / all_stake).max(0.0)
    };
    stakes.iter().zip(weights).map(excess).sum()
}
