use std::{cmp::Ordering, fmt, str::FromStr};

use bigdecimal::BigDecimal;
use chrono::{DateTime, Datelike, LocalResult, NaiveDate, NaiveDateTime, SecondsFormat, TimeZone, Utc};
use chrono_tz::Tz;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use uuid::Uuid;

use crate::Literal;

const MAX_DECIMAL_DIGITS: i64 = 38;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ParamType {
    #[serde(alias = "TEXT", alias = "Text")]
    Text,
    #[serde(alias = "INTEGER", alias = "Integer")]
    Integer,
    #[serde(alias = "DECIMAL", alias = "Decimal")]
    Decimal,
    #[serde(alias = "BOOLEAN", alias = "Boolean")]
    Boolean,
    #[serde(alias = "DATE", alias = "Date")]
    Date,
    #[serde(alias = "TIMESTAMP", alias = "Timestamp")]
    Timestamp,
    #[serde(alias = "UUID", alias = "Uuid")]
    Uuid,
}

/// A parameter's typed value. Equal values serialize alike, however they were spelled.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An `optional` parameter that was left out.
    Null,
    /// Also a UUID, in lower case with hyphens.
    Text(String),
    Integer(i64),
    /// At most 38 digits, with a scale of zero or more and no trailing zeros.
    Decimal(BigDecimal),
    Boolean(bool),
    Date(NaiveDate),
    Timestamp(DateTime<Utc>),
    List(Vec<Value>),
}

impl ParamType {
    /// Reads one scalar. Any type may be spelled as a string, as forms and command lines do.
    pub(crate) fn read(self, literal: &Literal, zone: Tz) -> Result<Value, String> {
        let value = match (self, literal) {
            (Self::Text, Literal::Text(text)) => Some(Value::Text(text.clone())),
            (Self::Integer, Literal::Number(text) | Literal::Text(text)) => integer(text.trim()),
            (Self::Decimal, Literal::Number(text) | Literal::Text(text)) => decimal(text.trim()).map(Value::Decimal),
            (Self::Boolean, Literal::Boolean(flag)) => Some(Value::Boolean(*flag)),
            (Self::Boolean, Literal::Text(text)) => text.trim().to_lowercase().parse().ok().map(Value::Boolean),
            (Self::Date, Literal::Text(text)) => date(text.trim()).map(Value::Date),
            (Self::Timestamp, Literal::Text(text)) => timestamp(text.trim(), zone)?.map(Value::Timestamp),
            (Self::Uuid, Literal::Text(text)) => {
                let bare = text.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
                Uuid::try_parse(bare.unwrap_or(text.trim())).ok().map(|id| Value::Text(id.to_string()))
            }
            _ => None,
        };
        value.ok_or_else(|| format!("{literal} is not {}", self.expectation()))
    }

    fn expectation(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Integer => "a whole number of at most 64 bits",
            Self::Decimal => "a decimal such as 1234.50, of at most 38 digits",
            Self::Boolean => "true or false",
            Self::Date => "a date such as 2026-01-31",
            Self::Timestamp => "a timestamp such as 2026-01-31T09:30:00Z",
            Self::Uuid => "a UUID such as 0b9f6c1e-7d2a-4c58-9e31-5a8d4f6b2c70",
        }
    }
}

fn integer(text: &str) -> Option<Value> {
    decimal(text)?.to_plain_string().parse().ok().map(Value::Integer)
}

fn decimal(text: &str) -> Option<BigDecimal> {
    // The parser by itself would take `1_0` for 10, and `.-1` for -0.01. A float's grammar is the one that people mean.
    if text.len() > 100 || text.parse::<f64>().is_err() {
        return None;
    }
    let number = BigDecimal::from_str(text).ok()?;
    if !(-200..=200).contains(&number.fractional_digit_count()) {
        return None;
    }
    let number = number.normalized();
    let scale = number.fractional_digit_count().max(0);
    let number = number.with_scale(scale);
    (scale.max(number.digits() as i64) <= MAX_DECIMAL_DIGITS).then_some(number)
}

/// Four-digit years only, so that `01-02-03` is refused and not read as the year 1.
fn starts_with_year(text: &str) -> bool {
    text.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year.bytes().all(|b| b.is_ascii_digit()))
}

fn date(text: &str) -> Option<NaiveDate> {
    text.parse().ok().filter(|_| starts_with_year(text))
}

/// A timestamp with no offset is a wall-clock time in the request's zone.
fn timestamp(text: &str, zone: Tz) -> Result<Option<DateTime<Utc>>, String> {
    if !starts_with_year(text) {
        return Ok(None);
    }
    let iso = text.replacen(' ', "T", 1);
    let wall_clock = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"]
        .iter()
        .find_map(|layout| NaiveDateTime::parse_from_str(&iso, layout).ok())
        .or_else(|| date(text)?.and_hms_opt(0, 0, 0));
    let moment = match wall_clock.map(|time| zone.from_local_datetime(&time)) {
        None => iso.parse::<DateTime<Utc>>().ok(),
        Some(LocalResult::Single(moment)) => Some(moment.to_utc()),
        Some(_) => return Err(format!("\"{text}\" falls in a clock change in {zone}; add its offset")),
    };
    Ok(moment.filter(|moment| (0..=9999).contains(&moment.year())))
}

impl Value {
    /// Orders two values of one type that has a range.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            (Self::Decimal(a), Self::Decimal(b)) => Some(a.cmp(b)),
            (Self::Date(a), Self::Date(b)) => Some(a.cmp(b)),
            (Self::Timestamp(a), Self::Timestamp(b)) => Some(a.cmp(b)),
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Text(text) => f.write_str(text),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Decimal(number) => number.write_plain_string(f),
            Self::Boolean(flag) => write!(f, "{flag}"),
            Self::Date(day) => write!(f, "{day}"),
            Self::Timestamp(moment) => f.write_str(&moment.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
            Self::List(items) => f.write_str(&items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

/// Decimals are strings, so that no JSON reader rounds them.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Integer(number) => serializer.serialize_i64(*number),
            Self::Boolean(flag) => serializer.serialize_bool(*flag),
            Self::List(items) => serializer.collect_seq(items),
            other => serializer.collect_str(other),
        }
    }
}
