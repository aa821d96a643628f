use reportq_catalog::table::DecimalMark;

use crate::text::{
    Rules, date,
    grid::{Cell, Kind},
    number::{self, Spelled},
};

/// What a cell looks like, roughly: enough to tell a heading from a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Empty,
    Word,
    /// A number that may head a column.
    Year,
    Number,
    Date,
}

impl Shape {
    pub fn of(cell: Cell, rules: &Rules) -> Self {
        let is_number = |mark| Spelled::read(cell.text, mark).is_some();
        match number::plain(cell.text, b'.') {
            _ if rules.is_null(cell) || rules.is_marker(cell.text) => Self::Empty,
            Some(number) if number.scale == 0 && (1900..2100).contains(&number.mantissa) => Self::Year,
            Some(_) => Self::Number,
            None if matches!(cell.kind, Kind::Time | Kind::Duration) => Self::Number,
            // `Nan` and `Infinity` are names too, so only the spellings of programs count.
            None if matches!(cell.text, "NaN" | "nan" | "Inf" | "inf" | "-Inf" | "-inf") => Self::Empty,
            None if !cell.text.contains(char::is_numeric) => Self::Word,
            None if date::read(cell.text, None).is_some() => Self::Date,
            None if is_number(DecimalMark::Point) || is_number(DecimalMark::Comma) => Self::Number,
            None => Self::Word,
        }
    }

    pub fn is_value(self) -> bool {
        !matches!(self, Self::Empty | Self::Word)
    }
}
