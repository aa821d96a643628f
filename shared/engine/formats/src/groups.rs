//! Puts headings and subtotals among rows that come in the order of their keys.

use std::{mem, ops::Range, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use reportq_catalog::Word;

use crate::{
    column::Column,
    error::Result,
    pipeline::{Piece, Pieces},
    value::{Cells, Value, read_columns},
    view::{Tallies, Totals, View},
};

/// A piece, as the lines of a table. A table with no groups has only its rows.
pub struct GroupedPiece {
    pub piece: Piece,
    /// The piece's rows that the lines hold.
    pub rows: Range<usize>,
    pub lines: Vec<Line>,
}

pub enum Line {
    Rows(Range<usize>),
    Heading(Group),
    /// Ends a group. It takes no room if no column has a total.
    Subtotals(Group, Vec<Tallies>),
}

#[derive(Clone)]
pub struct Group {
    /// The outermost is 0.
    pub level: usize,
    /// As shown.
    pub key: Arc<str>,
}

impl Group {
    /// Such as `Region: North`.
    pub fn heading(&self, view: &View) -> String {
        let (label, language) = (&view.groups[self.level].column.label, &view.language);
        language.sentence(format!("{}: {}", language.isolated(label), language.isolated(&self.key)))
    }

    pub fn totals<'a>(&'a self, view: &'a View, tallies: &'a [Tallies]) -> Totals<'a> {
        Totals::new(view, tallies, Some(&self.key))
    }
}

/// Tells a null from empty text, as both would show nothing.
pub fn show_key(column: &Column, cells: &[Cells], row: usize) -> String {
    match cells[column.place].get(row) {
        Value::Null => column.language.phrase(Word::Blank).to_owned(),
        Value::Text(blank) if blank.trim().is_empty() => format!("\"{blank}\""),
        _ => column.label_of(cells, row),
    }
}

/// The first of the `keys` at which two rows differ.
#[inline]
pub fn first_difference(keys: &[usize], (a, row_a): (&[Cells], usize), (b, row_b): (&[Cells], usize)) -> Option<usize> {
    keys.iter().position(|place| !a[*place].get(row_a).is_same(b[*place].get(row_b)))
}

pub fn group(view: &Arc<View>, pieces: Pieces) -> BoxStream<'static, Result<GroupedPiece>> {
    if view.groups.is_empty() {
        let whole = |piece: Piece| {
            let rows = 0..piece.batch.num_rows();
            GroupedPiece { piece, lines: vec![Line::Rows(rows.clone())], rows }
        };
        return pieces.map_ok(whole).boxed();
    }
    let next = async |(mut grouper, mut pieces): (Grouper, Pieces)| {
        let grouped = match pieces.try_next().await? {
            Some(piece) => Some(grouper.take(piece)?),
            None => grouper.finish(),
        };
        Ok(grouped.map(|grouped| (grouped, (grouper, pieces))))
    };
    stream::try_unfold((Grouper::new(view.clone()), pieces), next).boxed()
}

struct Grouper {
    view: Arc<View>,
    identities: Vec<usize>,
    /// From the outermost. Each has the tallies of the groups within it that have ended.
    open: Vec<(Group, Vec<Tallies>)>,
    last: Option<(Piece, Vec<Cells>)>,
}

impl Grouper {
    fn new(view: Arc<View>) -> Self {
        Self { identities: view.groups.iter().map(|key| key.identity).collect(), view, open: Vec::new(), last: None }
    }

    fn take(&mut self, piece: Piece) -> Result<GroupedPiece> {
        let (cells, count) = (read_columns(&piece.batch, self.view.zone)?, piece.batch.num_rows());
        let (last, mut lines, mut start) = (self.last.take(), Vec::new(), 0);
        for row in 0..count {
            let above = match (row, &last) {
                (0, None) => None,
                (0, Some((piece, cells))) => Some((&cells[..], piece.batch.num_rows() - 1)),
                _ => Some((&cells[..], row - 1)),
            };
            let level = above.map_or(Some(0), |above| first_difference(&self.identities, above, (&cells, row)));
            let Some(level) = level else { continue };
            self.add_rows(&cells, mem::replace(&mut start, row)..row, &mut lines);
            self.close(level, &mut lines);
            for (level, key) in self.view.groups.iter().enumerate().skip(level) {
                let group = Group { level, key: show_key(&key.column, &cells, row).into() };
                lines.push(Line::Heading(group.clone()));
                self.open.push((group, vec![Tallies::default(); self.view.columns.len()]));
            }
        }
        self.add_rows(&cells, start..count, &mut lines);
        self.last = Some((piece.clone(), cells));
        Ok(GroupedPiece { piece, rows: 0..count, lines })
    }

    fn add_rows(&mut self, cells: &[Cells], rows: Range<usize>, lines: &mut Vec<Line>) {
        let Some((_, tallies)) = self.open.last_mut().filter(|_| !rows.is_empty()) else { return };
        for (tallies, column) in tallies.iter_mut().zip(&self.view.columns) {
            match Tallies::of(column, cells, rows.clone()) {
                first if tallies.0.is_empty() => *tallies = first,
                later => tallies.merge(column, &later),
            }
        }
        lines.push(Line::Rows(rows));
    }

    /// Ends the groups at `level` and within it.
    fn close(&mut self, level: usize, lines: &mut Vec<Line>) {
        while let Some((group, tallies)) = self.open.pop_if(|(group, _)| group.level >= level) {
            if let Some((_, outer)) = self.open.last_mut() {
                let columns = outer.iter_mut().zip(&tallies).zip(&self.view.columns);
                columns.for_each(|((outer, inner), column)| outer.merge(column, inner));
            }
            lines.push(Line::Subtotals(group, tallies));
        }
    }

    fn finish(&mut self) -> Option<GroupedPiece> {
        let ((piece, _), mut lines) = (self.last.take()?, Vec::new());
        self.close(0, &mut lines);
        Some(GroupedPiece { piece, rows: 0..0, lines })
    }
}
