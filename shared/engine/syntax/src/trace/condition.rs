//! Whether a condition lets through only the rows that the claim allows.

use std::collections::BTreeSet;

use reportq_catalog::ParamType;
use sqlparser::ast::{BinaryOperator, Expr, Value};

use super::{Tracer, expression::Reading, relation::InputId};
use crate::{
    keys::joins_by_key,
    parse::{parameters_in, placeholder},
};

/// What a condition filters by the claim.
#[derive(Debug, Default)]
pub(super) struct Filter {
    /// The inputs that may have the compared column. With none, it tests the claim alone, as `$role = 'admin'` does, so
    /// other callers get no row at all.
    pub owners: BTreeSet<InputId>,
    /// The compared columns, by folded name.
    pub columns: Vec<String>,
    /// They are compared with the rows of a filtered subquery, and not with the claim itself.
    pub is_through_subquery: bool,
    /// A null passes too, and so do the rows that a left join found no match for.
    pub passes_null: bool,
}

/// The parts of `a and b and c`, or of the same with `or`.
pub(super) fn operands<'e>(expr: &'e Expr, operator: &BinaryOperator) -> Vec<&'e Expr> {
    let (mut parts, mut pending) = (Vec::new(), vec![expr]);
    while let Some(part) = pending.pop() {
        match unwrapped(part) {
            Expr::BinaryOp { left, op, right } if op == operator => pending.extend([&**right, &**left]),
            _ => parts.push(part),
        }
    }
    parts
}

fn unwrapped(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) | Expr::IsTrue(inner) = expr {
        expr = inner;
    }
    expr
}

/// The two sides of a condition that holds only where they are equal, or where one is among the other's values.
fn equated(condition: &Expr) -> Option<(&Expr, &Expr)> {
    use BinaryOperator::{ArrowAt, AtArrow, Eq, PGOverlap};
    match condition {
        Expr::BinaryOp { left, op: Eq | AtArrow | ArrowAt | PGOverlap, right }
        | Expr::AnyOp { left, compare_op: Eq, right, .. }
        | Expr::IsNotDistinctFrom(left, right) => Some((left, right)),
        _ => None,
    }
}

