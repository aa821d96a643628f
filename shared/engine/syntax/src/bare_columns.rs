//! In `id in (select id from t)`, a database takes the outer `id` if `t` has none, and then every row matches.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, SelectItem, SetExpr, TableFactor, visit_expressions};

use crate::{Dialect, queries::TableQuery};

/// For each such subquery of a table's `query`, a query that the server refuses if the column is not the subquery's own.
pub fn column_probes(dialect: Dialect, query: &str) -> Vec<String> {
    let TableQuery::Parsed(query) = TableQuery::parse(dialect, query) else { return Vec::new() };
    let mut probes = Vec::new();
    let _ = visit_expressions(&query, |expr| {
        if let Expr::InSubquery { subquery, .. } | Expr::Subquery(subquery) = expr {
            probes.extend(probe(subquery));
        }
        ControlFlow::<()>::Continue(())
    });
    probes
}

fn probe(subquery: &Query) -> Option<String> {
    let SetExpr::Select(select) = &*subquery.body else { return None };
    let ([SelectItem::UnnamedExpr(Expr::Identifier(column))], [from]) = (&select.projection[..], &select.from[..])
    else {
        return None;
    };
    let factors = [&from.relation].into_iter().chain(from.joins.iter().map(|join| &join.relation));
    let are_tables = factors.clone().all(|factor| matches!(factor, TableFactor::Table { args: None, .. }));
    let tables = Vec::from_iter(factors.map(ToString::to_string));
    are_tables.then(|| format!("select {column} from {}", tables.join(", ")))
}
