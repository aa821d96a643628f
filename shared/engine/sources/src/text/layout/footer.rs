//! Totals and notes, which a query would otherwise count as data.

use reportq_catalog::table::DecimalMark;
use reportq_table::{Result, SourceError};

use super::{header::View, shape::Shape};
use crate::text::{grid::Row, number::Spelled};

const TOTAL_LABELS: [&str; 29] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "insgesamt",
    "totalt",
    "i alt",
    "yhteensä",
    "razem",
    "celkem",
    "toplam",
    "всего",
    "разом",
    "totale",
    "totaal",
    "total général",
    "total general",
    "итого",
    "合计",
    "合計",
    "总计",
    "總計",
    "総計",
    "합계",
];

/// How spreadsheets end the label of a subtotal.
const SUBTOTAL_ENDINGS: [&str; 5] = ["total", "ergebnis", "zwischensumme", "小计", "小計"];

/// How far from the left a label, and how far from the end a row of totals, is looked for.
const LABEL_COLUMNS: usize = 6;
const FOOTER_ROWS: usize = 5;

impl View<'_> {
    /// The first words of a row that a number follows, and whether they are its only ones. A year or an id may come before.
    fn labels(&self, row: Row) -> (Vec<&str>, bool) {
        let cells: Vec<_> =
            (0..row.width as usize).map(|at| (self.shape(row, at), self.grid.cell(row, at).text)).collect();
        let is_word = |(shape, text): &&(Shape, &str)| matches!(shape, Shape::Word | Shape::Date) && *text != "-";
        let first_word = cells.iter().position(|cell| is_word(&cell)).unwrap_or(0);
        let is_number = |(shape, _): &(Shape, &str)| matches!(shape, Shape::Number | Shape::Year);
        let first_number = cells[first_word..].iter().position(is_number).map_or(0, |at| first_word + at);
        let labels: Vec<_> = cells[..first_number].iter().filter(is_word).map(|(_, text)| *text).collect();
        let is_alone = labels.len() == 1 && cells.iter().filter(is_word).count() == 1;
        (labels, is_alone)
    }

    pub fn is_labelled_total(&self, row: Row) -> bool {
        self.labels(row).0.into_iter().any(is_total_label)
    }

    pub fn is_subtotal(&self, row: Row) -> bool {
        let is_worth_a_look = self
            .grid
            .cells(row)
            .take(LABEL_COLUMNS)
            .any(|cell| may_have_total(cell.text) && has_total_in_it(cell.text));
        is_worth_a_look && {
            let (labels, is_alone) = self.labels(row);
            labels.iter().any(|label| is_total_label(label) || (is_alone && has_total_in_it(label)))
        }
    }

    /// A name may have "Total" in it too. So a full row under such a label must show in some other way what it is.
    pub fn without_subtotals(&self, rows: Vec<Row>, starts_file: bool) -> Result<Vec<Row>> {
        let columns = self.grid.origin.headings.iter().filter(|heading| !heading.is_made_up).count();
        let (mut data, mut sees_whole_group) = (Vec::<Row>::with_capacity(rows.len()), starts_file);
        for row in rows {
            if !self.is_subtotal(row) {
                data.push(row);
                continue;
            }
            let has_gap = self.grid.filled(row) < columns.max(data.last().map_or(0, |above| self.grid.filled(*above)));
            if sees_whole_group && !has_gap && !self.is_labelled_total(row) && !self.ends_group(row, &data) {
                return Err(SourceError::data(format!(
                    "{}: the row is labelled like a subtotal, but does not add up the rows above it; set `skip_subtotals = false`, and leave out the true subtotals in the SQL",
                    self.grid.place(row.at)
                )));
            }
            sees_whole_group = true;
        }
        Ok(data)
    }

    /// Whether one of its numbers is the sum of the last rows above.
    fn ends_group(&self, row: Row, above: &[Row]) -> bool {
        let cell = |row: Row, column: usize| self.grid.cell(row, column).text;
        let adds_up = |column: usize, mark: DecimalMark| {
            let number = |row: Row| Spelled::read(cell(row, column), mark).map(|number| number.float());
            let mut sum = 0.0;
            number(row).is_some_and(|total| {
                above.iter().rev().any(|row| {
                    sum += number(*row).unwrap_or(0.0);
                    (sum - total).abs() <= total.abs() * 1e-3
                })
            })
        };
        (0..row.width as usize).any(|at| adds_up(at, DecimalMark::Point) || adds_up(at, DecimalMark::Comma))
    }

    /// Refuses a lone row of totals that only a few rows, such as an average or a note, come after.
    pub fn check_last_rows(&self, skipped: usize, are_subtotals_open: bool) -> Result<()> {
        let rows = &self.grid.rows;
        let mut near_end = rows.iter().skip(1).rev().take(if are_subtotals_open { FOOTER_ROWS } else { 1 }).zip(1..);
        match near_end.find(|(row, _)| self.is_labelled_total(**row)) {
            Some((row, count)) if count == 1 || rows.iter().filter(|row| self.is_subtotal(**row)).count() == 1 => {
                Err(totals(&self.grid.place(row.at), skipped + count))
            }
            _ => Ok(()),
        }
    }

    /// A name may have "Total" in it too, so it takes a gap in the row, a grand total below, or a label that can be
    /// nothing else, to raise the question.
    pub fn check_subtotals(&self, has_grand_total: bool) -> Result<()> {
        let columns = self.grid.origin.headings.iter().filter(|heading| !heading.is_made_up).count();
        let is_telling = |row: Row| has_grand_total || self.grid.filled(row) < columns || self.is_labelled_total(row);
        match self.grid.rows.iter().find(|row| self.is_subtotal(**row) && is_telling(**row)) {
            Some(row) => Err(SourceError::data(format!(
                "{}: the row looks like a subtotal, which a sum would count twice; set `skip_subtotals = true` to leave such rows out, or `false` if they are data",
                self.grid.place(row.at)
            ))),
            None => Ok(()),
        }
    }

    /// Refuses a last row that is plainly a note. True if it may be totals under some other label.
    pub fn check_last_row(&self) -> Result<bool> {
        let grid = self.grid;
        let Some((&last, above)) = grid.rows.split_last().filter(|(_, above)| !above.is_empty()) else {
            return Ok(false);
        };

        let shapes: Vec<_> = (0..grid.origin.headings.len()).map(|column| self.shape(last, column)).collect();
        let is_always_filled = |column: usize| above.iter().all(|row| !grid.cell(*row, column).text.is_empty());
        let gaps =
            (0..shapes.len()).filter(|column| shapes[*column] == Shape::Empty && is_always_filled(*column)).count();
        let words: Vec<_> =
            (0..shapes.len()).filter(|column| matches!(shapes[*column], Shape::Word | Shape::Date)).collect();
        if let [column] = words[..]
            && grid.filled(last) == 1
            && gaps > 0
            && is_note(grid.cell(last, column).text)
        {
            return Err(SourceError::data(format!(
                "{}: the last row looks like a note; set `skip_footer` to the number of rows below the data, or to 0 if it is data",
                grid.place(last.at)
            )));
        }
        Ok((words.len() <= 1 && gaps > 0) || self.labels(last).0.into_iter().any(hints_at_totals))
    }
}

