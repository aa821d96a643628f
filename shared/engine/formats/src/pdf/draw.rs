use std::ops::Range;

use chrono::{Datelike, Timelike};
use krilla::{
    Document,
    metadata::{DateTime, Metadata},
    page::PageSettings,
};
use reportq_failure::ErrorCode;

use super::{
    columns::PADDING,
    content::Content,
    pages::{Item, Page, Slice},
    paper::MARGIN,
    pen::{Pen, TextStyle},
    shape::{Typesetter, Weight},
    table::{LEADING, Measured, ROW_PADDING, Table, text_width},
    wrap::Line,
};
use crate::{
    DocumentInfo,
    blocking::Context,
    chart::{self, Anchor},
    error::{Result, WriteError},
    language::Language,
    theme::{Color, HEADER, INK, MUTED, RULE, STRIPE, WHITE},
};

const FOOTER: TextStyle = TextStyle { size: 7.5, weight: Weight::Regular, color: MUTED };
/// From the top of a line to its baseline, in ems.
const ASCENT: f32 = 1.0;
/// The PDF library keeps a second copy of each page in a cache, which is emptied this often.
const PAGES_IN_CACHE: usize = 256;

pub fn document(
    context: &Context,
    info: &DocumentInfo,
    content: &Content,
    table: &Table<'_>,
    pages: &[Page<'_>],
    typesetter: &Typesetter<'_>,
) -> Result<Vec<u8>> {
    let (sheet, mut document) = (table.arrangement.sheet, Document::new());
    let bands_of = |page: &Page<'_>| if page.table_top.is_some() { table.arrangement.bands.len() } else { 1 };
    let leaves: Vec<_> = pages.iter().flat_map(|page| (0..bands_of(page)).map(move |band| (page, band))).collect();
    let mut painter = Painter::new(content, table, typesetter, &info.language);
    for ((page, band), number) in leaves.iter().zip(1..) {
        context.go_on()?;
        let mut leaf =
            document.start_page_with(PageSettings::from_wh(sheet.width, sheet.height).expect("paper has a size"));
        let mut pen = Pen::new(leaf.surface(), typesetter);
        painter.page(&mut pen, page, *band);
        painter.footer(&mut pen, &content.drawable(info.language.page_number(number, leaves.len())));
        if number % PAGES_IN_CACHE == 0 {
            typst::comemo::evict(1);
        }
    }
    document.set_metadata(metadata(info));
    let file = document.finish();
    typst::comemo::evict(0);
    file.map_err(|error| WriteError::refused(ErrorCode::BadFont, format!("the PDF could not be put together: {error}")))
}

fn metadata(info: &DocumentInfo) -> Metadata {
    let at = info.made_at;
    let day = DateTime::new(at.year() as u16).month(at.month() as u8).day(at.day() as u8);
    let made = day
        .hour(at.hour() as u8)
        .minute(at.minute() as u8)
        .second(at.second() as u8)
        .utc_offset_hour(0)
        .utc_offset_minute(0);
    let metadata = Metadata::new().title(info.title.to_owned()).creator("reportq".into()).creation_date(made);
    info.language.locale.iter().fold(metadata, |metadata, locale| metadata.language(locale.to_string()))
}

struct Painter<'a> {
    content: &'a Content,
    table: &'a Table<'a>,
    typesetter: &'a Typesetter<'a>,
    language: &'a Language,
    footnote: String,
    /// For each column, the row that was last wrapped and its lines, and then the same for its heading. Both recur
    /// from page to page.
    wrapped: Vec<Option<(usize, Vec<Line<'a>>)>>,
}

impl<'a> Painter<'a> {
    fn new(content: &'a Content, table: &'a Table<'a>, typesetter: &'a Typesetter<'a>, language: &'a Language) -> Self {
        let title =
            typesetter.wrap(&content.title, FOOTER.weight, 0.6 * table.arrangement.sheet.inner_width() / FOOTER.size);
        let title = language.isolated(&format!("{}{}", title[0].text, if title.len() > 1 { "…" } else { "" }));
        let footnote = language.sentence(format!("{title}  ·  {}", content.row_count));
        Self { content, table, typesetter, language, footnote, wrapped: vec![None; 2 * table.arrangement.widths.len()] }
    }

    /// A page is laid out from the left, and mirrored for a reader who starts at the right.
    fn span(&self, (left, right): (f32, f32)) -> (f32, f32) {
        let width = self.table.arrangement.sheet.width;
        if self.language.is_right_to_left { (width - right, width - left) } else { (left, right) }
    }

    /// Writes a line that starts or ends at `x`, as the reader sees starts and ends.
    fn line(&self, pen: &mut Pen<'_>, line: Line<'_>, (x, y): (f32, f32), anchor: Anchor, style: TextStyle) {
        let is_left = (anchor == Anchor::Start) != self.language.is_right_to_left;
        pen.text(line, (self.span((x, x)).0, y), if is_left { Anchor::Start } else { Anchor::End }, style);
    }

    fn page(&mut self, pen: &mut Pen<'_>, page: &Page<'_>, band: usize) {
        for (top, item) in page.items.iter().filter(|_| band == 0) {
            match item {
                Item::Text(line, style) => {
                    self.line(pen, *line, (MARGIN, top + ASCENT * style.size), Anchor::Start, *style)
                }
                Item::Chart { scene, scale } => {
                    pen.scene(scene, (self.span((MARGIN, MARGIN + chart::WIDTH * scale)).0, *top), *scale)
                }
            }
        }
        if let Some(top) = page.table_top {
            let columns = &self.table.arrangement.bands[band];
            let top = if band == 0 { top } else { MARGIN };
            self.header(pen, columns, top);
            self.body(pen, columns, &page.slices, top + self.table.header_height());
        }
    }

    fn footer(&self, pen: &mut Pen<'_>, page_number: &str) {
        let sheet = self.table.arrangement.sheet;
        self.line(pen, self.footnote.as_str().into(), (MARGIN, sheet.height - MARGIN + 6.0), Anchor::Start, FOOTER);
        self.line(pen, page_number.into(), (sheet.width - MARGIN, sheet.height - MARGIN + 6.0), Anchor::End, FOOTER);
        pen.flush();
    }

    fn edges(&self, columns: &[usize]) -> (f32, f32) {
        let arrangement = &self.table.arrangement;
        let width = arrangement.gutter + columns.iter().map(|column| arrangement.widths[*column]).sum::<f32>();
        self.span((MARGIN, MARGIN + width * arrangement.size))
    }

    fn header(&mut self, pen: &mut Pen<'_>, columns: &[usize], top: f32) {
        let (table, size) = (self.table, self.table.arrangement.size);
        pen.bars(self.edges(columns), [(top, table.header_height())], HEADER);
        let top = top + ROW_PADDING / 2.0 * size;
        self.row_number(pen, "#", top, WHITE);
        self.cells(pen, columns, (&table.header, 0), 0..table.header_lines, top, WHITE);
    }

    fn body(&mut self, pen: &mut Pen<'_>, columns: &[usize], slices: &[Slice], top: f32) {
        let (table, edges, mut bottom) = (self.table, self.edges(columns), top);
        let place = |slice: &Slice| {
            let place = (bottom, table.row_height(slice.lines.len()));
            bottom += place.1;
            place
        };
        let places: Vec<_> = slices.iter().map(place).collect();
        let is_totals = |slice: &Slice| slice.row >= self.content.data_rows;
        let stripes = slices.iter().zip(&places).filter(|(slice, _)| slice.row % 2 == 1 && !is_totals(slice));
        pen.bars(edges, stripes.map(|(_, place)| *place), STRIPE);
        match slices.iter().zip(&places).find(|(slice, _)| is_totals(slice)) {
            Some((_, (top, _))) => pen.bars(edges, [(*top, 0.9)], HEADER),
            None if !slices.is_empty() => pen.bars(edges, [(bottom, 0.5)], RULE),
            None => self.line(
                pen,
                self.content.row_count.as_str().into(),
                (MARGIN + PADDING * table.arrangement.size, top + 14.0),
                Anchor::Start,
                self.style(MUTED),
            ),
        }
        for (slice, (top, _)) in slices.iter().zip(places) {
            if table.arrangement.gutter > 0.0 && slice.row < self.content.data_rows {
                self.row_number(pen, &self.content.drawable(self.language.ordinal(slice.row + 1)), top, MUTED);
            }
            self.cells(pen, columns, table.locate(slice.row), slice.lines.clone(), top, INK);
        }
    }

    fn style(&self, color: Color) -> TextStyle {
        TextStyle { size: self.table.arrangement.size, weight: Weight::Regular, color }
    }

    fn baseline(&self, top: f32, line: usize) -> f32 {
        ((top + (ROW_PADDING / 2.0 + ASCENT + line as f32 * LEADING) * self.table.arrangement.size) * 100.0).round()
            / 100.0
    }

    fn row_number(&self, pen: &mut Pen<'_>, number: &str, top: f32, color: Color) {
        let arrangement = &self.table.arrangement;
        if arrangement.gutter > 0.0 {
            let x = MARGIN + (arrangement.gutter - PADDING) * arrangement.size;
            self.line(pen, number.into(), (x, self.baseline(top, 0)), Anchor::End, self.style(color));
        }
    }

    /// Cell by cell, so that the lines of a wrapped cell are copied and searched together.
    fn cells(
        &mut self,
        pen: &mut Pen<'_>,
        columns: &[usize],
        at: (&'a Measured<'a>, usize),
        lines: Range<usize>,
        top: f32,
        color: Color,
    ) {
        let ((measured, row), table) = (at, self.table);
        let (style, arrangement) = (TextStyle { weight: measured.weight, ..self.style(color) }, &table.arrangement);
        let mut left = MARGIN + arrangement.gutter * style.size;
        for column in columns.iter().copied() {
            let right = left + arrangement.widths[column] * style.size;
            let (start, end) = self.span((left + PADDING * style.size, right - PADDING * style.size));
            let (start, end) = ((start, Anchor::Start), (end, Anchor::End));
            let (x, anchor) = if table.aligns_right[column] { end } else { start };
            if !measured.fits(row, column, arrangement) {
                let shown: Vec<_> =
                    self.wrap(measured, row, column).iter().skip(lines.start).take(lines.len()).copied().collect();
                for (index, line) in shown.into_iter().enumerate() {
                    let (x, anchor) = if line.is_right_to_left() { end } else { (x, anchor) };
                    pen.text(line, (x, self.baseline(top, index)), anchor, style);
                }
            } else if lines.start == 0 {
                pen.text(measured.block.cell(row, column).into(), (x, self.baseline(top, 0)), anchor, style);
            }
            left = right;
        }
    }

    fn wrap(&mut self, measured: &'a Measured<'a>, row: usize, column: usize) -> &[Line<'a>] {
        let is_header = std::ptr::eq(measured, &self.table.header);
        let (slot, row_in_table) =
            (&mut self.wrapped[2 * column + usize::from(is_header)], measured.block.first_row + row);
        slot.take_if(|(wrapped_row, _)| *wrapped_row != row_in_table);
        let width = text_width(&self.table.arrangement, column);
        &slot
            .get_or_insert_with(|| {
                (row_in_table, self.typesetter.wrap(measured.block.cell(row, column), measured.weight, width))
            })
            .1
    }
}
