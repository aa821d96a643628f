//! Functions that give rows. Each column is made as an array, which the query then unnests.

use chrono::{DateTime, NaiveDateTime, Utc};
use datafusion::{arrow::datatypes::DataType, common::ScalarValue};
use reportq_table::SourceError;

use super::{Library, align::joint_show, array::cardinality};
use crate::{
    data::{
        decimal::{self, Decimal},
        interval::Interval,
        json,
        regex::Regex,
    },
    kernel::{self, RowFunction},
    refusal::{OrRefuse, Result, refuse},
    value::{
        Kind::{self, Instant, Integer, Numeric, Text, Timestamp},
        Places, Value,
    },
};

/// Of one series that is held whole. A series of integer constants in `from` is not.
const MAX_SERIES_ROWS: usize = 10_000_000;
const JSON_SETS: [&str; 10] = [
    "json_array_elements",
    "json_array_elements_text",
    "json_each",
    "json_each_text",
    "json_object_keys",
    "jsonb_array_elements",
    "jsonb_array_elements_text",
    "jsonb_each",
    "jsonb_each_text",
    "jsonb_object_keys",
];
const OTHER_SETS: [&str; 5] =
    ["generate_series", "regexp_matches", "regexp_split_to_table", "string_to_table", "unnest"];

type Items<T> = Result<Vec<Option<T>>>;

pub(crate) struct SetColumn {
    /// `None` where the column is named after the function, or its alias.
    pub name: Option<&'static str>,
    pub array: Value,
    /// Has the type of the column.
    pub item: Value,
}

pub(super) fn register(library: &mut Library) {
    let zone = library.zone;
    for kind in [Integer, Numeric] {
        library.define("series of", [kind; 2], |library, [first, last]| {
            library.call("series of", [first, last, Value::literal(1_i64)])
        });
    }
    library.define("series of", [Integer; 3], |_, bounds| {
        Ok(series(bounds.into(), DataType::Int64, |first: i64, last: i64, step: i64| {
            stepping(first, last, step.signum(), |at| Ok(at.checked_add(step)), i64::cmp)
        }))
    });
    library.define("series of", [Numeric; 3], |_, bounds| {
        let storage = decimal::storage(20, bounds[0].scale().max(bounds[2].scale()), false);
        let numbers = series(bounds.into(), storage, |first: Decimal, last: Decimal, step: Decimal| {
            let compare = |a: &Decimal, b: &Decimal| a.to_big().cmp(&b.to_big());
            stepping(first, last, step.units.signum().as_i128() as i64, |at| at.plus(step).map(Some), compare)
        });
        Ok(numbers.with_places(Places::Unknown))
    });
    library.define("series of", [Instant, Instant, Kind::Interval], move |_, bounds| {
        let (storage, show) = (bounds[0].storage.clone(), joint_show(bounds[..2].iter()));
        // Without its offset, the hour that a change of clocks repeats would be there twice.
        let is_by_days = matches!(bounds[2].constant(), Some(ScalarValue::IntervalMonthDayNano(Some(step))) if step.nanoseconds == 0);
        let show = if is_by_days { show } else { Default::default() };
        let instants =
            series(bounds.into(), storage, move |first: DateTime<Utc>, last: DateTime<Utc>, step: Interval| {
                stepping(
                    first,
                    last,
                    step.length().signum() as i64,
                    |at| step.after_instant(at, zone).map(Some),
                    Ord::cmp,
                )
            });
        Ok(instants.shown(show))
    });
    library.define("series of", [Timestamp, Timestamp, Kind::Interval], |_, bounds| {
        let storage = bounds[0].storage.clone();
        Ok(series(bounds.into(), storage, |first: NaiveDateTime, last: NaiveDateTime, step: Interval| {
            stepping(first, last, step.length().signum() as i64, |at| step.after_clock(at).map(Some), Ord::cmp)
        }))
    });
}

fn series<Types>(arguments: Vec<Value>, item: DataType, row: impl RowFunction<Types>) -> Value {
    let storage = DataType::new_list(item, true);
    kernel::deferred("series", arguments, storage.clone(), move |batch| row.run(batch, &storage))
}

/// Each step is taken from the one before, as in PostgreSQL: months from 31 January end on the 28th.
fn stepping<T: Copy>(
    first: T,
    last: T,
    direction: i64,
    next: impl Fn(T) -> Result<Option<T>>,
    compare: impl Fn(&T, &T) -> std::cmp::Ordering,
) -> Items<T> {
    if direction == 0 {
        refuse!("the step of a series must not be zero");
    }
    let (mut items, mut at) = (Vec::new(), Some(first));
    while let Some(item) = at.filter(|item| compare(item, &last) as i64 != direction) {
        if items.len() == MAX_SERIES_ROWS {
            return Err(SourceError::out_of_memory(
                "a series of over 10 million rows, unless it is one of integers in `from`,",
            )
            .into());
        }
        items.push(at);
        at = next(item)?;
    }
    Ok(items)
}

