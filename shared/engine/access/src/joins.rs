//! The tables and the conditions in a select's `from`.

use reportq_catalog::name_key;
use sqlparser::ast::{Expr, JoinConstraint, JoinOperator, Select, TableFactor, TableWithJoins};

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
            let tables = [seen_after(tree, at), names_of(&join.relation)].concat();
            conditions.push(JoinCondition { condition, is_outer: !is_inner, tables });
        }
    }
    conditions
}

/// The folded names or aliases of the tables that a select's `where` and its list can see.
pub(crate) fn tables_in_reach(select: &Select) -> Vec<String> {
    select.from.iter().flat_map(|tree| seen_after(tree, tree.joins.len())).collect()
}

/// The tables whose columns are left after this many joins. A semi or an anti join keeps only one side's.
fn seen_after(tree: &TableWithJoins, joins: usize) -> Vec<String> {
    use JoinOperator::*;
    let mut names = names_of(&tree.relation);
    for join in &tree.joins[..joins] {
        match join.join_operator {
            Semi(_) | LeftSemi(_) | Anti(_) | LeftAnti(_) => {}
            RightSemi(_) | RightAnti(_) => names = names_of(&join.relation),
            _ => names.extend(names_of(&join.relation)),
        }
    }
    names
}

/// An alias after brackets hides the tables inside, and may rename their columns.
fn names_of(factor: &TableFactor) -> Vec<String> {
    match factor {
        TableFactor::NestedJoin { table_with_joins: tree, alias: None } => seen_after(tree, tree.joins.len()),
        _ => called(factor).into_iter().collect(),
    }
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
