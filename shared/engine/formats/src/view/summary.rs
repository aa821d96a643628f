use reportq_catalog::presentation::Total;

use super::{
    View,
    total::{Figure, Tally},
};
use crate::{
    chart::{Plot, Scene},
    column::{grouped, total_mark},
    value::{Cells, Value, text_of},
};

/// What totals and charts need to know of the rows. It is made for each piece, and merged in order.
pub struct Summary {
    pub rows: u64,
    tallies: Vec<Tally>,
    plots: Vec<Plot>,
}

impl Summary {
    pub fn empty(view: &View) -> Self {
        let tallies = view.columns.iter().map(|_| Tally::default()).collect();
        Self { rows: 0, tallies, plots: view.charts.iter().map(|_| Plot::default()).collect() }
    }

    pub fn of(view: &View, columns: &[Cells], rows: usize) -> Self {
        let tallies = view.columns.iter().zip(columns).map(|(column, cells)| {
            column.total.map(|total| Tally::of(total, column.kind, cells, rows)).unwrap_or_default()
        });
        let plots = view.charts.iter().map(|chart| Plot::of(chart, columns, rows));
        Self { rows: rows as u64, tallies: tallies.collect(), plots: plots.collect() }
    }

    pub fn merge(&mut self, view: &View, later: Self) {
        self.rows += later.rows;
        for ((tally, later), column) in self.tallies.iter_mut().zip(later.tallies).zip(&view.columns) {
            if let Some(total) = column.total {
                tally.merge(total, later);
            }
        }
        for ((plot, later), chart) in self.plots.iter_mut().zip(later.plots).zip(&view.charts) {
            plot.merge(chart, later);
        }
    }

    /// Such as `1,250 rows`. It ends the table, so a reader knows that no page is missing.
    pub fn row_count(&self) -> String {
        match self.rows {
            0 => "No rows".to_owned(),
            1 => "1 row".to_owned(),
            rows => format!("{} rows", grouped(rows)),
        }
    }

    /// `None` if no column asks for a total.
    pub fn totals<'a>(&self, view: &'a View) -> Option<Totals<'a>> {
        let figures = view.columns.iter().zip(&self.tallies);
        let figures =
            figures.map(|(column, tally)| column.total.map_or(Figure::None, |total| tally.finish(total, column.kind)));
        view.columns.iter().any(|column| column.total.is_some()).then(|| Totals { view, figures: figures.collect() })
    }

    /// A chart that cannot be drawn says why in its place, and in `warnings`.
    pub fn charts(&self, view: &View, warnings: &mut Vec<String>) -> Vec<Scene> {
        let draw = |(index, (chart, plot)): (usize, (&crate::chart::Chart, _))| {
            chart.draw(plot).unwrap_or_else(|why| {
                warnings.push(format!("chart {} is left out: {why}", index + 1));
                chart.note(&format!("This chart is left out: {why}."))
            })
        };
        view.charts.iter().zip(&self.plots).enumerate().map(draw).collect()
    }
}

pub struct Totals<'a> {
    view: &'a View,
    figures: Vec<Figure>,
}

impl Totals<'_> {
    pub fn value(&self, index: usize) -> Value<'_> {
        self.figures[index].value()
    }

    /// The figure in its column's format.
    pub fn shown(&self, index: usize) -> String {
        let column = &self.view.columns[index];
        match column.total {
            Some(Total::Count) => self.value(index).to_text(),
            _ => text_of(|out| column.show(self.value(index), out)),
        }
    }

    /// What the totals row reads under a column.
    pub fn cell(&self, index: usize) -> String {
        match (self.view.columns[index].total, self.value(index)) {
            (None, _) if index == 0 => "Total".to_owned(),
            (None, _) | (_, Value::Null) => String::new(),
            (Some(total), _) => format!("{}{}", total_mark(total), self.shown(index)),
        }
    }
}
