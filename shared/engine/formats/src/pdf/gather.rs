//! Turns the rows of every section into text, and puts it in a spool.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use futures::TryStreamExt;
use reportq_spool::Spool;

use super::{
    MAX_ROWS,
    block::{Builder, Role, tidy},
    content::{BlockPlace, Part},
    too_large,
};
use crate::{
    column::Column,
    document::Section,
    error::Result,
    groups::{self, GroupedPiece, Line},
    pipeline::in_parallel,
    theme::Look,
    value::{grouped, read_columns},
    view::{Summary, Totals, View},
};

const MAX_SPOOLED_BYTES: u64 = 2 << 30;
/// A short document then needs no file.
const HELD_BYTES: usize = 512 << 10;

struct Gatherer {
    spool: Spool,
    bytes: u64,
    data_rows: u64,
}

/// A block that is ready for the spool.
struct Packed {
    bytes: Bytes,
    rows: usize,
    chars: BTreeSet<char>,
}

pub async fn sections(sections: Vec<Section>, warnings: &mut Vec<String>) -> Result<(Vec<Part>, Spool)> {
    let (mut gatherer, mut parts) =
        (Gatherer { spool: Spool::holding(HELD_BYTES), bytes: 0, data_rows: 0 }, Vec::new());
    for section in sections {
        parts.push(gatherer.section(section, warnings).await?);
    }
    Ok((parts, gatherer.spool))
}

impl Gatherer {
    async fn section(&mut self, Section { caption, table }: Section, warnings: &mut Vec<String>) -> Result<Part> {
        let table = table.await?;
        let view = Arc::new(table.view.without_key_columns());
        let mut labels = Builder::new(1, view.columns.len(), false);
        labels.add_row(
            Role::Total,
            |column, out| out.extend(view.columns[column].label.bytes()),
            |_| Look::default(),
        )?;
        let (header, chars) = labels.finish();
        let mut part = Part {
            title: caption.title.as_deref().map(tidy),
            description: tidy(caption.description.as_deref().unwrap_or_default()),
            mention: caption.mention(),
            view: view.clone(),
            header,
            chars,
            charts: Vec::new(),
            blocks: Vec::new(),
            data_rows: 0,
            row_count: String::new(),
        };
        let mut summary = Summary::empty(&view);
        let mut shown = in_parallel(groups::group(&view, table.pieces), {
            let view = view.clone();
            move |piece| show_piece(&view, &piece)
        });
        while let Some((block, of_piece)) = shown.try_next().await? {
            self.data_rows += of_piece.rows;
            summary.merge(&view, of_piece);
            self.keep(block, &mut part)?;
        }
        if summary.rows > 0 {
            let mut totals = builder(&view, 1);
            add_totals(&mut totals, Role::Total, &summary.totals(&view))?;
            self.keep(pack(totals), &mut part)?;
        }
        Ok(Part {
            charts: summary.charts(&view, warnings),
            data_rows: summary.rows as usize,
            row_count: summary.row_count(&view),
            ..part
        })
    }

    fn keep(&mut self, Packed { bytes, rows, chars }: Packed, part: &mut Part) -> Result<()> {
        self.bytes += bytes.len() as u64;
        if self.data_rows > MAX_ROWS {
            return Err(too_large(&format!("{} rows", grouped(MAX_ROWS))));
        }
        if self.bytes > MAX_SPOOLED_BYTES {
            return Err(too_large(&format!("{} GiB of text", MAX_SPOOLED_BYTES >> 30)));
        }
        if rows > 0 {
            let first_row = part.blocks.last().map_or(0, |last| last.rows.end);
            part.blocks.push(BlockPlace { in_spool: self.spool.len(), rows: first_row..first_row + rows });
            part.chars.extend(chars);
            self.spool.push(bytes)?;
        }
        Ok(())
    }
}

fn builder(view: &View, rows: usize) -> Builder {
    Builder::new(rows, view.columns.len(), view.columns.iter().any(Column::has_looks))
}

fn pack(builder: Builder) -> Packed {
    let (block, chars) = builder.finish();
    Packed { bytes: block.to_bytes(), rows: block.roles.len(), chars }
}

fn show_piece(view: &View, GroupedPiece { piece, rows, lines }: &GroupedPiece) -> Result<(Packed, Summary)> {
    let (cells, mut block) = (read_columns(&piece.batch, view.zone)?, builder(view, rows.len()));
    for line in lines {
        match line {
            Line::Rows(rows) => rows.clone().try_for_each(|row| {
                let show = |column: usize, out: &mut Vec<u8>| view.columns[column].show_cell(&cells, row, out);
                block.add_row(Role::Data(piece.first_row as usize + row), show, |column| {
                    view.columns[column].look(&cells, row)
                })
            })?,
            Line::Heading(group) => {
                let show = |column, out: &mut Vec<u8>| {
                    if column == 0 {
                        out.extend(group.heading(view).bytes());
                    }
                };
                block.add_row(Role::Heading(group.level), show, |_| Look::default())?;
            }
            Line::Subtotals(group, tallies) => {
                add_totals(&mut block, Role::Subtotal(group.level), &group.totals(view, tallies))?
            }
        }
    }
    Ok((pack(block), Summary::of(view, &cells, rows.clone())))
}

fn add_totals(block: &mut Builder, role: Role, totals: &Totals<'_>) -> Result<()> {
    let mut rows = totals.rows.iter();
    rows.try_for_each(|row| {
        block.add_row(role, |column, out| out.extend(row.cell(column).bytes()), |column| row.look(column))
    })
}
