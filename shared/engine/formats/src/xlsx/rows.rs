use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, PoisonError, atomic::Ordering},
};

use flate2::Compression;
use reportq_catalog::{Format, presentation::Total};
use reportq_failure::ErrorCode;

use super::{
    cell::{CellWriter, Outcome},
    placement::Placed,
    styles::{Role, Styles},
    text::MAX_CELL_CHARS,
    zip::{Deflated, Deflater},
};
use crate::{
    column::{Column, Kind},
    error::{Result, WriteError},
    value::{Value, grouped, read_columns, write_integer},
    view::{Summary, Totals, View},
};

/// XML is deflated while it is still in the processor's cache.
const XML_BUFFER_BYTES: usize = 96 << 10;

/// How every row of the workbook is written.
pub struct Grid {
    pub view: View,
    /// They grow as rows are written only if amounts have their currency in another column.
    styles: Mutex<Styles>,
    widths: Vec<usize>,
    header: Vec<CellWriter>,
    body: Vec<CellWriter>,
    totals: Vec<CellWriter>,
    compression: Compression,
}

pub struct Part {
    pub sheet: usize,
    pub xml: Deflated,
    pub summary: Summary,
    pub columns_as_text: BTreeSet<usize>,
}

impl Grid {
    pub fn new(view: View, widths: &[usize], compression: Compression) -> Self {
        let mut styles = Styles::new();
        let (mut header, mut body, mut totals) = (Vec::new(), Vec::new(), Vec::new());
        for (column, width) in view.columns.iter().zip(widths) {
            header.push(CellWriter::new(column, Role::Header, "", *width, &mut styles));
            body.push(CellWriter::new(column, Role::Body, "", *width, &mut styles));
            totals.push(total_writer(column, *width, &mut styles));
        }
        Self { view, styles: styles.into(), widths: widths.to_vec(), header, body, totals, compression }
    }

    pub fn styles(&self) -> MutexGuard<'_, Styles> {
        self.styles.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self, placed: &Placed) -> Result<Part> {
        let (columns, rows) = (read_columns(&placed.piece.batch, self.view.zone)?, placed.piece.batch.num_rows());
        let (mut deflater, mut columns_as_text) = (Deflater::new(self.compression), BTreeSet::new());
        let mut xml = Vec::with_capacity(2 * XML_BUFFER_BYTES);
        let mut by_currency = HashMap::new();
        for row in 0..rows {
            write_row(placed.rows_above + row as u64 + 2, self.body.len(), &mut xml, |index, xml| {
                let column = &self.view.columns[index];
                let writer = match &column.currencies {
                    None => &self.body[index],
                    Some(currencies) => {
                        by_currency.entry((index, currencies.code(&columns, row))).or_insert_with_key(|(_, code)| {
                            CellWriter::new(
                                &currencies.column(column, code),
                                Role::Body,
                                "",
                                self.widths[index],
                                &mut self.styles(),
                            )
                        })
                    }
                };
                match writer.write(columns[index].get(row), xml) {
                    Outcome::Written => {}
                    Outcome::AsText => drop(columns_as_text.insert(index)),
                    Outcome::TooLong(length) => {
                        return Err(self.too_long(index, placed.piece.first_row + row as u64, length));
                    }
                }
                Ok(())
            })?;
            if xml.len() >= XML_BUFFER_BYTES || row + 1 == rows {
                deflater.write(&xml);
                xml.clear();
            }
        }
        let xml = deflater.finish();
        placed.sheet_bytes.fetch_add(xml.plain_size, Ordering::Relaxed);
        Ok(Part { sheet: placed.sheet, xml, summary: Summary::of(&self.view, &columns, rows), columns_as_text })
    }

    fn too_long(&self, index: usize, row: u64, length: usize) -> WriteError {
        let why = format!(
            "has {} characters, and an Excel cell holds {}",
            grouped(length as u64),
            grouped(MAX_CELL_CHARS as u64)
        );
        WriteError::unfit(Format::Xlsx, &self.view.columns[index].name, row, &why)
    }

    pub fn header_row(&self) -> Result<Vec<u8>> {
        let mut xml = Vec::new();
        write_row(1, self.header.len(), &mut xml, |index, xml| {
            match self.header[index].write_text(&self.view.columns[index].label, xml) {
                Outcome::TooLong(_) => Err(WriteError::refused(
                    ErrorCode::ValueDoesNotFit,
                    format!("column {}'s heading is too long for a cell", index + 1),
                )),
                _ => Ok(()),
            }
        })?;
        Ok(xml)
    }

    /// The rows from `first` on. That one is thin and empty, and keeps the totals out of the filter and its sorting.
    pub fn totals_rows(&self, first: u64, totals: &Totals<'_>) -> Result<Vec<u8>> {
        let mut xml = format!(r#"<row r="{first}" ht="3" customHeight="1"/>"#).into_bytes();
        for (row, number) in totals.rows.iter().zip(first + 1..) {
            write_row(number, self.totals.len(), &mut xml, |index, xml| {
                let in_currency = self.view.columns[index].currencies.as_ref();
                let in_currency =
                    in_currency.map(|_| total_writer(&row.column(index), self.widths[index], &mut self.styles()));
                let writer = in_currency.as_ref().unwrap_or(&self.totals[index]);
                let (figure, start) = (row.value(index), xml.len());
                let is_label = (index == 0 || Some(index) == self.view.totals_label) && matches!(figure, Value::Null);
                // As text, a total must carry its own mark, or a maximum would pass for a sum.
                if is_label || matches!(writer.write(figure, xml), Outcome::AsText) {
                    xml.truncate(start);
                    writer.write_text(&row.cell(index), xml);
                }
                Ok(())
            })?;
        }
        Ok(xml)
    }
}

fn total_writer(column: &Column, width: usize, styles: &mut Styles) -> CellWriter {
    let mark = column.total.map(|total| column.language.total_mark(total)).unwrap_or_default();
    CellWriter::new(&total_column(column), Role::Total, &mark, width, styles)
}

/// The column as its total sees it: a count is a plain number whatever it counts, and an average has more decimals.
fn total_column(column: &Column) -> Column {
    match (column.total, column.kind) {
        (None, _) => Column { kind: Kind::Text, pattern: None, ..column.clone() },
        (Some(Total::Count), _) => Column { kind: Kind::Exact(0), pattern: None, ..column.clone() },
        (Some(Total::Average), Kind::Exact(scale)) => Column { kind: Kind::Exact(scale.max(0) + 2), ..column.clone() },
        _ => column.clone(),
    }
}

/// Only a row's first cell has its address. The others follow from it, which makes the XML smaller and quicker to pack.
#[inline(always)]
fn write_row(
    number: u64,
    cells: usize,
    xml: &mut Vec<u8>,
    mut write_cell: impl FnMut(usize, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    xml.extend_from_slice(br#"<row r=""#);
    write_integer(number as i64, xml);
    xml.extend_from_slice(br#"">"#);
    for index in 0..cells {
        xml.extend_from_slice(b"<c");
        if index == 0 {
            xml.extend_from_slice(br#" r="A"#);
            write_integer(number as i64, xml);
            xml.push(b'"');
        }
        write_cell(index, xml)?;
    }
    xml.extend_from_slice(b"</row>");
    Ok(())
}
