//! Bar, line and pie charts, as a few shapes that both SVG and PDF can draw.

mod axis;
mod bar;
mod line;
mod pie;
mod plot;
mod scene;

use reportq_catalog::{
    Fault,
    presentation::{self, ChartKind, NumberPattern, Pattern},
};

use self::{plot::Data, scene::text_width};
pub use self::{
    plot::Plot,
    scene::{Anchor, Label, Scene, Shape},
};
use crate::{
    column::{Column, Kind, find, show_number},
    theme::{Color, INK, MUTED, SERIES},
    value::{Value, text_of},
};

/// Every chart is drawn this many points wide, and scaled to its place.
pub const WIDTH: f32 = 520.0;
const TEXT_SIZE: f32 = 8.5;

/// A column of the result, and its place there.
struct Input {
    index: usize,
    column: Column,
}

pub struct Chart {
    kind: ChartKind,
    title: String,
    x: Input,
    y: Vec<Input>,
    series: Option<Input>,
}

impl Chart {
    pub fn new(settings: &presentation::Chart, columns: &[Column]) -> Result<Self, Fault> {
        let input = |key, name: &String| {
            let index = find(columns, name).map_err(|why| Fault::at(&[key], why))?[0];
            Ok(Input { index, column: columns[index].clone() })
        };
        let x = input("x", &settings.x)?;
        let y = settings.y().iter().map(|name| input("y", name)).collect::<Result<Vec<_>, Fault>>()?;
        if let Some(wrong) = y.iter().find(|y| !y.column.kind.is_number()) {
            return Err(wrong.column.lacks("y", "numbers"));
        }
        let measures = y.iter().map(|y| y.column.label.as_str()).collect::<Vec<_>>().join(", ");
        let title = settings.title.clone().unwrap_or_else(|| format!("{measures} by {}", x.column.label));
        let series = settings.series.as_ref().map(|name| input("series", name)).transpose()?;
        Ok(Self { kind: settings.kind, title, x, y, series })
    }

    /// The error is why no reader could make sense of this chart.
    pub fn draw(&self, plot: &Plot) -> Result<Scene, String> {
        let data = plot.data(self)?;
        if data.values().next().is_none() {
            return Ok(self.note("No data"));
        }
        let mut scene = Scene::titled(&self.title);
        if data.series.len() > 1 || self.series.is_some() {
            legend(&data, &mut scene);
        }
        match self.kind {
            ChartKind::Bar => bar::draw(self, &data, &mut scene)?,
            ChartKind::Line => line::draw(self, &data, &mut scene),
            ChartKind::Pie => pie::draw(self, &data, &mut scene)?,
        }
        Ok(scene)
    }

    pub fn note(&self, text: &str) -> Scene {
        let mut scene = Scene::titled(&self.title);
        scene.label((0.0, scene.height + TEXT_SIZE), Anchor::Start, MUTED, text);
        scene.height += 2.0 * TEXT_SIZE;
        scene
    }

    /// The column that a series draws.
    fn measure(&self, series: usize) -> &Column {
        &self.y.get(series).unwrap_or(&self.y[0]).column
    }

    /// A value of one series, in the format of its column.
    fn figure(&self, series: usize, value: f64) -> String {
        let column = self.measure(series);
        let pattern = match (&column.pattern, column.kind) {
            (Some(Pattern::Number(pattern)), _) => pattern.clone(),
            (_, Kind::Exact(scale)) => plain(scale.clamp(0, 2) as usize, scale.clamp(0, 6) as usize),
            _ => plain(0, (2.0 - value.abs().log10().floor()).clamp(2.0, 12.0) as usize),
        };
        text_of(|out| show_number(Value::Float(value), &pattern, out))
    }

    /// A value on the axis, with only the decimals that the step between ticks needs.
    fn tick(&self, value: f64, step: f64) -> String {
        let shared = self.y.iter().all(|y| y.column.pattern == self.y[0].column.pattern);
        let pattern = match &self.y[0].column.pattern {
            Some(Pattern::Number(pattern)) if shared => pattern.clone(),
            _ => plain(0, 0),
        };
        let shown_step = if pattern.percent { step * 100.0 } else { step };
        let decimals = (-shown_step.log10() - 1e-9).ceil().clamp(0.0, 12.0) as usize;
        let pattern = NumberPattern { min_decimals: decimals, max_decimals: decimals, ..pattern };
        text_of(|out| show_number(Value::Float(value), &pattern, out))
    }
}

fn plain(min_decimals: usize, max_decimals: usize) -> NumberPattern {
    NumberPattern { group: Some(','), min_whole: 1, min_decimals, max_decimals, ..NumberPattern::default() }
}

fn color(series: usize) -> Color {
    SERIES[series % SERIES.len()]
}

fn legend(data: &Data, scene: &mut Scene) {
    const ROW: f32 = 14.0;
    let mut x = 0.0;
    for (series, name) in data.series.iter().enumerate() {
        let name = scene::shorten(name, WIDTH / 3.0);
        let width = 12.0 + text_width(&name) + 14.0;
        if x + width > WIDTH {
            (x, scene.height) = (0.0, scene.height + ROW);
        }
        scene.rectangle((x, scene.height), (x + 8.0, scene.height + 8.0), color(series));
        scene.label((x + 12.0, scene.height + 7.0), Anchor::Start, INK, &name);
        x += width;
    }
    scene.height += ROW + 2.0;
}
