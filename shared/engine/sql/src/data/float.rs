//! Floats as text, and the results that PostgreSQL refuses.

use std::fmt::{Display, LowerExp};

use crate::refusal::{Result, refuse};

/// How many digits of a float are sure, by its width.
pub const DOUBLE_DIGITS: usize = 15;
pub const REAL_DIGITS: usize = 6;

/// The fewest digits that read back the same, with an exponent for small numbers and from `digits` digits on.
pub fn to_text(number: impl Display + LowerExp, digits: usize) -> String {
    let scientific = format!("{number:e}");
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific.replace("inf", "Infinity") };
    match exponent.parse::<i32>() {
        Ok(exponent) if exponent < -4 || exponent >= digits as i32 => format!("{mantissa}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

pub fn parse(text: &str) -> Result<f64> {
    match text.trim().parse::<f64>() {
        Ok(number) if number.is_finite() || !text.contains(|symbol: char| symbol.is_ascii_digit()) => Ok(number),
        _ => refuse!("'{text:.60}' is not a number; clean it first, as with `nullif` or `replace`"),
    }
}

/// Refuses an infinity or a NaN that finite arguments led to.
#[inline]
pub fn checked(result: f64, arguments: &[f64]) -> Result<f64> {
    if result.is_finite() || arguments.iter().any(|argument| !argument.is_finite()) {
        return Ok(result);
    }
    refuse!("the result is undefined or overflows for {}; leave such values out with `case` or `nullif`", arguments[0])
}

/// A half rounds away from zero.
pub fn to_integer(number: f64) -> Result<i64> {
    if !(-(2.0_f64.powi(63))..2.0_f64.powi(63)).contains(&number) {
        refuse!("{number:e} does not fit an integer");
    }
    Ok(number.round() as i64)
}
