//! Casts that must be in place before DataFusion chooses its own.

use datafusion::{
    arrow::datatypes::{DataType, TimeUnit},
    common::{DFSchema, Result, plan_err},
    config::ConfigOptions,
    logical_expr::{Between, BinaryExpr, Expr, ExprSchemable, Operator, cast, expr::InList},
};

/// Enough for a value that lies a whole percent of the way between two others.
const PERCENTILE_PLACES: i8 = 2;

pub(super) fn rewrite(expr: &mut Expr, schema: &DFSchema, config: &ConfigOptions) -> Result<bool> {
    refuse_foreign_pattern(expr)?;
    Ok(fit_argument(expr, schema).is_some()
        | read_quoted_decimals(expr, schema)
        | align_operands(expr, schema)?
        | rezone(expr, schema, config).is_some())
}

fn text_of(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

/// PostgreSQL's `YYYY-MM` would be printed as it stands, in every row.
fn refuse_foreign_pattern(expr: &Expr) -> Result<()> {
    match expr {
        Expr::ScalarFunction(call)
            if call.name() == "to_char"
                && call
                    .args
                    .get(1)
                    .and_then(text_of)
                    .is_some_and(|pattern| !pattern.contains('%') && !["pretty", "ISO8601"].contains(&pattern)) =>
        {
            plan_err!("`to_char` takes a strftime pattern, such as '%Y-%m-%d %H:%M'")
        }
        _ => Ok(()),
    }
}

/// Left alone, `'10.504'` is rounded to the places of the decimal that it is compared with.
fn read_quoted_decimals(expr: &mut Expr, schema: &DFSchema) -> bool {
    let sides = compared(expr);
    let has_decimal = sides.iter().any(|side| side.get_type(schema).is_ok_and(|kind| kind.is_decimal()));
    let exact = |side: &mut Expr| {
        let (whole, places) =
            text_of(side)?.trim().split_once('.').map(|(whole, places)| (whole.len(), places.len()))?;
        let kind = (whole + places <= 38).then(|| DataType::Decimal128((whole + places).max(1) as u8, places as i8))?;
        *side = cast(std::mem::take(side), kind);
        Some(())
    };
    has_decimal && sides.into_iter().filter_map(exact).count() > 0
}

/// The instant that `at time zone` gives would go on counting its days in that zone, and not in the request's.
fn rezone(expr: &mut Expr, schema: &DFSchema, config: &ConfigOptions) -> Option<()> {
    matches!(expr, Expr::ScalarFunction(call) if call.name() == "timezone").then_some(())?;
    let DataType::Timestamp(unit, Some(_)) = expr.get_type(schema).ok()? else { return None };
    let zone = config.execution.time_zone.as_ref()?.as_str();
    *expr = cast(std::mem::take(expr), DataType::Timestamp(unit, Some(zone.into())));
    Some(())
}

/// A column with no values has no type, which some functions need. A median is cut to the scale of its argument.
fn fit_argument(expr: &mut Expr, schema: &DFSchema) -> Option<()> {
    let (name, argument) = match expr {
        Expr::AggregateFunction(call) => (call.func.name(), call.params.args.first_mut()?),
        Expr::WindowFunction(call) => (call.fun.name(), call.params.args.first_mut()?),
        Expr::ScalarFunction(call) => (call.func.name(), call.args.last_mut()?),
        _ => return None,
    };
    let fitted = match (name, argument.get_type(schema).ok()?) {
        ("sum", DataType::Null) => DataType::Int64,
        ("date_part" | "date_trunc", DataType::Null) => DataType::Timestamp(TimeUnit::Microsecond, None),
        ("median", DataType::Decimal128(_, scale @ ..30)) => DataType::Decimal128(38, scale + 1),
        ("percentile_cont", DataType::Decimal128(_, scale @ ..30)) => {
            DataType::Decimal128(38, scale + PERCENTILE_PLACES)
        }
        _ => return None,
    };
    *argument = cast(std::mem::take(argument), fitted);
    Some(())
}

fn compares(operator: Operator) -> bool {
    use Operator::{Eq, Gt, GtEq, IsDistinctFrom, IsNotDistinctFrom, Lt, LtEq, NotEq};
    matches!(operator, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
}

pub(super) fn compared(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if compares(*op) => vec![left, right],
        Expr::Between(Between { expr, low, high, .. }) => vec![expr, low, high],
        Expr::InList(InList { expr, list, .. }) => std::iter::once(&mut **expr).chain(list).collect(),
        _ => Vec::new(),
    }
}

/// The parts of an expression that must share one type.
fn operands(expr: &mut Expr) -> Vec<&mut Expr> {
    if !compared(expr).is_empty() {
        return compared(expr);
    }
    match expr {
        Expr::Case(case) => case
            .when_then_expr
            .iter_mut()
            .map(|(_, then)| then)
            .chain(&mut case.else_expr)
            .map(|arm| &mut **arm)
            .collect(),
        Expr::ScalarFunction(call)
            if matches!(call.name(), "coalesce" | "nvl" | "nullif" | "greatest" | "least" | "make_array") =>
        {
            call.args.iter_mut().collect()
        }
        _ => Vec::new(),
    }
}

/// Left alone, a float is rounded to 15 places to meet a decimal, and a date starts at midnight in UTC.
fn align_operands(expr: &mut Expr, schema: &DFSchema) -> Result<bool> {
    let operands = operands(expr);
    let types: Vec<_> = operands.iter().map(|operand| operand.get_type(schema).unwrap_or(DataType::Null)).collect();
    if types.iter().any(is_moment) && types.iter().any(DataType::is_numeric) {
        return plan_err!(
            "a date cannot be compared with a number; if the column holds dates, declare it in `columns` and set `date_format`"
        );
    }
    let (common, applies): (_, fn(&DataType) -> bool) =
        match (types.iter().find(|kind| kind.is_floating()), common_moment(&types)) {
            (Some(float), _) => (float.clone(), DataType::is_decimal),
            (None, Some(moment)) => (moment, is_moment),
            (None, None) => return Ok(false),
        };
    let mut has_changed = false;
    for (operand, _) in operands.into_iter().zip(&types).filter(|(_, kind)| applies(kind) && **kind != common) {
        *operand = cast(std::mem::take(operand), common.clone());
        has_changed = true;
    }
    Ok(has_changed)
}

fn is_moment(kind: &DataType) -> bool {
    matches!(kind, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
}

/// Where a date meets a timestamp, or two units meet. Microseconds reach every year that nanoseconds do not.
fn common_moment(types: &[DataType]) -> Option<DataType> {
    let moments = || types.iter().filter(|kind| is_moment(kind));
    let zones: Vec<_> =
        moments().filter_map(|kind| if let DataType::Timestamp(_, zone) = kind { Some(zone) } else { None }).collect();
    let first = moments().next()?;
    let zone = zones.iter().copied().flatten().next().cloned();
    (!zones.is_empty() && moments().any(|kind| kind != first))
        .then_some(DataType::Timestamp(TimeUnit::Microsecond, zone))
}
