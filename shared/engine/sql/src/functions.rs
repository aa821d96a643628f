//! Arithmetic that is exact or fails, and the JSON operators.

mod checked;
mod divide;
mod json;
mod span;
mod sum;

use datafusion::{
    arrow::datatypes::{DataType, TimeUnit},
    common::{DFSchema, Result, ScalarValue},
    logical_expr::{
        Expr, ExprSchemable, Operator, cast,
        planner::{ExprPlanner, PlannerResult, RawBinaryExpr},
    },
    sql::sqlparser::ast::BinaryOperator,
};

pub(crate) use self::{
    checked::checked,
    divide::{MEAN, mean},
    span::{in_days, is_span},
    sum::sum,
};

#[derive(Debug)]
pub(crate) struct Operators;

impl ExprPlanner for Operators {
    fn plan_binary_op(&self, mut expr: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        let [left, right] = [&expr.left, &expr.right].map(|side| side.get_type(schema).unwrap_or(DataType::Null));
        let times = |span, count| checked(Operator::Multiply, span, cast(count, DataType::Int64));
        Ok(PlannerResult::Planned(match expr.op {
            BinaryOperator::Multiply if is_span(&left) && right.is_integer() => times(expr.left, expr.right),
            BinaryOperator::Multiply if left.is_integer() && is_span(&right) => times(expr.right, expr.left),
            BinaryOperator::Plus | BinaryOperator::Minus => {
                give_a_clock(&mut expr.left, &left, &expr.right, &right);
                give_a_clock(&mut expr.right, &right, &expr.left, &left);
                return Ok(PlannerResult::Original(expr));
            }
            BinaryOperator::Divide => divide::divide(expr.left, expr.right),
            BinaryOperator::Arrow => json::member(expr.left, expr.right, false),
            BinaryOperator::LongArrow => json::member(expr.left, expr.right, true),
            _ => return Ok(PlannerResult::Original(expr)),
        }))
    }
}

/// A date that stayed one would drop the hours that are added to it, and would meet an instant at midnight in UTC.
fn give_a_clock(date: &mut Expr, kind: &DataType, other: &Expr, other_kind: &DataType) {
    let is_whole_days =
        matches!(other, Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(span)), _) if span.nanoseconds == 0);
    let clock = match other_kind {
        _ if *kind != DataType::Date32 => return,
        DataType::Timestamp(_, Some(_)) => other_kind.clone(),
        span if is_span(span) && !is_whole_days => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => return,
    };
    *date = cast(std::mem::take(date), clock);
}
