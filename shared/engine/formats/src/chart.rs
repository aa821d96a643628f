//! Bar, line and pie charts, as a few shapes that both SVG and PDF can draw.

mod axis;
mod bar;
mod line;
mod outline;
mod pie;
mod plot;
mod scene;

use std::sync::Arc;

use reportq_catalog::{
    Fault, Word,
    presentation::{self, Affixes, ChartKind, NumberPattern, Pattern},
};

pub use self::{
    outline::{Outline, Series},
    plot::Plot,
    scene::{Anchor, Label, Scene, Shape},
};
use self::{plot::Data, scene::text_width};
use crate::{
    column::{Column, Currencies, Kind, find},
    language::Language,
    theme::{INK, MUTED, Theme},
    value::{Value, show_number, text_of},
};

/// Every chart is drawn this many points wide, and scaled to its place.
pub const WIDTH: f32 = 520.0;
const TEXT_SIZE: f32 = 8.5;

/// A column that a chart reads.
#[derive(Clone)]
struct Input {
    column: Column,
    /// Set where it is the column of the amounts' currencies, in which `eur` is `EUR`.
    codes: Option<Arc<Currencies>>,
    /// The place of what puts its values in order, where the rows do not.
    rank: Option<usize>,
}

#[derive(Clone)]
pub struct Chart {
    /// For a warning, such as `chart 2`.
    name: String,
    theme: Theme,
    kind: ChartKind,
    pub title: String,
    x: Input,
    y: Vec<Input>,
    series: Option<Input>,
}

impl Chart {
    pub fn new(
        settings: &presentation::Chart,
        name: String,
        title: Option<&str>,
        columns: &[Column],
        theme: Theme,
    ) -> Result<Self, Fault> {
        let input = |key, name: &String| {
            let index = find(columns, name).map_err(|why| Fault::at(&[key], why))?[0];
            let has_codes = columns.iter().flat_map(|column| &column.currencies).any(|codes| codes.named == index);
            Ok(Input { column: columns[index].clone(), codes: has_codes.then(|| Currencies::at(index)), rank: None })
        };
        let x = input("x", &settings.x)?;
        let y = settings.y.iter().map(|name| input("y", name)).collect::<Result<Vec<_>, Fault>>()?;
        if let Some(wrong) = y.iter().find(|y| !y.column.kind.is_number()) {
            return Err(wrong.column.lacks("y", "numbers"));
        }
        let measures = y.iter().map(|y| y.column.label.as_str()).collect::<Vec<_>>().join(", ");
        let title = title.map_or_else(
            || x.column.language.say(Word::ChartTitle, &[("y", &measures), ("x", &x.column.label)]),
            str::to_owned,
        );
        let series = settings.series.as_ref().map(|name| input("series", name)).transpose()?;
        Ok(Self { name, theme, kind: settings.kind, title, x, y, series })
    }

    /// The same chart, in which the values of the column at `place` keep the order of the numbers at `rank`.
    pub fn ranking(&self, place: usize, rank: usize) -> Self {
        let mut chart = self.clone();
        let inputs = [Some(&mut chart.x), chart.series.as_mut()].into_iter().flatten();
        inputs.filter(|input| input.column.place == place).for_each(|input| input.rank = Some(rank));
        chart
    }

    /// Adds to `warnings` that it cannot be drawn, and gives what to say in its place.
    pub fn left_out(&self, why: &str, warnings: &mut Vec<String>) -> String {
        warnings.push(format!("{} is left out: {why}", self.name));
        self.language().say(Word::LeftOut, &[("why", why)])
    }

    /// The error is why no reader could make sense of this chart.
    pub fn draw(&self, plot: &Plot) -> Result<Scene, String> {
        let data = plot.data(self)?;
        if data.values().next().is_none() {
            return Ok(self.note(&self.language().say(Word::NoData, &[])));
        }
        self.in_currencies(plot)?.draw_data(&data)
    }

