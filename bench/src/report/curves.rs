//! The plots that have a line for each variant.

use plotters::prelude::*;

use super::canvas::{COLOURS, Draw, Frame, Mark, Plot, axes};
use crate::latency::{Estimate, Labels, Results, Summary, scenario::Dimension};

pub(super) const PLOTS: [(&str, Draw); 5] = [
    ("latency-throughput", |results| against_throughput(results, false)),
    ("submit-latency-throughput", |results| against_throughput(results, true)),
    ("latency-distribution", distribution),
    ("overhead-block-size", |results| overhead(results, false)),
    ("overhead-committee-size", |results| overhead(results, true)),
];
const HEIGHT: u32 = 380;

struct Curves<'a> {
    title: &'a str,
    caption: &'static str,
    x_name: &'a str,
    y_name: &'a str,
    /// The dimensions that change along a line.
    along: &'a [Dimension],
    /// Whether each point was a run of its own, rather than one of many along a curve.
    is_sweep: bool,
    points: &'a dyn Fn(&Summary) -> Vec<(f64, Estimate)>,
}

struct Series<'a> {
    name: String,
    summaries: Vec<&'a Summary>,
    /// With whether a run behind it was saturated.
    points: Vec<(f64, Estimate, bool)>,
}

fn against_throughput(results: &Results, from_submission: bool) -> anyhow::Result<Vec<Plot>> {
    let points = |summary: &Summary| {
        let latency = [summary.proposal_to_execution_ms, summary.submit_to_execution_ms];
        Vec::from_iter(
            summary.tps.map(|tps| tps.value).zip(latency[usize::from(from_submission)].p50),
        )
    };
    let start = if from_submission { "submission" } else { "proposal" };
    let curves = Curves {
        title: &format!("Latency from {start} against throughput"),
        caption: "One point for each offered rate, with its 95% confidence interval. A ring marks \
                  a run that saturated the CPU or the load generator.",
        x_name: "executed (transactions per second)",
        y_name: &format!("median, {start} to execution (ms)"),
        along: &[Dimension::Rate],
        is_sweep: true,
        points: &points,
    };
    curves.draw(results.summaries.iter().collect())
}

fn overhead(results: &Results, by_committee: bool) -> anyhow::Result<Vec<Plot>> {
    let points = |summary: &Summary| {
        let validators = Some(summary.scenario.validators as f64);
        let x = if by_committee { validators } else { summary.mean_block_envelopes };
        Vec::from_iter(x.zip(summary.overhead_ms.p50))
    };
    let (size, x_name, along): (_, _, &[_]) = match by_committee {
        // A small committee does not reach all the regions.
        true => ("committee", "validators", &[Dimension::Validators, Dimension::Regions]),
        false => {
            ("block", "transactions in a block (mean)", &[Dimension::Rate, Dimension::BlockSize])
        }
    };
    let curves = Curves {
        title: &format!("The cost of encryption against {size} size"),
        caption: "Median proposal-to-execution, less that of plaintext in the same setting, with \
                  its 95% confidence interval. A ring marks a saturated run.",
        x_name,
        y_name: "added to the median (ms)",
        along,
        is_sweep: true,
        points: &points,
    };
    curves.draw(results.summaries.iter().collect())
}

