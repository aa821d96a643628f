//! Where a section's rows hold what. The query works it out, and a format follows it. Every number is a column's place.

use crate::presentation::Total;

/// The columns that are shown come first.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub shown: usize,
    /// So many have the result's names: those that are shown, and after them any that tell a currency or head a group.
    pub named: usize,
    /// From the outermost.
    pub groups: Vec<KeyPlaces>,
    /// For each highlight.
    pub conditions: Vec<ConditionPlace>,
    /// Each row is then one cell of the pivot. Those of one row of the pivot come together.
    pub pivot: Option<PivotPlaces>,
}

#[derive(Clone, Copy, Debug)]
pub struct KeyPlaces {
    pub value: usize,
    /// Equal wherever SQL takes the values to be, as it does for `1 day` and `24 hours`.
    pub identity: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct ConditionPlace {
    pub holds: usize,
    /// It reads nothing but the keys of a pivot's rows.
    pub is_about_pivot_row: bool,
}

#[derive(Clone, Debug)]
pub struct PivotPlaces {
    pub rows: Vec<KeyPlaces>,
    pub column: usize,
    /// Which of the pivot's columns the cell is in, from 1.
    pub rank: usize,
    pub values: Vec<ValuePlaces>,
    /// How many data rows share the cell, where a highlight reads a column that is not combined.
    pub sharing: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct ValuePlaces {
    pub value: usize,
    /// With none, the cell must not have several values.
    pub combined_by: Option<Total>,
    /// Of the values that are not null.
    pub count: usize,
    /// Of an average's values.
    pub sum: Option<usize>,
    /// The first and the last code among the values, where each row has its own currency.
    pub currencies: Option<[usize; 2]>,
}

impl Layout {
    /// For rows that are shown as they are.
    pub fn plain(columns: usize) -> Self {
        Self { shown: columns, named: columns, ..Self::default() }
    }
}
