//! The rows of totals that end a table or a group.

use std::{collections::BTreeSet, sync::Arc};

use reportq_catalog::Word;

use super::{Figure, Tallies, Tally, View};
use crate::{
    column::Column,
    theme::Look,
    value::{Value, text_of},
};

/// No rows if no column asks for a total. With several currencies, each has a row, below any other totals.
pub struct Totals<'a> {
    pub rows: Vec<TotalsRow<'a>>,
}

pub struct TotalsRow<'a> {
    view: &'a View,
    tallies: &'a [Tallies],
    /// The key of the group that it ends, as shown.
    group: Option<&'a str>,
    /// That of its amounts, where each row of data has its own.
    pub currency: Option<String>,
    is_one_of_several: bool,
    figures: Vec<Figure>,
}

impl<'a> Totals<'a> {
    pub fn new(view: &'a View, tallies: &'a [Tallies], group: Option<&'a str>) -> Self {
        let codes = Self::codes(view, tallies);
        let is_one_of_several = codes.len() > 1;
        let row = |currency: Option<&String>| {
            let mut row =
                TotalsRow { view, tallies, group, currency: currency.cloned(), is_one_of_several, figures: Vec::new() };
            let figure = |index| row.tally(index).map_or(Figure::None, |tally| tally.finish(&row.column(index)));
            row.figures = (0..tallies.len()).map(figure).collect();
            row
        };
        Self { rows: codes.into_iter().map(row).collect() }
    }

    /// The currency of each row.
    pub fn codes<'t>(view: &View, tallies: &'t [Tallies]) -> Vec<Option<&'t String>> {
        let mut codes = BTreeSet::from_iter(tallies.iter().flat_map(|tallies| tallies.0.keys()).map(Option::as_ref));
        match codes.iter().flatten().count() {
            0 | 1 if view.has_totals() => vec![codes.pop_last().flatten()],
            _ => codes.into_iter().collect(),
        }
    }
}

impl TotalsRow<'_> {
    pub fn value(&self, index: usize) -> Value<'_> {
        self.figures[index].value()
    }

    fn tally(&self, index: usize) -> Option<&Tally> {
        let tallies = &self.tallies[index].0;
        tallies.get(&self.currency).or(tallies.get(&None).filter(|_| !self.is_one_of_several))
    }

    /// The tally of a figure that takes in every value of its column, and not just those of one currency.
    pub fn whole_tally(&self, index: usize) -> Option<&Tally> {
        self.tally(index).filter(|_| self.tallies[index].0.len() == 1)
    }

    /// The column as its total sees it. An amount has this row's currency.
    pub fn column(&self, index: usize) -> Arc<Column> {
        let column = &self.view.total_columns[index];
        match (&column.currencies, &self.currency) {
            (Some(currencies), Some(code)) => currencies.column(column, code),
            _ => column.clone(),
        }
    }

    /// The figure in its column's format.
    pub fn shown(&self, index: usize) -> String {
        text_of(|out| self.column(index).show(self.value(index), out))
    }

    pub fn look(&self, index: usize) -> Look {
        Look::colored(self.column(index).color_of(self.value(index)))
    }

    /// What the row reads under a column.
    pub fn cell(&self, index: usize) -> String {
        match (self.view.columns[index].total, self.value(index)) {
            (None, _) if Some(index) == self.view.totals_label => self.label(),
            (None, _) | (_, Value::Null) => String::new(),
            (Some(total), _) => format!("{}{}", self.view.language.total_mark(total), self.shown(index)),
        }
    }

    fn label(&self) -> String {
        let language = &self.view.language;
        let code = self.currency.as_deref().filter(|_| self.is_one_of_several);
        let code = code.map(|code| if code.is_empty() { language.phrase(Word::Blank) } else { code });
        let group = self.group.map(|key| language.isolated(key));
        Vec::from_iter([language.phrase(Word::Total)].into_iter().chain(group.as_deref()).chain(code)).join(" ")
    }
}
