//! Turning real stakes into the small integer weights of a genesis.

use std::{fmt, iter::successors, path::Path};

use anyhow::{Context, ensure};
use serde::Serialize;
use sotto_types::{MAX_TOTAL_WEIGHT, Weight, Weights};

use crate::sheet;

/// Each unit of weight is a decryption share to compute and send, so precision is costly.
const MAX_MEAN_WEIGHT: usize = 8;
const GOOD_ENOUGH_ERROR: f64 = 0.02;
const THIRD: f64 = 1.0 / 3.0;

/// Positive stakes. Those of a CSV file are sorted, largest first.
#[derive(Debug, PartialEq)]
pub struct Stakes(pub(crate) Vec<f64>);

#[derive(Debug)]
pub struct Rounded {
    pub weights: Weights,
    pub error: RoundingError,
}

/// Worst cases, as shares of the whole stake.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct RoundingError {
    /// The most by which any coalition's share of the weight differs from its share of the stake.
    #[serde(rename = "rounding_error")]
    pub any_coalition: f64,
    /// How far short of a third of the stake a coalition can be, and have a third of the weight.
    #[serde(rename = "one_third_error")]
    pub one_third: f64,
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

    /// Weights for the first `validators` stakes, which add up to `total`. With no total, the
    /// smallest that are good enough, or else the closest within the limit.
    pub fn round(&self, validators: usize, total: Option<Weight>) -> anyhow::Result<Rounded> {
        let least = Weights::equal(validators)?.total();
        let stakes = self.0.get(..validators).with_context(|| {
            format!("{validators} validators are wanted, but only {} have a stake", self.0.len())
        })?;
        let total = total.unwrap_or_else(|| smallest_good_total(stakes));
        ensure!(
            (least..=MAX_TOTAL_WEIGHT).contains(&total),
            "the total weight must be from {least}, one for each validator, to \
             {MAX_TOTAL_WEIGHT}, not {total}"
        );
        let each = apportionments(stakes).nth((total.0 - least.0) as usize);
        let each = each.expect("they never end");
        let any_coalition = rounding_error(stakes, &each);
        let weights = Weights::new(each.into_iter().map(Weight).collect())?;
        let error = RoundingError { any_coalition, one_third: one_third_error(stakes, &weights) };
        Ok(Rounded { weights, error })
    }
}

/// The weights that `--stakes` and `--total-weight` ask for. With no file, the stakes are equal.
pub fn weigh(
    validators: usize,
    stakes: Option<&Path>,
    total: Option<Weight>,
) -> anyhow::Result<Rounded> {
    let equal = || Ok(Stakes(vec![1.0; Weights::equal(validators)?.validators()]));
    stakes.map_or_else(equal, Stakes::read)?.round(validators, total)
}

impl fmt::Display for RoundingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "at most {:.2}% of the stake for any coalition, and {:.2}% in the one-third bound: a \
             third of the weight takes at least {:.2}%",
            100.0 * self.any_coalition,
            100.0 * self.one_third,
            100.0 * (THIRD - self.one_third),
        )
    }
}

/// The weights for each total in turn, from one each. By Sainte-Laguë's method, which favours
/// neither large nor small stakes.
fn apportionments(stakes: &[f64]) -> impl Iterator<Item = Vec<u32>> {
    successors(Some(vec![1; stakes.len()]), |weights| {
        let claim = |index: usize| stakes[index] / (f64::from(weights[index]) + 0.5);
        let next = (0..stakes.len()).min_by(|&a, &b| claim(b).total_cmp(&claim(a)))?;
        let mut weights = weights.clone();
        weights[next] += 1;
        Some(weights)
    })
}

fn smallest_good_total(stakes: &[f64]) -> Weight {
    let candidates = apportionments(stakes).take(stakes.len() * (MAX_MEAN_WEIGHT - 1) + 1);
    let rated = candidates.map(|weights| {
        (rounding_error(stakes, &weights).max(GOOD_ENOUGH_ERROR), Weight(weights.iter().sum()))
    });
    rated.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, total)| total).unwrap_or_default()
}

/// Finds the least stake that has more weight than the protocol tolerates: a knapsack problem.
fn one_third_error(stakes: &[f64], weights: &Weights) -> f64 {
    let fatal = weights.tolerated().0 as usize + 1;
    // For each weight, the least stake that has at least that much.
    let mut cheapest = vec![f64::INFINITY; fatal + 1];
    cheapest[0] = 0.0;
    for (stake, (_, weight)) in stakes.iter().zip(weights.iter()) {
        for wanted in (1..=fatal).rev() {
            let with_it = cheapest[wanted.saturating_sub(weight.0 as usize)] + stake;
            cheapest[wanted] = cheapest[wanted].min(with_it);
        }
    }
    (THIRD - cheapest[fatal] / stakes.iter().sum::<f64>()).max(0.0)
}

/// The total variation distance between the two distributions.
fn rounding_error(stakes: &[f64], weights: &[u32]) -> f64 {
    let (all_stake, all_weight): (f64, u32) = (stakes.iter().sum(), weights.iter().sum());
    let excess = |(stake, &weight): (&f64, &u32)| {
        (f64::from(weight) / f64::from(all_weight) - stake / all_stake).max(0.0)
    };
    stakes.iter().zip(weights).map(excess).sum()
}
