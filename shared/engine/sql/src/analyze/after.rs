//! Replacements that keep an expression's type and mend its value.

use datafusion::{
    arrow::datatypes::DataType,
    common::{DFSchema, Result, ScalarValue},
    config::ConfigOptions,
    functions::{datetime::expr_fn::to_local_time, math::expr_fn::round},
    logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, Operator, TryCast, cast, expr::ScalarFunction},
};

use crate::functions;

pub(super) fn rewrite(expr: &mut Expr, schema: &DFSchema, _: &ConfigOptions) -> Result<bool> {
    let type_of = |operand: &Expr| operand.get_type(schema).unwrap_or(DataType::Null);
    match expr {
        // Integers would wrap around.
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if type_of(left).is_integer() && type_of(right).is_integer() => {
            *expr = functions::checked(*op, std::mem::take(left), std::mem::take(right));
        }
        Expr::Cast(Cast { expr: value, field }) | Expr::TryCast(TryCast { expr: value, field }) => {
            **value = match (type_of(value), field.data_type()) {
                // An instant that loses its zone would show the clock in UTC.
                (DataType::Timestamp(_, Some(_)), DataType::Timestamp(_, None)) => {
                    to_local_time(vec![std::mem::take(value)])
                }
                // A fraction would be cut off, where other databases round it.
                (from, to) if (from.is_decimal() || from.is_floating()) && to.is_integer() => {
                    round(vec![std::mem::take(value)])
                }
                _ => return Ok(false),
            };
        }
        Expr::ScalarFunction(call) if call.name().starts_with("to_timestamp") || call.name() == "date_bin" => {
            let call = call.clone();
            let Some(mended) = in_zone(&call, type_of(expr), type_of(&call.args[0])) else { return Ok(false) };
            *expr = mended;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// `to_timestamp` would count seconds from 1970 on the zone's clock, and `date_bin` would start days in UTC.
fn in_zone(call: &ScalarFunction, result: DataType, first_argument: DataType) -> Option<Expr> {
    let DataType::Timestamp(unit, Some(_)) = result else { return None };
    let zoneless = match &call.args[..] {
        [count] if first_argument.is_numeric() => {
            let in_utc = call.func.inner().with_updated_config(&ConfigOptions::default())?.call(vec![count.clone()]);
            cast(in_utc, DataType::Timestamp(unit, Some("UTC".into())))
        }
        [stride @ Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(length)), _), instants @ ..]
            if length.nanoseconds == 0 =>
        {
            let on_the_clock = instants.iter().map(|instant| to_local_time(vec![instant.clone()]));
            call.func.call(std::iter::once(stride.clone()).chain(on_the_clock).collect())
        }
        _ => return None,
    };
    Some(cast(zoneless, result))
}
