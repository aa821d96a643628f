//! The tables and the conditions in a select's `from`.

use reportq_catalog::name_key;
use sqlparser::ast::{Expr, JoinConstraint, JoinOperator, TableFactor, TableWithJoins};

/// The `on` of one join.
pub(crate) struct JoinCondition<'a> {
    pub condition: &'a Expr,
    pub is_outer: bool,
    /// The folded names or aliases of the tables that are joined up to here. The condition can see no later one.
    pub tables: Vec<String>,
}

pub(crate) fn join_conditions(tree: &TableWithJoins) -> Vec<JoinCondition<'_>> {
    use JoinOperator::*;
    let mut conditions = Vec::new();
    for factor in outermost_factors(tree) {
        if let TableFactor::NestedJoin { table_with_joins, .. } = factor {
            conditions.extend(join_conditions(table_with_joins));
        }
    }
    for (at, join) in tree.joins.iter().enumerate() {
        if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on)
        | CrossJoin(on) | StraightJoin(on) | Semi(on) | LeftSemi(on) | RightSemi(on) | Anti(on) | LeftAnti(on)
        | RightAnti(on) = &join.join_operator
            && let JoinConstraint::On(condition) = on
        {
            let is_inner = matches!(join.join_operator, Join(_) | Inner(_) | CrossJoin(_) | StraightJoin(_));
            let joined = outermost_factors(tree).take(at + 2).flat_map(without_brackets);
            conditions.push(JoinCondition {
                condition,
                is_outer: !is_inner,
                tables: joined.filter_map(called).collect(),
            });
        }
    }
    conditions
}

/// Each table, function or subquery that is joined, with those inside brackets.
pub(crate) fn factors(tree: &TableWithJoins) -> Vec<&TableFactor> {
    outermost_factors(tree).flat_map(without_brackets).collect()
}

fn outermost_factors(tree: &TableWithJoins) -> impl Iterator<Item = &TableFactor> {
    [&tree.relation].into_iter().chain(tree.joins.iter().map(|join| &join.relation))
}

fn without_brackets(factor: &TableFactor) -> Vec<&TableFactor> {
    match factor {
        TableFactor::NestedJoin { table_with_joins, .. } => factors(table_with_joins),
        _ => vec![factor],
    }
}

/// The folded name by which a select refers to a table or a function.
pub(crate) fn called(factor: &TableFactor) -> Option<String> {
    let (TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. }) = factor else {
        return None;
    };
    let ident = alias.as_ref().map(|alias| &alias.name).or_else(|| name.0.last()?.as_ident())?;
    Some(name_key(&ident.value))
}
