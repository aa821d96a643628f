//! Brings values to one type.

use datafusion::{arrow::datatypes::DataType, common::ScalarValue};

use super::Library;
use crate::{
    data::decimal::{self, Decimal},
    kernel::Argument,
    refusal::{Result, refuse},
    value::{Kind, Notes, Places, Show, Value},
};

/// The two differ where text meets another type, which PostgreSQL refuses.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The text is read as the other type.
    Compare,
    /// As in `case` or `union`. The other is written as text.
    Combine,
}

impl Library {
    pub fn align(&self, values: Vec<Value>, purpose: Purpose) -> Result<Vec<Value>> {
        let kind = self.common_kind(&values, purpose)?;
        if kind == Kind::Unknown {
            return Ok(values);
        }
        // What a source stored passes untouched if it can, with its nanoseconds.
        let stored = values.iter().find(|value| value.kind == kind).map(|value| value.storage.clone());
        if let Some(storage) = stored
            && values.iter().all(|value| value.storage.is_null() || (value.kind, &value.storage) == (kind, &storage))
        {
            return values.into_iter().map(|value| self.store(value.of_kind(kind), &storage)).collect();
        }
        let values = values.into_iter().map(|value| self.convert(value, kind)).collect::<Result<Vec<_>>>()?;
        let storage = match kind {
            Kind::Array => return self.align_items(values, purpose),
            Kind::Record => refuse!("records with different fields cannot be compared or combined; name their fields"),
            Kind::Numeric if values.iter().any(|value| value.storage.is_decimal()) => {
                let is_wide = purpose == Purpose::Compare
                    || values.iter().any(|value| matches!(value.storage, DataType::Decimal256(..)));
                let scale = values.iter().map(Value::scale).max().unwrap_or(0);
                decimal::storage(values.iter().map(whole_digits).max().unwrap_or(0), scale, is_wide)
            }
            Kind::Text if values.iter().any(|value| value.storage == DataType::Utf8View) => DataType::Utf8View,
            _ => return Ok(values),
        };
        let keeping_places = |value: Value| match value.notes.places {
            Places::AsStored if value.scale() != decimal::size_of(&storage).1 && !value.is_null() => {
                let places = value.places().into();
                value.with_places(places)
            }
            _ => value,
        };
        values.into_iter().map(|value| self.store(keeping_places(value), &storage)).collect()
    }

    fn common_kind(&self, values: &[Value], purpose: Purpose) -> Result<Kind> {
        let mut known = values.iter().map(|value| value.kind).filter(|kind| *kind != Kind::Unknown);
        let Some(first) = known.next() else {
            return Ok(if values.iter().all(|value| value.storage.is_null()) { Kind::Unknown } else { Kind::Text });
        };
        let kind = known.try_fold(first, |a, b| wider(a, b, purpose))?;
        let quoted = || values.iter().filter(|value| value.kind == Kind::Unknown);
        let has_fraction = |text: &str| text.parse().is_ok_and(|number: Decimal| number.trimmed().scale > 0);
        // A label such as 'Total' or '-' among numbers. A mistyped number or date is still a mistake.
        let is_label = |value: &Value| {
            let is_words = |text: &str| text.contains(char::is_alphabetic) || !text.contains(char::is_numeric);
            value.constant_text().is_some_and(is_words) && self.convert(value.clone(), kind).is_err()
        };
        Ok(match kind {
            Kind::Integer if quoted().filter_map(Value::constant_text).any(has_fraction) => Kind::Numeric,
            _ if purpose == Purpose::Combine && quoted().any(is_label) => Kind::Text,
            _ => kind,
        })
    }

    pub(super) fn align_items(&self, arrays: Vec<Value>, purpose: Purpose) -> Result<Vec<Value>> {
        let items = arrays.iter().filter(|array| !array.is_null()).map(|array| self.item_of(array)).collect();
        let Some(like) = self.align(items, purpose)?.pop() else { return Ok(arrays) };
        arrays.into_iter().map(|array| self.map_items(array, |item| self.convert_like(item, &like))).collect()
    }

