//! Finds where a query compares a claim's column with another column, and so by their collation.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::name_key;
use sqlparser::ast::{
    BinaryOperator, Expr, JoinConstraint, JoinOperator, Query, Select, SelectItem, SetExpr, Spanned, TableFactor,
    TableWithJoins, Visit, Visitor, visit_expressions,
};

use crate::{misuse::arguments, parse::placeholder};

pub(super) struct LooseJoin {
    pub written: String,
    pub line: usize,
    /// Folded.
    pub columns: Vec<String>,
}

/// `claimed` are the columns that any query of the definition compares with the claim.
pub(super) fn loose_joins(query: &Query, claim: &str, claimed: &BTreeSet<String>) -> Vec<LooseJoin> {
    let mut filtered = filtered_columns(query, claim);
    let elsewhere = claimed.iter().filter(|name| filtered.iter().all(|column| column.name != **name));
    filtered.extend(Vec::from_iter(elsewhere.map(|name| ColumnName { table: None, name: name.clone() })));
    let mut finder = LooseJoins { filtered, found: Vec::new() };
    let _ = query.visit(&mut finder);
    finder.found
}

/// Folded.
#[derive(PartialEq)]
struct ColumnName {
    table: Option<String>,
    name: String,
}

fn column(expr: &Expr) -> Option<ColumnName> {
    match expr {
        Expr::Nested(inner) => column(inner),
        // Such as `trim` and `coalesce`, whose results keep the column's collation.
        Expr::Trim { expr, .. } => column(expr),
        Expr::Function(call) => arguments(call).next().and_then(column),
        Expr::Identifier(name) => Some(ColumnName { table: None, name: name_key(&name.value) }),
        Expr::CompoundIdentifier(path) => match &path[..] {
            [.., table, name] => Some(ColumnName { table: Some(name_key(&table.value)), name: name_key(&name.value) }),
            _ => None,
        },
        _ => None,
    }
}

/// The pairs that a condition equates.
fn equated(condition: &Expr) -> Vec<(&Expr, &Expr)> {
    let pairs = match condition {
        Expr::BinaryOp { left, op: BinaryOperator::Eq | BinaryOperator::Spaceship, right } => vec![(&**left, &**right)],
        Expr::InList { expr, list, negated: false } => list.iter().map(|item| (&**expr, item)).collect(),
        Expr::InSubquery { expr, subquery, negated: false } => match &*subquery.body {
            SetExpr::Select(select) => match &select.projection[..] {
                [SelectItem::UnnamedExpr(item) | SelectItem::ExprWithAlias { expr: item, .. }] => vec![(&**expr, item)],
                _ => Vec::new(),
            },
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    let parts = pairs.into_iter().flat_map(|pair| match pair {
        (Expr::Tuple(left), Expr::Tuple(right)) => left.iter().zip(right).collect(),
        single => vec![single],
    });
    parts.collect()
}

fn filtered_columns(query: &Query, claim: &str) -> Vec<ColumnName> {
    let mut columns = Vec::new();
    let _ = visit_expressions(query, |condition| {
        let sides = equated(condition).into_iter().flat_map(|(left, right)| [(left, right), (right, left)]);
        let with_claim = sides.filter(|(_, other)| placeholder(other).is_some_and(|(name, _)| name == claim));
        columns.extend(with_claim.filter_map(|(side, _)| column(side)));
        ControlFlow::<()>::Continue(())
    });
    columns
}

struct LooseJoins {
    /// The columns that are compared with the claim itself.
    filtered: Vec<ColumnName>,
    found: Vec<LooseJoin>,
}

impl LooseJoins {
    fn may_be_filtered(&self, column: &ColumnName) -> bool {
        let may_be =
            |known: &ColumnName| known.table.is_none() || column.table.is_none() || known.table == column.table;
        self.filtered.iter().any(|known| known.name == column.name && may_be(known))
    }

    fn is_filtered(&self, column: &ColumnName) -> bool {
        column.table.is_some() && self.filtered.contains(column)
    }

    fn note(&mut self, written: impl ToString, line: u64, columns: Vec<String>) {
        let written = format!("{:.100}", written.to_string().trim());
        self.found.push(LooseJoin { written, line: line.max(1) as usize, columns });
    }

    fn check_joins(&mut self, tree: &TableWithJoins) {
        use JoinOperator::*;
        for join in &tree.joins {
            let (Join(on) | Inner(on) | CrossJoin(on) | StraightJoin(on) | Left(on) | LeftOuter(on) | Right(on)
            | RightOuter(on)) = &join.join_operator
            else {
                continue;
            };
            let is_loose = match on {
                JoinConstraint::Using(keys) => keys.iter().any(|key| {
                    self.may_be_filtered(&ColumnName { table: None, name: name_key(key.to_string().trim_matches('`')) })
                }),
                JoinConstraint::Natural => !self.filtered.is_empty(),
                JoinConstraint::On(_) | JoinConstraint::None => false,
            };
            if is_loose {
                self.note(join, join.relation.span().start.line, Vec::new());
            }
        }
    }
}

impl Visitor for LooseJoins {
    type Break = ();

    fn pre_visit_expr(&mut self, condition: &Expr) -> ControlFlow<()> {
        for (left, right) in equated(condition) {
            let Some((a, b)) = column(left).zip(column(right)) else { continue };
            let has_claim = self.may_be_filtered(&a) || self.may_be_filtered(&b);
            if has_claim && !(self.is_filtered(&a) && self.is_filtered(&b)) {
                self.note(condition, left.span().start.line, vec![a.name, b.name]);
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        select.from.iter().for_each(|tree| self.check_joins(tree));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::NestedJoin { table_with_joins, .. } = factor {
            self.check_joins(table_with_joins);
        }
        ControlFlow::Continue(())
    }
}
