//! What MySQL reads otherwise than its author, or the rule on claims, would.

use std::ops::ControlFlow;

use reportq_catalog::{Definition, ParamType, name_key};
use sqlparser::{
    ast::Spanned,
    ast::{
        BinaryOperator, Expr, JoinConstraint, JoinOperator, Query, Select, SelectItem, SetExpr, TableFactor,
        TableWithJoins, Visit, Visitor, visit_expressions,
    },
    keywords::Keyword,
    tokenizer::Token,
};

use crate::{Dialect, parse::placeholder};

/// A line of the query, and what is wrong there.
pub(crate) type Pitfall = (usize, String);

pub(crate) fn misleading_syntax(query: &str, definition: &Definition) -> Vec<Pitfall> {
    if let Some(at) = query.find("/*!").or_else(|| query.find("/*M!")) {
        let why = "MySQL runs what stands in a `/*! */` comment; write it without the comment, or leave it out";
        return vec![(1 + query[..at].matches('\n').count(), why.into())];
    }
    let tokens = Dialect::MySql.tokens(query).unwrap_or_default();
    let pitfalls = tokens.iter().filter_map(|token| {
        let why = match &token.token {
            Token::StringConcat => "by its `sql_mode`, MySQL reads `||` as `or`; write `concat(a, b)`, or `or`",
            Token::Word(word) if word.keyword == Keyword::XOR && definition.is_filtered_by_claim() => {
                "`xor` binds more loosely than `and`, and so can undo a filter by a claim; write `(a) <> (b)`"
            }
            _ => return None,
        };
        Some((token.span.start.line as usize, why.to_owned()))
    });
    pitfalls.collect()
}

/// A claim is compared letter for letter. Two columns are compared by their collation, to which `acme` is `ACME`.
pub(crate) fn loose_joins(query: &Query, definition: &Definition) -> Vec<Pitfall> {
    let claims = definition.params.iter().filter(|(_, param)| param.claim.is_some() && param.kind == ParamType::Text);
    let in_joins = |claim| {
        let mut finder = LooseJoins { claim, filtered: filtered_columns(query, claim), found: Vec::new() };
        let _ = query.visit(&mut finder);
        finder.found
    };
    claims.flat_map(|(name, _)| in_joins(name)).collect()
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
    let by_part = |pair| match pair {
        (&Expr::Tuple(ref left), &Expr::Tuple(ref right)) => left.iter().zip(right).collect(),
        single => vec![single],
    };
    pairs.into_iter().flat_map(by_part).collect()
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

struct LooseJoins<'a> {
    claim: &'a str,
    /// The columns that are compared with the claim itself.
    filtered: Vec<ColumnName>,
    found: Vec<Pitfall>,
}

impl LooseJoins<'_> {
    fn may_be_filtered(&self, column: &ColumnName) -> bool {
        let may_be =
            |known: &ColumnName| known.table.is_none() || column.table.is_none() || known.table == column.table;
        self.filtered.iter().any(|known| known.name == column.name && may_be(known))
    }

    fn is_filtered(&self, column: &ColumnName) -> bool {
        column.table.is_some() && self.filtered.contains(column)
    }

    fn refuse(&mut self, written: impl std::fmt::Display, line: u64) {
        let why = format!(
            "in `{:.100}`, MySQL may take 'acme' for 'ACME', which is another caller. Compare each table's column with \
             `${}` itself, and join by the other keys",
            written.to_string().trim(),
            self.claim
        );
        self.found.push((line.max(1) as usize, why));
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
                self.refuse(join, join.relation.span().start.line);
            }
        }
    }
}

impl Visitor for LooseJoins<'_> {
    type Break = ();

    fn pre_visit_expr(&mut self, condition: &Expr) -> ControlFlow<()> {
        for (left, right) in equated(condition) {
            let Some((a, b)) = column(left).zip(column(right)) else { continue };
            let has_claim = self.may_be_filtered(&a) || self.may_be_filtered(&b);
            if has_claim && !(self.is_filtered(&a) && self.is_filtered(&b)) {
                self.refuse(condition, left.span().start.line);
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
