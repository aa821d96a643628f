//! Whether a condition lets through only the rows that the claim allows.

use std::collections::BTreeSet;

use sqlparser::ast::{BinaryOperator, Expr, Value};

use super::{Tracer, expression::Reading, relation::InputId};
use crate::parse::{contains, parameters_in, placeholder};

/// What a condition filters by the claim.
#[derive(Debug)]
pub(super) enum Filter {
    /// It tests the claim alone, as `$role = 'admin'` does, so other callers get no row.
    Everything,
    /// The input that has the compared column, which is one of these.
    OneOf(BTreeSet<InputId>),
    /// The same, but a null passes too, and so do the rows that a left join found no match for.
    OneOfOrNull(BTreeSet<InputId>),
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

/// Whether a match picks out some rows. `a <> b` and `a = b or b is null` match almost any.
pub(super) fn is_selective(condition: &Expr) -> bool {
    let is_negated = matches!(
        unwrapped(condition),
        Expr::UnaryOp { .. } | Expr::IsDistinctFrom(..) | Expr::BinaryOp { op: BinaryOperator::NotEq, .. }
    );
    !is_negated && !contains(condition, |part| matches!(part, Expr::IsNull(_)))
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
            Expr::BinaryOp { left, op, right } | Expr::AnyOp { left, compare_op: op, right, .. } if matches(op) => {
                (self.read(left), self.read(right))
            }
            Expr::IsNotDistinctFrom(left, right)
            | Expr::Like { negated: false, expr: left, pattern: right, .. }
            | Expr::ILike { negated: false, expr: left, pattern: right, .. }
            | Expr::SimilarTo { negated: false, expr: left, pattern: right, .. } => (self.read(left), self.read(right)),
            Expr::InList { negated: false, expr, list } if !list.iter().any(|item| self.is_set_by_caller(item)) => {
                (self.read(expr), self.read(list))
            }
            Expr::InSubquery { negated: false, expr, subquery } => (self.read(expr), self.read(subquery)),
            Expr::Between { negated: false, .. } | Expr::Exists { negated: false, .. } | Expr::Function(_) => {
                (self.read(condition), Reading::default())
            }
            _ => return None,
        };
        let owners: BTreeSet<_> = left.owners().into_iter().chain(right.owners()).collect();
        let is_constant = |side: &Reading| side.columns.is_empty() && !side.has_subquery;
        let is_comparison = !matches!(condition, Expr::Function(_));
        match (left.has_claim(), right.has_claim()) {
            (false, false) => None,
            _ if !owners.is_empty() => Some(Filter::OneOf(owners)),
            (true, true) => None,
            _ => (is_comparison && is_constant(&left) && is_constant(&right)).then_some(Filter::Everything),
        }
    }

    fn is_set_by_caller(&self, expr: &Expr) -> bool {
        let param = placeholder(expr).and_then(|(name, _)| self.definition.params.get(name));
        param.is_some_and(|param| param.claim.is_none())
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
                compared.extend(branch.into_iter().filter_map(compared_column));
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
        passes_null |= filters.iter().any(|filter| matches!(filter, Filter::OneOfOrNull(_)));
        let owners = filters.iter().flat_map(|filter| match filter {
            Filter::OneOf(owners) | Filter::OneOfOrNull(owners) => Some(owners),
            Filter::Everything => None,
        });
        match owners.flatten().copied().collect::<BTreeSet<_>>() {
            owners if owners.is_empty() => filters.pop(),
            owners if passes_null => Some(Filter::OneOfOrNull(owners)),
            owners => Some(Filter::OneOf(owners)),
        }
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

/// The operators that hold for some values of the other side, and not for nearly all.
fn matches(operator: &BinaryOperator) -> bool {
    use BinaryOperator::*;
    !matches!(operator, NotEq | PGRegexNotMatch | PGRegexNotIMatch | PGNotLikeMatch | PGNotILikeMatch | Xor)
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
