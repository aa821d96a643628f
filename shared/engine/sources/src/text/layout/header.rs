//! Tells the header from the titles above it and the data below it.

use std::collections::BTreeMap;

use reportq_catalog::table::DecimalMark;
use reportq_table::{Result, SourceError};

use super::shape::Shape;
use crate::text::{
    Rules,
    evidence::is_measure,
    grid::{Grid, Kind, Row},
    number::{self, Spelled},
};

/// How many rows below a row show what its columns hold.
const WITNESSES: usize = 40;
/// How far below a likely header another is looked for.
const PREAMBLE_ROWS: usize = 12;

/// The most frequent value; of several, the largest.
pub(in crate::text) fn commonest(values: impl Iterator<Item = usize>) -> usize {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map_or(0, |(value, _)| value)
}

#[derive(PartialEq, Eq)]
enum Role {
    /// It has a name over a column of numbers or dates.
    Header,
    /// Its numbers and dates are like those below it.
    Data,
    Unknown,
}

pub(super) struct View<'a> {
    pub grid: &'a Grid,
    pub rules: &'a Rules,
}

impl View<'_> {
    pub fn shape(&self, row: Row, column: usize) -> Shape {
        Shape::of(self.grid.cell(row, column), self.rules)
    }

    fn shapes(&self, rows: &[Row], column: usize) -> Vec<Shape> {
        rows.iter().take(WITNESSES).map(|row| self.shape(*row, column)).filter(|shape| *shape != Shape::Empty).collect()
    }

    /// What most of a column is. It is years only if all of it is.
    fn column_shape(&self, rows: &[Row], column: usize) -> Shape {
        let shapes = self.shapes(rows, column);
        let count = |wanted: &[Shape]| shapes.iter().filter(|shape| wanted.contains(shape)).count();
        match shapes.len() {
            0 => Shape::Empty,
            all if count(&[Shape::Year]) == all => Shape::Year,
            all if count(&[Shape::Year, Shape::Number]) * 2 >= all => Shape::Number,
            all if count(&[Shape::Date]) * 2 >= all => Shape::Date,
            _ => Shape::Word,
        }
    }

    fn role(&self, row: Row, below: &[Row]) -> Role {
        let pairs: Vec<_> =
            (0..row.width as usize).map(|column| (self.shape(row, column), self.column_shape(below, column))).collect();
        let count = |test: fn(Shape, Shape) -> bool| pairs.iter().filter(|(top, rest)| test(*top, *rest)).count();
        let names = count(|top, rest| top == Shape::Word && rest.is_value());
        let periods = count(|top, rest| matches!(top, Shape::Year | Shape::Date) && rest == Shape::Number);
        let values = count(|top, rest| top == Shape::Number || (top.is_value() && top == rest));
        // Dates head columns only beside a column of labels: of numbers, or several of words, as in a roster.
        let dates_over_words = count(|top, rest| top == Shape::Date && rest == Shape::Word);
        let are_periods = (count(|top, rest| top == Shape::Date && rest == Shape::Number) > 0 || dates_over_words > 1)
            && dates_over_words != 1
            && count(|top, rest| top == Shape::Date && rest == Shape::Date) == 0
            && pairs[0].0 != Shape::Date;
        let are_alike = |column: &usize| {
            pairs[*column] == (Shape::Word, Shape::Word) && self.is_like_those_below(row, below, *column)
        };
        let values = values + (0..pairs.len()).filter(are_alike).count();
        match (names, periods, values) {
            _ if count(|top, _| top == Shape::Date) > 0 && !are_periods => Role::Data,
            (0, 0, 0) => Role::Unknown,
            (0, _, 1..) => Role::Data,
            _ => Role::Header,
        }
    }

    /// Times, percentages and `true` are words to `Shape`, and yet no names.
    fn is_like_those_below(&self, row: Row, below: &[Row], column: usize) -> bool {
        let tests: [fn(&str) -> bool; 2] = [is_measure, |text| number::boolean(text).is_some()];
        let text = |row: &Row| self.grid.cell(*row, column).text;
        tests.iter().any(|test| {
            test(text(&row)) && below.iter().take(WITNESSES).map(text).all(|text| text.is_empty() || test(text))
        })
    }

    /// The header's position among `rows`, none of which is blank.
    pub fn header(&self, rows: &[Row]) -> Result<usize> {
        let filled: Vec<_> = rows.iter().map(|row| self.grid.filled(*row)).collect();
        let is_wide = filled.iter().any(|filled| *filled > 1);
        let is_caption = |at: usize| is_wide && self.is_caption(rows[at]);
        let others = || (0..rows.len()).filter(|at| !is_caption(*at));
        let is_one_column = commonest(others().map(|at| rows[at].width as usize)) == 1;
        let enough = commonest(others().map(|at| filled[at])).max(if is_one_column { 1 } else { 2 });
        let mut at = others().find(|at| filled[*at] >= enough).unwrap_or(0);
        let role = |at: usize| self.role(rows[at], &rows[at + 1..]);
        // A header may leave columns unnamed, and so be less full than its rows.
        if at > 0
            && role(at) == Role::Data
            && role(at - 1) == Role::Header
            && rows[at - 1].width > 1
            && filled[at - 1] * 2 >= enough
        {
            at -= 1;
        }
        // Of two rows that could each be the header, the lower is the one to point at.
        let starts_wider_table = |later: usize| {
            let is_wider = |below: &usize| *below > filled[at];
            filled[at..later].iter().all(|above| !is_wider(above))
                && filled.get(later..later + 2).is_some_and(|both| both.iter().all(is_wider))
                && role(later) != Role::Data
        };
        let rival = (at + 1..rows.len().min(at + PREAMBLE_ROWS)).find(|later| {
            self.is_rival(rows[at], &rows[later - 1..])
                || (starts_wider_table(*later) && self.filled_beyond(rows[*later], rows[at]))
        });
        let place = self.grid.place(rows[rival.unwrap_or(at)].at);
        let two_headers = || {
            SourceError::data(format!(
                "{place}: this row or one above it may be the header; set `skip_rows` to the number of lines above the header"
            ))
        };
        match role(at) {
            _ if rival.is_some() => Err(two_headers()),
            Role::Data => Err(SourceError::data(format!(
                "{place}: this row looks like data, and no header with as many fields is above it; set `header = false` if the file has none, or `skip_rows` to the number of lines above the header, or `delimiter`"
            ))),
            Role::Unknown if at > 0 && !self.is_plainly_title(rows[at - 1], rows[at]) => Err(two_headers()),
            _ => Ok(at),
        }
    }

    /// `Account: 1234`, in one cell or in two.
    fn is_caption(&self, row: Row) -> bool {
        let mut cells = self.grid.cells(row).map(|cell| cell.text).filter(|text| !text.is_empty());
        match (cells.next(), cells.next(), cells.next()) {
            (Some(only), None, _) => only.ends_with(':') || only.contains(": "),
            (Some(label), Some(value), None) => label.ends_with(':') && !value.ends_with(':'),
            (Some(label), ..) => label.ends_with(':') && self.grid.filled(row) < row.width as usize,
            _ => false,
        }
    }

    /// Whether the row has only words, and one to the right of everything in `header`.
    fn filled_beyond(&self, row: Row, header: Row) -> bool {
        let last = |row: Row| (0..row.width as usize).rposition(|column| !self.grid.cell(row, column).text.is_empty());
        last(row) > last(header) && !(0..row.width as usize).any(|column| self.shape(row, column).is_value())
    }

    /// Whether the second of `rows` is more like a header than `header` allows: it names numbers or dates, and it follows
    /// a blank row or names a column that `header` does not.
    fn is_rival(&self, header: Row, rows: &[Row]) -> bool {
        let &[above, row, ref below @ ..] = rows else { return false };
        let texts = |row: Row| self.grid.cells(row).map(|cell| cell.text.trim_start_matches('\u{feff}'));
        let names_more = texts(row).zip(texts(header)).any(|(lower, upper)| !lower.is_empty() && upper.is_empty());
        (self.has_gap(above, row) || (above.at == header.at && names_more))
            && self.grid.filled(row) > 1
            && !texts(row).eq(texts(header))
            && !(0..row.width as usize).any(|column| self.shape(row, column).is_value())
            && self.role(row, below) == Role::Header
    }

    fn has_gap(&self, upper: Row, lower: Row) -> bool {
        self.grid.rows.iter().any(|row| (upper.at + 1..lower.at).contains(&row.at))
    }

    fn is_plainly_title(&self, title: Row, header: Row) -> bool {
        let is_lone = self.grid.filled(title) == 1 && self.grid.filled(header) > 2;
        self.has_gap(title, header) || is_lone || self.grid.cell(title, 0).text.starts_with('#')
    }

    /// Refuses a first row of units or totals.
    pub fn check_first_row(&self, data: &[Row]) -> Result<()> {
        let Some((&first, below)) = data.split_first().filter(|(_, below)| !below.is_empty()) else { return Ok(()) };
        let looks_like = match () {
            () if self.is_labelled_total(first) => "totals",
            () if self.is_units(first, below) => "units or a second header",
            () => return Ok(()),
        };
        Err(SourceError::data(format!(
            "{}: the row below the header looks like {looks_like}; set `skip_after_header = 1` to leave it out, `skip_after_header = 0` if it is data, or `skip_rows` if the header is further down",
            self.grid.place(first.at)
        )))
    }

    fn is_units(&self, first: Row, below: &[Row]) -> bool {
        let (measures, others): (Vec<_>, Vec<_>) =
            (0..first.width as usize).partition(|column| self.column_shape(below, *column).is_value());
        let has_only_values =
            |column: usize| self.shapes(below, column).iter().filter(|shape| !shape.is_value()).count() <= 1;
        let units = measures
            .iter()
            .filter(|column| self.shape(first, **column) == Shape::Word && has_only_values(**column))
            .count();
        let rest_is_empty = others.iter().all(|column| matches!(self.grid.cell(first, *column).text, "" | "-"));
        let has_values = (0..first.width as usize).any(|column| self.shape(first, column).is_value());
        !has_values && (units > 1 || (units == 1 && rest_is_empty && first.width > 1))
    }

    /// Whether some cell is a number under this mark, and under no other.
    fn shows(&self, data: &[Row], mark: DecimalMark) -> bool {
        let (symbol, other) =
            if mark == DecimalMark::Point { ('.', DecimalMark::Comma) } else { (',', DecimalMark::Point) };
        let mut cells =
            data.iter().take(WITNESSES).flat_map(|row| self.grid.cells(*row)).filter(|cell| cell.kind == Kind::Loose);
        cells.any(|cell| {
            cell.text.contains(symbol)
                && Spelled::read(cell.text, mark).is_some()
                && Spelled::read(cell.text, other).is_none()
        })
    }

    /// Semicolons, and numbers stored as text in a sheet, come from places that write a decimal comma.
    pub fn points_may_group(&self, data: &[Row], delimiter: Option<u8>) -> bool {
        self.shows(data, DecimalMark::Comma)
            || (matches!(delimiter, Some(b';') | None) && !self.shows(data, DecimalMark::Point))
    }

    /// Commas between the fields, and a decimal point in some column, leave no doubt about a comma in a number.
    pub fn commas_group(&self, data: &[Row], delimiter: Option<u8>) -> bool {
        delimiter == Some(b',') && self.shows(data, DecimalMark::Point) && !self.shows(data, DecimalMark::Comma)
    }
}
