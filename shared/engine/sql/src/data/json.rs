//! JSON as `jsonb` holds it: numbers with all their digits, and each key once, the shorter keys first.

use std::{collections::BTreeMap, fmt};

use bigdecimal::{BigDecimal, Zero, num_bigint::Sign};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::collation::Collation;
use crate::refusal::{Refusal, Result, refuse};

const MAX_DEPTH: usize = 128;
const MAX_EXPONENT: i64 = 1000;

#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    String(String),
    Number(BigDecimal),
    Boolean(bool),
    Array(Vec<Json>),
    /// By the length of the key, and then the key.
    Object(BTreeMap<(usize, String), Json>),
}

pub fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Refusal::new(format!("'{text:.60}' is not JSON: {error}")))
}

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The members of an object, as they are written. `None` for any other value.
pub fn members(text: &str) -> Result<Option<IndexMap<String, &RawValue>>> {
    if text.trim_start().starts_with('{') { read(text).map(Some) } else { read::<&RawValue>(text).map(|_| None) }
}

pub fn items(text: &str) -> Result<Option<Vec<&RawValue>>> {
    if text.trim_start().starts_with('[') { read(text).map(Some) } else { read::<&RawValue>(text).map(|_| None) }
}

pub fn member<'a>(text: &'a str, key: &str) -> Result<Option<&'a str>> {
    Ok(members(text)?.and_then(|members| members.get(key).copied()).map(RawValue::get))
}

/// A negative index counts from the end.
pub fn item(text: &str, index: i64) -> Result<Option<&str>> {
    let items = items(text)?.unwrap_or_default();
    Ok(position(index, items.len()).map(|at| items[at].get()))
}

pub fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|at| *at < length)
}

pub fn at_path<'a>(mut text: &'a str, path: &[Option<String>]) -> Result<Option<&'a str>> {
    for step in path {
        let Some(step) = step else { return Ok(None) };
        let found = match step.parse() {
            Ok(index) if text.trim_start().starts_with('[') => item(text, index)?,
            _ => member(text, step)?,
        };
        let Some(found) = found else { return Ok(None) };
        text = found;
    }
    Ok(Some(text))
}

/// A string without its quotes, nothing for null, and any other value as it is.
pub fn unquoted(text: &str) -> Result<Option<String>> {
    if text == "null" || text.starts_with('"') { read(text) } else { Ok(Some(text.to_owned())) }
}

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        Self::at_depth(text.trim(), 0)
    }

    fn at_depth(text: &str, depth: usize) -> Result<Self> {
        if depth > MAX_DEPTH {
            refuse!("JSON passes the limit of {MAX_DEPTH} levels");
        }
        let inner = |raw: &RawValue| Self::at_depth(raw.get(), depth + 1);
        Ok(match text.bytes().next() {
            Some(b'{') => {
                let members = read::<IndexMap<String, &RawValue>>(text)?.into_iter();
                Self::Object(members.map(|(key, raw)| Ok(((key.len(), key), inner(raw)?))).collect::<Result<_>>()?)
            }
            Some(b'[') => Self::Array(read::<Vec<&RawValue>>(text)?.into_iter().map(inner).collect::<Result<_>>()?),
            Some(b'"') => Self::String(read(text)?),
            Some(b'-' | b'0'..=b'9') => match read::<&RawValue>(text)?.get().parse::<BigDecimal>() {
                Ok(number) if number.fractional_digit_count().abs() <= MAX_EXPONENT => Self::Number(number),
                _ => refuse!("the JSON number {text:.60} is out of range"),
            },
            _ => read::<Option<bool>>(text)?.map_or(Self::Null, Self::Boolean),
        })
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::String(_) => "string",
            Self::Number(_) => "number",
            Self::Boolean(_) => "boolean",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// As `?` asks.
    pub fn has_key(&self, key: &str) -> bool {
        match self {
            Self::Object(members) => members.contains_key(&(key.len(), key.to_owned())),
            Self::Array(items) => items.iter().any(|item| matches!(item, Self::String(text) if text == key)),
            other => matches!(other, Self::String(text) if text == key),
        }
    }

    /// As `@>` asks. Only at the top does an array contain a bare value.
    pub fn contains(&self, part: &Self) -> bool {
        match (self, part) {
            (Self::Array(items), part) if !matches!(part, Self::Array(_) | Self::Object(_)) => items.contains(part),
            _ => self.has_within(part),
        }
    }

    fn has_within(&self, part: &Self) -> bool {
        match (self, part) {
            (Self::Object(members), Self::Object(wanted)) => {
                wanted.iter().all(|(key, wanted)| members.get(key).is_some_and(|member| member.has_within(wanted)))
            }
            (Self::Array(items), Self::Array(wanted)) => {
                wanted.iter().all(|wanted| items.iter().any(|item| item.has_within(wanted)))
            }
            _ => self == part,
        }
    }

    pub fn joined(self, other: Self) -> Self {
        let items = |json| if let Self::Array(items) = json { items } else { vec![json] };
        match (self, other) {
            (Self::Object(first), Self::Object(second)) => Self::Object(first.into_iter().chain(second).collect()),
            (first, second) => Self::Array([items(first), items(second)].concat()),
        }
    }

    /// Bytes that sort as `jsonb` does, and are equal for equal values.
    pub fn key(&self) -> Vec<u8> {
        let mut key = Vec::new();
        // At the top, PostgreSQL puts an empty array before everything.
        if *self != Self::Array(Vec::new()) {
            self.write_key(&mut key);
        }
        key
    }

    fn write_key(&self, key: &mut Vec<u8>) {
        let write_text = |text: &str, key: &mut Vec<u8>| {
            Collation::of(None).write_key(text, key);
            key.push(0);
        };
        let mut start = |rank: u8, size: usize| key.extend([rank].into_iter().chain(size.to_be_bytes()));
        match self {
            Self::Null => start(0, 0),
            Self::String(text) => {
                start(1, 0);
                write_text(text, key);
            }
            Self::Number(number) if number.is_zero() => start(2, 1),
            Self::Number(number) => {
                let is_negative = number.sign() == Sign::Minus;
                start(2, if is_negative { 0 } else { 2 });
                let magnitude = (number.order_of_magnitude() + i64::from(i32::MAX)).to_be_bytes();
                let digits = number.abs().normalized().into_bigint_and_scale().0.to_string();
                let size = magnitude.into_iter().chain(digits.bytes()).chain([0]);
                key.extend(size.map(|byte| if is_negative { !byte } else { byte }));
            }
            Self::Boolean(flag) => start(3, usize::from(*flag)),
            Self::Array(items) => {
                start(4, items.len());
                items.iter().for_each(|item| item.write_key(key));
            }
            Self::Object(members) => {
                start(5, members.len());
                for ((_, name), member) in members {
                    write_text(name, key);
                    member.write_key(key);
                }
            }
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::String(text) => f.write_str(&quote(text)),
            Self::Number(number) => number.write_plain_string(f),
            Self::Boolean(flag) => flag.fmt(f),
            Self::Array(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Object(members) => {
                let members = members.iter().map(|((_, key), member)| format!("{}: {member}", quote(key)));
                write!(f, "{{{}}}", members.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
