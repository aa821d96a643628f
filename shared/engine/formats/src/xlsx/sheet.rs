use std::collections::BTreeSet;

use reportq_failure::ErrorCode;

use super::{
    drawing::{self, Finished},
    letterhead::Letterhead,
    names::column_letters,
    package::{self, SCHEMAS, SheetEntry},
    page,
    placement::Limits,
    rows::Grid,
    text::XML,
    workbook::{WORKSHEET, Workbook, sheet_path},
};
use crate::{
    archive::Deflated,
    column::{Column, Kind},
    document::Caption,
    error::{Result, WriteError},
    view::Summary,
};

const TOTALS_ROWS: u64 = 2;
/// In characters. A pivot that is wider keeps its keys in sight.
const SCREEN_WIDTH: usize = 160;
const MAX_CHARTS_ON_PAGE: usize = 4;

/// The sheets of one section, written one after another into the workbook.
pub struct Sheets<'a, 'b> {
    pub book: &'a mut Workbook<'b>,
    title: &'a str,
    grid: &'a Grid,
    limits: Limits,
    letterhead: Option<Letterhead>,
    /// Of the whole sheet, where that is known before it is written.
    known_last_row: Option<u64>,
    /// How many sheets of the workbook come before these.
    earlier: usize,
    /// So far, in the open sheet.
    last_row: u64,
}

