//! The plots that have bars for each variant: the stage timeline, and bytes sent.

use plotters::prelude::*;

use super::{
    canvas::{Area, COLOURS, Draw, Frame, MARGIN, Mark, Plot, axes, font},
    curves::{range, showcases},
};
use crate::latency::{
    Labels, Results, Stage, Summary, Traffic,
    scenario::{PrecomputeTiming, ShareTiming},
};

pub(super) const PLOTS: [(&str, Draw); 2] = [("timeline", timelines), ("bytes", bytes)];
/// What the axis and its margins take of a chart's height.
const AXIS: u32 = 64;
const MAX_BARS: usize = 16;
/// The stretches of the critical path, each by the stage that ends it.
const CRITICAL: [(Stage, &str, RGBColor); 6] = [
    (Stage::Received, "proposal in flight", RGBColor(225, 225, 225)),
    (Stage::Certified, "vote, to the QC", RGBColor(180, 180, 180)),
    (Stage::Committed, "commit vote, to the commit", RGBColor(125, 125, 125)),
    (Stage::Ready, "waiting for shares or precomputation", COLOURS[1]),
    (Stage::Opened, "opening", COLOURS[0]),
    (Stage::Executed, "executing", COLOURS[3]),
];
const SHARES: RGBColor = COLOURS[4];
const PRECOMPUTING: RGBColor = COLOURS[2];

/// Draws at times along a chart's axis, and at pixels below a top edge.
struct Lanes<'a, 'b> {
    whole: &'a Area<'b>,
    /// The pixels at which the axis starts and ends, and its values there.
    pixels: [i32; 2],
    values: [f64; 2],
    top: i32,
}

fn timelines(results: &Results) -> anyhow::Result<Vec<Plot>> {
    let mut plots = Vec::new();
    for mut summaries in showcases(results) {
        summaries.retain(|summary| summary.stages_ms.contains_key(&Stage::Executed));
        for some in summaries.chunks(MAX_BARS) {
            plots.push(timeline(some)?);
        }
    }
    Ok(plots)
}

fn timeline(summaries: &[&Summary]) -> anyhow::Result<Plot> {
    let height = |summary: &Summary| if summary.backend.backend().conceals() { 92 } else { 58 };
    let critical = CRITICAL.map(|(_, name, colour)| (Mark::bar(colour), name.into()));
    let beside = [(SHARES, "gathering shares"), (PRECOMPUTING, "precomputing")];
    let frame = Frame {
        title: "A block's stages, with the critical path outlined",
        setting: Labels::among(summaries).common(&[]),
        summaries,
        legend: critical
            .into_iter()
            .chain(beside.map(|(c, name)| (Mark::bar(c), name.into())))
            .collect(),
        caption: "Means over transactions and validators. The thin bars run beside the critical \
                  path, and hold it up only in the share of cases that is given after them.",
    };
    let ends = summaries.iter().flat_map(|summary| summary.stages_ms.values());
    // The room on the right is for the thin bars' labels.
    let x = range(ends.map(|end| 1.14 * end), true);
    frame.draw(
        AXIS + summaries.iter().map(|summary| height(summary)).sum::<u32>(),
        |whole, area| {
            let mut lanes = Lanes::new(whole, area, "time since the proposal (ms)", x)?;
            for summary in summaries {
                draw_stages(&lanes, summary)?;
                lanes.top += height(summary) as i32;
            }
            Ok(())
        },
    )
}

