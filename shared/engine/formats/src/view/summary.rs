use std::collections::BTreeMap;

use reportq_catalog::{Word, presentation::Total};

use super::{
    Totals, View,
    tally::{Tallies, Tally},
};
use crate::{
    chart::{Chart, Plot, Scene},
    column::Column,
    value::{Cells, Value},
};

/// What totals and charts need to know of the rows. It is made for each piece, and merged in order.
pub struct Summary {
    pub rows: u64,
    tallies: Vec<Tallies>,
    plots: Vec<Plot>,
}

fn tallies_of(column: &Column, place: usize, cells: &[Cells], rows: usize) -> Tallies {
    let Some(total) = column.total else { return Tallies::new() };
    let Some(currencies) = column.currencies.as_ref().filter(|_| total != Total::Count) else {
        return Tallies::from([(None, Tally::of(total, column.kind, &cells[place], 0..rows))]);
    };
    let mut rows_by_code = BTreeMap::<_, Vec<_>>::new();
    for row in (0..rows).filter(|row| cells[place].get(*row) != Value::Null) {
        rows_by_code.entry(currencies.code(cells, row)).or_default().push(row);
    }
    let tally = |rows: Vec<usize>| Tally::of(total, column.kind, &cells[place], rows.into_iter());
    rows_by_code.into_iter().map(|(code, rows)| (Some(code.into_owned()), tally(rows))).collect()
}

impl Summary {
    pub fn empty(view: &View) -> Self {
        let counted = |column: &Column| (column.total == Some(Total::Count)).then(|| (None, Tally::default()));
        let tallies = view.columns.iter().map(|column| Tallies::from_iter(counted(column))).collect();
        Self { rows: 0, tallies, plots: view.charts.iter().map(|_| Plot::default()).collect() }
    }

    pub fn of(view: &View, cells: &[Cells], rows: usize) -> Self {
        let tallies = view.columns.iter().enumerate().map(|(place, column)| tallies_of(column, place, cells, rows));
        let plots = view.charts.iter().map(|chart| Plot::of(chart, cells, rows));
        Self { rows: rows as u64, tallies: tallies.collect(), plots: plots.collect() }
    }

    pub fn merge(&mut self, view: &View, later: Self) {
        self.rows += later.rows;
        for ((tallies, later), column) in self.tallies.iter_mut().zip(later.tallies).zip(&view.columns) {
            let Some(total) = column.total else { continue };
            later.into_iter().for_each(|(code, later)| tallies.entry(code).or_default().merge(total, later));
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

    pub fn totals<'a>(&self, view: &'a View) -> Totals<'a> {
        Totals::new(view, &self.tallies)
    }

    /// A chart that cannot be drawn says why in its place, and in `warnings`.
    pub fn charts(&self, view: &View, warnings: &mut Vec<String>) -> Vec<Scene> {
        let draw = |(chart, plot): (&Chart, _)| {
            chart.draw(plot).unwrap_or_else(|why| {
                warnings.push(format!("chart {} is left out: {why}", chart.number));
                chart.note(&view.language.say(Word::LeftOut, &[("why", &why)]))
            })
        };
        view.charts.iter().zip(&self.plots).map(draw).collect()
    }
}
