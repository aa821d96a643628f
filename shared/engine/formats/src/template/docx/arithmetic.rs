//! The operators of a tag. Decimals stay exact, and what cannot be compared is an error.

use std::{cmp::Ordering, num::NonZero};

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};
use minijinja::{Error, ErrorKind, State, Value, value::ValueKind};

use super::values::{Decimal, When, as_decimal, as_text, exact, invalid};
use crate::value::Value as Cell;

/// Of a quotient that does not end.
const QUOTIENT_DIGITS: NonZero<u64> = NonZero::new(28).expect("it is not zero");
const MAX_DIGITS: u64 = 1_000;
const MAX_DAYS: u64 = 4_000_000;
const MAX_LENGTH: usize = 16 << 20;
/// Copying this many bytes costs a step.
const BYTES_IN_STEP: usize = 64;

/// `steps` are each operator and the value after it.
pub fn operate_in_turn(state: &State<'_, '_>, first: Value, steps: &[Value]) -> Result<Value, Error> {
    steps
        .as_chunks()
        .0
        .iter()
        .try_fold(first, |left, [operator, right]| operate(state, operator.as_str().unwrap_or_default(), &left, right))
}

pub fn operate(state: &State<'_, '_>, operator: &str, left: &Value, right: &Value) -> Result<Value, Error> {
    if left.is_undefined() || right.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let order = |holds: fn(Ordering) -> bool| Ok(compare(left, right)?.is_some_and(holds).into());
    let text = |length: usize, make: &dyn Fn() -> String| charge(state, length).map(|()| make().into());
    match (operator, left.as_str(), right.as_str()) {
        ("==", ..) => Ok(is_equal(left, right)?.into()),
        ("!=", ..) => Ok((!is_equal(left, right)?).into()),
        ("<", ..) => order(Ordering::is_lt),
        ("<=", ..) => order(Ordering::is_le),
        (">", ..) => order(Ordering::is_gt),
        (">=", ..) => order(Ordering::is_ge),
        ("in" | "not in", ..) => Ok((contains(state, right, left)? == (operator == "in")).into()),
        ("~", ..) | ("+", Some(_), Some(_)) => {
            let (left, right) = (as_text(left)?, as_text(right)?);
            text(left.len() + right.len(), &|| format!("{left}{right}"))
        }
        // As in SQL.
        _ if left.is_none() || right.is_none() => Ok(().into()),
        // Only a rule or a gap is repeated, since "12" * 2 is far more likely to be a slip.
        ("*", Some(part), _)
            if !part.contains(char::is_numeric)
                && let Some(times) = right.as_usize() =>
        {
            text(part.len().saturating_mul(times), &|| part.repeat(times))
        }
        ("+", ..) if [left, right].iter().all(|list| matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable)) => {
            let items: Vec<_> = left.try_iter()?.chain(right.try_iter()?).collect();
            charge(state, items.len() * size_of::<Value>()).map(|()| items.into())
        }
        ("+" | "-", ..) if let Some(When(Cell::Date(day))) = left.downcast_object_ref() => {
            let days = right.as_i64().filter(|days| right.is_integer() && days.unsigned_abs() < MAX_DAYS);
            match (days, right.downcast_object_ref()) {
                (Some(days), _) => {
                    Ok(Value::from_object(When(Cell::Date(if operator == "+" { day + days } else { day - days }))))
                }
                (_, Some(When(Cell::Date(earlier)))) if operator == "-" => Ok((day - earlier).into()),
                _ => Err(invalid("a date takes a whole number of days, as in `params.day + 30`")),
            }
        }
        _ => calculate(operator, left, right),
    }
}

pub fn charge(state: &State<'_, '_>, bytes: usize) -> Result<(), Error> {
    if bytes > MAX_LENGTH {
        return Err(invalid(format!("a text or a list that a tag makes has a limit of {} MiB", MAX_LENGTH >> 20)));
    }
    state.consume_fuel((bytes / BYTES_IN_STEP) as u64)
}

pub fn is_number(value: &Value) -> bool {
    value.is_number() || value.downcast_object_ref::<Decimal>().is_some()
}

pub fn as_float(value: &Value) -> Option<f64> {
    is_number(value).then(|| value.to_string().parse().ok())?
}

fn describe(value: &Value) -> String {
    match value.kind() {
        _ if is_number(value) => "a number".into(),
        _ if value.downcast_object_ref::<When>().is_some() => "a date or time".into(),
        ValueKind::String => "text".into(),
        other => format!("a {other}"),
    }
}

