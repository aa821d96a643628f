//! The second pass: a grid's cells become Arrow arrays.

use std::sync::Arc;

use chrono::{NaiveTime, TimeDelta, TimeZone};
use datafusion::arrow::{
    array::{ArrayRef, BooleanArray, NullBufferBuilder, PrimitiveArray, StringArray, new_null_array},
    buffer::{Buffer, NullBuffer, OffsetBuffer},
    datatypes::{
        ArrowPrimitiveType, Date32Type, Decimal128Type, Decimal256Type, DurationMicrosecondType, Float64Type,
        Int64Type, Time64MicrosecondType, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType,
    },
};
use reportq_catalog::table::DecimalMark;
use reportq_table::{Result, SourceError, conform};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::{
    Rules,
    date::{self, DateOrder},
    grid::{Cell, Grid, Kind},
    number::{self, Spelled},
    reading::Reading,
};

/// Copying this many bytes takes no call, as copying just those of the text would.
const SHORT_TEXT: usize = 64;
const POWERS: [i128; 39] = {
    let (mut powers, mut at) = ([1; 39], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

pub(super) fn column(grid: &Grid, position: Option<usize>, reading: &Reading, rules: &Rules) -> Result<ArrayRef> {
    let Some(column) = position.filter(|_| *reading != Reading::Empty) else {
        return Ok(new_null_array(&reading.data_type(rules), grid.rows.len()));
    };
    let cells = Cells { grid, column, reading, rules };
    match *reading {
        Reading::Empty | Reading::Verbatim => Ok(cells.text(false)),
        Reading::Text => Ok(cells.text(true)),
        Reading::Boolean => {
            let (flags, nulls) = cells.values(boolean)?;
            Ok(Arc::new(BooleanArray::new(flags.into(), nulls)))
        }
        Reading::Integer(mark) => {
            cells.mostly_plain::<Int64Type>(|bytes| units(bytes, 0), |cell| scaled(cell, mark, 0)?.try_into().ok())
        }
        Reading::Decimal { mark, digits, scale } => {
            let fits = |value: &i128| value.abs() < POWERS[usize::from(digits)];
            let is_point = mark == DecimalMark::Point;
            cells.mostly_plain::<Decimal128Type>(
                |bytes| units(bytes, scale.into()).map(i128::from).filter(|value| is_point && fits(value)),
                |cell| scaled(cell, mark, scale.into()).filter(fits),
            )
        }
        Reading::WideDecimal { mark, scale } => {
            cells.primitive::<Decimal256Type>(|cell| spelled(cell, mark)?.scaled_wide(scale.into()))
        }
        Reading::Float(mark) => cells.primitive::<Float64Type>(|cell| float(cell, mark)),
        Reading::Time => cells.primitive::<Time64MicrosecondType>(|cell| {
            (date::time_of_day(cell.text)? - NaiveTime::MIN).num_microseconds()
        }),
        Reading::Duration => cells.primitive::<DurationMicrosecondType>(|cell| date::duration(cell.text)),
        Reading::Date(order) => cells.mostly_plain::<Date32Type>(
            |bytes| date::iso_days(bytes).filter(|_| !rules.has_date_format()),
            |cell| day(cell, order, rules),
        ),
        Reading::Timestamp { order, unit: TimeUnit::Nanosecond, is_instant } => cells
            .primitive::<TimestampNanosecondType>(|cell| moment(cell, order, is_instant, rules)?.timestamp_nanos_opt()),
        Reading::Timestamp { order, is_instant, .. } => cells.primitive::<TimestampMicrosecondType>(|cell| {
            Some(moment(cell, order, is_instant, rules)?.timestamp_micros())
        }),
    }
}

struct Cells<'a> {
    grid: &'a Grid,
    column: usize,
    reading: &'a Reading,
    rules: &'a Rules,
}

impl Cells<'_> {
    /// With `composes`, an accent that was stored apart joins its letter, so that equal words are equal.
    fn text(&self, composes: bool) -> ArrayRef {
        let (all, rows) = (self.grid.text.as_bytes(), &self.grid.rows);
        let length = rows.iter().map(|row| self.grid.span(*row, self.column).range().len()).sum::<usize>();
        let (mut bytes, mut ends) = (Vec::with_capacity(length + SHORT_TEXT), Vec::with_capacity(rows.len() + 1));
        let (mut nulls, may_compose) = (NullBufferBuilder::new(rows.len()), composes && !all.is_ascii());
        ends.push(0);
        for row in rows {
            let (cell, start) = (self.grid.cell(*row, self.column), self.grid.span(*row, self.column).range().start);
            let is_null = self.rules.is_null(cell);
            match all[start..].first_chunk::<SHORT_TEXT>() {
                _ if is_null => {}
                _ if may_compose && has_loose_accent(cell) => {
                    bytes.extend(cell.text.nfc().collect::<String>().bytes());
                }
                Some(padded) if cell.text.len() <= SHORT_TEXT => {
                    bytes.extend_from_slice(padded);
                    bytes.truncate(bytes.len() - SHORT_TEXT + cell.text.len());
                }
                _ => bytes.extend_from_slice(cell.text.as_bytes()),
            }
            nulls.append(!is_null);
            ends.push(bytes.len() as i32);
        }
        Arc::new(StringArray::new(OffsetBuffer::new(ends.into()), Buffer::from_vec(bytes), nulls.finish()))
    }

    /// In most stretches every cell is a value in its plainest spelling, which `read_plain` reads with less work.
    #[inline(always)]
    fn mostly_plain<T: ArrowPrimitiveType>(
        &self,
        read_plain: impl Fn(&[u8]) -> Option<T::Native>,
        read: impl Fn(Cell) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        if self.rules.lists_nulls() {
            return self.primitive::<T>(read);
        }
        let mut values = vec![T::Native::default(); self.grid.rows.len()];
        for (value, row) in values.iter_mut().zip(&self.grid.rows) {
            let Some(plain) = read_plain(self.grid.bytes(self.grid.span(*row, self.column))) else {
                return self.primitive::<T>(read);
            };
            *value = plain;
        }
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), None).with_data_type(self.reading.data_type(self.rules))))
    }

    #[inline(never)]
    fn primitive<T: ArrowPrimitiveType>(&self, read: impl Fn(Cell) -> Option<T::Native>) -> Result<ArrayRef> {
        let (values, nulls) = self.values(read)?;
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.reading.data_type(self.rules))))
    }

    #[inline]
    fn values<T: Default>(&self, read: impl Fn(Cell) -> Option<T>) -> Result<(Vec<T>, Option<NullBuffer>)> {
        let mut values = Vec::with_capacity(self.grid.rows.len());
        let mut nulls = NullBufferBuilder::new(self.grid.rows.len());
        for row in &self.grid.rows {
            let cell = self.grid.cell(*row, self.column);
            let is_null = self.rules.is_null(cell);
            let value = if is_null { None } else { read(cell) };
            if value.is_none() && !is_null && !self.rules.is_marker(cell.text) {
                return Err(self.misfit(row.at, cell));
            }
            nulls.append(value.is_some());
            values.push(value.unwrap_or_default());
        }
        Ok((values, nulls.finish()))
    }

    #[cold]
    fn misfit(&self, at: u32, cell: Cell) -> SourceError {
        let advice = match self.reading {
            Reading::Date(_) | Reading::Timestamp { .. } => "mend it, list it in `nulls`, or set `date_format`",
            _ => "mend it, list it in `nulls`, or change the type in `columns`",
        };
        SourceError::data(format!(
            "{}: {} in column `{}` does not fit the type {}; {advice}",
            self.grid.place(at),
            self.rules.quote(cell.text),
            self.grid.origin.headings[self.column].name,
            conform::describe(&self.reading.data_type(self.rules)),
        ))
    }
}

