//! Decides what goes on each page.

mod rows;

use std::{mem, ops::Range, sync::Arc};

use reportq_failure::ErrorCode;

use self::rows::RowFlow;
use super::{
    bookmarks::Bookmark,
    content::Content,
    paper::{MARGIN, Sheet},
    pen::TextStyle,
    shape::{Typesetter, Weight},
    table::Table,
    too_large,
    wrap::Line,
};
use crate::{
    DocumentInfo,
    blocking::Context,
    chart::{self, Scene},
    error::{Result, WriteError},
    theme::{INK, MUTED},
    value::grouped,
};

const TITLE: TextStyle = TextStyle { size: 18.0, weight: Weight::Bold, color: INK };
const SECTION_TITLE: TextStyle = TextStyle { size: 13.0, weight: Weight::Bold, color: INK };
const DESCRIPTION: TextStyle = TextStyle { size: 9.5, weight: Weight::Regular, color: INK };
const FACTS: TextStyle = TextStyle { size: 8.5, weight: Weight::Regular, color: MUTED };
pub const FOOTER: TextStyle = TextStyle { size: 7.5, weight: Weight::Regular, color: MUTED };
/// From one line of prose to the next, in ems.
pub const PROSE_LEADING: f32 = 1.5;
const GAP: f32 = 16.0;
const LOGO_BOX: (f32, f32) = (130.0, 36.0);
const MAX_LEAVES: usize = 250_000;

/// The whole document, ready to be drawn.
pub struct Layout<'a> {
    pub info: &'a DocumentInfo,
    pub content: &'a Content,
    pub tables: &'a [Table<'a>],
    pub typesetter: &'a Typesetter<'a>,
    pub pages: Vec<Page<'a>>,
    pub bookmarks: Vec<Bookmark>,
}

/// A table with several bands takes a leaf of the file for each, and is the last thing on its page.
pub struct Page<'a> {
    pub sheet: Sheet,
    pub leaves: Range<usize>,
    /// What stands outside the tables, each with its top.
    pub items: Vec<(f32, Item<'a>)>,
    pub stretches: Vec<Stretch>,
}

pub enum Item<'a> {
    Text(Line<'a>, TextStyle),
    Chart { scene: &'a Scene, scale: f32 },
    Logo { size: (f32, f32) },
    Rule,
}

/// What one page has of a table.
pub struct Stretch {
    pub table: usize,
    pub top: f32,
    /// The headings of the groups that began on an earlier page, from the outermost.
    pub continued: Vec<Arc<str>>,
    pub first_row: usize,
    /// Above zero where a very tall row began on an earlier page.
    pub first_line: usize,
    /// How many lines each of its rows has here.
    pub lines: Vec<u8>,
}

impl Stretch {
    pub fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.lines.len()
    }
}

struct Flow<'a> {
    layout: Layout<'a>,
    page: Page<'a>,
    y: f32,
    /// Where all but the footer must end.
    bottom: f32,
}

pub fn paginate<'a>(
    context: &Context,
    info: &'a DocumentInfo,
    content: &'a Content,
    tables: &'a [Table<'a>],
    typesetter: &'a Typesetter<'a>,
) -> Result<Layout<'a>> {
    let layout = Layout { info, content, tables, typesetter, pages: Vec::new(), bookmarks: Vec::new() };
    let sheet = tables[0].arrangement.sheet;
    let mut flow = Flow { page: Page::new(sheet, 0), y: MARGIN, bottom: layout.bottom(sheet), layout };
    flow.place_heading()?;
    for table in 0..tables.len() {
        flow.place_section(context, table)?;
    }
    flow.layout.pages.push(flow.page);
    Ok(flow.layout)
}

impl Page<'_> {
    fn new(sheet: Sheet, leaf: usize) -> Self {
        Self { sheet, leaves: leaf..leaf + 1, items: Vec::new(), stretches: Vec::new() }
    }
}

impl<'a> Layout<'a> {
    fn lines(&self, text: &'a str, style: TextStyle, width: f32) -> Vec<Line<'a>> {
        if text.is_empty() { Vec::new() } else { self.typesetter.wrap(text, style.weight, width / style.size) }
    }

    pub fn footer_lines(&self, sheet: Sheet) -> Vec<Line<'a>> {
        self.lines(&self.content.footer, FOOTER, sheet.inner_width())
    }

    fn bottom(&self, sheet: Sheet) -> f32 {
        sheet.bottom() - self.footer_lines(sheet).len() as f32 * PROSE_LEADING * FOOTER.size
    }

    pub fn leaf_count(&self) -> usize {
        self.pages.last().map_or(0, |last| last.leaves.end)
    }
}

impl<'a> Flow<'a> {
    fn room(&self) -> f32 {
        self.bottom - self.y
    }

    fn turn_page(&mut self) -> Result<()> {
        self.turn_to(self.page.sheet)
    }

