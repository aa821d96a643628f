//! The one set of value rules that every format shares.

mod bytes;
mod cells;
mod json;
mod number;
mod show;
mod time;

use arrow::datatypes::IntervalMonthDayNano;

pub use self::{
    bytes::{Padded, Special, write_start},
    cells::{Cells, cast, read_columns},
    json::{write_embedded_json, write_json, write_json_string},
    number::{tidy, write_decimal, write_float, write_integer},
    show::{
        DateNames, ENGLISH_NAMES, grouped, is_calendar_part, is_shown_negative, show_date, show_exactly, show_number,
    },
    time::{Civil, Moment, NANOS_PER_SECOND, SECONDS_PER_DAY, write_date},
};

/// One cell of the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    /// Units of ten to the power of minus the scale.
    Decimal(i128, i8),
    /// The digits of a decimal that is too wide for 128 bits.
    WideDecimal(&'a str),
    Float(f64),
    Text(&'a str),
    /// A list, struct or map, as JSON.
    Nested(&'a str),
    /// Days since 1970.
    Date(i64),
    /// Nanoseconds since midnight.
    Time(i64),
    Timestamp(Moment),
    /// Nanoseconds.
    Duration(i128),
    Interval(IntervalMonthDayNano),
}

impl Value<'_> {
    /// Appends the exact value as UTF-8 text.
    #[inline(always)]
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Boolean(flag) => out.extend_from_slice(if flag { b"true" } else { b"false" }),
            Self::Integer(number) => write_integer(number, out),
            Self::Decimal(units, scale) => write_decimal(units, scale, out),
            Self::Float(number) => write_float(number, out),
            Self::Text(text) | Self::Nested(text) | Self::WideDecimal(text) => out.extend_from_slice(text.as_bytes()),
            Self::Date(days) => time::write_date(days, out),
            Self::Time(nanos) => time::write_duration(nanos.into(), out),
            Self::Timestamp(moment) => moment.write(b' ', out),
            Self::Duration(nanos) => time::write_duration(nanos, out),
            Self::Interval(interval) => time::write_interval(interval, out),
        }
    }

    pub fn to_text(self) -> String {
        text_of(|out| self.write(out))
    }

    /// A date is its midnight, and a time is on the first day of 1970.
    pub fn moment(self) -> Option<Moment> {
        match self {
            Self::Timestamp(moment) => Some(moment),
            Self::Date(days) => Some(Moment::new(days * SECONDS_PER_DAY, 1, None)),
            Self::Time(nanos) => Some(Moment::new(nanos, NANOS_PER_SECOND, None)),
            _ => None,
        }
    }

    /// Whether the two fall in one group.
    #[inline]
    pub fn is_same(self, other: Value<'_>) -> bool {
        self == other || matches!((self, other), (Self::Float(a), Value::Float(b)) if a.is_nan() && b.is_nan())
    }

    /// The nearest float, for drawing.
    pub fn approximate(self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(number as f64),
            Self::Decimal(units, scale) => Some(units as f64 / 10f64.powi(scale.into())),
            Self::WideDecimal(digits) => digits.parse().ok(),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }
}

/// The writers fill bytes, which is faster than a `String`, but only ever with whole characters.
pub fn text_of(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).expect("only text was written")
}
