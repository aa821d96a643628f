//! Turns a value of one kind into another.

use base64::Engine as _;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta, Utc};
use datafusion::{
    arrow::{
        array::{Array, new_null_array},
        compute::concat,
        datatypes::DataType,
        temporal_conversions::time_to_time64us,
    },
    common::ScalarValue,
};

use super::Library;
use crate::{
    data::{
        array,
        calendar::MICROS_PER_DAY,
        decimal::{self, Decimal},
        float,
        interval::Interval,
        json::{self, Json},
        moment::{self, Written},
    },
    kernel,
    refusal::{OrRefuse, Refusal, Result, refuse},
    value::{Kind, Notes, Places, Show, Value},
};

/// The places that a quotient, or a number with no scale of its own, is shown to.
pub(crate) const SHOWN_PLACES: i8 = 12;

/// The type that a cast names.
pub(crate) struct Target {
    pub kind: Kind,
    pub size: Size,
}

pub(crate) enum Size {
    Any,
    /// A narrow integer or float, or a decimal of some size.
    Storage(DataType),
    AtMost(usize),
    Exactly(usize),
    /// The decimals of a second.
    Precision(u16),
    Uuid,
    Items(Box<Target>),
}

impl Library {
    /// The conversion that a function or operator asks for.
    pub fn convert(&self, value: Value, to: Kind) -> Result<Value> {
        if value.storage.is_null() {
            let storage = if to == Kind::Numeric { DataType::Int64 } else { to.storage(self.timezone) };
            return Ok(Value::literal(ScalarValue::try_from(&storage)?).of_kind(to));
        }
        let is_real = value.storage == DataType::Float32;
        let (from, value) = (value.kind, self.in_usual_storage(value)?);
        match (from, to) {
            _ if from == to => Ok(value),
            (Kind::Unknown, _) => kernel::refuse_failed_constant(self.convert(value.of_kind(Kind::Text), to)?),
            (_, Kind::Text) => self.write_text(value, is_real),
            (Kind::Text, _) => {
                self.note_parsing(&value, to);
                self.read_text(value, to)
            }
            (Kind::Json | Kind::Jsonb, Kind::Json) => Ok(value.of_kind(to)),
            (Kind::Json | Kind::Jsonb, Kind::Jsonb | Kind::Boolean | Kind::Numeric | Kind::Float) => {
                self.read_text(value.of_kind(Kind::Text), to)
            }
            (Kind::Json | Kind::Jsonb, Kind::Integer) => self.convert(self.convert(value, Kind::Numeric)?, to),
            _ if to.is_number() || to == Kind::Boolean => self.convert_number(value, to, is_real),
            _ => self.convert_time(value, to),
        }
    }

    fn note_parsing(&self, text: &Value, to: Kind) {
        // A constant such as '7' or '2026-01-31' is only a value in quotes, but '007' may be a key.
        let has_other_spelling = |text: &str| text.trim().parse::<i64>().is_ok_and(|number| number.to_string() != text);
        let is_a_keys_type = !matches!(to, Kind::Json | Kind::Jsonb | Kind::Bytes | Kind::Array | Kind::Interval);
        let may_be_a_key =
            text.constant().is_none() || (to.is_number() && text.constant_text().is_some_and(has_other_spelling));
        if may_be_a_key && is_a_keys_type {
            self.parses_text_as.set(Some(to));
        }
    }

    fn convert_number(&self, value: Value, to: Kind, is_real: bool) -> Result<Value> {
        match (value.kind, to) {
            (Kind::Integer, Kind::Numeric) => {
                Ok(value.of_kind(to).with_notes(Notes { is_whole: true, ..Notes::default() }))
            }
            (Kind::Integer, Kind::Float) => self.store(value.of_kind(to), &DataType::Float64),
            (Kind::Integer, Kind::Boolean) => self.apply("boolean", [value], |number: i64| number != 0),
            (Kind::Boolean, Kind::Integer) => self.store(value.of_kind(to), &DataType::Int64),
            (Kind::Numeric, Kind::Float) => self.apply("float", [value], Decimal::to_float),
            (Kind::Numeric, Kind::Integer) => self.apply("integer", [value], Decimal::to_integer),
            (Kind::Float, Kind::Integer) => self.apply("integer", [value], float::to_integer),
            (Kind::Float, Kind::Numeric) => {
                let digits = if is_real { float::REAL_DIGITS } else { float::DOUBLE_DIGITS };
                let number = self.apply(&format!("numeric {digits}"), [value], move |number: f64| {
                    Decimal::from_float(number, digits)
                })?;
                self.with_least_places(number.shown(Show::Places(SHOWN_PLACES)))
            }
            (from, to) => Err(no_cast(from, to)),
        }
    }

