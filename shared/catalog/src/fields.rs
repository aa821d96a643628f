//! Reads the fields that a request and a schedule share.

use std::collections::BTreeMap;

use chrono_tz::Tz;
use serde::{Deserialize, Deserializer};
use toml::de::{DeTable, DeValue};

use crate::{Claims, InvalidField, Literal, did_you_mean};

const MAX_USER_CHARS: usize = 256;
/// They are kept in the report's row, which every heartbeat writes again.
const MAX_CLAIMS_BYTES: usize = 16 * 1024;

/// `None` for a field that is absent, or that is wrong and so goes to `invalid`.
pub fn read<Given, T>(
    invalid: &mut Vec<InvalidField>,
    field: &str,
    given: Option<Given>,
    parse: impl FnOnce(Given) -> Result<T, String>,
) -> Option<T> {
    parse(given?).map_err(|why| invalid.push(InvalidField::new(field, why))).ok()
}

/// For `claims`: a backend that failed to find its user must not run under its own.
pub fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

pub fn zone(name: &str) -> Result<Tz, String> {
    Tz::find(name).ok_or_else(|| {
        let hint = did_you_mean(name, Tz::all().map(Tz::name));
        format!("`{name:.60}` is not an IANA time zone such as Europe/Paris{hint}")
    })
}

pub fn user(label: String) -> Result<String, String> {
    if label.chars().count() > MAX_USER_CHARS {
        return Err(format!("it is longer than the limit of {MAX_USER_CHARS} characters"));
    }
    Ok(label)
}

pub fn claims(given: BTreeMap<String, Literal>) -> Result<Claims, InvalidField> {
    if serde_json::to_vec(&given).is_ok_and(|json| json.len() > MAX_CLAIMS_BYTES) {
        return Err(InvalidField::new("claims", format!("they are over the limit of {} KiB", MAX_CLAIMS_BYTES / 1024)));
    }
    let read = |(name, literal): (String, Literal)| match literal.into_texts() {
        _ if name.is_empty() => Err(InvalidField::new("claims", "a claim needs a name")),
        Some(values) => Ok((name, values)),
        None => Err(InvalidField::new(
            format!("claims.{name:.100}"),
            "it must be a string, a number, a boolean or a list of them",
        )),
    };
    given.into_iter().map(read).collect()
}

/// The same TOML, with each number under `claims` in quotes. TOML would read the tenant 1.10 as 1.1, and 1_23 as 123.
pub fn with_claims_as_written(toml: &str) -> String {
    let root = DeTable::parse_recoverable(toml).0;
    let mut pending: Vec<_> = root.get_ref().iter().map(|(key, value)| (key.get_ref() == "claims", value)).collect();
    let mut numbers = Vec::new();
    while let Some((is_claim, value)) = pending.pop() {
        match value.get_ref() {
            DeValue::Table(table) => {
                pending.extend(table.iter().map(|(key, value)| (is_claim || key.get_ref() == "claims", value)));
            }
            DeValue::Array(items) => pending.extend(items.iter().map(|item| (is_claim, item))),
            DeValue::Float(_) | DeValue::Integer(_) if is_claim => numbers.push(value.span()),
            _ => {}
        }
    }
    numbers.sort_by_key(|span| span.start);
    let mut quoted = toml.to_owned();
    for span in numbers.into_iter().rev() {
        quoted.insert(span.end, '"');
        quoted.insert(span.start, '"');
    }
    quoted
}
