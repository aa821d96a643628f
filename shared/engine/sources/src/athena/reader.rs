//! Reads one column of Athena's result from its text, by the type that Athena names.

use std::sync::Arc;

use aws_sdk_athena::types::ColumnInfo;
use chrono::{FixedOffset, LocalResult, NaiveDate, NaiveDateTime, NaiveTime, TimeZone, Timelike};
use chrono_tz::Tz;
use datafusion::arrow::{
    array::{ArrayRef, BinaryArray, BooleanArray},
    datatypes::{
        DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
        IntervalUnit, Time64MicrosecondType, TimeUnit, TimestampMicrosecondType,
    },
};
use reportq_table::{Column, SourceError, conform};

use crate::database::{
    arrays::{self, Decoded, primitives, strings},
    block::Cell,
    rows::{ColumnReader, text_because_of},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Boolean,
    Integer,
    Float,
    Decimal {
        digits: u8,
        places: i8,
    },
    Text,
    /// `char(n)`, whose padding does not count.
    Padded,
    Json,
    Bytes,
    Date,
    Time,
    Timestamp,
    Instant,
    Months,
    DaysAndTime,
    /// An array, a map or a row, whose text does not tell where a value ends.
    Nested,
}

#[derive(Clone)]
pub(super) struct Reader {
    kind: Kind,
    /// A time was met that is finer than a microsecond, or out of range.
    has_odd_value: bool,
}

impl Reader {
    pub fn new(column: &ColumnInfo) -> Self {
        let kind = match column.r#type.to_lowercase().as_str() {
            "boolean" => Kind::Boolean,
            "tinyint" | "smallint" | "integer" | "int" | "bigint" => Kind::Integer,
            "float" | "real" | "double" => Kind::Float,
            "decimal" => {
                Kind::Decimal { digits: column.precision.clamp(1, 38) as u8, places: column.scale.clamp(0, 38) as i8 }
            }
            "char" => Kind::Padded,
            "json" => Kind::Json,
            "varbinary" => Kind::Bytes,
            "date" => Kind::Date,
            "time" => Kind::Time,
            "timestamp" => Kind::Timestamp,
            "timestamp with time zone" => Kind::Instant,
            "interval year to month" => Kind::Months,
            "interval day to second" => Kind::DaysAndTime,
            other if ["array", "map", "row", "struct"].iter().any(|start| other.starts_with(start)) => Kind::Nested,
            _ => Kind::Text,
        };
        Self { kind, has_odd_value: false }
    }

    fn data_type(&self, zone: Tz) -> DataType {
        match self.kind {
            Kind::Boolean => DataType::Boolean,
            Kind::Integer => DataType::Int64,
            Kind::Float => DataType::Float64,
            Kind::Decimal { digits, places } => DataType::Decimal128(digits, places),
            Kind::Text | Kind::Padded | Kind::Json | Kind::Nested => DataType::Utf8,
            Kind::Bytes => DataType::Binary,
            Kind::Date => DataType::Date32,
            Kind::Time => DataType::Time64(TimeUnit::Microsecond),
            Kind::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Kind::Instant => conform::instant(TimeUnit::Microsecond, zone),
            Kind::Months | Kind::DaysAndTime => DataType::Interval(IntervalUnit::MonthDayNano),
        }
    }
}

fn text(cell: &[u8]) -> Option<&str> {
    str::from_utf8(cell).ok()
}

fn date(cell: &[u8]) -> Option<NaiveDate> {
    text(cell)?.parse().ok()
}

/// `None` where it has digits past the microsecond.
fn time(text: &str) -> Option<NaiveTime> {
    let finer = text.split_once('.').and_then(|(_, fraction)| fraction.get(6..)).unwrap_or_default();
    text.parse().ok().filter(|_| finer.bytes().all(|digit| digit == b'0'))
}

fn micros_of_day(text: &str) -> Option<i64> {
    time(text).map(|time| i64::from(time.num_seconds_from_midnight()) * 1_000_000 + i64::from(time.nanosecond() / 1000))
}

/// The clock's reading, and the zone that follows it, if any.
fn clock(cell: &[u8]) -> Option<(NaiveDateTime, Option<&str>)> {
    let mut parts = text(cell)?.splitn(3, ' ');
    Some((parts.next()?.parse::<NaiveDate>().ok()?.and_time(time(parts.next()?)?), parts.next()))
}

fn instant(cell: &[u8]) -> LocalResult<i64> {
    let Some((clock, Some(zone))) = clock(cell) else { return LocalResult::None };
    match (zone.parse::<FixedOffset>(), zone) {
        (_, "UTC" | "Z") => LocalResult::Single(clock.and_utc().timestamp_micros()),
        (Ok(offset), _) => offset.from_local_datetime(&clock).map(|moment| moment.timestamp_micros()),
        (Err(_), name) => name
            .parse::<Tz>()
            .map_or(LocalResult::None, |zone| zone.from_local_datetime(&clock).map(|moment| moment.timestamp_micros())),
    }
}

