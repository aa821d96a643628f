use std::{collections::BTreeMap, ops::Range};

use reportq_catalog::{Word, presentation::Total};

use super::{Tallies, Tally, Totals, View};
use crate::{
    chart::{Chart, Plot, Scene},
    column::Column,
    value::Cells,
};

/// What totals and charts need to know of the rows. It is made for each piece, and merged in order.
pub struct Summary {
    pub rows: u64,
    tallies: Vec<Tallies>,
    plots: Vec<Plot>,
}

impl Summary {
    pub fn empty(view: &View) -> Self {
        let counted = |column: &Column| (column.total == Some(Total::Count)).then(|| (None, Tally::default()));
        let tallies = view.columns.iter().map(|column| Tallies(BTreeMap::from_iter(counted(column)))).collect();
        let plots =
            view.pivot.as_ref().map_or_else(|| vec![Plot::default(); view.charts.len()], |pivot| pivot.plots.clone());
        Self { rows: 0, tallies, plots }
    }

    pub fn of(view: &View, cells: &[Cells], rows: Range<usize>) -> Self {
        let tallies = view.columns.iter().map(|column| Tallies::of(column, cells, rows.clone()));
        let plots =
            view.charts.iter().filter(|_| view.pivot.is_none()).map(|chart| Plot::of(chart, cells, rows.clone()));
        Self { rows: rows.len() as u64, tallies: tallies.collect(), plots: plots.collect() }
    }

    pub fn merge(&mut self, view: &View, later: Self) {
        self.rows += later.rows;
        for ((tallies, later), column) in self.tallies.iter_mut().zip(&later.tallies).zip(&view.columns) {
            tallies.merge(column, later);
        }
        for ((plot, later), chart) in self.plots.iter_mut().zip(later.plots).zip(&view.charts) {
            plot.merge(chart, later);
        }
    }

    /// Such as `1,250 rows`. It ends the table, so a reader knows that no page is missing.
    pub fn row_count(&self, view: &View) -> String {
        if self.rows == 0 {
            view.language.say(Word::NoRows, &[])
        } else {
            view.language.say_count(Word::Rows, self.rows)
        }
    }

    pub fn totals<'a>(&'a self, view: &'a View) -> Totals<'a> {
        Totals::new(view, &self.tallies, None)
    }

    pub fn plots<'a>(&'a self, view: &'a View) -> impl Iterator<Item = (&'a Chart, &'a Plot)> {
        view.charts.iter().zip(&self.plots)
    }

    /// A chart that cannot be drawn says why in its place, and in `warnings`.
    pub fn charts(&self, view: &View, warnings: &mut Vec<String>) -> Vec<Scene> {
        let draw = |(chart, plot): (&Chart, _)| {
            chart.draw(plot).unwrap_or_else(|why| chart.note(&chart.left_out(&why, warnings)))
        };
        self.plots(view).map(draw).collect()
    }
}
