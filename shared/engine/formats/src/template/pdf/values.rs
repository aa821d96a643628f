//! The inputs of a template, as Typst's values.

use std::{ops::Range, sync::Arc};

use typst::foundations::{Array, Bytes, Datetime, Decimal, Dict, IntoValue, Str, Value as Typst};

use crate::{
    picture::Picture,
    template::{
        inputs::{Entries, Inputs},
        rows::{Form, SectionRows},
    },
    value::{Civil, Moment, NANOS_PER_SECOND, Value},
};

pub struct TypstValues<'a> {
    /// For each section, as SVG.
    pub charts: Vec<Vec<String>>,
    pub logo: Option<&'a Picture>,
}

impl Inputs for TypstValues<'_> {
    type Value = Typst;

    const JOINER: &'static str = "-";

    fn value(&self, value: Value<'_>) -> Typst {
        typed(value)
    }

    fn list(&self, items: Vec<Typst>) -> Typst {
        Array::from_iter(items).into_value()
    }

    fn record(&self, entries: Entries<Typst>) -> Typst {
        dictionary(entries).into_value()
    }

    fn map(&self, entries: Entries<Typst>) -> Typst {
        self.record(entries)
    }

    fn rows(&self, section: &Arc<SectionRows>, rows: Range<usize>, form: Form) -> Typst {
        let names: Vec<_> = section.names.iter().map(|name| Str::from(name.as_str())).collect();
        let cell = |row, column| match form {
            Form::Typed => typed(section.value(row, column)),
            Form::Shown => section.shown(row, column).into_value(),
        };
        let row = |row| {
            names
                .iter()
                .enumerate()
                .map(|(column, name)| (name.clone(), cell(row, column)))
                .collect::<Dict>()
                .into_value()
        };
        rows.map(row).collect::<Array>().into_value()
    }

    fn charts(&self, section: usize) -> Typst {
        self.list(self.charts[section].iter().map(|svg| Bytes::from_string(svg.clone()).into_value()).collect())
    }

    fn logo(&self) -> Typst {
        self.logo.map(|logo| Bytes::new(logo.svg.clone().unwrap_or_else(|| logo.file.clone()))).into_value()
    }
}

pub fn dictionary(entries: Entries<Typst>) -> Dict {
    entries.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// A value that Typst's own types would change stays whole, as a string.
fn typed(value: Value<'_>) -> Typst {
    let typed = match value {
        Value::Null => Some(Typst::None),
        Value::Boolean(flag) => Some(flag.into_value()),
        Value::Integer(number) => Some(number.into_value()),
        Value::Float(number) => Some(number.into_value()),
        Value::Decimal(..) | Value::WideDecimal(_) => {
            value.to_text().parse::<Decimal>().ok().map(IntoValue::into_value)
        }
        Value::Nested(json) => serde_json::from_str(json).ok(),
        Value::Date(days) => {
            date(days).and_then(|(year, month, day)| Datetime::from_ymd(year, month, day)).map(IntoValue::into_value)
        }
        Value::Time(nanos) => {
            let [hour, minute, second] = clock(Moment::new(nanos, NANOS_PER_SECOND, None));
            Datetime::from_hms(hour, minute, second).map(IntoValue::into_value)
        }
        Value::Timestamp(moment) => datetime(moment).map(IntoValue::into_value),
        Value::Text(_) | Value::Duration(_) | Value::Interval(_) => None,
    };
    typed.unwrap_or_else(|| value.to_text().into_value())
}

pub fn datetime(moment: Moment) -> Option<Datetime> {
    let ((year, month, day), [hour, minute, second]) = (date(moment.days())?, clock(moment));
    Datetime::from_ymd_hms(year, month, day, hour, minute, second)
}

pub fn date(days: i64) -> Option<(i32, u8, u8)> {
    let Civil { year, month, day } = Civil::from_days(days);
    Some((year.try_into().ok()?, month as u8, day as u8))
}

fn clock(moment: Moment) -> [u8; 3] {
    let second = moment.second_of_day();
    [second / 3600, second / 60 % 60, second % 60].map(|part| part as u8)
}
