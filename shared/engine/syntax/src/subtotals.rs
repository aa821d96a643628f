//! A total over the rows of `group by rollup` would count each row again for every subtotal.

use reportq_catalog::{Fault, Section, name_key};
use sqlparser::ast::{Expr, GroupByExpr, Query, Select, SetExpr, TableFactor, Visit};

use crate::{parse::contains, queries::TableQuery};

/// Whether each table or `with` query in reach has subtotals among its rows. A later name hides an earlier one.
type Named = Vec<(String, bool)>;

pub(crate) fn faults(section: &Section, sql: &Query, tables: &[(&str, TableQuery)]) -> Vec<Fault> {
    let of_table =
        |table: &TableQuery| matches!(table, TableQuery::Parsed(query) if in_query(&query.tree, &Vec::new()));
    if !in_query(sql, &tables.iter().map(|(name, table)| (name_key(name), of_table(table))).collect()) {
        return Vec::new();
    }
    let why = "the rows of `rollup`, `cube` or `grouping sets` already hold subtotals, which this `total` would count again. \
               Write a plain `group by`, and ask for the subtotals with the key `group_by`; or remove the `total`";
    let totalled = section.columns.iter().filter(|(_, column)| column.total.is_some());
    totalled.map(|(name, _)| section.place(Fault::at(&["columns", name, "total"], why))).collect()
}

fn in_query(query: &Query, outer: &Named) -> bool {
    let mut named = outer.clone();
    for table in query.with.iter().flat_map(|with| &with.cte_tables) {
        named.push((name_key(&table.alias.name.value), in_query(&table.query, &named)));
    }
    let mut bodies = vec![&*query.body];
    while let Some(body) = bodies.pop() {
        match body {
            SetExpr::Select(select) if in_select(select, &named) => return true,
            SetExpr::Query(inner) if in_query(inner, &named) => return true,
            SetExpr::SetOperation { left, right, .. } => bodies.extend([&**left, &**right]),
            _ => {}
        }
    }
    false
}

fn in_select(select: &Select, named: &Named) -> bool {
    let GroupByExpr::Expressions(keys, _) = &select.group_by else { return false };
    if !keys.is_empty() {
        let has_levels = |key: &Expr| {
            matches!(key, Expr::Rollup(_) | Expr::Cube(_)) || matches!(key, Expr::GroupingSets(sets) if sets.len() > 1)
        };
        return keys.iter().any(has_levels) && !may_pick_a_level(&select.having);
    }
    let mut factors = select
        .from
        .iter()
        .flat_map(|table| std::iter::once(&table.relation).chain(table.joins.iter().map(|join| &join.relation)));
    let in_factor = |factor: &TableFactor| match factor {
        TableFactor::Derived { subquery, .. } => in_query(subquery, named),
        TableFactor::Table { name, .. } => named
            .iter()
            .rfind(|(known, _)| *known == name_key(name.to_string().trim_matches('"')))
            .is_some_and(|(_, has)| *has),
        _ => false,
    };
    factors.any(in_factor) && !may_pick_a_level(&select.selection)
}

/// As `grouping(region) = 0`, `region is not null` and `level = 0` do.
fn may_pick_a_level(condition: &impl Visit) -> bool {
    contains(condition, |part| match part {
        Expr::IsNull(_) | Expr::IsNotNull(_) => true,
        Expr::Function(call) => call.name.to_string().eq_ignore_ascii_case("grouping"),
        Expr::BinaryOp { op: sqlparser::ast::BinaryOperator::Eq, right, .. } => right.to_string().parse::<u8>().is_ok(),
        _ => false,
    })
}
