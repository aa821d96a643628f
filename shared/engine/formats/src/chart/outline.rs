//! A chart as its numbers, for a spreadsheet to draw by itself.

use reportq_catalog::presentation::ChartKind;

use super::{Chart, Plot, bar, pie, plot::Data};
use crate::{
    column::{Column, Kind},
    theme::Color,
    value::{NANOS_PER_SECOND, SECONDS_PER_DAY, tidy},
};

/// Months differ in length, and still count as evenly spaced.
const EVEN_GAPS: f64 = 1.25;

pub struct Outline {
    pub kind: ChartKind,
    pub has_level_bars: bool,
    pub has_legend: bool,
    pub x: Column,
    pub labels: Vec<String>,
    /// Of the points of a line that are not evenly spaced. Dates count days since 1970, and times parts of a day.
    pub positions: Option<Vec<f64>>,
    pub series: Vec<Series>,
    /// Of a pie's slices.
    pub colors: Vec<Color>,
    /// The points are in the order of the rows, and each series is one column.
    pub follows_rows: bool,
}

pub struct Series {
    pub name: String,
    pub column: Column,
    pub color: Color,
    pub values: Vec<Option<f64>>,
}

impl Chart {
    /// `None` if it has no values. It is refused where [`Chart::draw`] refuses it.
    pub fn outline(&self, plot: &Plot) -> Result<Option<Outline>, String> {
        let data = plot.data(self)?;
        if data.values().next().is_none() {
            return Ok(None);
        }
        let chart = self.in_currencies(plot)?;
        chart.draw_data(&data)?;
        let series = |(index, name): (usize, &String)| Series {
            name: name.clone(),
            column: chart.measure(index).clone(),
            color: self.theme.series(index),
            values: data.points.iter().map(|point| point.values[index].map(tidy)).collect(),
        };
        let mut outline = Outline {
            kind: self.kind,
            has_level_bars: self.kind == ChartKind::Bar && !bar::stand_upright(&data),
            has_legend: data.series.len() > 1 || self.series.is_some() || self.kind == ChartKind::Pie,
            x: self.x.column.clone(),
            labels: data.points.iter().map(|point| point.label.clone()).collect(),
            positions: self.uneven_positions(&data),
            series: data.series.iter().enumerate().map(series).collect(),
            colors: (0..data.points.len()).map(|index| self.theme.series(index)).collect(),
            follows_rows: data.follows_rows && self.series.is_none(),
        };
        let slices = if self.kind == ChartKind::Pie { pie::slices(&chart, &data) } else { Vec::new() };
        if self.kind == ChartKind::Pie && slices.len() < data.points.len() {
            outline.labels = slices.iter().map(|slice| slice.name.clone()).collect();
            outline.series[0].values = slices.iter().map(|slice| Some(tidy(slice.value))).collect();
            outline.colors = slices.iter().map(|slice| slice.color).collect();
            outline.follows_rows = false;
        }
        Ok(Some(outline))
    }

    fn uneven_positions(&self, data: &Data) -> Option<Vec<f64>> {
        let per_unit = match self.x.column.kind {
            Kind::Date | Kind::Timestamp => SECONDS_PER_DAY as f64,
            Kind::Time | Kind::Duration => (SECONDS_PER_DAY * NANOS_PER_SECOND) as f64,
            _ => 1.0,
        };
        let local = data.points.iter().map(|point| Some((point.position? + f64::from(point.offset)) / per_unit));
        let positions: Vec<_> = local.collect::<Option<_>>().filter(|_| self.kind == ChartKind::Line)?;
        let gaps = || positions.windows(2).map(|pair| pair[1] - pair[0]);
        (gaps().fold(0.0, f64::max) > EVEN_GAPS * gaps().fold(f64::INFINITY, f64::min)).then_some(positions)
    }
}