    pub(super) fn with_least_places(&self, number: Value) -> Result<Value> {
        let places =
            self.apply("least places", [number.clone()], |number: Decimal| i64::from(number.trimmed().scale))?;
        Ok(number.with_places(Some(places).into()))
    }

    fn convert_time(&self, value: Value, to: Kind) -> Result<Value> {
        let (zone, name, from) = (self.zone, to.to_string(), value.kind);
        match (from, to) {
            (Kind::Date, Kind::Timestamp) => self.apply(&name, [value], |day: NaiveDate| day.and_time(NaiveTime::MIN)),
            (Kind::Date, Kind::Instant) => {
                Ok(self.apply(&name, [value], move |day: NaiveDate| zone.instant(day.into()))?.shown(Show::Clock))
            }
            (Kind::Timestamp, Kind::Date) => self.apply(&name, [value], |clock: NaiveDateTime| clock.date()),
            (Kind::Timestamp, Kind::Time) => self.apply(&name, [value], |clock: NaiveDateTime| clock.time()),
            (Kind::Timestamp, Kind::Instant) => {
                self.apply(&name, [value], move |clock: NaiveDateTime| zone.instant(clock))
            }
            (Kind::Instant, Kind::Timestamp) => {
                self.apply(&name, [value], move |instant: DateTime<Utc>| zone.clock(instant))
            }
            (Kind::Instant, Kind::Date | Kind::Time) => self.convert(self.convert(value, Kind::Timestamp)?, to),
            (Kind::Time, Kind::Interval) => {
                self.apply(&name, [value], |time: NaiveTime| Interval::of_micros(time_to_time64us(time)))
            }
            (Kind::Interval, Kind::Time) => self.apply(&name, [value], |interval: Interval| {
                NaiveTime::MIN + TimeDelta::microseconds(interval.micros % MICROS_PER_DAY)
            }),
            _ => Err(no_cast(from, to)),
        }
    }

    fn read_text(&self, text: Value, to: Kind) -> Result<Value> {
        let (zone, now, name) = (self.zone, self.zone.clock(self.now)?, to.to_string());
        match to {
            Kind::Boolean => self.apply(&name, [text], parse_boolean),
            Kind::Integer => self.apply(&name, [text], |text: &str| match text.trim().parse::<i64>() {
                Ok(number) => Ok(number),
                Err(_) => {
                    refuse!("'{text:.60}' is not an integer; cast it to numeric, or clean it first, as with `nullif`")
                }
            }),
            Kind::Numeric if let Some(number) = text.constant_text().and_then(|text| text.parse().ok()) => {
                Ok(Self::decimal_literal(number))
            }
            Kind::Numeric => {
                let places = self.apply("places", [text.clone()], |text: &str| {
                    text.parse().map(|number: Decimal| i64::from(number.scale))
                })?;
                let number = self.apply(&name, [text], |text: &str| text.parse::<Decimal>())?;
                Ok(number.shown(Show::Places(SHOWN_PLACES)).with_places(Some(places).into()))
            }
            Kind::Float => self.apply(&name, [text], float::parse),
            Kind::Date => {
                self.apply(&name, [text], move |text: &str| Written::parse(text, now).map(|written| written.day))
            }
            Kind::Time => self.apply(&name, [text], moment::parse_time),
            Kind::Timestamp => {
                self.apply(&name, [text], move |text: &str| Written::parse(text, now).map(|written| written.clock))
            }
            Kind::Instant => self.apply(&name, [text], move |text: &str| Written::parse(text, now)?.instant(zone)),
            Kind::Interval => self.apply(&name, [text], |text: &str| text.parse::<Interval>()),
            Kind::Jsonb => self.apply(&name, [text], Json::parse),
            Kind::Json => {
                Ok(self.apply(&name, [text], |text: &str| json::items(text).map(|_| text.to_owned()))?.of_kind(to))
            }
            Kind::Bytes => self.apply(&name, [text], |text: &str| match text.strip_prefix("\\x") {
                Some(digits) => decode(digits, "hex"),
                None => (!text.contains('\\'))
                    .then(|| text.as_bytes().to_vec())
                    .or_refuse("use `convert_to(x, 'UTF8')` for text with a backslash"),
            }),
            Kind::Array => self.apply(&name, [text], array::parse),
            _ => Err(no_cast(Kind::Text, to)),
        }
    }

