//! The inputs of a template, as Jinja's values. Rows are read only as a tag asks for them.

use std::{borrow::Cow, cmp::Ordering, fmt, ops::Range, sync::Arc};

use bigdecimal::{BigDecimal, ToPrimitive, Zero};
use chrono::NaiveDate;
use indexmap::IndexMap;
use minijinja::{
    Error, ErrorKind, Value as Jinja,
    value::{DynObject, Enumerator, Object, ObjectRepr, ValueKind},
};

use crate::{
    template::{
        inputs::{Entries, Inputs},
        rows::{Form, SectionRows},
    },
    value::{Civil, Moment, Value},
};

pub struct JinjaValues {
    /// For each section.
    pub charts: Vec<Vec<Jinja>>,
    pub logo: Jinja,
}

impl Inputs for JinjaValues {
    type Value = Jinja;

    const JOINER: &'static str = "_";

    fn value(&self, value: Value<'_>) -> Jinja {
        typed(value)
    }

    fn list(&self, items: Vec<Jinja>) -> Jinja {
        items.into()
    }

    fn record(&self, entries: Entries<Jinja>) -> Jinja {
        Jinja::from_object(Record(entries.into_iter().collect()))
    }

    fn map(&self, entries: Entries<Jinja>) -> Jinja {
        Jinja::from_pairs(entries)
    }

    fn rows(&self, section: &Arc<SectionRows>, rows: Range<usize>, form: Form) -> Jinja {
        Jinja::from_object(Rows { section: section.clone(), rows, form })
    }

    fn charts(&self, section: usize) -> Jinja {
        self.charts[section].clone().into()
    }

    fn logo(&self) -> Jinja {
        self.logo.clone()
    }
}

pub fn invalid(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.into())
}

fn typed(value: Value<'_>) -> Jinja {
    match value {
        Value::Null => ().into(),
        Value::Boolean(flag) => flag.into(),
        Value::Integer(number) => number.into(),
        Value::Decimal(units, scale) => exact(BigDecimal::new(units.into(), scale.into())),
        Value::WideDecimal(digits) => digits.parse().map_or_else(|_| digits.into(), exact),
        Value::Float(number) => number.into(),
        Value::Text(text) => text.into(),
        Value::Nested(json) => serde_json::from_str(json).map_or_else(|_| json.into(), of_json),
        Value::Date(days) => Jinja::from_object(When(Value::Date(days))),
        Value::Time(nanos) => Jinja::from_object(When(Value::Time(nanos))),
        Value::Timestamp(moment) => Jinja::from_object(When(Value::Timestamp(moment))),
        Value::Duration(_) | Value::Interval(_) => value.to_text().into(),
    }
}

/// Numbers keep their digits.
fn of_json(json: &serde_json::value::RawValue) -> Jinja {
    use serde_json::{from_str, value::RawValue};
    let text = json.get();
    let value = match text.bytes().next() {
        Some(b'[') => {
            from_str::<Vec<&RawValue>>(text).ok().map(|items| Vec::from_iter(items.into_iter().map(of_json)).into())
        }
        Some(b'{') => from_str::<IndexMap<String, &RawValue>>(text)
            .ok()
            .map(|fields| Jinja::from_pairs(fields.into_iter().map(|(name, field)| (name, of_json(field))))),
        Some(b'"') => from_str::<String>(text).ok().map(Jinja::from),
        Some(b't' | b'f') => Some((text == "true").into()),
        Some(b'n') => Some(().into()),
        _ if text.contains(['e', 'E']) => text.parse::<f64>().ok().map(Jinja::from),
        _ => text.parse().ok().map(exact),
    };
    value.unwrap_or_else(|| text.into())
}

/// A whole number is Jinja's own.
pub fn exact(number: BigDecimal) -> Jinja {
    match number.to_i128().filter(|_| number.fractional_digit_count() <= 0) {
        Some(whole) => whole.into(),
        None => Jinja::from_object(Decimal(number)),
    }
}

/// Any number but a float that has no digits.
pub fn as_decimal(value: &Jinja) -> Option<BigDecimal> {
    match value.downcast_object_ref::<Decimal>() {
        Some(Decimal(number)) => Some(number.clone()),
        None => value.is_number().then(|| value.to_string().parse().ok())?,
    }
}

