//! An expression, with the type that PostgreSQL would give it.

use std::fmt;

use chrono_tz::Tz;
use datafusion::{
    arrow::datatypes::{DataType, IntervalUnit, TimeUnit},
    common::ScalarValue,
    logical_expr::{Expr, lit},
};
use reportq_table::{SourceError, conform};

use crate::data::decimal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A quoted literal, a text parameter, or null. It takes the type that its place asks for.
    Unknown,
    Boolean,
    Integer,
    Numeric,
    Float,
    Text,
    Json,
    Jsonb,
    Bytes,
    Date,
    Time,
    Timestamp,
    Instant,
    Interval,
    Array,
    /// A struct or a map.
    Record,
}

impl Kind {
    pub fn of(storage: &DataType) -> Self {
        use DataType::*;
        match storage {
            Null => Self::Unknown,
            Boolean => Self::Boolean,
            UInt64 => Self::Numeric,
            whole if whole.is_integer() => Self::Integer,
            exact if exact.is_decimal() => Self::Numeric,
            float if float.is_floating() => Self::Float,
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Bytes,
            Date32 | Date64 => Self::Date,
            Time32(_) | Time64(_) => Self::Time,
            Timestamp(_, None) => Self::Timestamp,
            Timestamp(_, Some(_)) => Self::Instant,
            Interval(_) | Duration(_) => Self::Interval,
            List(_) | LargeList(_) | FixedSizeList(..) => Self::Array,
            Dictionary(_, values) => Self::of(values),
            _ => Self::Record,
        }
    }

    /// How a computed value of this kind is held.
    pub fn storage(self, zone: Tz) -> DataType {
        match self {
            Self::Unknown | Self::Record => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Numeric => decimal::LOOSE,
            Self::Float => DataType::Float64,
            Self::Text | Self::Json | Self::Jsonb => DataType::Utf8,
            Self::Bytes => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Instant => conform::instant(TimeUnit::Microsecond, zone),
            Self::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
            Self::Array => DataType::new_list(DataType::Utf8, true),
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Numeric | Self::Float)
    }

    pub fn is_moment(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::Instant)
    }

    pub fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::Jsonb)
    }
}

/// The name that a cast gives it.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown | Self::Text => "text",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Numeric => "numeric",
            Self::Float => "float",
            Self::Json => "json",
            Self::Jsonb => "jsonb",
            Self::Bytes => "bytea",
            Self::Date => "date",
            Self::Time => "time",
            Self::Timestamp => "timestamp",
            Self::Instant => "timestamptz",
            Self::Interval => "interval",
            Self::Array => "array",
            Self::Record => "record",
        })
    }
}

/// How a value reaches the file. The query itself computes with all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Show {
    #[default]
    AsStored,
    /// A quotient, rounded to this many places.
    Places(i8),
    /// A root, a power or the like.
    Float,
    /// The time between two moments, in hours.
    Hours,
    /// An instant that was made from a date, without its zone.
    Clock,
}

/// How many decimals a number has when it becomes text. In PostgreSQL each value has its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Places {
    #[default]
    AsStored,
    PerRow(Box<Expr>),
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub show: Show,
    pub places: Places,
    /// PostgreSQL would hold an integer here, having dropped a quotient's fraction.
    pub is_whole: bool,
    /// The dividend and divisor, if this is a quotient of integers.
    pub division: Option<Box<[Expr; 2]>>,
    /// It is text in a UUID's usual spelling, and equals any other spelling of it.
    pub is_uuid: bool,
    /// It is text that a database holds as JSON.
    pub is_json: bool,
    /// Why this text must not be put in order.
    pub unordered: Option<SourceError>,
}

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub expr: Expr,
    pub kind: Kind,
    pub storage: DataType,
    pub notes: Notes,
}

impl Value {
    pub fn new(expr: Expr, storage: DataType) -> Self {
        Self { expr, kind: Kind::of(&storage), storage, notes: Notes::default() }
    }

    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = value.into();
        let storage = value.data_type();
        Self::new(lit(value), storage)
    }

    pub fn quoted(text: &str) -> Self {
        Self::literal(text).of_kind(Kind::Unknown)
    }

    pub fn null() -> Self {
        Self::literal(ScalarValue::Null)
    }

    pub fn condition(expr: Expr) -> Self {
        Self::new(expr, DataType::Boolean)
    }

    /// A column of durations goes on being shown in hours, whatever is computed from it.
    pub fn with_source_notes(self) -> Self {
        if matches!(self.storage, DataType::Duration(_)) { self.shown(Show::Hours) } else { self }
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn with_notes(self, notes: Notes) -> Self {
        Self { notes, ..self }
    }

    pub fn shown(mut self, show: Show) -> Self {
        self.notes.show = show;
        self
    }

    pub fn with_places(mut self, places: Places) -> Self {
        self.notes.places = places;
        self
    }

    /// A value of this type that is taken from another row, where this row's places do not apply.
    pub fn picked(&self, expr: Expr) -> Self {
        let places = match &self.notes.places {
            Places::PerRow(places) if places.as_literal().is_none() => Places::Unknown,
            other => other.clone(),
        };
        let notes = Notes { places, division: None, unordered: self.notes.unordered.clone(), ..self.notes };
        let kind = if self.kind == Kind::Unknown { Kind::of(&self.storage) } else { self.kind };
        Self { expr, kind, storage: self.storage.clone(), notes }
    }

    pub fn constant(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    pub fn constant_text(&self) -> Option<&str> {
        self.constant()?.try_as_str()?
    }

    pub fn constant_integer(&self) -> Option<i64> {
        match self.constant()? {
            ScalarValue::Int64(number) => *number,
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.storage.is_null() || self.constant().is_some_and(ScalarValue::is_null)
    }

    pub fn holds_json(&self) -> bool {
        self.kind.is_json() || (self.kind == Kind::Text && self.notes.is_json)
    }

    pub fn is_whole(&self) -> bool {
        self.kind == Kind::Integer || self.notes.is_whole
    }

    pub fn scale(&self) -> i8 {
        decimal::size_of(&self.storage).1
    }

    /// `None` if they are not known.
    pub fn places(&self) -> Option<Value> {
        match &self.notes.places {
            Places::AsStored => Some(Self::literal(i64::from(self.scale()))),
            Places::PerRow(places) => Some(Self::new((**places).clone(), DataType::Int64)),
            Places::Unknown => None,
        }
    }

    /// How an array's items are held.
    pub fn item_storage(&self) -> DataType {
        match &self.storage {
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                item.data_type().clone()
            }
            _ => DataType::Null,
        }
    }
}

impl From<Option<Value>> for Places {
    fn from(places: Option<Value>) -> Self {
        places.map_or(Self::Unknown, |places| Self::PerRow(places.expr.into()))
    }
}