impl Library {
    pub(super) fn set_function_names<'a>() -> impl Iterator<Item = &'a str> {
        JSON_SETS.into_iter().chain(OTHER_SETS)
    }

    pub fn gives_rows(name: &str) -> bool {
        Self::set_function_names().any(|known| known == name)
    }

    pub fn rows_of(&self, name: &str, mut arguments: Vec<Value>) -> Result<Vec<SetColumn>> {
        let column = |array: Value| SetColumn { name: None, item: self.item_of(&array), array };
        Ok(match name {
            "generate_series" => vec![column(self.call("series of", arguments)?)],
            "string_to_table" => vec![column(self.call("string_to_array", arguments)?)],
            "regexp_split_to_table" => vec![column(self.call("regexp_split_to_array", arguments)?)],
            "regexp_matches" if matches!(arguments.len(), 2 | 3) => {
                arguments.resize(3, Value::quoted(""));
                let groups = Kind::Array.storage(self.timezone);
                vec![column(series(
                    self.converted(arguments, &[Text; 3])?,
                    groups,
                    |text: &str, pattern: &str, flags: &str| {
                        let regex = Regex::of(pattern, flags)?;
                        Ok(regex
                            .matches(text)
                            .take(if regex.is_global { usize::MAX } else { 1 })
                            .map(|found| Some(found.groups()))
                            .collect::<Vec<_>>())
                    },
                ))]
            }
            "unnest" if !arguments.is_empty() => arguments
                .into_iter()
                .map(|array| self.convert(array, Kind::Array).map(column))
                .collect::<Result<_>>()?,
            _ if JSON_SETS.contains(&name) && arguments.len() == 1 => self.rows_of_json(name, arguments.remove(0))?,
            _ => refuse!("the function is given {} values, which is not a number that it takes", arguments.len()),
        })
    }

    /// 1, 2, 3 and so on, as many as the longest of these columns has.
    pub fn ordinality(&self, columns: &[SetColumn]) -> Result<SetColumn> {
        let length =
            |column: &SetColumn| cardinality(self.map_items(column.array.clone(), |_| Ok(Value::literal(true)))?);
        let longest = self.call("greatest", columns.iter().map(length).collect::<Result<Vec<_>>>()?)?;
        let array = self.call("series of", [Value::literal(1_i64), longest])?;
        Ok(SetColumn { name: Some("ordinality"), item: self.item_of(&array), array })
    }

    fn rows_of_json(&self, name: &str, json: Value) -> Result<Vec<SetColumn>> {
        const NO_OBJECT: &str = "the JSON is not an object; pick such rows with `jsonb_typeof(x) = 'object'`";
        const NO_ARRAY: &str = "the JSON is not an array; pick such rows with `jsonb_typeof(x) = 'array'`";
        let kind = if name.starts_with("jsonb") { Kind::Jsonb } else { Kind::Json };
        let json = self.convert(json, kind)?;
        let keys = self.apply("keys", [json.clone()], |text: &str| -> Items<String> {
            Ok(json::members(text)?.or_refuse(NO_OBJECT)?.into_keys().map(Some).collect())
        })?;
        let values = match name.contains("each") {
            true => self.apply("members", [json], |text: &str| -> Items<String> {
                Ok(json::members(text)?.or_refuse(NO_OBJECT)?.values().map(|raw| Some(raw.get().to_owned())).collect())
            })?,
            false => self.apply("items", [json], |text: &str| -> Items<String> {
                Ok(json::items(text)?.or_refuse(NO_ARRAY)?.iter().map(|raw| Some(raw.get().to_owned())).collect())
            })?,
        };
        let (values, kind) = if name.ends_with("text") {
            (self.map_items(values, |item| self.unquoted(item))?, Text)
        } else {
            (values, kind)
        };
        let column = |name, array: Value, kind| SetColumn { name, item: self.item_of(&array).of_kind(kind), array };
        Ok(match name {
            _ if name.ends_with("keys") => vec![column(None, keys, Text)],
            _ if name.contains("each") => vec![column(Some("key"), keys, Text), column(Some("value"), values, kind)],
            _ => vec![column(Some("value"), values, kind)],
        })
    }
}