fn is_note(text: &str) -> bool {
    text.starts_with(['#', '*', '(', '`']) || text.contains(':') || text.split_whitespace().count() > 3
}

pub(in crate::text) fn totals(place: &str, from_end: usize) -> SourceError {
    let alone = if from_end > 1 { "`skip_subtotals = true` to leave out only such rows, " } else { "" };
    SourceError::data(format!(
        "{place}: the row looks like totals, which a sum would count twice; set `skip_footer = {from_end}` if the data ends above it, {alone}or `skip_footer = 0` if it is data"
    ))
}

pub(in crate::text) fn hints_at_totals(label: &str) -> bool {
    has_total_in_it(label) || label.split(' ').next().is_some_and(|word| word.eq_ignore_ascii_case("all"))
}

fn is_total_label(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    let ends_label =
        |rest: &str| rest.is_empty() || rest.starts_with(" for ") || rest.trim_start().starts_with([':', '：', '(']);
    TOTAL_LABELS.iter().any(|label| text.strip_prefix(label).is_some_and(ends_label))
}

/// A quick test by the first and last three bytes, since every row of a large file goes through it.
#[inline]
fn may_have_total(text: &str) -> bool {
    let bytes = text.trim_end_matches(':').as_bytes();
    let (Some(first), Some(last)) = (bytes.first_chunk::<3>(), bytes.last_chunk::<3>()) else { return false };
    if first[0].is_ascii_digit() && last[2].is_ascii_digit() {
        return false;
    }
    let (first, last) = (first.map(|byte| byte.to_ascii_lowercase()), last.map(|byte| byte.to_ascii_lowercase()));
    !first.is_ascii()
        || TOTAL_LABELS.iter().any(|label| label.as_bytes().starts_with(&first))
        || SUBTOTAL_ENDINGS.iter().any(|end| end.as_bytes().ends_with(&last))
}

/// As in `North Total` or `Total North`.
fn has_total_in_it(text: &str) -> bool {
    let text = text.trim_end_matches(':').to_lowercase();
    let starts_with = |label: &&str| {
        text.strip_prefix(label).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ':', '：', '(']))
    };
    SUBTOTAL_ENDINGS.iter().any(|end| text.ends_with(end)) || TOTAL_LABELS.iter().any(starts_with)
}