/// Whether Unicode composition (NFC) changes the cell. It leaves the marks of Thai and Hindi apart from their letters.
pub(super) fn changes_when_composed(cell: Cell) -> bool {
    has_loose_accent(cell) && !unicode_normalization::is_nfc(cell.text)
}

#[inline]
fn has_loose_accent(cell: Cell) -> bool {
    !cell.text.is_ascii() && cell.kind != Kind::Word && cell.text.contains(is_loose_accent)
}

/// The vowels of a Korean syllable are stored apart in the same way.
fn is_loose_accent(symbol: char) -> bool {
    is_combining_mark(symbol) || ('\u{1161}'..='\u{1175}').contains(&symbol)
}

fn boolean(cell: Cell) -> Option<bool> {
    number::boolean(cell.text).or_else(|| match cell.text.trim().to_lowercase().as_str() {
        "1" | "t" | "y" | "yes" => Some(true),
        "0" | "f" | "n" | "no" => Some(false),
        _ => None,
    })
}

fn spelled(cell: Cell, mark: DecimalMark) -> Option<Spelled> {
    if cell.kind == Kind::Number { Spelled::stored(cell.text) } else { Spelled::read(cell.text, mark) }
}

#[inline(always)]
fn units(text: &[u8], scale: usize) -> Option<i64> {
    number::plain(text, b'.').filter(|number| number.scale == scale).map(|number| number.mantissa)
}

#[inline(always)]
fn scaled(cell: Cell, mark: DecimalMark, scale: usize) -> Option<i128> {
    let point = if mark == DecimalMark::Point || cell.kind == Kind::Number { b'.' } else { b',' };
    match number::plain(cell.text, point) {
        Some(number) if number.scale == scale => Some(number.mantissa.into()),
        Some(number) if number.scale < scale => i128::from(number.mantissa).checked_mul(POWERS[scale - number.scale]),
        _ => scaled_slowly(cell, mark, scale),
    }
}

#[inline(never)]
fn scaled_slowly(cell: Cell, mark: DecimalMark, scale: usize) -> Option<i128> {
    spelled(cell, mark)?.scaled(scale)
}

fn float(cell: Cell, mark: DecimalMark) -> Option<f64> {
    let direct = (mark == DecimalMark::Point).then(|| cell.text.parse().ok()).flatten();
    direct.or_else(|| number::non_finite(cell.text)).or_else(|| Some(spelled(cell, mark)?.float()))
}

#[inline]
fn day(cell: Cell, order: DateOrder, rules: &Rules) -> Option<i32> {
    let spelled = || {
        let written = rules.date(cell).filter(|written| written.time.is_none_or(|time| time == NaiveTime::MIN))?;
        written.date(order)
    };
    let iso = if rules.has_date_format() { None } else { date::iso_days(cell.text) };
    iso.or_else(|| spelled().map(|date| date.to_epoch_days()))
}

/// A wall-clock time is given as if it were UTC, which is how Arrow holds one.
fn moment(cell: Cell, order: DateOrder, is_instant: bool, rules: &Rules) -> Option<chrono::DateTime<chrono::Utc>> {
    let written = rules.date(cell)?;
    let local = written.date(order)?.and_time(written.time.unwrap_or(NaiveTime::MIN));
    match (written.offset, is_instant) {
        (Some(offset), true) => Some((local - TimeDelta::seconds(offset.into())).and_utc()),
        (Some(_), false) => None,
        (None, true) => rules.zone.from_local_datetime(&local).single().map(|moment| moment.to_utc()),
        (None, false) => Some(local.and_utc()),
    }
}