    /// Amounts in several currencies can be drawn only where each has its own bars or line, and so none are added.
    fn in_currencies(&self, plot: &Plot) -> Result<Self, String> {
        let mut chart = self.clone();
        for (y, codes) in chart.y.iter_mut().zip(&plot.currencies) {
            let Some(currencies) = y.column.currencies.clone() else { continue };
            let is_split = [Some(&self.x), self.series.as_ref()]
                .into_iter()
                .flatten()
                .any(|by| by.column.place == currencies.named);
            match codes.first() {
                Some(code) if codes.len() == 1 => y.column = Column::clone(&currencies.column(&y.column, code)),
                Some(_) if !is_split || self.kind == ChartKind::Pie => {
                    return Err("its amounts are in different currencies".into());
                }
                _ => {}
            }
        }
        Ok(chart)
    }

    fn language(&self) -> &Language {
        &self.x.column.language
    }

    fn draw_data(&self, data: &Data) -> Result<Scene, String> {
        let mut scene = Scene::titled(&self.title);
        if data.series.len() > 1 || self.series.is_some() {
            legend(self, data, &mut scene);
        }
        match self.kind {
            ChartKind::Bar => bar::draw(self, data, &mut scene)?,
            ChartKind::Line => line::draw(self, data, &mut scene),
            ChartKind::Pie => pie::draw(self, data, &mut scene)?,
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
            (_, Kind::Exact(scale)) => self.plain(scale.clamp(0, 2) as usize, scale.clamp(0, 6) as usize),
            _ => self.plain(0, (2.0 - value.abs().log10().floor()).clamp(2.0, 12.0) as usize),
        };
        text_of(|out| show_number(Value::Float(value), &pattern, out))
    }

    /// A value on the axis, with only the decimals that the step between ticks needs.
    fn tick(&self, value: f64, step: f64) -> String {
        let shared = self.y.iter().all(|y| y.column.pattern == self.y[0].column.pattern);
        let pattern = match &self.y[0].column.pattern {
            Some(Pattern::Number(pattern)) if shared => pattern.clone(),
            _ => self.plain(0, 0),
        };
        let shown_step = if pattern.percent { step * 100.0 } else { step };
        let decimals = (-shown_step.log10() - 1e-9).ceil().clamp(0.0, 12.0) as usize;
        let pattern = NumberPattern { min_decimals: decimals, max_decimals: decimals, ..pattern };
        text_of(|out| show_number(Value::Float(value), &pattern, out))
    }

    fn plain(&self, min_decimals: usize, max_decimals: usize) -> NumberPattern {
        self.language().localize(NumberPattern {
            group: Some(','),
            min_decimals,
            max_decimals,
            ..NumberPattern::default()
        })
    }

    /// A share of a whole, such as `12.5%`.
    fn percent(&self, hundredths: f64) -> String {
        let affixes = Affixes { prefix: String::new(), suffix: "%".into() };
        let pattern = NumberPattern { affixes, min_decimals: 1, max_decimals: 1, ..NumberPattern::default() };
        self.language().number(Value::WideDecimal(&format!("{hundredths:.1}")), pattern)
    }
}

fn legend(chart: &Chart, data: &Data, scene: &mut Scene) {
    const ROW: f32 = 14.0;
    let mut x = 0.0;
    for (series, name) in data.series.iter().enumerate() {
        let name = scene::shorten(name, WIDTH / 3.0);
        let width = 12.0 + text_width(&name) + 14.0;
        if x + width > WIDTH {
            (x, scene.height) = (0.0, scene.height + ROW);
        }
        scene.rectangle((x, scene.height), (x + 8.0, scene.height + 8.0), chart.theme.series(series));
        scene.label((x + 12.0, scene.height + 7.0), Anchor::Start, INK, &name);
        x += width;
    }
    scene.height += ROW + 2.0;
}