impl Tracer<'_> {
    pub(super) fn filters(&mut self, condition: &Expr) -> Vec<Filter> {
        if self.claim.is_none() {
            return Vec::new();
        }
        operands(condition, &BinaryOperator::And).into_iter().filter_map(|part| self.filter(unwrapped(part))).collect()
    }

    fn filter(&mut self, condition: &Expr) -> Option<Filter> {
        let (left, right) = match condition {
            Expr::BinaryOp { op: BinaryOperator::Or, .. } => {
                let branches = operands(condition, &BinaryOperator::Or);
                return self.filter_of_branches(branches.into_iter().map(|branch| vec![branch]).collect());
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let arms = conditions.iter().map(|arm| vec![operand.as_deref().unwrap_or(&arm.condition), &arm.result]);
                return self.filter_of_branches(arms.chain(else_result.as_deref().map(|rest| vec![rest])).collect());
            }
            Expr::BinaryOp { left, op, right }
                if is_positive_count(op, right) && !self.read(left).columns.is_empty() =>
            {
                return self.filter_of_test(left);
            }
            Expr::Exists { negated: false, .. } | Expr::Function(_) => return self.filter_of_test(condition),
            _ if let Some((left, right)) = equated(condition) => (self.read(left), self.read(right)),
            Expr::BinaryOp { left, op, right } if self.admits_few(op) => (self.read(left), self.read(right)),
            Expr::Like { negated: false, expr: left, pattern: right, .. }
            | Expr::ILike { negated: false, expr: left, pattern: right, .. }
            | Expr::SimilarTo { negated: false, expr: left, pattern: right, .. } => (self.read(left), self.read(right)),
            Expr::InList { negated: false, expr, list } => {
                let mut items = self.read(list);
                items.chooses |= list.len() > 1;
                (self.read(expr), items)
            }
            Expr::InSubquery { negated: false, expr, subquery } => (self.read(expr), self.read(subquery)),
            _ => return None,
        };
        let is_range = matches!(condition, Expr::BinaryOp { op, .. } if compares_order(op));
        [(&left, &right), (&right, &left)].into_iter().find_map(|(claim, other)| {
            // `coalesce(tenant, $tenant)` is not the claim, and neither is a total of the caller's own rows.
            let is_claim =
                claim.has_claim() && claim.names.is_empty() && !(claim.has_subquery && (claim.is_no_key || is_range));
            let is_constant = !(other.has_claim() || other.has_subquery || claim.has_subquery);
            let owners: BTreeSet<_> = other.owners().into_iter().chain(claim.owners()).collect();
            if is_claim && claim.lineage.columns.is_empty() {
                self.comparisons.with_claim.extend(other.lineage.columns.iter().cloned());
            } else if is_claim {
                self.note_equated(&claim.lineage.columns | &other.lineage.columns);
            }
            (is_claim && (is_constant || !owners.is_empty())).then(|| Filter {
                owners,
                columns: other.names.clone(),
                is_through_subquery: claim.has_subquery || other.has_subquery,
                passes_null: false,
            })
        })
    }

    /// For an expression that has both the claim and the column in it, such as `starts_with(path, $tenant)`.
    fn filter_of_test(&mut self, test: &Expr) -> Option<Filter> {
        let reading = self.read(test);
        if reading.has_claim() && !reading.has_subquery {
            self.comparisons.with_claim.extend(reading.lineage.columns.iter().cloned());
        }
        (reading.has_claim() && !reading.chooses && !reading.owners().is_empty()).then(|| Filter {
            owners: reading.owners(),
            is_through_subquery: reading.has_subquery,
            columns: reading.names,
            passes_null: false,
        })
    }

    /// A number or a date may be a bound, as a clearance level is. A tenant's name never is.
    fn admits_few(&self, operator: &BinaryOperator) -> bool {
        use BinaryOperator::*;
        let is_text = self
            .claim
            .is_some_and(|claim| matches!(self.definition.params[claim].kind, ParamType::Text | ParamType::Uuid));
        (compares_order(operator) && !is_text)
            || matches!(operator, PGLikeMatch | PGILikeMatch | PGRegexMatch | PGRegexIMatch | PGStartsWith)
            || matches!(operator, Question | QuestionAnd | QuestionPipe)
    }

    /// The columns that a condition joins by a key: it is an equality of them, in every branch of an `or`.
    pub(super) fn joined_columns(&mut self, condition: &Expr) -> Option<Reading> {
        let mut joined = Reading::default();
        for branch in operands(condition, &BinaryOperator::Or) {
            let key = operands(branch, &BinaryOperator::And).into_iter().find_map(|part| {
                let sides = match unwrapped(part) {
                    Expr::InList { expr, list, negated: false } => [self.read(expr), self.read(list)],
                    part => equated(part)
                        .filter(|(left, right)| left != right)
                        .map(|(left, right)| [self.read(left), self.read(right)])?,
                };
                let are_keys = sides.iter().all(|side| !side.columns.is_empty() && !side.is_no_key);
                (are_keys && joins_by_key(&sides[0].names, &sides[1].names)).then_some(sides)
            });
            for side in key? {
                joined.columns.extend(side.columns);
                joined.names.extend(side.names);
                joined.lineage.columns.extend(side.lineage.columns);
            }
        }
        Some(joined)
    }

    /// A row passes if any branch holds, so each must filter, or be one that the author plainly meant to let rows through.
    fn filter_of_branches(&mut self, branches: Vec<Vec<&Expr>>) -> Option<Filter> {
        // In `tenant = $tenant and paid or region = $region`, brackets are more likely missing than not.
        let is_bare_and = |part: &&Expr| matches!(part, Expr::BinaryOp { op: BinaryOperator::And, .. });
        let may_be_a_slip = branches.iter().flatten().any(is_bare_and);
        let (mut filters, mut compared, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for branch in branches {
            let found: Vec<_> = branch.iter().flat_map(|part| self.filters(part)).collect();
            if found.is_empty() {
                others.push(branch);
            } else {
                filters.extend(found);
                compared.extend(
                    branch
                        .into_iter()
                        .flat_map(|part| operands(part, &BinaryOperator::And))
                        .filter_map(compared_column),
                );
            }
        }
        let mut passes_null = false;
        for branch in others {
            let is_pinned = |part: &&Expr| {
                is_fixed_value(part) && compared_column(part).is_some_and(|column| compared.contains(&column))
            };
            match branch.iter().copied().find(is_pinned) {
                Some(pinned) => passes_null |= matches!(unwrapped(pinned), Expr::IsNull(_)),
                None if branch.iter().any(|part| is_false(part)) => {}
                None if !may_be_a_slip && branch.iter().any(|part| self.is_about_the_caller(part)) => {}
                None => return None,
            }
        }
        filters
            .into_iter()
            .reduce(|all, one| Filter {
                owners: &all.owners | &one.owners,
                columns: [all.columns, one.columns].concat(),
                is_through_subquery: all.is_through_subquery || one.is_through_subquery,
                passes_null: all.passes_null || one.passes_null,
            })
            .map(|all| Filter { passes_null: all.passes_null || passes_null, ..all })
    }

    /// As in `$role = 'admin' or …`, where the caller's identity decides this branch too.
    fn is_about_the_caller(&mut self, branch: &Expr) -> bool {
        let is_other_claim = |name: &String| {
            self.claim != Some(name) && self.definition.params.get(name).is_some_and(|param| param.claim.is_some())
        };
        let has_other_claim = parameters_in(branch).iter().any(is_other_claim);
        let reading = self.read(branch);
        let tests_this_claim = reading.has_claim() && reading.columns.is_empty();
        match unwrapped(branch) {
            // A claim is never null.
            Expr::IsNull(_) if tests_this_claim => true,
            _ => has_other_claim || (tests_this_claim && reading.has_subquery),
        }
    }
}

