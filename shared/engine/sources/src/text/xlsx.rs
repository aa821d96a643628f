//! One sheet of a workbook, cell by cell.

mod cell;

use std::{
    collections::HashMap,
    io::{Cursor, Read},
    sync::Arc,
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use reportq_catalog::did_you_mean;
use reportq_table::{Result, SourceError};
use zip::ZipArchive;

use self::cell::CellFormat;
use super::{
    Emit, Input,
    grid::{Grid, Kind, Numbering, Origin, Span},
    layout::Layout,
    survey::MAX_COLUMNS,
    unreadable,
};

const MAX_UNPACKED_BYTES: u64 = 16 << 30;
const GRID_CELLS: usize = 64 << 10;
/// Keeps the header's sample, and the footer, within one grid.
const LEAST_GRID_ROWS: usize = 500;
/// Enough cells to tell a table from a page of notes.
const PEEKED_CELLS: usize = 500;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

pub(crate) fn read(input: Input, memory_budget: usize, emit: &mut Emit) -> Result<()> {
    let Input { name, source, rules, bytes } = input;
    let mut archive = Vec::new();
    let limit = memory_budget / 4;
    if bytes.take(limit as u64).read_to_end(&mut archive).map_err(|error| unreadable(name, &error))? == limit {
        return Err(SourceError::out_of_memory(&format!("the workbook {name}")));
    }
    refuse_large_parts(&archive, name, limit as u64)?;
    let mut workbook = Xlsx::new(Cursor::new(archive)).map_err(|error| damaged(name, &error))?;
    let sheet = choose_sheet(&mut workbook, name, source.sheet.as_deref())?;
    let merges = workbook.merge_cells_by_sheet_name(&sheet).map_err(|error| damaged(name, &error))?;
    let first_row = source.skip_rows.unwrap_or(0);
    let read_merges = merges.iter().filter(|merge| merge.end.0 as usize >= first_row);
    let tall: HashMap<_, _> =
        read_merges.filter(|merge| merge.end.0 > merge.start.0).map(|merge| (merge.start, merge.end.0)).collect();
    let origin = Arc::new(Origin {
        name: format!("{name}, sheet {sheet}"),
        last_merged_row: merges.iter().map(|merge| merge.end.0).max(),
        holds_floats: true,
        ..Origin::default()
    });

    let mut layout = None;
    let mut send = |grid: Grid| {
        let starts_file = layout.is_none();
        let layout = match &layout {
            Some(layout) => Arc::clone(layout),
            None => layout.insert(Arc::new(Layout::find(&grid, None, source, rules)?)).clone(),
        };
        emit(Box::new(move || layout.apply(grid, starts_file)))
    };
    let mut rows =
        SheetRows { grid: Grid::new(origin, Numbering::Rows(1), String::new()), open: None, merged: Vec::new() };
    each_cell(&mut workbook, &sheet, name, |(row, column), found| {
        if (row as usize) < first_row {
            return Ok(());
        }
        let Found::Value(value, format) = found else {
            let place = rows.grid.place(row);
            return Err(SourceError::data(format!(
                "{place}: a formula has no stored value; open the workbook in a spreadsheet and save it"
            )));
        };
        if let Some((text, kind)) = cell::spelling(value, format) {
            rows.put(row, column as usize, &text, kind)?;
            // A label belongs to each row that it spans. A number does not: a sum would count it again.
            if let Some(&last_row) = tall.get(&(row, column)).filter(|_| kind == Kind::Loose) {
                rows.merged.push((last_row, column as usize, text));
            }
        }
        rows.take_full().map_or(Ok(()), &mut send)
    })?;
    rows.close_row();
    send(Grid { ends_file: true, ..rows.grid })
}

enum Found<'a> {
    Value(&'a DataRef<'a>, Option<&'a CellFormat>),
    FormulaWithoutValue,
}

/// calamine gives a cell's formula or its style, and not both. So a workbook that has formats for codes or clocks is read twice.
fn each_cell(
    workbook: &mut Workbook,
    sheet: &str,
    name: &str,
    mut take: impl FnMut((u32, u32), Found) -> Result<()>,
) -> Result<()> {
    let failed = |error| damaged(name, &error);
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(failed)?;
    let formats: Vec<_> = cells.styles().iter().map(CellFormat::of).collect();
    let has_formats = formats.iter().any(Option::is_some);
    while let Some(cell) = cells.next_cell_with_formula().map_err(failed)? {
        if cell.value == DataRef::Empty && cell.formula.is_some() {
            take(cell.pos, Found::FormulaWithoutValue)?;
        } else if !has_formats {
            take(cell.pos, Found::Value(&cell.value, None))?;
        }
    }
    drop(cells);
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(failed)?;
    while has_formats && let Some((cell, style)) = cells.next_cell_with_style_id().map_err(failed)? {
        take(cell.get_position(), Found::Value(cell.get_value(), formats.get(style).and_then(Option::as_ref)))?;
    }
    Ok(())
}

/// Sheets are streamed, but shared strings and styles are held whole. Damage is left for the reader to describe.
fn refuse_large_parts(archive: &[u8], name: &str, max_held: u64) -> Result<()> {
    let Ok(mut parts) = ZipArchive::new(Cursor::new(archive)) else { return Ok(()) };
    let (mut held, mut all) = (0_u64, 0_u64);
    for index in 0..parts.len() {
        let Ok(part) = parts.by_index_raw(index) else { continue };
        let path = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        all = all.saturating_add(part.size());
        if path.ends_with("sharedstrings.xml") || path.ends_with("styles.xml") {
            held = held.saturating_add(part.size());
        }
    }
    if held > max_held {
        let (held, most) = (held >> 20, max_held >> 20);
        let what =
            format!("the workbook {name}, with {held} MiB of shared strings and styles where the limit is {most} MiB,");
        return Err(SourceError::out_of_memory(&what));
    }
    if all > MAX_UNPACKED_BYTES {
        return Err(SourceError::data(format!(
            "{name} unpacks to more than the limit of {} GiB",
            MAX_UNPACKED_BYTES >> 30
        )));
    }
    Ok(())
}

fn damaged(name: &str, error: &XlsxError) -> SourceError {
    SourceError::data(format!("{name} cannot be read as an XLSX workbook: {error}"))
}

/// Without `sheet`, the one visible sheet that holds a table.
fn choose_sheet(workbook: &mut Workbook, name: &str, wanted: Option<&str>) -> Result<String> {
    let all = workbook.sheet_names();
    if let Some(wanted) = wanted {
        return all
            .iter()
            .find(|sheet| sheet.trim().to_lowercase() == wanted.trim().to_lowercase())
            .cloned()
            .ok_or_else(|| {
                SourceError::data(format!(
                    "{name} has no sheet `{wanted}`, only {}{}",
                    all.join(", "),
                    did_you_mean(wanted, &all)
                ))
            });
    }
    let shown = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let mut widths = Vec::new();
    for sheet in shown.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        widths.push((filled_columns(workbook, &sheet).map_err(|error| damaged(name, &error))?, sheet));
    }
    let widest = widths.iter().map(|(width, _)| *width).max().unwrap_or(0).max(1);
    let tables: Vec<_> = widths.into_iter().filter(|(width, _)| *width == widest).map(|(_, sheet)| sheet).collect();
    match &tables[..] {
        [] => Err(SourceError::data(format!("{name} is empty: it has not even a header"))),
        [only] => Ok(only.clone()),
        several => Err(SourceError::data(format!(
            "{name} has tables on the sheets {}; name one in `sheet`",
            several.join(", ")
        ))),
    }
}

