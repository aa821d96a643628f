//! Parts one table's rows among pages.

use std::{mem, sync::Arc};

use rayon::prelude::*;

use super::{Flow, Stretch};
use crate::{
    blocking::Context,
    error::Result,
    pdf::{
        block::Role,
        bookmarks::Bookmark,
        content::{BlockPlace, Content},
        table::{LEADING, Table},
    },
};

/// With more groups than this, a list of them helps nobody.
const MAX_BOOKMARKS: usize = 2_000;
const BLOCKS_AT_ONCE: usize = 8;
/// More than a line holds.
const MAX_REPEATED_CHARS: usize = 500;

struct Row {
    role: Role,
    lines: usize,
    /// The start of a heading's text.
    heading: Option<Arc<str>>,
}

pub struct RowFlow<'a> {
    content: &'a Content,
    table: &'a Table<'a>,
    index: usize,
    /// Those of the first block.
    first_rows: Vec<Row>,
    /// A row of data, which stays on one page with the headings above it and the totals below it.
    waiting: Vec<Row>,
    /// The headings of the groups that the next row is in.
    open: Vec<Arc<str>>,
    next_row: usize,
    bookmarks: Vec<Bookmark>,
}

impl<'a> RowFlow<'a> {
    pub fn new(content: &'a Content, table: &'a Table<'a>, index: usize) -> Result<Self> {
        let (first_rows, waiting, open, next_row, bookmarks) = Default::default();
        let flow = Self { content, table, index, first_rows, waiting, open, next_row, bookmarks };
        let first_rows = table.part.blocks.first().map(|place| flow.measure(place)).transpose()?.unwrap_or_default();
        Ok(Self { first_rows, ..flow })
    }

    fn measure(&self, place: &BlockPlace) -> Result<Vec<Row>> {
        let block = self.content.load(place)?;
        let row = |(row, lines): (usize, usize)| {
            let heading = || format!("{:.MAX_REPEATED_CHARS$}", block.cell(row, 0)).into();
            Row { role: block.roles[row], lines, heading: matches!(block.roles[row], Role::Heading(_)).then(heading) }
        };
        Ok(self.table.lines(&block).into_iter().enumerate().map(row).collect())
    }

    fn height(&self, rows: &[Row]) -> f32 {
        rows.iter().map(|row| self.table.row_height(row.role, row.lines)).sum()
    }

    /// A row moves to the next page whole, unless that would leave more than this of its page blank.
    fn most_blank(&self) -> f32 {
        self.table.arrangement.sheet.height / 5.0
    }

    /// The room that the table needs to start on a page.
    pub fn opening_height(&self) -> f32 {
        let (headings, rest) = self.first_rows.split_at(self.table.part.view.groups.len().min(self.first_rows.len()));
        let rows =
            self.height(&rest[..rest.len().min(3)]).clamp(self.table.row_height(Role::Total, 2), self.most_blank());
        self.table.header_height() + self.height(headings).min(2.0 * self.most_blank()) + rows
    }

    /// Returns the bookmarks of the outermost groups.
    pub fn place(mut self, context: &Context, flow: &mut Flow<'_>) -> Result<Vec<Bookmark>> {
        self.start_stretch(flow, 0);
        if self.first_rows.is_empty() {
            flow.y += self.table.row_height(Role::Total, 2);
        }
        mem::take(&mut self.first_rows).into_iter().try_for_each(|row| self.take(flow, row))?;
        for places in self.table.part.blocks.get(1..).unwrap_or_default().chunks(BLOCKS_AT_ONCE) {
            context.go_on()?;
            let blocks = places.par_iter().map(|place| self.measure(place)).collect::<Result<Vec<_>>>()?;
            blocks.into_iter().flatten().try_for_each(|row| self.take(flow, row))?;
        }
        self.place_waiting(flow)?;
        Ok(if self.bookmarks.len() > MAX_BOOKMARKS { Vec::new() } else { self.bookmarks })
    }

    fn start_stretch(&self, flow: &mut Flow<'_>, first_line: usize) {
        let (table, first_row, continued) = (self.index, self.next_row, self.open.clone());
        flow.page.stretches.push(Stretch { table, top: flow.y, continued, first_row, first_line, lines: Vec::new() });
        flow.page.leaves.end = flow.page.leaves.start + self.table.arrangement.bands.len();
        let headings = (0..self.open.len()).map(|level| self.table.row_height(Role::Heading(level), 1));
        flow.y += self.table.header_height() + headings.sum::<f32>();
    }

    fn take(&mut self, flow: &mut Flow<'_>, row: Row) -> Result<()> {
        let follows_heading = self.waiting.last().is_some_and(|last| matches!(last.role, Role::Heading(_)));
        if matches!(row.role, Role::Data(_) | Role::Heading(_)) && !follows_heading {
            self.place_waiting(flow)?;
        }
        self.waiting.push(row);
        Ok(())
    }

    fn place_waiting(&mut self, flow: &mut Flow<'_>) -> Result<()> {
        let mut rows = mem::take(&mut self.waiting);
        let Some(first) = rows.first() else { return Ok(()) };
        self.leave_groups(first.role);
        let (headings, rest) = rows.split_at(rows.iter().take_while(|row| row.heading.is_some()).count());
        let room = flow.room() - self.height(headings);
        let is_parted = room > self.most_blank() || lines_of(flow).is_empty();
        if self.height(rest) > room && !is_parted {
            flow.turn_page()?;
            self.start_stretch(flow, 0);
        }
        for row in rows.drain(..) {
            self.leave_groups(row.role);
            if let Some(text) =
                row.heading.as_ref().filter(|_| self.open.is_empty() && self.bookmarks.len() <= MAX_BOOKMARKS)
            {
                self.bookmarks.push(flow.bookmark(text));
            }
            self.put(flow, &row)?;
            self.open.extend(row.heading);
        }
        self.waiting = rows;
        Ok(())
    }

    /// Those that a row is not in.
    fn leave_groups(&mut self, role: Role) {
        match role {
            Role::Data(_) => {}
            Role::Heading(level) => self.open.truncate(level),
            Role::Subtotal(level) => self.open.truncate(level + 1),
            Role::Total => self.open.clear(),
        }
    }

    /// Starts the row here, and goes on to further pages with what does not fit.
    fn put(&mut self, flow: &mut Flow<'_>, row: &Row) -> Result<()> {
        let (table, mut done) = (self.table, 0);
        loop {
            let fitting = (flow.room() + 0.01 - table.row_height(row.role, 0)) / (LEADING * table.arrangement.size);
            // Every page takes a line at least, so that this ends.
            let lines = (fitting as usize).max(usize::from(lines_of(flow).is_empty())).min(row.lines - done);
            if lines > 0 {
                lines_of(flow).push(lines as u8);
                flow.y += table.row_height(row.role, lines);
                done += lines;
            }
            if done == row.lines {
                self.next_row += 1;
                return Ok(());
            }
            flow.turn_page()?;
            self.start_stretch(flow, done);
        }
    }
}

fn lines_of<'f>(flow: &'f mut Flow<'_>) -> &'f mut Vec<u8> {
    &mut flow.page.stretches.last_mut().expect("a table starts with a stretch").lines
}