fn compares_order(operator: &BinaryOperator) -> bool {
    matches!(operator, BinaryOperator::Lt | BinaryOperator::LtEq | BinaryOperator::Gt | BinaryOperator::GtEq)
}

/// As in `strpos(readers, $user) > 0`, or the same of a count.
fn is_positive_count(operator: &BinaryOperator, bound: &Expr) -> bool {
    let Expr::Value(bound) = bound else { return false };
    match (operator, &bound.value) {
        (BinaryOperator::Gt, Value::Number(digits, _)) => digits == "0",
        (BinaryOperator::GtEq, Value::Number(digits, _)) => digits == "1",
        (BinaryOperator::Eq, value) => *value == Value::Boolean(true),
        _ => false,
    }
}

fn compared_column(condition: &Expr) -> Option<&Expr> {
    let is_column = |expr: &&Expr| matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
    match unwrapped(condition) {
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => [&**left, &**right].into_iter().find(is_column),
        Expr::AnyOp { left: expr, .. } | Expr::InList { expr, .. } | Expr::IsNull(expr) => {
            Some(&**expr).filter(is_column)
        }
        _ => None,
    }
}

/// As in `tenant = 'everyone'` or `tenant is null`, which name rows that all callers share.
fn is_fixed_value(condition: &Expr) -> bool {
    let is_literal = |expr: &Expr| matches!(expr, Expr::Value(_)) && placeholder(expr).is_none();
    match unwrapped(condition) {
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => is_literal(left) || is_literal(right),
        Expr::InList { list, negated: false, .. } => list.iter().all(is_literal),
        other => matches!(other, Expr::IsNull(_)),
    }
}

fn is_false(condition: &Expr) -> bool {
    matches!(unwrapped(condition), Expr::Value(value) if matches!(value.value, Value::Boolean(false) | Value::Null))
}
