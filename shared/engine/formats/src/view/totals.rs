//! The rows of totals that end a table.

use std::{collections::BTreeSet, sync::Arc};

use reportq_catalog::{Word, presentation::Total};

use super::{
    View,
    tally::{Figure, Tallies},
};
use crate::{
    column::{Column, Kind},
    value::{Value, text_of},
};

/// No rows if no column asks for a total. With several currencies, each has a row, below any other totals.
pub struct Totals<'a> {
    pub rows: Vec<TotalsRow<'a>>,
}

pub struct TotalsRow<'a> {
    view: &'a View,
    /// That of its amounts, where each row of data has its own.
    pub currency: Option<String>,
    is_one_of_several: bool,
    figures: Vec<Figure>,
}

impl<'a> Totals<'a> {
    pub(super) fn new(view: &'a View, tallies: &[Tallies]) -> Self {
        let mut codes = BTreeSet::from_iter(tallies.iter().flat_map(Tallies::keys).cloned());
        let is_one_of_several = codes.iter().flatten().count() > 1;
        if !is_one_of_several && view.columns.iter().any(|column| column.total.is_some()) {
            codes = BTreeSet::from([codes.pop_last().flatten()]);
        }
        let row = |currency: Option<String>| {
            let figure = |(column, tallies): (&Column, &Tallies)| {
                let tally = tallies.get(&currency).or(tallies.get(&None).filter(|_| !is_one_of_several));
                tally.zip(column.total).map_or(Figure::None, |(tally, total)| tally.finish(total, column.kind))
            };
            let figures = view.columns.iter().zip(tallies).map(figure).collect();
            TotalsRow { view, currency, is_one_of_several, figures }
        };
        Self { rows: codes.into_iter().map(row).collect() }
    }
}

impl TotalsRow<'_> {
    pub fn value(&self, index: usize) -> Value<'_> {
        self.figures[index].value()
    }

    /// The column as its total sees it: a count is a plain number whatever it counts, and an amount has this row's currency.
    pub fn column(&self, index: usize) -> Arc<Column> {
        let column = &self.view.columns[index];
        match (&column.currencies, &self.currency) {
            _ if column.total == Some(Total::Count) => {
                Arc::new(Column { kind: Kind::Exact(0), pattern: None, currencies: None, ..column.clone() })
            }
            (Some(currencies), Some(code)) => currencies.column(column, code),
            _ => Arc::new(column.clone()),
        }
    }

    /// The figure in its column's format.
    pub fn shown(&self, index: usize) -> String {
        text_of(|out| self.column(index).show(self.value(index), out))
    }

    /// What the row reads under a column.
    pub fn cell(&self, index: usize) -> String {
        let language = &self.view.language;
        match (self.view.columns[index].total, self.value(index)) {
            (None, _) if Some(index) == self.view.totals_label => {
                let code = self.currency.as_deref().filter(|_| self.is_one_of_several);
                let code = code.map(|code| if code.is_empty() { language.phrase(Word::Blank) } else { code });
                Vec::from_iter([language.phrase(Word::Total)].into_iter().chain(code)).join(" ")
            }
            (None, _) | (_, Value::Null) => String::new(),
            (Some(total), _) => format!("{}{}", language.total_mark(total), self.shown(index)),
        }
    }

    pub fn cells(&self) -> Vec<String> {
        (0..self.figures.len()).map(|index| self.cell(index)).collect()
    }
}