fn distribution(results: &Results) -> anyhow::Result<Vec<Plot>> {
    let points = |summary: &Summary| {
        let details = summary.runs.iter().filter_map(|&run| results.runs[run].detail.as_ref());
        let mut times: Vec<_> = details.flat_map(|d| d.proposal_to_execution_ms.clone()).collect();
        times.sort_by(f64::total_cmp);
        let last = times.len().saturating_sub(1).max(1) as f64;
        let share = |rank: usize| Estimate { value: 100.0 * rank as f64 / last, ci95: None };
        times.iter().enumerate().map(|(rank, &time)| (time, share(rank))).collect()
    };
    let curves = Curves {
        title: "The distribution of latency",
        caption: "Over transactions, validators and repeats. Steps come from the few distinct \
                  distances between a leader and a validator.",
        x_name: "proposal to execution (ms)",
        y_name: "executed by then (%)",
        along: &[],
        is_sweep: false,
        points: &points,
    };
    let plots = showcases(results).into_iter().map(|summaries| curves.draw(summaries));
    Ok(plots.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// For plots that cannot show a whole sweep: the variants of its first scenario, and of its last.
pub(super) fn showcases(results: &Results) -> Vec<Vec<&Summary>> {
    let all = &results.summaries;
    let mut ends: Vec<_> = all.first().into_iter().chain(all.last()).collect();
    let alike =
        |a: &Summary, b: &Summary| (a.experiment, &a.scenario) == (b.experiment, &b.scenario);
    ends.dedup_by(|a, b| alike(a, b));
    ends.into_iter().map(|end| all.iter().filter(|other| alike(end, other)).collect()).collect()
}

impl Curves<'_> {
    /// More series than there are colours take several plots.
    fn draw(&self, summaries: Vec<&Summary>) -> anyhow::Result<Vec<Plot>> {
        let labels = Labels::among(&summaries);
        let mut all: Vec<Series<'_>> = Vec::new();
        for summary in summaries {
            let (name, points) = (labels.name(summary, self.along), (self.points)(summary));
            let points = points.into_iter().map(|(x, y)| (x, y, summary.saturated));
            let index = all.iter().position(|series| series.name == name).unwrap_or_else(|| {
                all.push(Series { name, summaries: Vec::new(), points: Vec::new() });
                all.len() - 1
            });
            all[index].summaries.push(summary);
            all[index].points.extend(points);
        }
        all.retain(|series| !series.points.is_empty());
        all.iter_mut().for_each(|series| series.points.sort_by(|a, b| a.0.total_cmp(&b.0)));
        all.chunks(COLOURS.len()).map(|some| self.draw_one(some, labels.common(&[]))).collect()
    }

    fn draw_one(&self, all: &[Series<'_>], setting: String) -> anyhow::Result<Plot> {
        let points = || all.iter().flat_map(|series| &series.points);
        let ends = |y: &Estimate| [-1.0, 1.0].map(|side| y.value + side * y.ci95.unwrap_or(0.0));
        let x = range(points().map(|(x, ..)| *x), self.is_sweep);
        let y = range(points().flat_map(|(_, y, _)| ends(y)), true);
        let summaries: Vec<_> = all.iter().flat_map(|series| series.summaries.clone()).collect();
        let marked =
            || all.iter().enumerate().map(|(index, series)| (Mark::of_series(index), series));
        let legend = marked().map(|(mark, series)| (mark, series.name.clone())).collect();
        let frame = Frame {
            title: self.title,
            setting,
            summaries: &summaries,
            legend,
            caption: self.caption,
        };
        frame.draw(HEIGHT, |whole, area| {
            let chart = axes(area, (self.x_name, x), (Some(self.y_name), y))?;
            for (index, (mark, Series { points, .. })) in marked().enumerate() {
                let place = |x, y| chart.backend_coord(&(x, y));
                let line: Vec<_> = points.iter().map(|(x, y, _)| place(*x, y.value)).collect();
                whole.draw(&PathElement::new(line.clone(), mark.colour.stroke_width(2)))?;
                // Along a curve, a few marks suffice, each series' at other heights.
                let (first, step) = match self.is_sweep {
                    true => (0, 1),
                    false => ((1 + index) * points.len() / 40, points.len().div_ceil(4)),
                };
                for (&(x, y, saturated), &at) in points.iter().zip(&line).skip(first).step_by(step)
                {
                    if y.ci95.is_some() {
                        let [(x, low), (_, high)] = ends(&y).map(|end| place(x, end));
                        let bar = [(-4, low), (4, low), (0, low), (0, high), (-4, high), (4, high)];
                        whole
                            .draw(&PathElement::new(bar.map(|(dx, y)| (x + dx, y)), mark.colour))?;
                    }
                    mark.draw(whole, at)?;
                    if saturated && self.is_sweep {
                        whole.draw(&Circle::new(at, 10, BLACK))?;
                    }
                }
            }
            Ok(())
        })
    }
}

/// With room around the values, but none below zero unless a value is.
pub(super) fn range(values: impl Iterator<Item = f64>, with_zero: bool) -> [f64; 2] {
    let start = if with_zero { (0.0, 0.0) } else { (f64::MAX, f64::MIN) };
    let (low, high) = values.fold(start, |(low, high), value| (value.min(low), value.max(high)));
    let room = (0.05 * (high - low)).max(0.1);
    [if low < 0.0 { low - room } else { (low - room).max(0.0) }, high + room]
}