    fn turn_to(&mut self, sheet: Sheet) -> Result<()> {
        if self.page.leaves.end >= MAX_LEAVES {
            return Err(too_large(&format!("{} pages", grouped(MAX_LEAVES as u64))));
        }
        if sheet != self.page.sheet {
            self.bottom = self.layout.bottom(sheet);
        }
        let next = Page::new(sheet, self.page.leaves.end);
        self.layout.pages.push(mem::replace(&mut self.page, next));
        self.y = MARGIN;
        Ok(())
    }

    /// Leaves a gap, or turns the page if what follows would not fit below one.
    fn make_room(&mut self, gap: f32, height: f32) -> Result<()> {
        match self.y > MARGIN {
            true if gap + height > self.room() => return self.turn_page(),
            true => self.y += gap,
            false => {}
        }
        Ok(())
    }

    fn place(&mut self, gap: f32, item: Item<'a>, height: f32) -> Result<()> {
        self.make_room(gap, height)?;
        self.page.items.push((self.y, item));
        self.y += height;
        Ok(())
    }

    fn place_lines(&mut self, lines: Vec<Line<'a>>, style: TextStyle) -> Result<()> {
        lines.into_iter().try_for_each(|line| self.place(0.0, Item::Text(line, style), PROSE_LEADING * style.size))
    }

    fn bookmark(&self, title: &str) -> Bookmark {
        let (leaf, height) = (self.page.leaves.start, self.page.sheet.height - self.y);
        Bookmark { title: format!("{:.200}", title.replace('\n', " ")), leaf, height, children: Vec::new() }
    }

    fn place_heading(&mut self) -> Result<()> {
        let Layout { info, content, .. } = self.layout;
        let logo = content.logo.as_ref().map(|logo| logo.fitted(LOGO_BOX));
        self.page.items.extend(logo.map(|size| (MARGIN, Item::Logo { size })));
        let width = self.page.sheet.inner_width() - logo.map_or(0.0, |(width, _)| width + GAP);
        let title = TextStyle { color: if info.brand.color.is_some() { info.theme.accent } else { INK }, ..TITLE };
        for (text, style) in [(&content.title, title), (&content.description, DESCRIPTION), (&content.facts, FACTS)] {
            self.place_lines(self.layout.lines(text, style, width), style)?;
        }
        self.y = self.y.max(MARGIN + logo.map_or(0.0, |(_, height)| height));
        if content.parts[0].title.is_some() { self.place(GAP / 2.0, Item::Rule, 0.0) } else { Ok(()) }
    }

    fn place_section(&mut self, context: &Context, index: usize) -> Result<()> {
        let table = &self.layout.tables[index];
        let (part, sheet) = (table.part, table.arrangement.sheet);
        if table.header_height() > sheet.height / 2.0 {
            let why = "a column's heading takes over half of the page; give it a shorter `label`";
            return Err(WriteError::refused(ErrorCode::ValueDoesNotFit, why));
        }
        if sheet != self.page.sheet || self.page.leaves.len() > 1 {
            self.turn_to(sheet)?;
        }
        let rows = RowFlow::new(self.layout.content, table, index)?;
        let most_height = self.bottom - MARGIN;
        let scale = |scene: &Scene| (sheet.inner_width() / chart::WIDTH).min(most_height / scene.height).min(1.01);
        let (mut gap, mut bookmark) = (GAP, None);
        if let Some(title) = &part.title {
            gap = GAP / 2.0;
            let first = part.charts.first().map_or(rows.opening_height(), |scene| scene.height * scale(scene));
            bookmark = Some(self.place_caption(title, &part.description, gap + first)?);
        }
        for scene in &part.charts {
            self.place(
                mem::replace(&mut gap, GAP),
                Item::Chart { scene, scale: scale(scene) },
                scene.height * scale(scene),
            )?;
        }
        self.make_room(gap, rows.opening_height())?;
        let groups = rows.place(context, self)?;
        match bookmark {
            Some(section) => self.layout.bookmarks.push(Bookmark { children: groups, ..section }),
            None => self.layout.bookmarks.extend(groups),
        }
        Ok(())
    }

    /// On the page of what follows it.
    fn place_caption(&mut self, title: &'a str, description: &'a str, following: f32) -> Result<Bookmark> {
        let styles = [
            TextStyle { color: self.layout.info.theme.accent, ..SECTION_TITLE },
            TextStyle { color: MUTED, ..DESCRIPTION },
        ];
        let width = self.page.sheet.inner_width();
        let texts = [(title, styles[0]), (description, styles[1])]
            .map(|(text, style)| (self.layout.lines(text, style, width), style));
        let height = texts.iter().map(|(lines, style)| lines.len() as f32 * PROSE_LEADING * style.size).sum::<f32>();
        let gap = if self.page.stretches.is_empty() { GAP } else { 1.5 * GAP };
        // The margin keeps a sum that rounds the other way from parting them.
        self.make_room(gap, height + following + 0.1)?;
        let bookmark = self.bookmark(title);
        texts.into_iter().try_for_each(|(lines, style)| self.place_lines(lines, style))?;
        Ok(bookmark)
    }
}
