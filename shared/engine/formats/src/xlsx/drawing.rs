//! What floats over a section's first sheet: its letterhead and its charts.

use std::collections::BTreeSet;

use reportq_catalog::Word;

use super::{
    chart,
    chart_data::{self, Ranges},
    letterhead::{Letterhead, PADDING, TEXT_SIZE, TITLE_SIZE},
    package::{self, SCHEMAS},
    rows::Grid,
    text::{XML, drawn_text},
    workbook::Workbook,
};
use crate::{
    chart::Outline,
    column::Column,
    theme::{Color, INK, MUTED, WHITE},
    view::Summary,
};

/// Lengths are in points.
const CHART_WIDTH: f32 = 480.0;
const CHART_HEIGHT: f32 = 255.0;
const LEVEL_BAR: f32 = 13.0;
const NOTE_HEIGHT: f32 = 45.0;
const ROW_HEIGHT: f32 = 15.0;
/// Charts go below a table that ends by this row, and otherwise beside it, so that they are seen at once.
pub const SHORT_TABLE_ROWS: u64 = 30;
const MAX_COLUMN: usize = 16_383;

/// A section whose sheets are all written.
pub struct Finished<'a> {
    /// The index of its first.
    pub sheet: usize,
    pub grid: &'a Grid,
    pub summary: &'a Summary,
    pub as_text: &'a BTreeSet<usize>,
    /// The last of its totals or data, if it has only one sheet.
    pub end_row: Option<u64>,
}

/// A column and a row, from 0.
type Corner = (usize, u64);

