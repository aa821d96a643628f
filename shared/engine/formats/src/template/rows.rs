//! A section's whole result, which a template may read in any order.

use std::{ops::Range, sync::Arc};

use futures::TryStreamExt;
use indexmap::IndexSet;
use reportq_catalog::distinct_names;
use reportq_failure::ErrorCode;

use crate::{
    document::{Caption, Section},
    error::{Result, WriteError},
    groups::{self, Group, GroupedPiece, Line},
    value::{Cells, Value, grouped, read_columns, text_of},
    view::{Summary, Tallies, View},
};

/// Over all the sections of a report.
pub struct Limits {
    pub rows: u64,
    pub values: u64,
    pub text_bytes: usize,
    /// What to do about a report that is larger.
    pub way_out: String,
}

#[derive(Default)]
pub struct Size {
    pub rows: u64,
    values: u64,
    text_bytes: usize,
}

pub struct SectionRows {
    pub caption: Caption,
    pub view: Arc<View>,
    /// What a template calls each column.
    pub names: IndexSet<String>,
    pub summary: Summary,
    pub groups: Vec<GroupRows>,
    /// Each with the number of its first row.
    pieces: Vec<(usize, Vec<Cells>)>,
}

pub struct GroupRows {
    pub group: Group,
    pub rows: Range<usize>,
    pub tallies: Vec<Tallies>,
    pub groups: Vec<GroupRows>,
}

/// How a template gets a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Typed,
    /// As text, in its column's format.
    Shown,
}

pub async fn gather(sections: Vec<Section>, limits: &Limits) -> Result<Vec<Arc<SectionRows>>> {
    let (mut size, mut gathered) = (Size::default(), Vec::new());
    for section in sections {
        gathered.push(SectionRows::gather(section, &mut size, limits).await?.into());
    }
    Ok(gathered)
}

impl SectionRows {
    pub fn empty(caption: Caption, view: View) -> Self {
        let names =
            distinct_names(view.columns.iter().map(|column| column.name.as_str()), str::to_owned).into_iter().collect();
        Self {
            caption,
            names,
            summary: Summary::empty(&view),
            view: view.into(),
            groups: Vec::new(),
            pieces: Vec::new(),
        }
    }

    pub async fn gather(Section { caption, table }: Section, size: &mut Size, limits: &Limits) -> Result<Self> {
        let table = table.await?;
        let (mut rows, mut open) = (Self::empty(caption, table.view), Vec::new());
        let mut pieces = groups::group(&rows.view, table.pieces);
        while let Some(piece) = pieces.try_next().await? {
            rows.add(piece, &mut open, size)?;
            size.check(limits)?;
        }
        Ok(rows)
    }

    /// `open` has the groups that have begun and not ended, from the outermost.
    fn add(
        &mut self,
        GroupedPiece { piece, rows, lines }: GroupedPiece,
        open: &mut Vec<GroupRows>,
        size: &mut Size,
    ) -> Result<()> {
        let (cells, first_row) = (read_columns(&piece.batch, self.view.zone)?, self.len());
        let mut next = first_row;
        for line in lines {
            match line {
                Line::Rows(rows) => next += rows.len(),
                Line::Heading(group) => {
                    open.push(GroupRows { group, rows: next..next, tallies: Vec::new(), groups: Vec::new() })
                }
                Line::Subtotals(_, tallies) => {
                    let begun = open.pop().expect("a group begins before it ends");
                    let ended = GroupRows { rows: begun.rows.start..next, tallies, ..begun };
                    open.last_mut().map_or(&mut self.groups, |outer| &mut outer.groups).push(ended);
                }
            }
        }
        let values = cells.iter().flat_map(|cells| rows.clone().map(|row| cells.get(row)));
        size.text_bytes += values
            .map(|value| if let Value::Text(text) | Value::Nested(text) = value { text.len() } else { 0 })
            .sum::<usize>();
        size.rows += rows.len() as u64;
        size.values += (rows.len() * self.names.len()) as u64;
        self.summary.merge(&self.view, Summary::of(&self.view, &cells, rows));
        self.pieces.push((first_row, cells));
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.summary.rows as usize
    }

    /// The columns that hold a row, and its place there.
    fn locate(&self, row: usize) -> (&[Cells], usize) {
        let (first_row, cells) = &self.pieces[self.pieces.partition_point(|(first_row, _)| *first_row <= row) - 1];
        (cells, row - first_row)
    }

    pub fn value(&self, row: usize, column: usize) -> Value<'_> {
        let (cells, row) = self.locate(row);
        cells[self.view.columns[column].place].get(row)
    }

    pub fn shown(&self, row: usize, column: usize) -> String {
        let (cells, row) = self.locate(row);
        text_of(|out| self.view.columns[column].show_cell(cells, row, out))
    }
}

impl Size {
    fn check(&self, limits: &Limits) -> Result<()> {
        let limit = match self {
            _ if self.rows > limits.rows => format!("{} rows", grouped(limits.rows)),
            _ if self.values > limits.values => format!("{} values", grouped(limits.values)),
            _ if self.text_bytes > limits.text_bytes => format!("{} MiB of text", limits.text_bytes >> 20),
            _ => return Ok(()),
        };
        Err(WriteError::refused(ErrorCode::TooLarge, format!("a template takes at most {limit}; {}", limits.way_out)))
    }
}
