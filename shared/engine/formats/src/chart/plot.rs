use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use reportq_catalog::{
    Word,
    presentation::{ChartKind, MAX_SERIES, Total},
};

use super::{Chart, Input};
use crate::{
    column::Partial,
    value::{Cells, NANOS_PER_SECOND, SECONDS_PER_DAY, Value},
};

/// Keeps memory flat, and is more than a page has room for.
const MAX_POINTS: usize = 10_000;

/// The values that one chart draws, in the order in which each `x` first came.
#[derive(Clone, Default)]
pub struct Plot {
    points: IndexMap<String, Point>,
    /// Each with its rank.
    series: IndexMap<String, i64>,
    has_infinity: bool,
    /// For each `y` whose rows have their own.
    pub(super) currencies: [IndexSet<String>; MAX_SERIES],
}

#[derive(Clone)]
pub struct Point {
    pub label: String,
    /// Where a number, date or time lies on its axis.
    pub position: Option<f64>,
    /// Of a timestamp from UTC, in seconds.
    pub offset: i32,
    rank: i64,
    pub values: [Option<f64>; MAX_SERIES],
    /// How many rows went into each value.
    rows: [u64; MAX_SERIES],
}

impl Point {
    fn new(label: String, position: Option<f64>, offset: i32, rank: i64) -> Self {
        Self { label, position, offset, rank, values: [None; MAX_SERIES], rows: [0; MAX_SERIES] }
    }

    /// Rows that share an `x` are combined as the column's total combines them. An average is a sum until the end.
    fn take(&mut self, chart: &Chart, series: usize, value: Option<f64>, rows: u64) {
        let (Some(value), Some(so_far)) = (value, self.values.get_mut(series)) else { return };
        *so_far = Some(so_far.map_or(value, |so_far| match chart.measure(series).total {
            Some(Total::Min) => so_far.min(value),
            Some(Total::Max) => so_far.max(value),
            _ => so_far + value,
        }));
        self.rows[series] += rows;
    }

    fn finished(mut self, chart: &Chart) -> Self {
        for series in (0..MAX_SERIES).filter(|series| chart.measure(*series).total == Some(Total::Average)) {
            self.values[series] = self.values[series].map(|sum| sum / self.rows[series] as f64);
        }
        self
    }
}

pub struct Data {
    pub series: Vec<String>,
    pub points: Vec<Point>,
    /// The points are in the order in which their rows came, and none is for a null.
    pub follows_rows: bool,
}

impl Data {
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().flat_map(|point| point.values.into_iter().flatten())
    }

    pub fn has_positions(&self) -> bool {
        self.points.iter().all(|point| point.position.is_some())
    }
}

impl Plot {
    pub fn of(chart: &Chart, columns: &[Cells], rows: Range<usize>) -> Self {
        let mut plot = Self::default();
        for row in rows {
            let value = |input: &Input| columns[input.column.place].get(row);
            let whole = |place: usize| columns[place].get(row).approximate().unwrap_or(0.0) as i64;
            let rank = |input: &Input| input.rank.map_or(0, whole);
            let first_series =
                chart.series.as_ref().map_or(0, |by| plot.series.insert_full(label(by, columns, row), rank(by)).0);
            if plot.is_full() {
                break;
            }
            let x = value(&chart.x);
            let offset = x.moment().and_then(|moment| moment.offset).unwrap_or(0);
            let new_point = || Point::new(label(&chart.x, columns, row), position(x), offset, rank(&chart.x));
            let key = chart.x.codes.as_ref().map_or_else(|| x.to_text(), |codes| codes.code(columns, row).into_owned());
            let point = plot.points.entry(key).or_insert_with(new_point);
            for ((series, y), codes) in (first_series..).zip(&chart.y).zip(&mut plot.currencies) {
                let (number, rows) = match y.column.partial {
                    Some(Partial::Average { sum, count, .. }) => (columns[sum].get(row), whole(count) as u64),
                    _ => (value(y), 1),
                };
                let number = number.approximate().filter(|number| !number.is_nan());
                codes.extend(
                    number
                        .and(y.column.currencies.as_ref())
                        .map(|currencies| currencies.code(columns, row).into_owned()),
                );
                plot.has_infinity |= number.is_some_and(|number| number.abs() > 1e38);
                point.take(chart, series, number, rows);
            }
        }
        plot
    }

    pub fn merge(&mut self, chart: &Chart, later: Self) {
        if self.is_full() {
            return;
        }
        let places: Vec<_> =
            later.series.into_iter().map(|(name, rank)| self.series.insert_full(name, rank).0).collect();
        self.has_infinity |= later.has_infinity;
        self.currencies.iter_mut().zip(later.currencies).for_each(|(codes, later)| codes.extend(later));
        for (key, point) in later.points {
            let known = self
                .points
                .entry(key)
                .or_insert_with(|| Point::new(point.label, point.position, point.offset, point.rank));
            for (series, (value, rows)) in point.values.into_iter().zip(point.rows).enumerate() {
                known.take(chart, places.get(series).copied().unwrap_or(series), value, rows);
            }
        }
    }

    fn is_full(&self) -> bool {
        self.points.len() > MAX_POINTS || self.series.len() > MAX_SERIES
    }

    pub(super) fn data(&self, chart: &Chart) -> Result<Data, String> {
        if self.series.len() > MAX_SERIES {
            return Err(format!("its `series` has more than {MAX_SERIES} values"));
        }
        if self.points.len() > MAX_POINTS {
            return Err(format!("its `x` has more than {MAX_POINTS} values"));
        }
        if self.has_infinity {
            return Err("a value is too large to draw".into());
        }
        let mut points: Vec<_> = self.points.values().map(|point| point.clone().finished(chart)).collect();
        let mut series: Vec<_> = chart.y.iter().map(|y| y.column.label.clone()).collect();
        if chart.series.is_some() {
            let mut order: Vec<_> = (0..self.series.len()).collect();
            order.sort_by_key(|index| self.series[*index]);
            series = order.iter().map(|index| self.series.keys()[*index].clone()).collect();
            for point in &mut points {
                point.values = std::array::from_fn(|at| point.values[*order.get(at)?]);
            }
        }
        points.sort_by_key(|point| point.rank);
        if chart.kind == ChartKind::Line {
            points.sort_by(|a, b| a.position.unwrap_or(f64::MAX).total_cmp(&b.position.unwrap_or(f64::MAX)));
        }
        let is_unmoved = points.iter().zip(self.points.values()).all(|(a, b)| a.position == b.position);
        Ok(Data { series, points, follows_rows: is_unmoved && !self.points.contains_key("") })
    }
}

fn label(input: &Input, columns: &[Cells], row: usize) -> String {
    let shown = || input.column.label_of(columns, row);
    Some(input.codes.as_ref().map_or_else(shown, |codes| codes.code(columns, row).into_owned()))
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| input.column.language.phrase(Word::Blank).into())
}

fn position(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Date(days) => Some(days as f64 * SECONDS_PER_DAY as f64),
        Value::Time(nanos) => Some(nanos as f64),
        Value::Duration(nanos) => Some(nanos as f64),
        Value::Timestamp(moment) => {
            let since_1970 = moment.seconds as f64 - f64::from(moment.offset.unwrap_or(0));
            Some(since_1970 + f64::from(moment.nanos) / NANOS_PER_SECOND as f64)
        }
        number => number.approximate().filter(|number| number.abs() < 1e100),
    }
}