    fn write_text(&self, value: Value, is_real: bool) -> Result<Value> {
        let zone = self.zone;
        match value.kind {
            Kind::Json | Kind::Jsonb => Ok(value.of_kind(Kind::Text)),
            Kind::Boolean => self.apply("text", [value], |flag: bool| flag.to_string()),
            Kind::Integer => self.apply("text", [value], |number: i64| number.to_string()),
            Kind::Numeric => {
                let advice =
                    "the number has no fixed count of decimals to write as text; say how many with `round(x, 2)`";
                let places = value.places().or_refuse(advice)?;
                self.apply("text", [value, places], Decimal::with_places)
            }
            Kind::Float if is_real => {
                self.apply("real text", [value], |number: f64| float::to_text(number as f32, float::REAL_DIGITS))
            }
            Kind::Float => self.apply("text", [value], |number: f64| float::to_text(number, float::DOUBLE_DIGITS)),
            Kind::Date => self.apply("text", [value], moment::date_text),
            Kind::Time => self.apply("text", [value], moment::time_text),
            Kind::Timestamp => self.apply("text", [value], moment::timestamp_text),
            Kind::Instant => {
                self.apply("text", [value], move |instant: DateTime<Utc>| moment::instant_text(instant, zone))
            }
            Kind::Interval => self.apply("text", [value], |interval: Interval| interval.to_string()),
            Kind::Bytes => self.apply("text", [value], |bytes: &[u8]| format!("\\x{}", hex::encode(bytes))),
            Kind::Array => {
                self.apply("text", [self.printed_items(value)?], |items: Vec<Option<String>>| array::to_text(&items))
            }
            from => Err(no_cast(from, Kind::Text)),
        }
    }

    /// As `concat` writes a value: like a cast to text, but with `t` and `f`.
    pub(super) fn printed(&self, value: Value) -> Result<Value> {
        match value.kind {
            Kind::Boolean => self.apply("printed", [value], |flag: bool| String::from(if flag { "t" } else { "f" })),
            _ => self.convert(value, Kind::Text),
        }
    }

    pub(super) fn printed_items(&self, array: Value) -> Result<Value> {
        self.map_items(array, |item| self.printed(item))
    }

    pub fn decimal_literal(number: Decimal) -> Value {
        let storage = decimal::storage(number.digits() - i32::from(number.scale), number.scale, true);
        Value::literal(match storage {
            DataType::Decimal128(digits, scale) => ScalarValue::Decimal128(Some(number.units.as_i128()), digits, scale),
            _ => ScalarValue::Decimal256(Some(number.units), decimal::WIDE_DIGITS, number.scale),
        })
    }

    /// A cast that the query spells out.
    pub fn cast(&self, value: Value, target: &Target) -> Result<Value> {
        if target.kind == Kind::Integer && value.is_whole() && value.scale() > 0 {
            refuse!(
                "`/` keeps the fraction, which this cast would round; write `div(a, b)` to drop it, or `round(a / b)`"
            );
        }
        let (from, mut value) = (value.kind, value);
        if from != target.kind || matches!(target.size, Size::Storage(_)) || from.is_number() {
            value = self.convert(value, target.kind)?;
        }
        let show = if value.notes.show == Show::Clock { Show::AsStored } else { value.notes.show };
        value.notes = Notes { show, places: value.notes.places, ..Notes::default() };
        let fitted = self.fit(value, &target.size)?;
        if from == Kind::Unknown { kernel::refuse_failed_constant(fitted) } else { Ok(fitted) }
    }

