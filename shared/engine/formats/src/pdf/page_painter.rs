//! Draws what a leaf has outside its tables.

use super::{
    images::LOGO,
    pages::{FOOTER, Item, Layout, PROSE_LEADING, Page},
    paper::{MARGIN, Sheet},
    pen::{Pen, TextStyle},
    wrap::Line,
};
use crate::chart::{self, Anchor};

/// From the top of a line to its baseline, in ems.
pub const ASCENT: f32 = 1.0;

/// A page is laid out from the left, and mirrored for a reader who starts at the right.
#[derive(Clone, Copy)]
pub struct Direction {
    page_width: f32,
    is_right_to_left: bool,
}

impl Direction {
    pub fn new(layout: &Layout<'_>, sheet: Sheet) -> Self {
        Self { page_width: sheet.width, is_right_to_left: layout.info.language.is_right_to_left }
    }

    #[inline]
    pub fn span(self, (left, right): (f32, f32)) -> (f32, f32) {
        if self.is_right_to_left { (self.page_width - right, self.page_width - left) } else { (left, right) }
    }

    /// Writes a line that starts or ends at `x`, as the reader sees starts and ends.
    pub fn line(self, pen: &mut Pen<'_>, line: Line<'_>, (x, y): (f32, f32), anchor: Anchor, style: TextStyle) {
        let is_left = (anchor == Anchor::Start) != self.is_right_to_left;
        pen.text(line, (self.span((x, x)).0, y), if is_left { Anchor::Start } else { Anchor::End }, style);
    }
}

pub fn item(pen: &mut Pen<'_>, layout: &Layout<'_>, sheet: Sheet, (top, item): &(f32, Item<'_>)) {
    let (direction, right) = (Direction::new(layout, sheet), sheet.width - MARGIN);
    match item {
        Item::Text(line, style) => {
            direction.line(pen, *line, (MARGIN, top + ASCENT * style.size), Anchor::Start, *style)
        }
        Item::Chart { scene, scale } => {
            pen.scene(scene, (direction.span((MARGIN, MARGIN + chart::WIDTH * scale)).0, *top), *scale)
        }
        Item::Logo { size } => pen.picture(LOGO, (direction.span((right - size.0, right)).0, *top), *size),
        Item::Rule => pen.bars((MARGIN, right), [(*top, 1.2)], layout.info.theme.header),
    }
}

/// What is the same at the foot of many pages, which is worded again only when it changes.
#[derive(Default)]
pub struct Footer<'a> {
    /// The paper, and the section if the page has only one.
    worded_for: Option<(Sheet, Option<usize>)>,
    brand: Vec<Line<'a>>,
    footnote: String,
}

impl<'a> Footer<'a> {
    pub fn draw(&mut self, pen: &mut Pen<'_>, layout: &Layout<'a>, page: &Page<'_>, leaf: usize) {
        let section = match &page.stretches[..] {
            [only] => Some(only.table),
            _ => (layout.tables.len() == 1).then_some(0),
        };
        if self.worded_for.replace((page.sheet, section)) != Some((page.sheet, section)) {
            (self.brand, self.footnote) = (layout.footer_lines(page.sheet), footnote(layout, page.sheet, section));
        }
        let (direction, y) = (Direction::new(layout, page.sheet), page.sheet.height - MARGIN + 6.0);
        for (line, above) in self.brand.iter().zip((1..=self.brand.len()).rev()) {
            direction.line(pen, *line, (MARGIN, y - above as f32 * PROSE_LEADING * FOOTER.size), Anchor::Start, FOOTER);
        }
        let number = layout.content.drawable(layout.info.language.page_number(leaf + 1, layout.leaf_count()));
        direction.line(pen, self.footnote.as_str().into(), (MARGIN, y), Anchor::Start, FOOTER);
        direction.line(pen, number.as_str().into(), (page.sheet.width - MARGIN, y), Anchor::End, FOOTER);
    }
}

/// Such as `Month-end pack  ·  Detail  ·  1,250 rows`.
fn footnote(layout: &Layout<'_>, sheet: Sheet, section: Option<usize>) -> String {
    let (language, part) = (&layout.info.language, section.map(|index| layout.tables[index].part));
    let titles = Vec::from_iter([&layout.content.title].into_iter().chain(part.and_then(|part| part.title.as_ref())));
    let width = 0.6 * sheet.inner_width() / FOOTER.size / titles.len() as f32;
    let titles =
        titles.into_iter().map(|title| language.isolated(&layout.typesetter.shortened(title, FOOTER.weight, width)));
    language.sentence(Vec::from_iter(titles.chain(part.map(|part| part.row_count.clone()))).join("  ·  "))
}
