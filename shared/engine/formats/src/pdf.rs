//! A long table as a PDF, with no template.

mod block;
mod columns;
mod content;
mod draw;
mod faces;
mod pages;
mod paper;
mod pen;
mod shape;
mod table;
mod wrap;

use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use reportq_failure::ErrorCode;

pub use self::faces::preferred_family;
use self::{block::Block, content::Content, shape::Typesetter, table::Table};
use crate::{
    WrittenFile,
    blocking::{self, Context},
    document::{Document, DocumentInfo, Section},
    error::{Result, WriteError},
    pipeline::{Piece, Pieces, Sink, in_parallel},
    value::{grouped, read_columns},
    view::{Summary, View},
};

/// Column widths and the page count depend on every row, so the rows are held in memory.
pub const MAX_ROWS: u64 = 500_000;
const MAX_TEXT_BYTES: usize = 192 << 20;
const PART_BYTES: usize = 1 << 20;

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let (info, Section { view, pieces, .. }) = document.into_only_section()?;
    let view = Arc::new(view);
    let (blocks, summary) = gather(&view, pieces).await?;
    let (file, warnings) =
        blocking::run(info.assets.clone(), move |context| lay_out(&context, &info, &view, blocks, &summary)).await?;
    send(file, out).await?;
    Ok(WrittenFile { warnings })
}

pub async fn send(file: Vec<u8>, out: &Sink) -> Result<()> {
    let mut file = Bytes::from(file);
    while !file.is_empty() {
        out.send(file.split_to(file.len().min(PART_BYTES))).await?;
    }
    Ok(())
}

async fn gather(view: &Arc<View>, pieces: Pieces) -> Result<(Vec<Block>, Summary)> {
    let (mut blocks, mut summary, mut bytes) = (Vec::new(), Summary::empty(view), 0);
    let mut parts = in_parallel(pieces, {
        let view = view.clone();
        move |piece| show_piece(&view, &piece)
    });
    while let Some((block, part)) = parts.try_next().await? {
        summary.merge(view, part);
        bytes += block.memory();
        if bytes > MAX_TEXT_BYTES {
            return Err(too_much_text());
        }
        blocks.push(block);
    }
    Ok((blocks, summary))
}

fn show_piece(view: &View, piece: &Piece) -> Result<(Block, Summary)> {
    let rows = piece.batch.num_rows();
    if piece.first_row + rows as u64 > MAX_ROWS {
        return Err(too_large(&format!("{} rows", grouped(MAX_ROWS))));
    }
    let columns = read_columns(&piece.batch, view.zone)?;
    let show = |row, index: usize, out: &mut Vec<u8>| view.columns[index].show_cell(&columns, index, row, out);
    let block = Block::new(piece.first_row as usize, rows, view.columns.len(), show)?;
    Ok((block, Summary::of(view, &columns, rows)))
}

fn too_much_text() -> WriteError {
    too_large(&format!("{} MiB of text", MAX_TEXT_BYTES >> 20))
}

fn too_large(limit: &str) -> WriteError {
    WriteError::refused(
        ErrorCode::TooLarge,
        format!("a PDF holds at most {limit}; ask for fewer rows, or for xlsx or csv, which have no limit"),
    )
}

fn lay_out(
    context: &Context,
    info: &DocumentInfo,
    view: &View,
    blocks: Vec<Block>,
    summary: &Summary,
) -> Result<(Vec<u8>, Vec<String>)> {
    let mut warnings = Vec::new();
    let mut content = Content::new(info, view, blocks, summary, &mut warnings)?;
    let faces = faces::choose(context, info, view, &mut content, &mut warnings)?;
    let typesetter = Typesetter::new(&faces)?;
    let table = Table::new(context, info, view, &content, &typesetter)?;
    let pages = pages::paginate(&content, &table, &typesetter)?;
    Ok((draw::document(context, info, &content, &table, &pages, &typesetter)?, warnings))
}
