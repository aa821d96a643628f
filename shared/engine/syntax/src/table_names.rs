//! The tables, views and functions in a query's `from`s.

use std::{collections::BTreeSet, ops::ControlFlow};

use sqlparser::ast::{ObjectName, Query, TableFactor, Visit, Visitor};

use crate::{Dialect, parse::last_part, queries::TableQuery};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TableName {
    /// With its schema and quotes, fit to stand in another query.
    pub written: String,
    pub schema: Option<String>,
    pub name: String,
}

/// The names of `with` queries are among them. A query that does not parse gives none.
pub fn tables_read(dialect: Dialect, query: &str) -> BTreeSet<TableName> {
    match TableQuery::parse(dialect, query) {
        TableQuery::Parsed(query) => Named::in_query(&query).tables,
        _ => BTreeSet::new(),
    }
}

#[derive(Default)]
pub(crate) struct Named {
    pub tables: BTreeSet<TableName>,
    pub functions: BTreeSet<String>,
}

impl Named {
    pub fn in_query(query: &Query) -> Self {
        let mut named = Self::default();
        let _ = query.visit(&mut named);
        named
    }
}

impl Visitor for Named {
    type Break = ();

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::Table { name, args: None, .. } => self.tables.insert(TableName::new(name)),
            TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => {
                self.functions.insert(last_part(name))
            }
            _ => false,
        };
        ControlFlow::Continue(())
    }
}

impl TableName {
    fn new(name: &ObjectName) -> Self {
        let schema = name.0.iter().rev().nth(1).and_then(|part| part.as_ident());
        Self { written: name.to_string(), schema: schema.map(|schema| schema.value.clone()), name: last_part(name) }
    }
}