/// None, one, or 2 for several.
fn filled_columns(workbook: &mut Workbook, sheet: &str) -> Result<usize, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let mut columns = Vec::new();
    while let Some(cell) = cells.next_cell()?
        && columns.len() < PEEKED_CELLS
    {
        columns.extend((*cell.get_value() != DataRef::Empty).then(|| cell.get_position().1));
    }
    columns.dedup();
    Ok(columns.len().min(2))
}

struct SheetRows {
    grid: Grid,
    /// The number and the first cell of the row that is being filled.
    open: Option<(u32, usize)>,
    /// The last row, column and text of each merged cell that may reach the next row.
    merged: Vec<(u32, usize, String)>,
}

impl SheetRows {
    fn put(&mut self, row: u32, column: usize, text: &str, kind: Kind) -> Result<()> {
        if column >= MAX_COLUMNS || self.open.is_some_and(|(open, _)| row < open) {
            return Err(SourceError::data(format!(
                "{}: a cell is out of place, so the workbook is damaged",
                self.grid.place(row)
            )));
        }
        if let Some((open, _)) = self.open.filter(|(open, _)| *open != row) {
            self.close_row();
            if row > open + 1 {
                // One blank row stands for the gap, which sets a title apart from the header.
                self.grid.end_row(self.grid.cells.len(), open as usize + 1);
            }
        }
        self.merged.retain(|(last_row, ..)| *last_row >= row);
        let spanning = if self.open.is_none() { &self.merged[..] } else { &[] };
        let (_, first) = *self.open.get_or_insert((row, self.grid.cells.len()));
        for (column, text, kind) in
            spanning.iter().map(|(_, column, text)| (*column, text.as_str(), Kind::Loose)).chain([(column, text, kind)])
        {
            let span = self.grid.store(text, kind);
            self.grid.cells.resize(self.grid.cells.len().max(first + column + 1), Span::NULL);
            self.grid.cells[first + column] = span;
        }
        Ok(())
    }

    fn close_row(&mut self) {
        if let Some((row, first)) = self.open.take() {
            self.grid.end_row(first, row as usize);
        }
    }

    /// Gives up the older rows of a grid that has grown large, and keeps the newer, which may hold the footer.
    fn take_full(&mut self) -> Option<Grid> {
        let is_large = self.grid.cells.len() >= GRID_CELLS || self.grid.text.len() >= 64 * GRID_CELLS;
        if !is_large || self.grid.rows.len() < 2 * LEAST_GRID_ROWS {
            return None;
        }
        let fresh = Grid::new(self.grid.origin.clone(), self.grid.numbering, String::new());
        let mut full = std::mem::replace(&mut self.grid, fresh);
        let kept = full.rows.split_off(full.rows.len() - LEAST_GRID_ROWS);
        let base = kept[0].first;
        for span in &full.cells[base as usize..] {
            let moved = self.grid.store(&full.text[span.start as usize..span.end as usize], span.kind);
            self.grid.cells.push(moved);
        }
        self.grid.rows.extend(kept.into_iter().map(|row| super::grid::Row { first: row.first - base, ..row }));
        self.open = self.open.map(|(row, first)| (row, first - base as usize));
        Some(full)
    }
}