    pub fn convert_like(&self, value: Value, like: &Value) -> Result<Value> {
        let value = if value.kind == like.kind { value } else { self.convert(value, like.kind)? };
        self.store(value, &like.storage)
    }
}

fn wider(a: Kind, b: Kind, purpose: Purpose) -> Result<Kind> {
    use Kind::*;
    const LADDERS: [&[Kind]; 4] =
        [&[Integer, Numeric, Float], &[Date, Timestamp, Instant], &[Time, Interval], &[Json, Jsonb]];
    let on_ladder = LADDERS.iter().find(|ladder| ladder.contains(&a) && ladder.contains(&b));
    Ok(match (a, b) {
        _ if a == b => a,
        _ if let Some(higher) = on_ladder.and_then(|ladder| ladder.iter().rfind(|kind| [a, b].contains(kind))) => {
            *higher
        }
        (Text, other) | (other, Text) => {
            if purpose == Purpose::Compare || other.is_json() {
                other
            } else {
                Text
            }
        }
        (Json | Jsonb, other) | (other, Json | Jsonb) if other.is_number() || other == Boolean => {
            if other == Integer {
                Numeric
            } else {
                other
            }
        }
        _ if (a.is_moment() && b.is_number()) || (a.is_number() && b.is_moment()) => refuse!(
            "a date cannot be compared with a number; if the column holds dates, declare it in `columns` and set `date_format`"
        ),
        _ => refuse!("{a} and {b} have no type in common; cast one of them, as in `x::text`"),
    })
}

/// A constant has only as many as it needs.
pub(super) fn whole_digits(number: &Value) -> i32 {
    match number.constant() {
        Some(ScalarValue::Int64(whole)) => Decimal::from(whole.unwrap_or(0)).digits(),
        _ => decimal::whole_digits(&number.storage),
    }
}

pub(super) fn constant_decimal(number: &Value) -> Option<Decimal> {
    Decimal::read(&number.constant()?.to_array().ok()?, 0).ok()?
}

/// How to show a value that comes from these, which have one kind.
pub(super) fn joint_show<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Show {
    let has_say = |value: &&Value| match value.constant() {
        Some(ScalarValue::IntervalMonthDayNano(Some(interval))) if value.notes.show == Show::AsStored => {
            interval.months != 0
        }
        _ => !value.is_null(),
    };
    let values = values.filter(has_say);
    let own_scale = |value: &Value| match (value.notes.show, &value.notes.places) {
        (Show::AsStored, _) if value.scale() < decimal::LOOSE_SCALE => value.scale(),
        _ => 0,
    };
    match values.clone().map(|value| value.notes.show).max().unwrap_or_default() {
        Show::Places(places) => Show::Places(values.map(own_scale).fold(places, i8::max)),
        show @ (Show::Hours | Show::Clock) if values.clone().all(|value| value.notes.show == show) => show,
        Show::Hours | Show::Clock => Show::AsStored,
        other => other,
    }
}

impl Library {
    /// For a value that is one of these, which have been aligned. `places` picks among theirs, where they differ.
    pub fn joint_notes(values: &[Value], places: impl FnOnce(Vec<Value>) -> Result<Places>) -> Result<Notes> {
        let present = || values.iter().filter(|value| !value.is_null());
        let first = present().next().map(|value| value.notes.places.clone()).unwrap_or_default();
        let places = match values.iter().map(Value::places).collect::<Option<Vec<_>>>() {
            _ if first == Places::AsStored && present().all(|value| value.notes.places == first) => first,
            Some(each) => places(each)?,
            None => Places::Unknown,
        };
        Ok(Notes {
            show: joint_show(values.iter()),
            places,
            is_whole: present().all(Value::is_whole),
            division: None,
            is_uuid: present().next().is_some() && present().all(|value| value.notes.is_uuid),
            is_json: present().any(Value::holds_json)
                && present().all(|value| value.holds_json() || value.constant().is_some()),
            unordered: values.iter().find_map(|value| value.notes.unordered.clone()),
        })
    }
}