#[derive(Default)]
struct Drawing {
    anchors: Vec<String>,
    relationships: Vec<(&'static str, String)>,
    is_right_to_left: bool,
}

pub fn add(
    book: &mut Workbook<'_>,
    section: &Finished<'_>,
    letterhead: Option<&Letterhead>,
    warnings: &mut Vec<String>,
) {
    let view = &section.grid.view;
    let mut drawing = Drawing { is_right_to_left: view.language.is_right_to_left, ..Drawing::default() };
    if let Some(letterhead) = letterhead {
        drawing.letterhead(book, letterhead, &section.summary.row_count(view));
    }
    let mut corner = match section.end_row {
        Some(row) if row <= SHORT_TABLE_ROWS => (0, row + 1),
        _ => ((view.columns.len() + 1).min(MAX_COLUMN), 1),
    };
    for (chart, plot) in section.summary.plots(view) {
        let height = match chart.outline(plot) {
            Ok(Some(outline)) => {
                let own = own_ranges(&book.sheets[section.sheet].name, section, &outline);
                let ranges = own.unwrap_or_else(|| book.chart_data().add(&outline));
                book.charts += 1;
                let path = format!("charts/chart{}.xml", book.charts);
                book.add_part(&path, "drawingml.chart", &chart::to_xml(&chart.title, &outline, &ranges));
                drawing.chart(corner, &chart.title, &outline, format!("../{path}"))
            }
            Ok(None) => drawing.note(corner, &chart.title, view.language.phrase(Word::NoData)),
            Err(why) => drawing.note(corner, &chart.title, &chart.left_out(&why, warnings)),
        };
        corner.1 += (height / ROW_HEIGHT).ceil() as u64 + 1;
    }
    let name = format!("drawing{}.xml", section.sheet + 1);
    book.add_part(&format!("drawings/{name}"), "drawing", &drawing.to_xml());
    if !drawing.relationships.is_empty() {
        book.archive.add(&format!("xl/drawings/_rels/{name}.rels"), package::relationships(drawing.relationships));
    }
}

/// The table's own cells, if each point is one of its rows.
fn own_ranges(sheet: &str, section: &Finished<'_>, outline: &Outline) -> Option<Ranges> {
    let view = &section.grid.view;
    let is_plain = section.end_row.is_some() && view.groups.is_empty() && view.pivot.is_none();
    if !(is_plain && outline.follows_rows && outline.labels.len() as u64 == section.summary.rows) {
        return None;
    }
    let index = |column: &Column| {
        view.columns
            .iter()
            .position(|shown| shown.place == column.place)
            .filter(|index| !section.as_text.contains(index))
    };
    let y = outline.series.iter().map(|series| index(&series.column)).collect::<Option<Vec<_>>>()?;
    Some(chart_data::ranges(sheet, 1, outline.labels.len(), index(&outline.x)?, y))
}

fn emu(points: f32) -> i64 {
    (points * 12_700.0) as i64
}

fn marker(tag: &str, (column, row): Corner, (x, y): (f32, f32)) -> String {
    let (x, y) = (emu(x), emu(y));
    format!(
        "<xdr:{tag}><xdr:col>{column}</xdr:col><xdr:colOff>{x}</xdr:colOff><xdr:row>{row}</xdr:row><xdr:rowOff>{y}</xdr:rowOff></xdr:{tag}>"
    )
}

fn frame((width, height): (f32, f32)) -> String {
    format!(r#"<a:off x="0" y="0"/><a:ext cx="{}" cy="{}"/>"#, emu(width), emu(height))
}

impl Drawing {
    fn letterhead(&mut self, book: &Workbook<'_>, letterhead: &Letterhead, row_count: &str) {
        let mut text = self.paragraphs(&letterhead.title, TITLE_SIZE, true, book.info.theme.accent);
        text += &self.paragraphs(letterhead.description.as_deref().unwrap_or_default(), TEXT_SIZE, false, INK);
        text += &self.paragraphs(&format!("{}  ·  {row_count}", letterhead.facts), TEXT_SIZE, false, MUTED);
        let indent = letterhead.logo_size.map_or(PADDING, |(width, _)| width + 3.0 * PADDING);
        let shape = self.text_box("Title", (CHART_WIDTH, letterhead.height), indent, &text);
        let from = marker("from", (0, 0), (0.0, 0.0));
        let to = marker("to", (letterhead.columns.min(MAX_COLUMN), 0), (0.0, letterhead.height));
        self.anchors.push(format!("<xdr:twoCellAnchor>{from}{to}{shape}<xdr:clientData/></xdr:twoCellAnchor>"));
        let Some((size, (_, path))) = letterhead.logo_size.zip(book.logo.as_ref()) else { return };
        let (id, link, frame) = (self.next_id(), self.link("image", format!("../{path}")), frame(size));
        let picture = format!(
            r#"<xdr:pic><xdr:nvPicPr><xdr:cNvPr id="{id}" name="Logo"/><xdr:cNvPicPr><a:picLocks noChangeAspect="1"/></xdr:cNvPicPr></xdr:nvPicPr>
<xdr:blipFill><a:blip r:embed="{link}"/><a:stretch><a:fillRect/></a:stretch></xdr:blipFill>
<xdr:spPr><a:xfrm>{frame}</a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></xdr:spPr></xdr:pic>"#
        );
        self.pin((0, 0), (PADDING, (letterhead.height - size.1) / 2.0), size, &picture);
    }

    /// Gives its height.
    fn chart(&mut self, corner: Corner, title: &str, outline: &Outline, target: String) -> f32 {
        let bars = if outline.has_level_bars { outline.labels.len() * outline.series.len() } else { 0 };
        let size = (CHART_WIDTH, CHART_HEIGHT.max(90.0 + LEVEL_BAR * bars as f32));
        let (id, link, title, frame) = (self.next_id(), self.link("chart", target), drawn_text(title), frame(size));
        let chart = format!(
            r#"<xdr:graphicFrame macro=""><xdr:nvGraphicFramePr><xdr:cNvPr id="{id}" name="Chart {id}" descr="{title}"/><xdr:cNvGraphicFramePr/></xdr:nvGraphicFramePr>
<xdr:xfrm>{frame}</xdr:xfrm><a:graphic><a:graphicData uri="{SCHEMAS}/drawingml/2006/chart">
<c:chart xmlns:c="{SCHEMAS}/drawingml/2006/chart" r:id="{link}"/></a:graphicData></a:graphic></xdr:graphicFrame>"#
        );
        self.pin(corner, (0.0, 0.0), size, &chart);
        size.1
    }

    /// Stands where a chart cannot. Gives its height.
    fn note(&mut self, corner: Corner, title: &str, why: &str) -> f32 {
        let text =
            self.paragraphs(title, chart::TITLE_SIZE, true, INK) + &self.paragraphs(why, TEXT_SIZE, false, MUTED);
        let size = (CHART_WIDTH, NOTE_HEIGHT);
        self.pin(corner, (0.0, 0.0), size, &self.text_box("Note", size, PADDING, &text));
        size.1
    }

    fn next_id(&self) -> usize {
        self.anchors.len() + 2
    }

    fn link(&mut self, kind: &'static str, target: String) -> String {
        self.relationships.push((kind, target));
        format!("rId{}", self.relationships.len())
    }

    /// It moves with its corner, and keeps its size when rows are filtered away.
    fn pin(&mut self, corner: Corner, offset: (f32, f32), (width, height): (f32, f32), content: &str) {
        let (from, width, height) = (marker("from", corner, offset), emu(width), emu(height));
        self.anchors.push(format!(
            r#"<xdr:oneCellAnchor>{from}<xdr:ext cx="{width}" cy="{height}"/>{content}<xdr:clientData/></xdr:oneCellAnchor>"#
        ));
    }

    fn text_box(&self, name: &str, size: (f32, f32), indent: f32, paragraphs: &str) -> String {
        let (id, frame) = (self.next_id(), frame(size));
        let [left, right] = if self.is_right_to_left { [PADDING, indent] } else { [indent, PADDING] }.map(emu);
        format!(
            r#"<xdr:sp macro="" textlink=""><xdr:nvSpPr><xdr:cNvPr id="{id}" name="{name}"/><xdr:cNvSpPr txBox="1"/></xdr:nvSpPr>
<xdr:spPr><a:xfrm>{frame}</a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom><a:solidFill><a:srgbClr val="{WHITE}"/></a:solidFill><a:ln><a:noFill/></a:ln></xdr:spPr>
<xdr:txBody><a:bodyPr vertOverflow="clip" wrap="square" lIns="{left}" tIns="0" rIns="{right}" bIns="0" anchor="ctr"/><a:lstStyle/>{paragraphs}</xdr:txBody></xdr:sp>"#
        )
    }

    fn paragraphs(&self, text: &str, size: f32, is_bold: bool, color: Color) -> String {
        let direction = if self.is_right_to_left { r#"algn="r" rtl="1""# } else { r#"algn="l""# };
        let style = chart::text_style("rPr", size, is_bold, color);
        let paragraph =
            |line| format!("<a:p><a:pPr {direction}/><a:r>{style}<a:t>{}</a:t></a:r></a:p>", drawn_text(line));
        text.lines().map(paragraph).collect()
    }

    fn to_xml(&self) -> String {
        format!(
            r#"{XML}<xdr:wsDr xmlns:xdr="{SCHEMAS}/drawingml/2006/spreadsheetDrawing" xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships">
{}</xdr:wsDr>"#,
            self.anchors.join("\n")
        )
    }
}