fn draw_stages(lanes: &Lanes<'_, '_>, summary: &Summary) -> anyhow::Result<()> {
    let at = |stage| summary.stages_ms.get(&stage).copied().unwrap_or_default();
    let [committed, ready, opened, executed] =
        [Stage::Committed, Stage::Ready, Stage::Opened, Stage::Executed].map(at);
    let heading = format!(
        "{}: {executed:.1} ms = commit {committed:.1} + wait {:.1} + open {:.1} + execute {:.1}",
        summary.variant(),
        ready - committed,
        opened - ready,
        executed - opened,
    );
    lanes.heading(&heading)?;
    let mut start = 0.0;
    for (stage, _, colour) in CRITICAL {
        let end = at(stage).max(start);
        lanes.bar([start, end], [24, 44], colour.filled())?;
        start = end;
    }
    lanes.bar([0.0, start], [24, 44], BLACK.stroke_width(1))?;
    if !summary.backend.backend().conceals() {
        return Ok(());
    }
    let on_commit_vote = summary.switches.shares == ShareTiming::CommitVote;
    let shares_from = if on_commit_vote { at(Stage::Certified) } else { committed };
    let on_arrival = summary.switches.precompute == PrecomputeTiming::Proposal;
    let precompute_from = if on_arrival { at(Stage::Received) } else { committed };
    for (start, stage, colour, y) in [
        (shares_from, Stage::ShareQuorum, SHARES, 50),
        (precompute_from, Stage::Precomputed, PRECOMPUTING, 67),
    ] {
        lanes.bar([start, at(stage).max(start)], [y, y + 10], colour.filled())?;
        let last = 100.0 * summary.waited_for.get(&stage).copied().unwrap_or_default();
        lanes.label(at(stage).max(start), y, &format!("critical in {last:.0}%"))?;
    }
    Ok(())
}

fn bytes(results: &Results) -> anyhow::Result<Vec<Plot>> {
    const ROW: u32 = 46;
    let kilobytes = |summary: &Summary| {
        summary.sent_bytes_per_validator_per_s.unwrap_or_default().lanes().map(|bytes| bytes / 1e3)
    };
    let known = results.summaries.iter().filter(|s| s.sent_bytes_per_validator_per_s.is_some());
    let (known, labels) = (Vec::from_iter(known), Labels::of(results));
    let draw = |summaries: &[&Summary]| {
        let frame = Frame {
            title: "What a validator sends",
            setting: labels.common(&[]),
            summaries,
            legend: COLOURS
                .into_iter()
                .map(Mark::bar)
                .zip(Traffic::LANES.map(String::from))
                .collect(),
            caption: "The mean over validators, without the transport's overhead. Consensus is \
                      proposals, votes and shares; transactions is gossip.",
        };
        let x = range(summaries.iter().map(|s| 1.08 * kilobytes(s).iter().sum::<f64>()), true);
        frame.draw(AXIS + ROW * summaries.len() as u32, |whole, area| {
            let mut lanes = Lanes::new(whole, area, "sent by each validator (kB per second)", x)?;
            for summary in summaries {
                lanes.heading(&labels.name(summary, &[]))?;
                let mut sum = 0.0;
                for (lane, colour) in kilobytes(summary).into_iter().zip(COLOURS) {
                    lanes.bar([sum, sum + lane], [22, 38], colour.filled())?;
                    sum += lane;
                }
                lanes.label(sum, 25, &format!("{sum:.1}"))?;
                lanes.top += ROW as i32;
            }
            Ok(())
        })
    };
    known.chunks(MAX_BARS).map(draw).collect()
}

impl<'a, 'b> Lanes<'a, 'b> {
    /// Draws the axis in `area`.
    fn new(
        whole: &'a Area<'b>,
        area: &Area<'_>,
        name: &str,
        values: [f64; 2],
    ) -> anyhow::Result<Self> {
        let chart = axes(area, (name, values), (None, [0.0, 1.0]))?;
        let [(left, top), (right, _)] = values.map(|value| chart.backend_coord(&(value, 1.0)));
        Ok(Self { whole, pixels: [left, right], values, top })
    }

    fn x(&self, value: f64) -> i32 {
        let ([left, right], [low, high]) = (self.pixels, self.values);
        left + (f64::from(right - left) * (value.clamp(low, high) - low) / (high - low)).round()
            as i32
    }

    fn heading(&self, text: &str) -> anyhow::Result<()> {
        Ok(self.whole.draw_text(text, &font(16), (MARGIN, self.top + 6))?)
    }

    fn label(&self, after: f64, y: i32, text: &str) -> anyhow::Result<()> {
        Ok(self.whole.draw_text(text, &font(15), (self.x(after) + 6, self.top + y))?)
    }

    fn bar(
        &self,
        [start, end]: [f64; 2],
        [y, to]: [i32; 2],
        style: ShapeStyle,
    ) -> anyhow::Result<()> {
        let corners = [(self.x(start), self.top + y), (self.x(end), self.top + to)];
        Ok(self.whole.draw(&Rectangle::new(corners, style))?)
    }
}
