use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use crate::{
    groups::{GroupedPiece, Line},
    pipeline::Piece,
    view::{Totals, View},
};

/// When a sheet is full.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Below the header.
    pub rows: u64,
    /// Of XML. Readers disagree on how a streamed ZIP entry past 4 GiB is marked, so no sheet gets that far.
    pub bytes: u64,
}

impl Limits {
    pub const EXCEL: Self = Self { rows: 1_048_575, bytes: 3 << 30 };
}

/// Lines with their place in the workbook. Rows are numbered as a sheet does it, with the header as 1.
pub struct Placed {
    pub grouped: GroupedPiece,
    /// Among the section's.
    pub sheet: usize,
    pub first_row: u64,
    /// For each of its subtotals, the first row of that group, unless the group began on an earlier sheet.
    pub group_starts: Vec<Option<u64>>,
    /// The XML of the sheet so far, which whoever writes these lines adds to.
    pub sheet_bytes: Arc<AtomicU64>,
}

pub struct Placer {
    view: Arc<View>,
    limits: Limits,
    sheet: usize,
    /// Below the header.
    rows: u64,
    bytes: Arc<AtomicU64>,
    /// Of the groups that are open.
    group_starts: Vec<Option<u64>>,
}

impl Placer {
    pub fn new(view: Arc<View>, limits: Limits) -> Self {
        Self { view, limits, sheet: 0, rows: 0, bytes: Arc::default(), group_starts: Vec::new() }
    }

    /// Splits the piece where a sheet ends.
    pub fn place(&mut self, GroupedPiece { piece, lines, .. }: GroupedPiece) -> Vec<Placed> {
        let mut all = Vec::new();
        for line in lines {
            match line {
                Line::Rows(mut rows) => {
                    while !rows.is_empty() {
                        let grouped = &mut self.with_room(1, &piece, &mut all).grouped;
                        let end = rows.end.min(rows.start + (self.limits.rows - self.rows) as usize);
                        grouped.rows = if grouped.rows.is_empty() { rows.start..end } else { grouped.rows.start..end };
                        grouped.lines.push(Line::Rows(rows.start..end));
                        (self.rows, rows.start) = (self.rows + (end - rows.start) as u64, end);
                    }
                }
                Line::Heading(ref group) => {
                    // The headings within it follow, and then a row of data.
                    let height = (self.view.groups.len() - group.level + 1) as u64;
                    self.with_room(height, &piece, &mut all).grouped.lines.push(line);
                    self.rows += 1;
                    self.group_starts.push(Some(self.rows + 2));
                }
                Line::Subtotals(_, ref tallies) => {
                    let height = Totals::codes(&self.view, tallies).len() as u64;
                    let placed = self.with_room(height, &piece, &mut all);
                    placed.grouped.lines.push(line);
                    placed.group_starts.push(self.group_starts.pop().flatten());
                    self.rows += height;
                }
            }
        }
        all
    }

    /// What so many more rows go into. It starts a sheet if this one cannot take them.
    fn with_room<'a>(&mut self, height: u64, piece: &Piece, all: &'a mut Vec<Placed>) -> &'a mut Placed {
        let is_full = self.rows + height > self.limits.rows || self.bytes.load(Ordering::Relaxed) > self.limits.bytes;
        if is_full && height > 0 {
            (self.sheet, self.rows, self.bytes) = (self.sheet + 1, 0, Arc::default());
            self.group_starts.fill(None);
        }
        if all.last().is_none_or(|placed| placed.sheet != self.sheet) {
            all.push(Placed {
                grouped: GroupedPiece { piece: piece.clone(), rows: 0..0, lines: Vec::new() },
                sheet: self.sheet,
                first_row: self.rows + 2,
                group_starts: Vec::new(),
                sheet_bytes: self.bytes.clone(),
            });
        }
        all.last_mut().expect("there is one now")
    }
}
