//! A section's labels, formats, totals, groups, highlights and charts, bound to the columns of its result.

mod bind;
mod summary;
mod tally;
mod totals;
mod wishes;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use chrono_tz::Tz;

pub use self::{
    bind::bind,
    summary::Summary,
    tally::{Figure, Tallies, Tally},
    totals::{Totals, TotalsRow},
    wishes::Wishes,
};
use crate::{
    chart::{Chart, Plot},
    column::Column,
    language::Language,
    pipeline::Pieces,
};

/// A section's columns as shown, and its rows.
pub struct Table {
    pub schema: SchemaRef,
    /// In a format for programs, its columns have no formats or totals.
    pub view: View,
    pub pieces: Pieces,
}

pub struct View {
    /// Those that are shown. The rows may have more, which tell currencies, groups and highlights.
    pub columns: Vec<Column>,
    /// Each of them as its total sees it.
    total_columns: Vec<Arc<Column>>,
    /// From the outermost.
    pub groups: Vec<GroupKey>,
    pub charts: Vec<Chart>,
    pub pivot: Option<PivotView>,
    /// The column under which the totals say what they are.
    pub totals_label: Option<usize>,
    /// The places of the conditions that a pivot takes from any cell of a row.
    pub row_conditions: Vec<usize>,
    /// The places of the columns that a highlight names.
    pub highlighted: Vec<usize>,
    pub zone: Tz,
    pub language: Arc<Language>,
}

#[derive(Clone)]
pub struct GroupKey {
    pub column: Column,
    /// The place of what tells one group from the next.
    pub identity: usize,
}

/// What is left of a pivot once its cells are spread.
pub struct PivotView {
    pub row_keys: usize,
    /// For each chart. They come from the cells, which the rows no longer tell apart.
    pub plots: Vec<Plot>,
}

impl View {
    pub fn with_columns(self, columns: Vec<Column>) -> Self {
        Self { total_columns: columns.iter().map(|column| column.of_total().into()).collect(), columns, ..self }
    }

    /// For a page, where the headings show the keys. A key that has a total or a highlight of its own stays.
    pub fn without_key_columns(self) -> Self {
        let is_key = |column: &Column| self.groups.iter().any(|key| key.column.place == column.place);
        let stays =
            |column: &&Column| !is_key(column) || column.total.is_some() || self.highlighted.contains(&column.place);
        let columns = self.columns.iter().filter(stays).cloned().collect();
        self.with_columns(columns).with_room_for_labels()
    }

    /// Subtotals are labelled in the first column. If that has a total, the innermost key goes before it.
    pub fn with_room_for_labels(self) -> Self {
        let Some(GroupKey { column: key, .. }) = self.groups.last() else { return self };
        let mut columns = self.columns.clone();
        if columns.first().is_none_or(|first| first.total.is_some()) {
            columns.retain(|column| column.place != key.place || column.total.is_some());
            columns.insert(0, Column { total: None, ..key.clone() });
        }
        Self { totals_label: Some(0), ..self.with_columns(columns) }
    }

    /// Over how many columns the label of a subtotal can run.
    pub fn label_span(&self) -> usize {
        if self.groups.is_empty() { 1 } else { self.columns.iter().take_while(|column| column.total.is_none()).count() }
    }

    pub fn has_totals(&self) -> bool {
        self.columns.iter().any(|column| column.total.is_some())
    }

    pub fn has_currency_by_row(&self) -> bool {
        self.columns.iter().any(|column| column.currencies.is_some())
    }
}
