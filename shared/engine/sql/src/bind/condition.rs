//! Expressions that are true, false or null.

use datafusion::logical_expr::{Expr, Operator, not};
use sqlparser::ast::{self, BinaryOperator};

use super::{Binder, key_of, last_ident};
use crate::{
    library::{all, any},
    refusal::{OrRefuse, Result, refuse},
    value::{Kind, Value},
};

fn comparison(operator: &BinaryOperator) -> Option<Operator> {
    Some(match operator {
        BinaryOperator::Eq => Operator::Eq,
        BinaryOperator::NotEq => Operator::NotEq,
        BinaryOperator::Lt => Operator::Lt,
        BinaryOperator::LtEq => Operator::LtEq,
        BinaryOperator::Gt => Operator::Gt,
        BinaryOperator::GtEq => Operator::GtEq,
        BinaryOperator::Spaceship => Operator::IsNotDistinctFrom,
        _ => return None,
    })
}

fn negated_if(is_negated: bool, condition: Expr) -> Expr {
    if is_negated { not(condition) } else { condition }
}

/// The values of `(a, b)` or `row(a, b)`. Any other expression is a row of one.
pub(super) fn parts_of_row(expr: &ast::Expr) -> Vec<&ast::Expr> {
    match expr {
        ast::Expr::Tuple(parts) => parts.iter().collect(),
        ast::Expr::Nested(inner) if parts_of_row(inner).len() > 1 => parts_of_row(inner),
        ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. })
            if last_ident(name).is_ok_and(|name| key_of(name) == "row") =>
        {
            list.args.iter().filter_map(|argument| super::call::positional(argument).ok()).collect()
        }
        other => vec![other],
    }
}

