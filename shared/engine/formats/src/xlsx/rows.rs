use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
    ops::Range,
    sync::{Arc, atomic::Ordering},
};

use reportq_catalog::Format;
use reportq_failure::ErrorCode;

use super::{
    cell::{CellWriter, Outcome},
    deflate::{Packing, RowDeflater, Rows},
    formula,
    placement::Placed,
    styles::{Role, SharedStyles},
    text::MAX_CELL_CHARS,
};
use crate::{
    archive::Deflated,
    column::Column,
    error::{Result, WriteError},
    groups::{Group, Line},
    theme::Look,
    value::{Cells, Value, grouped, read_columns, write_integer},
    view::{Summary, Totals, TotalsRow, View},
};

/// XML is deflated while it is still in the processor's cache.
const XML_BUFFER_BYTES: usize = 96 << 10;
/// Of a heading or of a subtotal's label. The key's own column has all of it.
const MAX_LABEL_CHARS: usize = 1_000;

/// How every row of a section is written.
pub struct Grid {
    pub view: Arc<View>,
    pub widths: Vec<usize>,
    styles: SharedStyles,
    header: Vec<CellWriter>,
    /// `None` for a column whose cells differ in currency or in highlights.
    body: Vec<Option<CellWriter>>,
    packing: Packing,
}

pub struct Part {
    pub sheet: usize,
    pub last_row: u64,
    pub xml: Deflated,
    pub summary: Summary,
    pub columns_as_text: BTreeSet<usize>,
}

impl Grid {
    pub fn new(view: Arc<View>, widths: Vec<usize>, styles: SharedStyles, packing: Packing) -> Self {
        let (mut header, mut body) = (Vec::new(), Vec::new());
        for (column, width) in view.columns.iter().zip(&widths) {
            let writer = |role| CellWriter::new(column, role, Look::default(), *width, &styles);
            header.push(writer(Role::Header));
            body.push((column.currencies.is_none() && column.highlights.is_empty()).then(|| writer(Role::Body)));
            // These styles are then known before the rows are.
            CellWriter::new(&column.of_total(), Role::Total, Look::default(), *width, &styles);
        }
        Self { view, widths, styles, header, body, packing }
    }

    /// Whether writing its rows adds no style.
    pub fn has_all_styles(&self) -> bool {
        self.view.groups.is_empty() && self.body.iter().all(Option::is_some)
    }

    pub fn write(&self, placed: &Placed) -> Result<Part> {
        let (piece, view) = (&placed.grouped.piece, &*self.view);
        let (cells, mut deflater) = (read_columns(&piece.batch, view.zone)?, RowDeflater::new(self.packing));
        let (mut writer, mut group_starts) = (RowWriter::new(self, placed.first_row), placed.group_starts.iter());
        for line in &placed.grouped.lines {
            match line {
                Line::Rows(rows) => {
                    for row in rows.clone() {
                        writer.data(&cells, row, piece.first_row)?;
                        writer.pack_from(XML_BUFFER_BYTES, &mut deflater);
                    }
                }
                Line::Heading(group) => writer.heading(group),
                Line::Subtotals(group, tallies) => {
                    let rows = group_starts.next().copied().flatten().map(|start| start..writer.number);
                    writer.totals(&group.totals(view, tallies), Some(group.level), rows);
                }
            }
        }
        writer.pack_from(1, &mut deflater);
        let (xml, summary) = (deflater.finish(), Summary::of(view, &cells, placed.grouped.rows.clone()));
        placed.sheet_bytes.fetch_add(xml.plain_size, Ordering::Relaxed);
        Ok(Part { sheet: placed.sheet, last_row: writer.number - 1, xml, summary, columns_as_text: writer.as_text })
    }