impl<'a, 'b: 'a> Sheets<'a, 'b> {
    /// `all_rows` is the number of rows of data, if that is known already.
    pub fn new(
        book: &'a mut Workbook<'b>,
        caption: &'a Caption,
        grid: &'a Grid,
        all_rows: Option<u64>,
        limits: Limits,
    ) -> Result<Self> {
        let totals_rows = if grid.view.has_totals() { TOTALS_ROWS } else { 0 };
        // Each currency and each group adds rows.
        let all_rows = all_rows.filter(|_| !grid.view.has_currency_by_row() && grid.view.groups.is_empty());
        let known_last_row =
            all_rows.map(|rows| rows + totals_rows).filter(|rows| *rows <= limits.rows).map(|rows| 1 + rows);
        if !book.is_pack && grid.has_all_styles() {
            book.add_styles();
        }
        let letterhead = book.has_letterhead().then(|| Letterhead::new(book, caption, grid));
        let (title, earlier) = (caption.title.as_deref().unwrap_or(&book.info.title), book.sheets.len());
        let mut sheets = Self { book, title, grid, limits, letterhead, known_last_row, earlier, last_row: 1 };
        sheets.open()?;
        Ok(sheets)
    }

    /// `sheet` is among the section's.
    pub fn append(&mut self, sheet: usize, last_row: u64, xml: Deflated) -> Result<()> {
        if self.earlier + sheet > self.book.sheets.len() {
            self.close()?;
            self.open()?;
        }
        self.last_row = last_row;
        self.book.archive.append(xml);
        Ok(())
    }

    /// `as_text` are the columns in which some number had to be written as text.
    pub fn finish(mut self, summary: &Summary, as_text: &BTreeSet<usize>, warnings: &mut Vec<String>) -> Result<()> {
        let totals = summary.totals(&self.grid.view);
        if !totals.rows.is_empty() {
            if self.last_row + totals.rows.len() as u64 > self.limits.rows {
                self.close()?;
                self.open()?;
            }
            self.book.archive.append(Deflated::of(self.grid.totals_rows(self.last_row + 1, &totals, self.is_first())));
        }
        let (end_row, has_drawing) =
            (self.is_first().then_some(self.last_row + 1 + totals.rows.len() as u64), self.has_drawing());
        self.close()?;
        if has_drawing {
            let finished = Finished { sheet: self.earlier, grid: self.grid, summary, as_text, end_row };
            drawing::add(self.book, &finished, self.letterhead.as_ref(), warnings);
        }
        Ok(())
    }

    fn is_first(&self) -> bool {
        self.book.sheets.len() == self.earlier
    }

    /// It is on the first sheet, and is written after the last.
    fn has_drawing(&self) -> bool {
        self.letterhead.is_some() || !self.grid.view.charts.is_empty()
    }

    fn open(&mut self) -> Result<()> {
        let height = self.letterhead.as_ref().filter(|_| self.is_first()).map(Letterhead::row_height);
        let start = [self.start().into_bytes(), self.grid.header_row(height)?].concat();
        let name = self.book.listed(&sheet_path(self.book.sheets.len() + 1), WORKSHEET);
        self.book.archive.begin(&name);
        self.book.archive.append(Deflated::of(start));
        self.last_row = 1;
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let (columns, number) = (self.grid.widths.len(), self.book.sheets.len() + 1);
        let (range, has_drawing) =
            (format!("A1:{}{}", column_letters(columns), self.last_row), self.is_first() && self.has_drawing());
        let drawing = if has_drawing { r#"<drawing r:id="rId1"/>"# } else { "" };
        let has_few_charts = (1..=MAX_CHARTS_ON_PAGE).contains(&self.grid.view.charts.len());
        let is_narrow = self.grid.widths.iter().sum::<usize>() <= SCREEN_WIDTH;
        let is_one_page =
            has_drawing && has_few_charts && is_narrow && self.last_row + TOTALS_ROWS <= drawing::SHORT_TABLE_ROWS;
        let (page, ignored) = (page::setup(self.book.info, &self.grid.widths, is_one_page), self.ignored_errors());
        let archive = &mut self.book.archive;
        archive.append(Deflated::of(format!(
            r#"</sheetData><autoFilter ref="{range}"/>{page}{ignored}{drawing}</worksheet>"#
        )));
        if archive.is_entry_large() {
            let detail = "the rows are too large for a sheet; csv can hold them";
            return Err(WriteError::refused(ErrorCode::ValueDoesNotFit, detail));
        }
        archive.end();
        if has_drawing {
            let target = ("drawing", format!("../drawings/drawing{number}.xml"));
            archive.add(&format!("xl/worksheets/_rels/sheet{number}.xml.rels"), package::relationships([target]));
        }
        let name = self.book.names.take(self.title);
        self.book.sheets.push(SheetEntry { name, filtered: Some((columns, self.last_row)) });
        Ok(())
    }

    /// Some readers stop where a sheet's dimension ends, so it is stated only where it is known.
    fn start(&self) -> String {
        let Grid { view, widths, .. } = self.grid;
        let direction = if view.language.is_right_to_left { r#" rightToLeft="1""# } else { "" };
        let dimension =
            self.known_last_row.map(|row| format!(r#"<dimension ref="A1:{}{row}"/>"#, column_letters(widths.len())));
        let columns: String = (widths.iter().zip(1..))
            .map(|(width, place)| format!(r#"<col min="{place}" max="{place}" width="{width}" customWidth="1"/>"#))
            .collect();
        let (outline, levels) = match view.groups.len() {
            0 => Default::default(),
            // With no subtotals, a group folds into its heading.
            levels => (
                format!(r#"<outlinePr summaryBelow="{}"/>"#, u8::from(view.has_totals())),
                format!(r#" outlineLevelRow="{levels}""#),
            ),
        };
        format!(
            r#"{XML}<worksheet xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships">
<sheetPr>{outline}<pageSetUpPr fitToPage="1"/></sheetPr>{}
<sheetViews><sheetView{direction} workbookViewId="0">{}</sheetView></sheetViews>
<sheetFormatPr baseColWidth="8" defaultRowHeight="15"{levels}/><cols>{columns}</cols><sheetData>"#,
            dimension.unwrap_or_default(),
            self.frozen_pane()
        )
    }

    fn frozen_pane(&self) -> String {
        let width = |columns: usize| self.grid.widths[..columns].iter().sum::<usize>();
        let keys = self.grid.view.pivot.as_ref().map_or(0, |pivot| pivot.row_keys);
        let keeps_keys = keys > 0 && width(self.grid.widths.len()) > SCREEN_WIDTH && width(keys) < SCREEN_WIDTH / 2;
        let (split, corner, pane) = match keeps_keys {
            true => (format!(r#" xSplit="{keys}""#), column_letters(keys + 1), "bottomRight"),
            false => (String::new(), column_letters(1), "bottomLeft"),
        };
        format!(
            r#"<pane{split} ySplit="1" topLeftCell="{corner}2" activePane="{pane}" state="frozen"/>
<selection pane="{pane}" activeCell="{corner}2" sqref="{corner}2"/>"#
        )
    }

    /// Excel marks text that looks like a number. That is noise on a code, and a needed warning on a long number.
    fn ignored_errors(&self) -> String {
        let columns: Vec<_> = self.grid.view.columns.iter().zip(1..).collect();
        let is_text = |(column, _): &(&Column, usize)| column.kind == Kind::Text;
        let runs = columns.chunk_by(|a, b| is_text(a) == is_text(b)).filter(|run| is_text(&run[0]));
        let ranges: Vec<_> = runs
            .map(|run| {
                format!("{}1:{}{}", column_letters(run[0].1), column_letters(run[run.len() - 1].1), self.last_row)
            })
            .collect();
        match ranges.join(" ") {
            ranges if ranges.is_empty() => ranges,
            ranges => {
                format!(r#"<ignoredErrors><ignoredError sqref="{ranges}" numberStoredAsText="1"/></ignoredErrors>"#)
            }
        }
    }
}