impl Binder<'_> {
    pub(super) fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let value = self.value(expr)?;
        let condition = match value.kind {
            Kind::Boolean | Kind::Unknown => self.library.convert(value, Kind::Boolean).map(|value| value.expr),
            kind => Err(crate::refusal::Refusal::new(format!(
                "a condition must be true or false, and this is {kind}; compare it with something"
            ))),
        };
        self.blame(expr, condition)
    }

    pub(super) fn predicate(&mut self, expr: &ast::Expr) -> Result<Expr> {
        use ast::Expr::*;
        Ok(match expr {
            IsNull(row) => all(self.values(parts_of_row(row))?.into_iter().map(|value| value.expr.is_null()).collect()),
            IsNotNull(row) => {
                all(self.values(parts_of_row(row))?.into_iter().map(|value| value.expr.is_not_null()).collect())
            }
            IsTrue(condition) => self.condition(condition)?.is_true(),
            IsNotTrue(condition) => self.condition(condition)?.is_not_true(),
            IsFalse(condition) => self.condition(condition)?.is_false(),
            IsNotFalse(condition) => self.condition(condition)?.is_not_false(),
            IsUnknown(condition) => self.condition(condition)?.is_null(),
            IsNotUnknown(condition) => self.condition(condition)?.is_not_null(),
            IsDistinctFrom(left, right) => not(self.compare(left, Operator::IsNotDistinctFrom, right)?),
            IsNotDistinctFrom(left, right) => self.compare(left, Operator::IsNotDistinctFrom, right)?,
            Between { expr, negated, low, high } => negated_if(
                *negated,
                self.compare(expr, Operator::GtEq, low)?.and(self.compare(expr, Operator::LtEq, high)?),
            ),
            InList { expr, list, negated } => negated_if(*negated, self.is_in(expr, list)?),
            InSubquery { expr, subquery, negated } => negated_if(*negated, self.any_of(expr, Operator::Eq, subquery)?),
            Exists { subquery, negated } => negated_if(*negated, self.exists(subquery)?),
            AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, right, false)?,
            AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true)?,
            Like { negated, any, expr, pattern, escape_char } => {
                self.like("like ", expr, pattern, escape_char.as_deref(), *any, *negated)?
            }
            ILike { negated, any, expr, pattern, escape_char } => {
                self.like("ilike ", expr, pattern, escape_char.as_deref(), *any, *negated)?
            }
            SimilarTo { negated, expr, pattern, escape_char } => {
                self.like("similar to", expr, pattern, escape_char.as_deref(), false, *negated)?
            }
            _ => refuse!("this form of expression is not supported; write it with functions, casts and `case`"),
        })
    }

    /// `None` for an operator that gives no truth value, or that the library has.
    pub(super) fn logical_operator(
        &mut self,
        left: &ast::Expr,
        operator: &BinaryOperator,
        right: &ast::Expr,
    ) -> Option<Result<Expr>> {
        use BinaryOperator::*;
        let mut matches = |flags: &str, is_negated| {
            let arguments = [self.value(left)?, self.value(right)?, crate::value::Value::quoted(flags)];
            Ok(negated_if(is_negated, self.library.call("regexp_like", arguments)?.expr))
        };
        Some(match operator {
            PGRegexMatch | PGRegexNotMatch => matches("", *operator == PGRegexNotMatch),
            PGRegexIMatch | PGRegexNotIMatch => matches("i", *operator == PGRegexNotIMatch),
            PGLikeMatch | PGNotLikeMatch => self.like("like ", left, right, None, false, *operator == PGNotLikeMatch),
            PGILikeMatch | PGNotILikeMatch => {
                self.like("ilike ", left, right, None, false, *operator == PGNotILikeMatch)
            }
            And => self.condition(left).and_then(|left| Ok(left.and(self.condition(right)?))),
            Or => self.condition(left).and_then(|left| Ok(left.or(self.condition(right)?))),
            Overlaps => self.overlaps(left, right),
            other => self.compare(left, comparison(other)?, right),
        })
    }

    fn compare(&mut self, left: &ast::Expr, operator: Operator, right: &ast::Expr) -> Result<Expr> {
        let (left, right) = (self.values(parts_of_row(left))?, self.values(parts_of_row(right))?);
        self.compare_rows(operator, left, right)
    }

    /// The first pair that differs decides.
    pub(super) fn compare_rows(&self, operator: Operator, left: Vec<Value>, right: Vec<Value>) -> Result<Expr> {
        if left.len() != right.len() || left.is_empty() {
            refuse!("{} values are compared with {}; both sides must have as many", left.len(), right.len());
        }
        let each = |operator| {
            left.iter()
                .zip(&right)
                .map(|(a, b)| self.library.compare(operator, a.clone(), b.clone()))
                .collect::<Result<Vec<_>>>()
        };
        let strict = match operator {
            Operator::NotEq => return Ok(any(each(operator)?)),
            Operator::Lt | Operator::LtEq if left.len() > 1 => Operator::Lt,
            Operator::Gt | Operator::GtEq if left.len() > 1 => Operator::Gt,
            _ => return Ok(all(each(operator)?)),
        };
        let last = each(operator)?.swap_remove(left.len() - 1);
        let earlier = each(strict)?.into_iter().zip(each(Operator::Eq)?).take(left.len() - 1);
        earlier.rev().try_fold(last, |rest, (decides, is_equal)| {
            Ok(datafusion::logical_expr::when(is_equal, rest).otherwise(decides)?)
        })
    }

    /// A list parameter stands for its items.
    fn is_in(&mut self, row: &ast::Expr, list: &[ast::Expr]) -> Result<Expr> {
        if parts_of_row(row).len() > 1 {
            return Ok(any(list.iter().map(|item| self.compare(row, Operator::Eq, item)).collect::<Result<_>>()?));
        }
        let (value, mut items) = (self.value(row)?, self.values(list)?);
        match &items[..] {
            [only] if only.kind == Kind::Array && value.kind != Kind::Array => {
                self.library.compare_with_any(Operator::Eq, value, items.remove(0))
            }
            _ => self.library.is_in(value, items),
        }
    }

    /// All rows pass a test if none fails it.
    fn quantified(
        &mut self,
        left: &ast::Expr,
        operator: &BinaryOperator,
        right: &ast::Expr,
        needs_all: bool,
    ) -> Result<Expr> {
        let operator =
            comparison(operator).and_then(|operator| if needs_all { operator.negate() } else { Some(operator) });
        let operator =
            operator.or_refuse("`any` and `all` go with `=`, `<>`, `<`, `<=`, `>` and `>=`; otherwise write `or`")?;
        let found = match right {
            ast::Expr::Subquery(subquery) => self.any_of(left, operator, subquery)?,
            _ => {
                let (value, array) = (self.value(left)?, self.value(right)?);
                self.library.compare_with_any(operator, value, array)?
            }
        };
        Ok(negated_if(needs_all, found))
    }

    fn like(
        &mut self,
        name: &str,
        text: &ast::Expr,
        pattern: &ast::Expr,
        escape: Option<&ast::Expr>,
        is_any: bool,
        is_negated: bool,
    ) -> Result<Expr> {
        let (text, pattern) = (self.value(text)?, self.value(pattern)?);
        let escape = escape.map_or(Ok(Value::quoted("\\")), |escape| self.value(escape))?;
        let patterns = match is_any {
            true => self
                .library
                .constant_items(&self.library.convert(pattern, Kind::Array)?)?
                .or_refuse("`like any` takes a constant array, or a list parameter")?,
            false => vec![pattern],
        };
        let matches = |pattern| {
            Ok(negated_if(is_negated, self.library.call(name, [text.clone(), pattern, escape.clone()])?.expr))
        };
        Ok(any(patterns.into_iter().map(matches).collect::<Result<_>>()?))
    }

    /// Each period starts at the earlier of its two ends, and one with a null end is only known to start at the other.
    fn overlaps(&mut self, left: &ast::Expr, right: &ast::Expr) -> Result<Expr> {
        let library = self.library;
        let mut period = |row| {
            let [start, end] = self
                .values(parts_of_row(row))?
                .try_into()
                .ok()
                .or_refuse("each side of `overlaps` is `(start, end)`")?;
            let end = if end.kind == Kind::Interval { library.call("+", [start.clone(), end])? } else { end };
            let is_open = start.expr.clone().is_null().or(end.expr.clone().is_null());
            let last = library
                .case(vec![is_open], vec![Value::null(), library.call("greatest", [start.clone(), end.clone()])?])?;
            Ok::<_, crate::refusal::Refusal>((library.call("least", [start, end])?, last))
        };
        let ((a, a_end), (b, b_end)) = (period(left)?, period(right)?);
        let before = |x: &Value, y: &Value| library.compare(Operator::Lt, x.clone(), y.clone());
        // Where the end that would decide is missing, so is the answer, and a known end cannot say yes by itself.
        let within = |start: &Value, end: &Value, own_end: &Value| {
            let is_inside = before(start, end)?;
            Ok::<_, crate::refusal::Refusal>(
                datafusion::logical_expr::when(is_inside.clone().or(own_end.expr.clone().is_not_null()), is_inside)
                    .end()?,
            )
        };
        let are_closed = all(vec![
            library.compare(Operator::Eq, a.clone(), b.clone())?,
            a_end.expr.clone().is_not_null(),
            b_end.expr.clone().is_not_null(),
        ]);
        let mut cases = datafusion::logical_expr::when(before(&b, &a)?, within(&a, &b_end, &a_end)?);
        Ok(cases
            .when(before(&a, &b)?, within(&b, &a_end, &b_end)?)
            .when(are_closed, datafusion::logical_expr::lit(true))
            .end()?)
    }
}