    /// `height` is in points.
    pub fn header_row(&self, height: Option<f32>) -> Result<Vec<u8>> {
        let mut writer = RowWriter::new(self, 1);
        writer.start_row(0, &height.map(|height| format!(r#" ht="{height:.0}" customHeight="1""#)).unwrap_or_default());
        for (index, (header, column)) in self.header.iter().zip(&self.view.columns).enumerate() {
            writer.start_cell(index);
            if let Outcome::TooLong(_) = header.write_text(&column.label, &mut writer.xml) {
                let detail = format!("column {}'s heading is too long for a cell", index + 1);
                return Err(WriteError::refused(ErrorCode::ValueDoesNotFit, detail));
            }
        }
        writer.end_row();
        Ok(writer.xml)
    }

    /// The rows from `first` on. That one is thin and empty, and keeps the totals out of the filter and its sorting.
    pub fn totals_rows(&self, first: u64, totals: &Totals<'_>, is_only_sheet: bool) -> Vec<u8> {
        let mut writer = RowWriter::new(self, first + 1);
        writer.xml.extend(format!(r#"<row r="{first}" ht="3" customHeight="1"/>"#).bytes());
        writer.totals(totals, None, (is_only_sheet && !self.view.groups.is_empty()).then_some(2..first));
        writer.xml
    }
}

/// A cell's column, role, highlights and currency.
type CellKind<'a> = (usize, Role, Look, Option<Cow<'a, str>>);

/// Writes rows that follow one another.
struct RowWriter<'a> {
    grid: &'a Grid,
    /// Of the next row.
    number: u64,
    xml: Vec<u8>,
    /// Where in it each row and cell starts, and where the address of each row's first cell ends.
    marks: Vec<usize>,
    writers: HashMap<CellKind<'a>, CellWriter>,
    as_text: BTreeSet<usize>,
}

impl<'a> RowWriter<'a> {
    fn new(grid: &'a Grid, number: u64) -> Self {
        let (marks, writers, as_text) = Default::default();
        Self { grid, number, xml: Vec::with_capacity(2 * XML_BUFFER_BYTES), marks, writers, as_text }
    }

    /// Hands on the rows so far, if they have this many bytes.
    fn pack_from(&mut self, bytes: usize, deflater: &mut RowDeflater) {
        if self.xml.len() >= bytes {
            deflater.write(Rows { xml: &self.xml, marks: &self.marks, marks_in_row: self.grid.widths.len() + 2 });
            self.xml.clear();
            self.marks.clear();
        }
    }

    #[inline(always)]
    fn start_row(&mut self, outline_level: usize, attributes: &str) {
        self.marks.push(self.xml.len());
        self.xml.extend_from_slice(br#"<row r=""#);
        write_integer(self.number as i64, &mut self.xml);
        if outline_level > 0 {
            self.xml.extend_from_slice(br#"" outlineLevel=""#);
            self.xml.push(b'0' + outline_level as u8);
        }
        self.xml.push(b'"');
        self.xml.extend_from_slice(attributes.as_bytes());
        self.xml.push(b'>');
    }

    /// Only a row's first cell has its address. The others follow from it, which makes the XML smaller and quicker to pack.
    #[inline(always)]
    fn start_cell(&mut self, index: usize) {
        self.marks.push(self.xml.len());
        self.xml.extend_from_slice(b"<c");
        if index == 0 {
            self.xml.extend_from_slice(br#" r="A"#);
            write_integer(self.number as i64, &mut self.xml);
            self.marks.push(self.xml.len());
            self.xml.push(b'"');
        }
    }

    #[inline(always)]
    fn end_row(&mut self) {
        self.xml.extend_from_slice(b"</row>");
        self.number += 1;
    }

    #[inline(always)]
    fn data(&mut self, cells: &'a [Cells], row: usize, rows_before: u64) -> Result<()> {
        let grid = self.grid;
        self.start_row(grid.view.groups.len(), "");
        for (index, (column, writer)) in grid.view.columns.iter().zip(&grid.body).enumerate() {
            self.start_cell(index);
            let outcome = match writer {
                Some(writer) => writer.write_cell(&cells[column.place], row, &mut self.xml),
                None => self.varying_cell(index, cells, row),
            };
            match outcome {
                Outcome::Written => {}
                Outcome::AsText => drop(self.as_text.insert(index)),
                Outcome::TooLong(length) => return Err(too_long(column, rows_before + row as u64, length)),
            }
        }
        self.end_row();
        Ok(())
    }

    fn varying_cell(&mut self, index: usize, cells: &'a [Cells], row: usize) -> Outcome {
        let (Grid { widths, styles, .. }, column) = (self.grid, &self.grid.view.columns[index]);
        let code = column.currencies.as_ref().map(|currencies| currencies.code(cells, row));
        let writer = self.writers.entry((index, Role::Body, column.highlighted(cells, row), code));
        let writer = writer.or_insert_with_key(|(_, role, look, code)| {
            let in_currency =
                column.currencies.as_ref().zip(code.as_ref()).map(|(currencies, code)| currencies.column(column, code));
            CellWriter::new(in_currency.as_deref().unwrap_or(column), *role, *look, widths[index], styles)
        });
        writer.write_cell(&cells[column.place], row, &mut self.xml)
    }

    /// Its text runs on over the empty cells beside it.
    fn heading(&mut self, group: &Group) {
        let (Grid { view, styles, .. }, role) = (self.grid, Role::Heading(group.level));
        self.start_row(group.level, "");
        for index in 0..view.columns.len() {
            self.start_cell(index);
            let writer = self.writers.entry((0, role, Look::default(), None));
            let writer = writer.or_insert_with(|| {
                CellWriter::new(&view.columns[0].of_total(), role, Look::default(), usize::MAX, styles)
            });
            match index {
                0 => writer.write_text(&format!("{:.MAX_LABEL_CHARS$}", group.heading(view)), &mut self.xml),
                _ => writer.write(Value::Null, &mut self.xml),
            };
        }
        self.end_row();
    }

    /// Those of the group at `level`, or of the table. They are formulas over `rows`, where those are given.
    fn totals(&mut self, totals: &Totals<'_>, level: Option<usize>, rows: Option<Range<u64>>) {
        for row in &totals.rows {
            self.start_row(level.unwrap_or(0), "");
            for index in 0..self.grid.view.columns.len() {
                self.start_cell(index);
                self.total(row, index, level.map_or(Role::Total, Role::Subtotal), rows.as_ref());
            }
            self.end_row();
        }
    }

    fn total(&mut self, row: &TotalsRow<'_>, index: usize, role: Role, rows: Option<&Range<u64>>) {
        let Grid { view, widths, styles, .. } = self.grid;
        let is_label = Some(index) == view.totals_label;
        let code = row.currency.clone().filter(|_| view.columns[index].currencies.is_some());
        let writer = self.writers.entry((index, role, Look::default(), code.map(Cow::from))).or_insert_with(|| {
            let width = widths[index..].iter().take(if is_label { view.label_span() } else { 1 }).sum();
            CellWriter::new(&row.column(index), role, Look::default(), width, styles)
        });
        let (formula, start) = (rows.and_then(|rows| formula::subtotal(row, index, rows)), self.xml.len());
        let cached = formula.as_ref().and_then(|formula| formula.cached.as_ref());
        // As text, a total must carry its own mark, or a maximum would pass for a sum.
        if is_label
            || matches!(
                writer.write(cached.map_or(row.value(index), |figure| figure.value()), &mut self.xml),
                Outcome::AsText
            )
        {
            self.xml.truncate(start);
            writer.write_text(&format!("{:.MAX_LABEL_CHARS$}", row.cell(index)), &mut self.xml);
        } else if let Some(formula) = formula {
            let value = start + memchr::memchr(b'<', &self.xml[start..]).expect("a number has its tag");
            self.xml.splice(value..value, format!("<f>{}</f>", formula.text).into_bytes());
        }
    }
}

fn too_long(column: &Column, row: u64, length: usize) -> WriteError {
    let why = format!(
        "has {} characters, and an Excel cell holds {}",
        grouped(length as u64),
        grouped(MAX_CELL_CHARS as u64)
    );
    WriteError::unfit(Format::Xlsx, &column.name, row, &why)
}
