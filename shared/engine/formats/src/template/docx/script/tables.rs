//! Tables whose columns come and go. They keep their width, which their columns share as those of the template do.

use std::mem;

use super::Writer;
use crate::template::docx::{cues::Cue, xml::Element};

/// For a table that does not say: an inch.
const COLUMN_WIDTH: f32 = 1440.0;

impl Writer<'_> {
    pub(super) fn table(&mut self, table: &Element) {
        let columns = table.find(&["w:tblGrid"]).filter(|_| table.elements().any(|row| self.has_changing_cells(row)));
        let columns = columns.map(|grid| grid.elements().filter(|column| column.name == "w:gridCol"));
        let grid: Option<Vec<_>> =
            columns.map(|columns| columns.map(|column| column.number("w:w").unwrap_or(COLUMN_WIDTH)).collect());
        let width = grid.as_ref().map(|grid| grid.iter().sum::<f32>());
        let outer = mem::replace(&mut self.grid, grid);
        self.enclose(table, |writer, child| match (child.name.as_str(), width) {
            ("w:tblGrid", Some(width)) => writer.cue(Cue::Grid(width)),
            ("w:tblPr", Some(width)) => writer.enclose(child, |writer, setting| match setting.name.as_str() {
                "w:tblW" if setting.attribute("w:type") == Some("auto") => {
                    writer.xml(&format!(r#"<w:tblW w:w="{width:.0}" w:type="dxa"/>"#))
                }
                _ => writer.element(setting),
            }),
            _ => writer.element(child),
        });
        width.into_iter().for_each(|_| self.cue(Cue::TableEnd));
        self.grid = outer;
    }

    fn has_changing_cells(&self, row: &Element) -> bool {
        row.name == "w:tr" && cells(row).any(|cell| !self.replacements(cell).is_empty())
    }

    /// In a row whose own cells stay, the widest merged cell takes up the difference.
    pub(super) fn row_in_changing_grid(&mut self, row: &Element) {
        let (grid, is_changing) = (self.grid.clone().unwrap_or_default(), self.has_changing_cells(row));
        let merged = cells(row).filter(|cell| !is_changing && span(cell) > 1).max_by_key(|cell| span(cell));
        let (spanned, mut widths) =
            (cells(row).map(span).sum::<usize>(), grid.into_iter().chain(std::iter::repeat(COLUMN_WIDTH)));
        self.enclose(row, |writer, cell| {
            let covered: Vec<_> = widths.by_ref().take(if cell.name == "w:tc" { span(cell) } else { 0 }).collect();
            if covered.is_empty() || !writer.replacements(cell).is_empty() {
                return writer.element(cell);
            }
            let spans_all_but =
                merged.filter(|merged| std::ptr::eq(*merged, cell)).map(|merged| spanned - span(merged));
            writer.cue(Cue::Cell(if spans_all_but.is_some() { covered[..1].to_vec() } else { covered }));
            writer.cell(cell, spans_all_but);
        });
        self.cue(Cue::RowEnd);
    }

    /// Its width is left to the grid.
    fn cell(&mut self, cell: &Element, spans_all_but: Option<usize>) {
        let write_setting = |writer: &mut Self, setting: &Element| match (setting.name.as_str(), spans_all_but) {
            ("w:tcW", _) => {}
            ("w:gridSpan", Some(others)) => writer.cue(Cue::SpanOfAllBut(others)),
            _ => writer.element(setting),
        };
        self.enclose(cell, |writer, child| {
            if child.name == "w:tcPr" { writer.enclose(child, write_setting) } else { writer.element(child) }
        });
    }
}

fn cells(row: &Element) -> impl Iterator<Item = &Element> {
    row.elements().filter(|child| child.name == "w:tc")
}

/// Word has at most 63 columns.
fn span(cell: &Element) -> usize {
    cell.find(&["w:tcPr", "w:gridSpan"])
        .and_then(|span| span.number("w:val"))
        .map_or(1, |span| (span as usize).clamp(1, 63))
}
