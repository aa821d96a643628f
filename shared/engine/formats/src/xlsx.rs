//! An Excel workbook (ECMA-376), streamed: pieces of sheet XML are written and deflated side by side.

mod cell;
mod chart;
mod chart_data;
mod deflate;
mod drawing;
mod formula;
mod letterhead;
mod names;
mod package;
mod page;
mod placement;
mod rows;
mod sheet;
mod styles;
#[cfg(test)]
mod tests;
mod text;
mod widths;
mod workbook;

use std::{collections::BTreeSet, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream};
use reportq_failure::ErrorCode;

use self::{
    deflate::Packing,
    placement::{Limits, Placer},
    rows::Grid,
    sheet::Sheets,
    workbook::Workbook,
};
use crate::{
    WrittenFile,
    document::{Caption, Document, Section},
    error::{Result, WriteError},
    groups, picture,
    pipeline::{Piece, Pieces, Sink, in_parallel},
    view::{Summary, Table},
};

const MAX_WARNED_COLUMNS: usize = 20;
const MAX_COLUMNS: usize = 16_384;
/// A sheet states its column widths before its rows, so about this many cells are read ahead.
const SAMPLE_CELLS: usize = 200_000;
const SAMPLE_BYTES: usize = 32 << 20;

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    write_within(Limits::EXCEL, document, out).await
}

async fn write_within(limits: Limits, Document { info, sections, .. }: Document, out: &Sink) -> Result<WrittenFile> {
    let logo = picture::logo(&info.brand, &*info.assets).await?;
    let (mut book, mut warnings) = (Workbook::new(&info, logo, sections.len()), Vec::new());
    for Section { caption, table } in sections {
        warnings.extend(write_section(&mut book, limits, &caption, table.await?, out).await?);
    }
    book.finish();
    book.archive.send(out).await?;
    Ok(WrittenFile { warnings })
}

/// Gives its warnings.
async fn write_section(
    book: &mut Workbook<'_>,
    limits: Limits,
    caption: &Caption,
    Table { view, mut pieces, .. }: Table,
    out: &Sink,
) -> Result<Vec<String>> {
    let view = Arc::new(view.with_room_for_labels());
    if view.columns.len() > MAX_COLUMNS {
        let detail =
            format!("the result has {} columns, and a sheet holds {MAX_COLUMNS}; csv can hold it", view.columns.len());
        return Err(WriteError::refused(ErrorCode::ValueDoesNotFit, detail));
    }
    let (sample, is_whole) = read_ahead(&mut pieces).await?;
    let packing = if is_whole { Packing::Small } else { Packing::Quick };
    let grid = Arc::new(Grid::new(view.clone(), widths::fit(&view, &sample, is_whole)?, book.styles.clone(), packing));
    let all_rows = is_whole.then(|| sample.iter().map(|piece| piece.batch.num_rows() as u64).sum());
    let mut sheets = Sheets::new(book, caption, &grid, all_rows, limits)?;
    let mut placer = Placer::new(view.clone(), limits);
    let pieces = groups::group(&view, stream::iter(sample).map(Ok).chain(pieces).boxed());
    let placed = pieces.map_ok(move |piece| stream::iter(placer.place(piece)).map(Ok)).try_flatten();
    let mut parts = in_parallel(placed, {
        let grid = grid.clone();
        move |placed| grid.write(&placed)
    });
    let (mut summary, mut as_text) = (Summary::empty(&view), BTreeSet::new());
    while let Some(part) = parts.try_next().await? {
        sheets.append(part.sheet, part.last_row, part.xml)?;
        summary.merge(&view, part.summary);
        as_text.extend(part.columns_as_text);
        sheets.book.archive.send(out).await?;
    }
    let warning = |index: &usize| {
        format!(
            "column `{:.100}` has values that Excel would round or misread, so those are text; a `format` that shows fewer digits may keep them",
            view.columns[*index].name
        )
    };
    let mut warnings = as_text.iter().take(MAX_WARNED_COLUMNS).map(warning).collect();
    sheets.finish(&summary, &as_text, &mut warnings)?;
    Ok(warnings)
}

/// The first pieces, and whether they are all.
async fn read_ahead(pieces: &mut Pieces) -> Result<(Vec<Piece>, bool)> {
    let (mut sample, mut cells, mut bytes) = (Vec::new(), 0, 0);
    while cells < SAMPLE_CELLS && bytes < SAMPLE_BYTES {
        let Some(piece) = pieces.try_next().await? else { return Ok((sample, true)) };
        cells += piece.batch.num_rows() * piece.batch.num_columns();
        bytes += piece.batch.get_array_memory_size();
        sample.push(piece);
    }
    Ok((sample, false))
}
