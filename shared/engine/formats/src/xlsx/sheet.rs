use reportq_catalog::{
    Word, placeholders,
    presentation::{Orientation, Paper},
};

use super::{
    package::{self, column_letters},
    placement::Limits,
    rows::Grid,
    text::{XML, escaped_attribute},
    zip::{Archive, Deflated},
};
use crate::{
    DocumentInfo,
    column::{Column, Kind},
    error::Result,
    pipeline::Sink,
    view::Totals,
};

/// In characters: about what fits across a portrait page.
const PORTRAIT_WIDTH: usize = 95;
const TOTALS_ROWS: u64 = 2;

/// The sheets of a workbook, written one after another into its archive.
pub struct Sheets<'a> {
    info: &'a DocumentInfo,
    grid: &'a Grid,
    limits: Limits,
    archive: Archive,
    /// All that a sheet has before its rows of data.
    start: Vec<u8>,
    page_setup: String,
    /// The rows of data in each sheet so far. The last sheet is open.
    rows: Vec<u64>,
}

impl<'a> Sheets<'a> {
    /// `all_rows` is the number of rows of data, if that is known already.
    pub fn new(
        info: &'a DocumentInfo,
        grid: &'a Grid,
        widths: &[usize],
        all_rows: Option<u64>,
        limits: Limits,
    ) -> Result<Self> {
        let totals_rows = if grid.view.columns.iter().any(|column| column.total.is_some()) { TOTALS_ROWS } else { 0 };
        // Each currency adds a row of totals.
        let all_rows = all_rows.filter(|_| !grid.view.has_currency_by_row());
        let last_row = all_rows.map(|rows| rows + totals_rows).filter(|rows| *rows <= limits.rows).map(|rows| 1 + rows);
        let start = [sheet_start(info, widths, last_row).into_bytes(), grid.header_row()?].concat();
        let page_setup = page_setup(info, widths);
        let mut sheets = Self { info, grid, limits, archive: Archive::default(), start, page_setup, rows: Vec::new() };
        package::begin(&mut sheets.archive, info)?;
        if !grid.view.has_currency_by_row() {
            package::add_styles(&mut sheets.archive, &grid.styles())?;
        }
        sheets.open();
        Ok(sheets)
    }

    pub fn append(&mut self, sheet: usize, rows: u64, xml: Deflated) -> Result<()> {
        if sheet == self.rows.len() {
            self.close()?;
            self.open();
        }
        self.rows[sheet] += rows;
        self.archive.append(xml);
        Ok(())
    }

    pub fn finish(&mut self, totals: &Totals<'_>) -> Result<()> {
        if !totals.rows.is_empty() {
            if self.last_row() + totals.rows.len() as u64 > self.limits.rows {
                self.close()?;
                self.open();
            }
            self.archive.append(Deflated::of(self.grid.totals_rows(self.last_row() + 1, totals)?));
        }
        self.close()?;
        if self.grid.view.has_currency_by_row() {
            package::add_styles(&mut self.archive, &self.grid.styles())?;
        }
        package::finish(&mut self.archive, self.info, self.grid.view.columns.len(), &self.rows)
    }

    pub async fn send(&mut self, out: &Sink) -> Result<()> {
        for part in self.archive.ready.drain(..) {
            out.send(part).await?;
        }
        Ok(())
    }

    fn last_row(&self) -> u64 {
        1 + self.rows.last().unwrap_or(&0)
    }

    fn open(&mut self) {
        self.rows.push(0);
        self.archive.begin(&format!("xl/worksheets/sheet{}.xml", self.rows.len()));
        self.archive.append(Deflated::of(&self.start));
    }

    fn close(&mut self) -> Result<()> {
        let range = format!("A1:{}{}", column_letters(self.grid.view.columns.len()), self.last_row());
        self.archive.append(Deflated::of(format!(
            r#"</sheetData><autoFilter ref="{range}"/>{}{}</worksheet>"#,
            self.page_setup,
            self.ignored_errors()
        )));
        self.archive.end()
    }

    /// Excel marks text that looks like a number. That is noise on a code, and a needed warning on a long number.
    fn ignored_errors(&self) -> String {
        let columns: Vec<_> = self.grid.view.columns.iter().zip(1..).collect();
        let is_text = |(column, _): &(&Column, usize)| column.kind == Kind::Text;
        let runs = columns.chunk_by(|a, b| is_text(a) == is_text(b)).filter(|run| is_text(&run[0]));
        let ranges: Vec<_> = runs
            .map(|run| {
                format!("{}1:{}{}", column_letters(run[0].1), column_letters(run[run.len() - 1].1), self.last_row())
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

/// Some readers stop where a sheet's dimension ends, so it is stated only where it is known.
fn sheet_start(info: &DocumentInfo, widths: &[usize], last_row: Option<u64>) -> String {
    let direction = if info.language.is_right_to_left { r#" rightToLeft="1""# } else { "" };
    let dimension = last_row
        .map(|row| format!(r#"<dimension ref="A1:{}{row}"/>"#, column_letters(widths.len())))
        .unwrap_or_default();
    let columns: String = (widths.iter().zip(1..))
        .map(|(width, place)| format!(r#"<col min="{place}" max="{place}" width="{width}" customWidth="1"/>"#))
        .collect();
    format!(
        r#"{XML}<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>{dimension}
<sheetViews><sheetView{direction} workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>
<selection pane="bottomLeft" activeCell="A2" sqref="A2"/></sheetView></sheetViews>
<sheetFormatPr baseColWidth="8" defaultRowHeight="15"/><cols>{columns}</cols><sheetData>"#
    )
}

/// Prints on the definition's paper, shrunk to no less than about half size.
fn page_setup(info: &DocumentInfo, widths: &[usize]) -> String {
    let width: usize = widths.iter().sum();
    let pages_across = width.div_ceil(3 * PORTRAIT_WIDTH).max(1);
    let orientation = match info.pdf.orientation {
        Some(Orientation::Landscape) => "landscape",
        None if width > PORTRAIT_WIDTH => "landscape",
        _ => "portrait",
    };
    let paper = match info.pdf.paper {
        Paper::Letter => 1,
        Paper::Legal => 5,
        Paper::A3 => 8,
        Paper::A4 => 9,
    };
    // LibreOffice lays out a footer's parts from the left, which would jumble such words. `&` starts a code.
    let words = if info.language.is_right_to_left { "{page} / {pages}" } else { info.language.phrase(Word::Page) };
    let words = words.replace('&', "&&");
    let page_number =
        escaped_attribute(&placeholders::fill(&words, |name| if name == "page" { "&P" } else { "&N" }.into()));
    format!(
        r#"<pageMargins left="0.5" right="0.5" top="0.6" bottom="0.7" header="0.3" footer="0.3"/>
<pageSetup paperSize="{paper}" orientation="{orientation}" fitToWidth="{pages_across}" fitToHeight="0"/>
<headerFooter><oddFooter>&amp;L&amp;A&amp;R{page_number}</oddFooter></headerFooter>"#
    )
}
