//! What every plot has: a title that names its source, the setting, and a legend below the chart.

use plotters::{
    coord::{Shift, types::RangedCoordf64},
    prelude::*,
};

use crate::latency::{Results, Summary, drop_repeated};

pub(super) const WIDTH: u32 = 880;
pub(super) const MARGIN: i32 = 16;
/// From Okabe and Ito, "Color Universal Design". Marks differ in shape too.
pub(super) const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
    RGBColor(240, 228, 66),
];
const LINE: u32 = 20;
/// A generous width for a character of the text, since an SVG's reader chooses the font.
const CHARACTER: usize = 7;

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
/// Draws the plots of one kind: none if the results have nothing for it.
pub(super) type Draw = fn(&Results) -> anyhow::Result<Vec<Plot>>;

pub(super) struct Plot {
    pub svg: String,
    pub caption: &'static str,
}

pub(super) struct Frame<'a> {
    pub title: &'a str,
    pub setting: String,
    /// All that is shown.
    pub summaries: &'a [&'a Summary],
    pub legend: Vec<(Mark, String)>,
    pub caption: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub colour: RGBColor,
    /// How many corners it has; a bar's has four.
    pub corners: u8,
    pub turned: bool,
}

impl Mark {
    pub fn bar(colour: RGBColor) -> Self {
        Self { colour, corners: 4, turned: true }
    }

    pub fn of_series(index: usize) -> Self {
        let shapes = [(16, false), (4, true), (3, false), (4, false), (3, true), (5, false)];
        let (corners, turned) = shapes[index % shapes.len()];
        Self { colour: COLOURS[index % COLOURS.len()], corners, turned }
    }

    pub fn draw(self, area: &Area<'_>, (x, y): (i32, i32)) -> anyhow::Result<()> {
        let corner = |index: u8| {
            let turns = (f64::from(index) + f64::from(u8::from(self.turned)) / 2.0)
                / f64::from(self.corners);
            let (sin, cos) = (turns * std::f64::consts::TAU).sin_cos();
            (x + (6.0 * sin).round() as i32, y - (6.0 * cos).round() as i32)
        };
        Ok(match self.corners {
            ..=5 => {
                area.draw(&Polygon::new(Vec::from_iter((0..self.corners).map(corner)), self.colour))
            }
            _ => area.draw(&Circle::new((x, y), 5, self.colour.filled())),
        }?)
    }
}

impl Frame<'_> {
    /// `body` gets the whole picture, and the part of it that is `height` high and its to fill.
    pub fn draw(
        self,
        height: u32,
        body: impl FnOnce(&Area<'_>, &Area<'_>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Plot> {
        let mut sources: Vec<_> =
            self.summaries.iter().map(|s| s.scenario.source.to_string()).collect();
        drop_repeated(&mut sources);
        let setting = wrap(&self.setting);
        let top = 44 + LINE * setting.len() as u32;
        // Entries share a line as far as they fit.
        let (mut places, mut x, mut line) = (Vec::new(), 0, 0);
        for (_, name) in &self.legend {
            let width = 36 + CHARACTER * name.chars().count();
            if x > 0 && x + width > WIDTH as usize - 2 * MARGIN as usize {
                (x, line) = (0, line + 1);
            }
            places.push((MARGIN + x as i32, (top + height + LINE * line) as i32 + 6));
            x += width;
        }

        let mut svg = String::new();
        {
            let size = (WIDTH, top + height + LINE * (line + 1) + 14);
            let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            whole.fill(&WHITE)?;
            let title = format!("{} ({})", self.title, sources.join(" and "));
            whole.draw_text(&title, &font(22), (MARGIN, 14))?;
            for (index, words) in (0..).zip(setting) {
                whole.draw_text(&words, &font(16), (MARGIN, 42 + LINE as i32 * index))?;
            }
            for ((mark, name), (x, y)) in self.legend.iter().zip(places) {
                mark.draw(&whole, (x + 6, y + 6))?;
                whole.draw_text(name, &font(16), (x + 18, y + 1))?;
            }
            body(&whole, &whole.clone().shrink((0, top), (WIDTH, height)))?;
            whole.present()?;
        }
        Ok(Plot { svg, caption: self.caption })
    }
}

pub(super) fn font(size: u32) -> TextStyle<'static> {
    TextStyle::from((FontFamily::Name("Helvetica, Arial, sans-serif"), size).into_font())
        .color(&RGBColor(34, 34, 34))
}

/// A chart with its axes drawn. Without a name for the second, that has no scale.
pub(super) fn axes<'a, 'b>(
    area: &'a Area<'b>,
    (x_name, x): (&str, [f64; 2]),
    (y_name, y): (Option<&str>, [f64; 2]),
) -> anyhow::Result<Chart<'a, 'b>> {
    let is_drawable = |[low, high]: [f64; 2]| low < high && (1e-6..1e15).contains(&(high - low));
    anyhow::ensure!(is_drawable(x) && is_drawable(y), "its figures are out of range");
    let mut chart = ChartBuilder::on(area)
        .margin(8)
        .margin_right(28)
        .x_label_area_size(48)
        .y_label_area_size(if y_name.is_some() { 72 } else { 8 })
        .build_cartesian_2d(x[0]..x[1], y[0]..y[1])?;
    let number = |value: &f64| ((value * 1e6).round() / 1e6 + 0.0).to_string();
    let mut mesh = chart.configure_mesh();
    mesh.label_style(font(16)).axis_desc_style(font(17)).x_desc(x_name);
    mesh.x_label_formatter(&number).y_label_formatter(&number);
    mesh.max_light_lines(0).bold_line_style(RGBColor(228, 228, 228));
    match y_name {
        Some(name) => mesh.y_desc(name),
        None => mesh.disable_y_axis().disable_y_mesh(),
    }
    .draw()?;
    Ok(chart)
}

/// Breaks `text` after commas, into lines that fit the picture.
fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in text.split_inclusive(", ") {
        match lines.last_mut() {
            Some(line) if (line.len() + part.len()) * CHARACTER < WIDTH as usize => *line += part,
            _ => lines.push(part.into()),
        }
    }
    lines
}
