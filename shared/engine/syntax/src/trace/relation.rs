//! What is known of the rows that a table or a query gives.

use std::collections::BTreeSet;

use reportq_catalog::name_key;
use sqlparser::ast::TableAlias;

/// What a set of rows, or one column's values, are made from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lineage {
    pub parameters: BTreeSet<String>,
    /// The claim filters at least some of it.
    pub is_filtered: bool,
    /// The tables that reach it without being filtered by the claim.
    pub unfiltered: BTreeSet<String>,
    /// The columns that its values are made from, by every folded name that they have had.
    pub columns: BTreeSet<String>,
}

impl Lineage {
    pub(super) fn add(&mut self, other: &Self) {
        self.parameters.extend(other.parameters.iter().cloned());
        self.is_filtered |= other.is_filtered;
        self.unfiltered.extend(other.unfiltered.iter().cloned());
        self.columns.extend(other.columns.iter().cloned());
    }

    pub(super) fn filter(&mut self) {
        self.is_filtered = true;
        self.unfiltered.clear();
    }

    pub(crate) fn is_wholly_filtered(&self) -> bool {
        self.is_filtered && self.unfiltered.is_empty()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    /// Folded. An expression with no alias has none.
    pub name: Option<String>,
    pub lineage: Lineage,
    /// Every value is the claim, or is made from it alone.
    pub holds_claim: bool,
    /// It is a total or a time, which many callers' rows can match.
    pub is_no_key: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Relation {
    /// What decides which rows there are, and their order.
    pub rows: Lineage,
    pub columns: Vec<Column>,
    /// It has more than `columns`, as every stored table does.
    pub has_unknown_columns: bool,
    /// The inputs of enclosing queries that its conditions compare with.
    pub correlated_with: BTreeSet<InputId>,
    /// One of those comparisons is of a column that holds the claim.
    pub is_correlated_by_claim_column: bool,
}

impl Relation {
    pub fn of_unknown_columns() -> Self {
        Self { has_unknown_columns: true, ..Self::default() }
    }

    pub fn lineages(&mut self) -> impl Iterator<Item = &mut Lineage> {
        self.columns.iter_mut().map(|column| &mut column.lineage).chain([&mut self.rows])
    }

    /// The lineage of the rows and all their columns.
    pub fn whole(mut self) -> Lineage {
        let mut whole = Lineage::default();
        self.lineages().for_each(|lineage| whole.add(lineage));
        whole
    }

    /// Those that its own are made from. `None` where some are unknown.
    pub fn source_columns(&self) -> Option<BTreeSet<String>> {
        let known = self.columns.iter().flat_map(|column| column.lineage.columns.iter().cloned());
        (!self.has_unknown_columns).then(|| known.collect())
    }

    /// For `distinct` and its like, where a column that nobody reads still decides the rows.
    pub fn depend_on_every_column(&mut self) {
        self.rows.parameters.extend(self.columns.iter().flat_map(|column| column.lineage.parameters.iter().cloned()));
    }

    /// The rows of both, as in a union.
    pub fn followed_by(mut self, mut next: Self) -> Self {
        if self.has_unknown_columns || next.has_unknown_columns {
            // Which column lines up with which is not known.
            next.depend_on_every_column();
            self.columns.extend(next.columns.drain(..).map(|column| Column { name: None, ..column }));
            self.columns.iter_mut().for_each(|column| column.holds_claim = false);
        }
        for (column, other) in self.columns.iter_mut().zip(&next.columns) {
            column.lineage.add(&other.lineage);
            column.holds_claim &= other.holds_claim;
            column.is_no_key |= other.is_no_key;
        }
        self.rows.add(&next.rows);
        self.correlated_with.extend(next.correlated_with);
        self
    }

    /// Applies the column names of `as t(a, b)`.
    pub fn renamed(mut self, alias: &TableAlias) -> Self {
        if self.has_unknown_columns && !alias.columns.is_empty() {
            self.depend_on_every_column();
            return self;
        }
        for (column, new) in self.columns.iter_mut().zip(&alias.columns) {
            column.name = Some(name_key(&new.name.value));
        }
        self
    }
}

/// A position in the tracer's list of inputs.
pub(super) type InputId = usize;

/// One item of a `from`.
#[derive(Debug)]
pub(super) struct Input {
    /// Its alias, or else its own name, folded.
    pub name: String,
    pub relation: Relation,
}

impl Input {
    /// The input's own name stands for its whole row, as in `to_jsonb(t)`.
    pub fn columns_called<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Column> {
        let columns = &self.relation.columns;
        let is_called = move |column: &&Column| column.name.as_deref() == Some(name);
        let is_whole_row = self.name == name && !columns.iter().any(|column| is_called(&column));
        columns.iter().filter(move |column| is_whole_row || is_called(column))
    }

    /// False for constants, inline rows and shared tables. A join through one of those filters nothing.
    pub fn has_private_rows(&self) -> bool {
        let Relation { rows, correlated_with, .. } = &self.relation;
        rows.is_filtered || !rows.unfiltered.is_empty() || !correlated_with.is_empty()
    }
}
