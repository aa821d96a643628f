//! Decides what goes on each page.

use std::ops::Range;

use reportq_failure::ErrorCode;

use super::{
    content::Content,
    paper::{MARGIN, Sheet},
    pen::TextStyle,
    shape::{Typesetter, Weight},
    table::{LEADING, Table},
    wrap::Line,
};
use crate::{
    chart::{self, Scene},
    error::{Result, WriteError},
    theme::{INK, MUTED},
};

const TITLE: TextStyle = TextStyle { size: 18.0, weight: Weight::Bold, color: INK };
const DESCRIPTION: TextStyle = TextStyle { size: 9.5, weight: Weight::Regular, color: INK };
const FACTS: TextStyle = TextStyle { size: 8.5, weight: Weight::Regular, color: MUTED };
const GAP: f32 = 16.0;

/// With several bands, its rows take one page of the file for each.
#[derive(Default)]
pub struct Page<'a> {
    /// What stands above the table, each with its top.
    pub items: Vec<(f32, Item<'a>)>,
    pub table_top: Option<f32>,
    pub slices: Vec<Slice>,
}

pub enum Item<'a> {
    Text(Line<'a>, TextStyle),
    Chart { scene: &'a Scene, scale: f32 },
}

/// Some lines of a row: all of them, unless it is very tall.
pub struct Slice {
    pub row: usize,
    pub lines: Range<usize>,
}

struct Flow<'a> {
    sheet: Sheet,
    full: Vec<Page<'a>>,
    page: Page<'a>,
    y: f32,
}

pub fn paginate<'a>(content: &'a Content, table: &Table<'_>, typesetter: &Typesetter<'_>) -> Result<Vec<Page<'a>>> {
    let sheet = table.arrangement.sheet;
    if table.header_height() > sheet.height / 2.0 {
        return Err(WriteError::refused(
            ErrorCode::ValueDoesNotFit,
            "a column's heading takes over half of the page; give it a shorter `label`",
        ));
    }
    let mut flow = Flow { sheet, full: Vec::new(), page: Page::default(), y: MARGIN };
    for (text, style) in [(&content.title, TITLE), (&content.description, DESCRIPTION), (&content.facts, FACTS)] {
        for line in typesetter
            .wrap(text, style.weight, sheet.inner_width() / style.size)
            .into_iter()
            .filter(|_| !text.is_empty())
        {
            flow.place(Item::Text(line, style), 1.5 * style.size);
        }
    }
    for scene in &content.charts {
        let scale = (sheet.inner_width() / chart::WIDTH).min((sheet.bottom() - MARGIN) / scene.height).min(1.01);
        flow.y += GAP;
        flow.place(Item::Chart { scene, scale }, scene.height * scale);
    }
    flow.y += GAP;
    flow.place_table(table);
    flow.turn_page();
    Ok(flow.full)
}

impl<'a> Flow<'a> {
    fn room(&self) -> f32 {
        self.sheet.bottom() - self.y
    }

    fn turn_page(&mut self) {
        self.full.push(std::mem::take(&mut self.page));
        self.y = MARGIN;
    }

    fn place(&mut self, item: Item<'a>, height: f32) {
        if height > self.room() {
            self.turn_page();
        }
        self.page.items.push((self.y, item));
        self.y += height;
    }

    fn place_header(&mut self, table: &Table<'_>) {
        self.page.table_top = Some(self.y);
        self.y += table.header_height();
    }

    /// A row moves to the next page whole, unless that would leave much of this one blank.
    fn place_table(&mut self, table: &Table<'_>) {
        let most_blank = self.sheet.height / 5.0;
        let first_rows = table.lines.iter().take(3).map(|lines| table.row_height(*lines as usize)).sum::<f32>();
        if self.room() < table.header_height() + first_rows.clamp(table.row_height(2), most_blank) {
            self.turn_page();
        }
        self.place_header(table);
        for (row, lines) in table.lines.iter().enumerate() {
            let mut rest = 0..*lines as usize;
            while table.row_height(rest.len()) > self.room() {
                if self.room() > most_blank {
                    let fitting = ((self.room() - table.row_height(0)) / (LEADING * table.arrangement.size)) as usize;
                    let end = rest.start + fitting.min(rest.len() - 1);
                    self.page.slices.push(Slice { row, lines: rest.start..end });
                    rest.start = end;
                }
                self.turn_page();
                self.place_header(table);
            }
            self.y += table.row_height(rest.len());
            self.page.slices.push(Slice { row, lines: rest });
        }
    }
}