fn mismatch(verb: &str, left: &Value, right: &Value) -> Error {
    let has_text = left.as_str().or(right.as_str()).is_some();
    let advice = if has_text {
        "; `shown` and `shown_totals` hold text, and `rows` and `totals` the values themselves"
    } else {
        ""
    };
    invalid(format!("{} and {} cannot be {verb}{advice}", describe(left), describe(right)))
}

/// `None` if either is a null, which is neither less nor greater than anything.
pub fn compare(left: &Value, right: &Value) -> Result<Option<Ordering>, Error> {
    let is_when = |value: &Value| value.downcast_object_ref::<When>().is_some();
    match (as_decimal(left), as_decimal(right)) {
        (Some(left), Some(right)) => Ok(Some(left.cmp(&right))),
        _ if left.is_none() || right.is_none() => Ok(None),
        _ if is_number(left) && is_number(right) => Ok(as_float(left).partial_cmp(&as_float(right))),
        _ if is_when(left)
            && let Some(text) = right.as_str() =>
        {
            Ok(Some(left.cmp(&When::read(text)?)))
        }
        _ if is_when(right)
            && let Some(text) = left.as_str() =>
        {
            Ok(Some(When::read(text)?.cmp(right)))
        }
        _ if describe(left) == describe(right) => Ok(Some(left.cmp(right))),
        _ => Err(mismatch("compared", left, right)),
    }
}

fn is_equal(left: &Value, right: &Value) -> Result<bool, Error> {
    match (left.as_str(), right.as_str()) {
        (Some(left), Some(right)) => Ok(left == right),
        // A test for emptiness suits any value.
        (Some(""), _) | (_, Some("")) => Ok(left.is_none() || right.is_none()),
        _ if left.is_none() || right.is_none() => Ok(left.is_none() && right.is_none()),
        _ => Ok(compare(left, right)? == Some(Ordering::Equal)),
    }
}

fn contains(state: &State<'_, '_>, whole: &Value, part: &Value) -> Result<bool, Error> {
    if let Some(text) = whole.as_str() {
        state.consume_fuel((text.len() / BYTES_IN_STEP) as u64)?;
        return Ok(!part.is_none() && text.contains(&*as_text(part)?));
    }
    for item in whole.try_iter()? {
        state.consume_fuel(1)?;
        if is_equal(part, &item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn calculate(operator: &str, left: &Value, right: &Value) -> Result<Value, Error> {
    let Some((a, b)) = as_float(left).zip(as_float(right)) else {
        return Err(mismatch(&format!("used with `{operator}`"), left, right));
    };
    if matches!(operator, "/" | "//" | "%") && as_decimal(right).is_some_and(|divisor| divisor.is_zero()) {
        return Err(invalid("it would divide by zero"));
    }
    let has_decimal = !left.is_number() || !right.is_number();
    let is_exact = has_decimal || (left.is_integer() && right.is_integer() && operator != "/");
    let result =
        as_decimal(left).zip(as_decimal(right)).filter(|_| is_exact).and_then(|(a, b)| exactly(operator, &a, &b));
    match result {
        Some(number) if number.digits() > MAX_DIGITS || number.fractional_digit_count().unsigned_abs() > MAX_DIGITS => {
            Err(invalid(format!("a number that a tag makes has a limit of {MAX_DIGITS} digits")))
        }
        Some(number) => Ok(exact(number)),
        None => Ok(Value::from(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "//" => (a / b).floor(),
            "%" => a - b * (a / b).floor(),
            _ => a.powf(b),
        })),
    }
}

/// `None` for a power that only a float can give.
fn exactly(operator: &str, a: &BigDecimal, b: &BigDecimal) -> Option<BigDecimal> {
    let (scale_a, scale_b) = (a.fractional_digit_count(), b.fractional_digit_count());
    let whole_times = || (a / b).with_scale_round(0, RoundingMode::Floor);
    // The library drops the zeros of a sum with 0 and of a product with 1.
    Some(match operator {
        "+" => (a + b).with_scale(scale_a.max(scale_b)),
        "-" => (a - b).with_scale(scale_a.max(scale_b)),
        "*" => (a * b).with_scale(scale_a + scale_b),
        "/" => {
            let quotient = (a / b).with_precision_round(QUOTIENT_DIGITS, RoundingMode::HalfEven).normalized();
            quotient.with_scale(quotient.fractional_digit_count().max(scale_a - scale_b).max(0))
        }
        "//" => whole_times(),
        "%" => (a - b * whole_times()).with_scale(scale_a.max(scale_b)),
        _ => {
            let times = b.to_u64().filter(|times| b.is_integer() && times.saturating_mul(a.digits()) <= MAX_DIGITS)?;
            (0..times).fold(BigDecimal::from(1), |power, _| power * a).with_scale(scale_a * times as i64)
        }
    })
}
