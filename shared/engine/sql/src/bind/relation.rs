//! Rows with named columns.

use datafusion::logical_expr::{Expr, ident};
use sqlparser::ast::TableAlias;

use super::{Binder, key_of};
use crate::{
    refusal::{Result, refuse},
    tree::{Name, Node},
    value::{Places, Value},
};

#[derive(Clone)]
pub(crate) struct Output {
    /// As the file shows it.
    pub header: String,
    /// The folded name by which the SQL finds it.
    pub key: String,
    pub value: Value,
}

impl Output {
    pub(super) fn new(name: &str, value: Value) -> Self {
        Self { header: name.to_owned(), key: reportq_table::name::key(name), value }
    }
}

/// The columns are expressions over the node's rows.
#[derive(Clone)]
pub(crate) struct Relation {
    pub node: Node,
    pub columns: Vec<Output>,
}

impl Relation {
    pub(super) fn renamed(mut self, alias: Option<&TableAlias>) -> Result<Self> {
        let Some(alias) = alias else { return Ok(self) };
        if alias.columns.len() > self.columns.len() {
            refuse!(
                "`{}` names {} columns, and its query gives {}",
                alias.name,
                alias.columns.len(),
                self.columns.len()
            );
        }
        for (output, column) in self.columns.iter_mut().zip(&alias.columns) {
            (output.header, output.key) = (column.name.value.clone(), key_of(&column.name));
        }
        Ok(self)
    }

    pub(super) fn values(&self) -> Vec<Value> {
        self.columns.iter().map(|output| output.value.clone()).collect()
    }
}

impl Binder<'_> {
    /// Adds a column for `expr`, and gives it.
    pub(super) fn column_for(&self, expr: Expr, made: &mut Vec<(Name, Expr)>) -> Expr {
        let name = self.names.fresh();
        made.push((name.clone(), expr));
        ident(name)
    }

    /// A value that has no type is null in every row, and needs no column.
    pub(super) fn stored(&self, value: Value, made: &mut Vec<(Name, Expr)>) -> Value {
        if value.storage.is_null() {
            return Value::null();
        }
        let mut stored = value.picked(Expr::default());
        stored.expr = self.column_for(value.expr, made);
        stored.notes.division = value.notes.division;
        if let Places::PerRow(places) = value.notes.places
            && places.as_literal().is_none()
        {
            stored.notes.places = Places::PerRow(self.column_for(*places, made).into());
        }
        stored
    }

    /// The same rows, as plain columns with fresh names and nothing else.
    pub(super) fn computed(&self, relation: Relation) -> Result<Relation> {
        let mut made = Vec::new();
        let columns = relation
            .columns
            .into_iter()
            .map(|output| Output { value: self.stored(output.value, &mut made), ..output })
            .collect();
        Ok(Relation { node: relation.node.project(made), columns })
    }
}
