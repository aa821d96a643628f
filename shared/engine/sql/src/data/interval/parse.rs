//! Reads `1 day 2 hours`, `3 days ago`, `01:30:00` and `P1DT2H`.

use std::str::FromStr;

use super::{DAYS_PER_MONTH, Interval};
use crate::{
    data::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND},
    refusal::{Refusal, Result, refuse},
};

impl FromStr for Interval {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().trim_start_matches('@').to_lowercase();
        let read = match (lower.strip_prefix('p'), lower.strip_suffix(" ago")) {
            (Some(period), _) => iso(period),
            (None, Some(length)) => words(length).map(Self::negated),
            (None, None) => words(&lower),
        };
        match read {
            Some(interval) => Ok(interval),
            None => refuse!("'{text:.60}' is not an interval such as '1 day 2 hours' or '01:30:00'"),
        }
    }
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|symbol| !keep(symbol)).unwrap_or(text.len()))
}

fn words(text: &str) -> Option<Interval> {
    let (mut total, mut rest) = (None, text.trim());
    while !rest.is_empty() {
        let is_negative = rest.starts_with('-');
        let unsigned = rest.strip_prefix(['+', '-']).unwrap_or(rest).trim_start();
        let (number, after) = split_while(unsigned, |symbol| symbol.is_ascii_digit() || ".:".contains(symbol));
        let (unit, after) = split_while(after.trim_start(), char::is_alphabetic);
        // `1-2` is a year and two months in the standard's spelling, and is not guessed at.
        if unit.is_empty() && unsigned[number.len()..].starts_with('-') {
            return None;
        }
        rest = after.trim_start_matches([' ', ',']);
        let part = match unit {
            "" if number.contains(':') => clock(number)?,
            "" if rest.is_empty() => Interval::of_unit(number, "second")?,
            "" if rest.contains(':') => Interval::of_unit(number, "day")?,
            unit => Interval::of_unit(number, unit)?,
        };
        total =
            Some(total.unwrap_or_else(Interval::default).plus(if is_negative { part.negated() } else { part }).ok()?);
    }
    total
}

fn clock(text: &str) -> Option<Interval> {
    let parts: Vec<_> = text.split(':').collect();
    let units: &[_] = match parts[..] {
        [_, last] if last.contains('.') => &["minute", "second"],
        [_, _] | [_, _, _] => &["hour", "minute", "second"],
        _ => return None,
    };
    parts[1..].iter().all(|part| part.parse().is_ok_and(|number: f64| number < 60.0)).then_some(())?;
    parts
        .iter()
        .zip(units)
        .try_fold(Interval::default(), |total, (number, unit)| total.plus(Interval::of_unit(number, unit)?).ok())
}

fn iso(period: &str) -> Option<Interval> {
    let (date, time) = period.split_once('t').unwrap_or((period, ""));
    let in_words = format!("{} {time}", date.replace('m', "mon"));
    in_words.trim_end().ends_with(char::is_alphabetic).then(|| words(&in_words))?
}

impl Interval {
    /// `number` has no sign.
    fn of_unit(number: &str, unit: &str) -> Option<Self> {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        (!whole.is_empty() || !fraction.is_empty()).then_some(())?;
        let (whole, fraction): (i64, f64) = (format!("0{whole}").parse().ok()?, format!("0.{fraction}0").parse().ok()?);
        let none = Self::default();
        let rounded =
            |size: i64| whole.checked_mul(size)?.checked_add((fraction * size as f64).round_ties_even() as i64);
        let days = |days: f64| Self {
            months: 0,
            days: days as i64,
            micros: (days.fract() * MICROS_PER_DAY as f64).round() as i64,
        };
        let singular = unit.strip_suffix('s').filter(|rest| rest.len() > 1).unwrap_or(unit);
        match singular {
            "microsecond" | "usec" | "us" => rounded(1).map(Self::of_micros),
            "millisecond" | "msec" | "ms" => rounded(1000).map(Self::of_micros),
            "second" | "sec" | "s" => rounded(MICROS_PER_SECOND).map(Self::of_micros),
            "minute" | "min" | "m" => rounded(MICROS_PER_MINUTE).map(Self::of_micros),
            "hour" | "hr" | "h" => rounded(MICROS_PER_HOUR).map(Self::of_micros),
            "day" | "d" => Self { days: whole, ..none }.plus(days(fraction)).ok(),
            "week" | "w" => Self { days: whole.checked_mul(7)?, ..none }.plus(days(fraction * 7.0)).ok(),
            "month" | "mon" => Self { months: whole, ..none }.plus(days(fraction * DAYS_PER_MONTH as f64)).ok(),
            "year" | "yr" | "y" => Some(Self { months: rounded(12)?, ..none }),
            "decade" => Some(Self { months: rounded(120)?, ..none }),
            "century" | "centurie" => Some(Self { months: rounded(1200)?, ..none }),
            _ => None,
        }
    }
}