    fn fit(&self, value: Value, size: &Size) -> Result<Value> {
        match *size {
            Size::Any => Ok(value),
            Size::Storage(ref storage) if storage.is_decimal() => {
                Ok(kernel::map("fit", vec![value], storage.clone(), |number: Decimal| number)
                    .with_places(Places::AsStored))
            }
            Size::Storage(ref storage) => Ok(narrowed(value, storage)),
            Size::AtMost(length) => self.call("left", [value, Value::literal(length as i64)]),
            Size::Exactly(length) => self.apply(&format!("char {length}"), [value], move |text: &str| {
                let cut: String = text.chars().take(length).collect();
                let is_full = cut.trim_end_matches(' ').chars().count() == length;
                is_full
                    .then_some(cut)
                    .or_refuse("`char(n)` would pad a value with spaces; write `varchar(n)`, or `rpad`")
            }),
            Size::Precision(digits) => {
                let name = format!("precision {digits}");
                match value.kind {
                    Kind::Time => self.apply(&name, [value], move |time: NaiveTime| time.round_subsecs(digits)),
                    Kind::Instant => {
                        self.apply(&name, [value], move |instant: DateTime<Utc>| instant.round_subsecs(digits))
                    }
                    _ => self.apply(&name, [value], move |clock: NaiveDateTime| clock.round_subsecs(digits)),
                }
            }
            Size::Uuid => {
                let mut id = self.apply("uuid", [value], parse_uuid)?;
                id.notes.is_uuid = true;
                Ok(id)
            }
            Size::Items(ref target) => self.map_items(value, |item| self.cast(item, target)),
        }
    }

    /// Null where the cast would fail.
    pub fn try_cast(&self, value: Value, target: &Target) -> Result<Value> {
        let compiled = self.compile(&value, |value| self.cast(value, target))?;
        let (like, storage) = (compiled.result.clone(), compiled.result.storage.clone());
        let tried = kernel::call(&format!("try {}", like.expr), vec![value], storage.clone(), move |batch| {
            let values = &batch.arrays[0];
            (compiled.run)(values.clone()).or_else(|_| {
                let one = |row| (compiled.run)(values.slice(row, 1)).unwrap_or_else(|_| new_null_array(&storage, 1));
                let rows: Vec<_> = (0..values.len()).map(one).collect();
                Ok(concat(&rows.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
            })
        });
        Ok(like.picked(tried.expr))
    }
}

/// To fewer bits, which the value may not fit.
fn narrowed(number: Value, storage: &DataType) -> Value {
    let target = storage.clone();
    kernel::call("narrow", vec![number], storage.clone(), move |batch| {
        let narrow = datafusion::arrow::compute::cast(&batch.arrays[0], &target)?;
        (narrow.null_count() == batch.arrays[0].null_count())
            .then_some(narrow)
            .or_refuse("a number is out of range for its type; cast it to bigint")
    })
}

fn no_cast(from: Kind, to: Kind) -> Refusal {
    let advice = match (from, to) {
        _ if from.is_number() && to.is_moment() => "write `to_timestamp(seconds)`, or cast it to text first",
        _ if from.is_number() && to == Kind::Interval => "write `n * interval '1 day'`",
        (Kind::Interval | Kind::Date | Kind::Timestamp | Kind::Instant, _) if to.is_number() => {
            "write `extract(epoch from x)`"
        }
        (Kind::Record, _) => "name one of its fields, as in `x['name']`",
        _ => "go by way of text, or use `case`",
    };
    Refusal::new(format!("{from} cannot be cast to {to}; {advice}"))
}

fn parse_boolean(text: &str) -> Result<bool> {
    let word = text.trim().to_lowercase();
    let starts = |words: [&str; 2]| !word.is_empty() && words.iter().any(|full| full.starts_with(&word));
    match word.as_str() {
        _ if starts(["true", "yes"]) => Ok(true),
        _ if starts(["false", "no"]) => Ok(false),
        "1" | "on" => Ok(true),
        "0" | "of" | "off" => Ok(false),
        _ => refuse!("'{text:.60}' is not true or false; compare it instead, as in `x = 'yes'`"),
    }
}

pub(super) fn parse_uuid(text: &str) -> Result<String> {
    let digits = text.trim_matches(['{', '}']).replace('-', "").to_lowercase();
    if digits.len() != 32 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        refuse!("'{text:.60}' is not a uuid");
    }
    Ok([0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-"))
}

pub(super) fn decode(text: &str, encoding: &str) -> Result<Vec<u8>> {
    let compact: String = text.split_ascii_whitespace().collect();
    let decoded = match encoding.to_lowercase().as_str() {
        "hex" => hex::decode(compact).ok(),
        "base64" => base64::engine::general_purpose::STANDARD_NO_PAD.decode(compact.trim_end_matches('=')).ok(),
        _ => refuse!("the encodings are 'hex' and 'base64'"),
    };
    decoded.ok_or_else(|| Refusal::new(format!("'{text:.60}' is not {encoding}")))
}