/// What a value reads in the document. A null is nothing.
pub fn as_text(value: &Jinja) -> Result<Cow<'_, str>, Error> {
    match value.kind() {
        ValueKind::String => Ok(value.as_str().unwrap_or_default().into()),
        ValueKind::None => Ok("".into()),
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Number if !value.is_integer() => Ok(Value::Float(value.clone().try_into()?).to_text().into()),
        ValueKind::Number | ValueKind::Bool => Ok(value.to_string().into()),
        _ if value.downcast_object_ref::<Decimal>().is_some() || value.downcast_object_ref::<When>().is_some() => {
            Ok(value.to_string().into())
        }
        ValueKind::Seq | ValueKind::Iterable => {
            Err(invalid("this is a list, and not one value; loop over it with `for`, or use `| join`"))
        }
        ValueKind::Map => Err(invalid("this has several fields, and is not one value; name one after a dot")),
        _ => Err(invalid("this is not text; a picture needs a tag of its own")),
    }
}

#[derive(Debug)]
pub struct Decimal(pub BigDecimal);

impl Object for Decimal {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !self.0.is_zero()
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.0.cmp(&other.downcast_ref::<Self>()?.0))
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write_plain_string(out)
    }
}

/// A date, a time or a timestamp.
#[derive(Debug)]
pub struct When(pub Value<'static>);

impl When {
    /// Text is compared with a date or a time only in the form that has one reading.
    pub fn read(text: &str) -> Result<Jinja, Error> {
        let (date, time) = match text.split_once([' ', 'T']) {
            None if text.contains(':') => ("1970-01-01", text),
            parts => parts.unwrap_or((text, "00:00")),
        };
        let date = date.parse::<NaiveDate>().ok().filter(|_| date.len() == "2026-06-30".len());
        let refusal = || {
            invalid(format!(
                "`{text:.60}` cannot be compared with a date or time; write it as 2026-06-30 or 2026-06-30 09:30"
            ))
        };
        let at = date.zip(time.parse().ok()).map(|(date, time)| date.and_time(time).and_utc()).ok_or_else(refusal)?;
        let moment = Moment { seconds: at.timestamp(), nanos: at.timestamp_subsec_nanos(), offset: None };
        Ok(Jinja::from_object(Self(Value::Timestamp(moment))))
    }
}

impl Object for When {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let moment = self.0.moment()?;
        let (Civil { year, month, day }, second) = (Civil::from_days(moment.days()), moment.second_of_day());
        let fields = [
            ("year", year),
            ("month", month.into()),
            ("day", day.into()),
            ("hour", (second / 3600).into()),
            ("minute", (second / 60 % 60).into()),
        ];
        fields.into_iter().find(|(name, _)| key.as_str() == Some(name)).map(|(_, number)| number.into())
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        let (own, other) = (self.0.moment()?, other.downcast_ref::<Self>()?.0.moment()?);
        // When clocks go back, the later of two instants may read earlier.
        let shift = own.offset.zip(other.offset).map_or(0, |(own, other)| i64::from(other - own));
        Some((own.seconds.saturating_add(shift), own.nanos).cmp(&(other.seconds, other.nanos)))
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.to_text())
    }
}

/// Values whose names are known before the report runs.
#[derive(Debug)]
pub struct Record(pub IndexMap<String, Jinja>);

impl Object for Record {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Jinja> {
        self.0.get(key).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(Jinja::from).collect())
    }
}

pub struct Rows {
    section: Arc<SectionRows>,
    rows: Range<usize>,
    form: Form,
}

impl Object for Rows {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let row = self.rows.clone().nth(key.as_usize()?)?;
        Some(Jinja::from_object(Row { section: self.section.clone(), row, form: self.form }))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.rows.len())
    }
}

pub struct Row {
    pub section: Arc<SectionRows>,
    row: usize,
    form: Form,
}

impl Object for Row {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Jinja> {
        let column = self.section.names.get_index_of(key)?;
        Some(match self.form {
            Form::Typed => typed(self.section.value(self.row, column)),
            Form::Shown => self.section.shown(self.row, column).into(),
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.section.names.iter().map(Jinja::from).collect())
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} rows", self.rows.len())
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "row {}", self.row + 1)
    }
}