/// `1-6` is a year and a half, and `2 03:00:00.000` is 51 hours. A sign in front is that of the whole.
fn interval(cell: &[u8]) -> Option<IntervalMonthDayNano> {
    let (sign, size) = text(cell)?.strip_prefix('-').map_or((1, text(cell)?), |size| (-1, size));
    Some(match size.split_once(' ') {
        Some((days, rest)) => IntervalMonthDayNano::new(
            0,
            sign * days.parse::<i32>().ok()?,
            i64::from(sign) * micros_of_day(rest)? * 1000,
        ),
        None => {
            let (years, months) = size.split_once('-')?;
            let months = years.parse::<i32>().ok()?.checked_mul(12)?.checked_add(months.parse().ok()?)?;
            IntervalMonthDayNano::new(sign * months, 0, 0)
        }
    })
}

/// As in `68 69`, in lines where it is long.
fn bytes(cell: &[u8]) -> Option<Vec<u8>> {
    hex::decode(Vec::from_iter(cell.iter().copied().filter(|byte| !byte.is_ascii_whitespace()))).ok()
}

fn collected<'a, T, Array>(cells: &[Cell<'a>], read: impl Fn(&[u8]) -> Option<T>) -> Result<ArrayRef, &'a [u8]>
where
    Array: FromIterator<Option<T>> + datafusion::arrow::array::Array + 'static,
{
    let values = cells.iter().map(|cell| cell.map(|cell| read(cell).ok_or(cell)).transpose());
    Ok(Arc::new(values.collect::<Result<Array, _>>()?))
}

impl ColumnReader for Reader {
    fn measure(&mut self, cell: &[u8]) {
        self.has_odd_value |= match self.kind {
            Kind::Date => date(cell).is_none(),
            Kind::Time => text(cell).and_then(time).is_none(),
            Kind::Timestamp | Kind::Instant => clock(cell).is_none(),
            _ => false,
        };
    }

    fn column(&self, name: &str, zone: Tz) -> Column {
        if self.has_odd_value {
            return text_because_of("a time that is finer than a microsecond, or out of range", name, DataType::Utf8);
        }
        let trouble = (self.kind == Kind::Nested).then(|| {
            SourceError::data(format!(
                "column `{name}` is an array, a map or a row, which Athena writes with two readings; write \
                 `cast({name} as json)` in the query"
            ))
        });
        Column { trouble, is_json: self.kind == Kind::Json, ..Column::new(name, self.data_type(zone)) }
    }

    fn read(&self, cells: &[Cell], wanted: &DataType, zone: Tz) -> Decoded {
        let natural = &self.data_type(zone);
        let array = match self.kind {
            Kind::Padded => return strings(cells, |cell| Some(text(cell)?.trim_end_matches(' ').into())),
            Kind::Text | Kind::Json | Kind::Nested => return arrays::texts(cells),
            _ if *wanted == DataType::Utf8 => return arrays::texts(cells),
            Kind::Boolean => collected::<_, BooleanArray>(cells, |cell| text(cell)?.parse::<bool>().ok()),
            Kind::Bytes => collected::<_, BinaryArray>(cells, bytes),
            Kind::Integer => primitives::<Int64Type>(cells, natural, |cell| text(cell)?.parse().ok()),
            Kind::Float => primitives::<Float64Type>(cells, natural, |cell| text(cell)?.parse().ok()),
            Kind::Decimal { places, .. } => {
                primitives::<Decimal128Type>(cells, natural, |cell| arrays::scaled(cell, places as usize))
            }
            Kind::Date => primitives::<Date32Type>(cells, natural, |cell| date(cell).map(Date32Type::from_naive_date)),
            Kind::Time => primitives::<Time64MicrosecondType>(cells, natural, |cell| micros_of_day(text(cell)?)),
            Kind::Timestamp => primitives::<TimestampMicrosecondType>(cells, natural, |cell| {
                Some(clock(cell)?.0.and_utc().timestamp_micros())
            }),
            Kind::Instant => primitives::<TimestampMicrosecondType>(cells, natural, |cell| instant(cell).single()),
            Kind::Months | Kind::DaysAndTime => primitives::<IntervalMonthDayNanoType>(cells, natural, interval),
        };
        array.map_err(|cell| {
            let value = format!("`{:.100}`", String::from_utf8_lossy(cell));
            match self.kind {
                Kind::Instant => format!(
                    "{value}, which does not name one instant, as in the hour that a clock change repeats; write \
                     `at time zone 'UTC'` after it in the query, or `to_iso8601(…)` around it"
                ),
                _ => format!("{value}, which does not fit its type; cast it to `varchar` in the query"),
            }
        })
    }
}
