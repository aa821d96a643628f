//! What a template finds in `sys.inputs`. All of it is values, so nothing in the data is read as markup.

use arrow::datatypes::{DataType, Field, Schema};
use chrono::{DateTime, Datelike, Utc};
use chrono_tz::Tz;
use reportq_catalog::{Value as Param, Word, presentation::Total};
use typst::foundations::{Array, Bytes, Datetime, Decimal, Dict, IntoValue, Str, Value as Typst, dict};

use super::WholeResult;
use crate::{
    DocumentInfo,
    column::Column,
    pipeline::distinct_names,
    value::{Cells, Civil, Moment, NANOS_PER_SECOND, Value, text_of},
    view::View,
};

pub fn inputs(info: &DocumentInfo, view: &View, rows: &WholeResult, charts: Vec<String>) -> Dict {
    let fields: Vec<_> = view.columns.iter().map(|column| Field::new(&column.name, DataType::Null, true)).collect();
    let names: Vec<Str> = distinct_names(&Schema::new(fields)).into_iter().map(Str::from).collect();
    let record =
        |values: &mut dyn Iterator<Item = Typst>| names.iter().cloned().zip(values).collect::<Dict>().into_value();
    let typed_row =
        |(cells, row): (&[Cells], usize)| record(&mut cells[..names.len()].iter().map(|cells| typed(cells.get(row))));
    let shown_row = |(cells, row): (&[Cells], usize)| {
        let show = |(place, column): (usize, &Column)| text_of(|out| column.show_cell(cells, place, row, out));
        record(&mut view.columns.iter().enumerate().map(show).map(IntoValue::into_value))
    };
    let columns = view.columns.iter().zip(&names).map(|(column, name)| {
        dict! { "name" => name.clone(), "label" => column.label.as_str(), "numeric" => column.kind.aligns_right() }
            .into_value()
    });
    let totals = rows.summary.totals(view);
    let totalled = || (0..names.len()).filter(|index| view.columns[*index].total.is_some());
    let figures = |index: usize| totals.rows.iter().filter(move |row| row.value(index) != Value::Null);
    let total = |index: usize| match &view.columns[index] {
        Column { currencies: Some(_), total, .. } if *total != Some(Total::Count) => {
            let by_code =
                figures(index).map(|row| (row.currency.as_deref().unwrap_or_default().into(), typed(row.value(index))));
            by_code.collect::<Dict>().into_value()
        }
        _ => figures(index).next().map_or(Typst::None, |row| typed(row.value(index))),
    };
    let shown_total = |index: usize| Vec::from_iter(figures(index).map(|row| row.shown(index))).join("\n").into_value();
    let words = [Word::Total, Word::Page, Word::NoRows]
        .map(|word| (<&str>::from(word).into(), view.language.phrase(word).into_value()));
    dict! {
        "title" => info.title.as_str(),
        "description" => info.description.as_deref(),
        "params" => info.params.iter().map(|(name, value)| (name.as_str().into(), param(value, info.timezone))).collect::<Dict>(),
        "columns" => columns.collect::<Array>(),
        "rows" => rows.iter().map(typed_row).collect::<Array>(),
        "shown" => rows.iter().map(shown_row).collect::<Array>(),
        "totals" => totalled().map(|index| (names[index].clone(), total(index))).collect::<Dict>(),
        "shown-totals" => totalled().map(|index| (names[index].clone(), shown_total(index))).collect::<Dict>(),
        "charts" => charts.into_iter().map(|svg| Bytes::from_string(svg).into_value()).collect::<Array>(),
        "made-at" => typed(instant(info.made_at, info.timezone)),
        "timezone" => info.timezone.name(),
        "locale" => info.language.locale.as_ref().map(ToString::to_string),
        "words" => Dict::from_iter(words),
    }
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

fn param(value: &Param, zone: Tz) -> Typst {
    match value {
        Param::Null => Typst::None,
        Param::Text(text) => text.as_str().into_value(),
        Param::Integer(number) => number.into_value(),
        Param::Decimal(number) => typed(Value::WideDecimal(&number.to_plain_string())),
        Param::Boolean(flag) => flag.into_value(),
        Param::Date(day) => Datetime::from_ymd(day.year(), day.month() as u8, day.day() as u8).into_value(),
        Param::Timestamp(at) => typed(instant(*at, zone)),
        Param::List(items) => items.iter().map(|item| param(item, zone)).collect::<Array>().into_value(),
    }
}

fn instant(at: DateTime<Utc>, zone: Tz) -> Value<'static> {
    Value::Timestamp(Moment::new(at.timestamp(), 1, Some(zone)))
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
