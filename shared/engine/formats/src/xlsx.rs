//! An Excel workbook (ECMA-376), streamed: pieces of sheet XML are written and deflated side by side.

mod cell;
mod package;
mod placement;
mod rows;
mod sheet;
mod styles;
#[cfg(test)]
mod tests;
mod text;
mod widths;
mod zip;

use std::{collections::BTreeSet, sync::Arc};

use flate2::Compression;
use futures::{StreamExt, TryStreamExt, stream};
use reportq_failure::ErrorCode;

use self::{
    placement::{Limits, Placer},
    rows::Grid,
    sheet::Sheets,
};
use crate::{
    WrittenFile,
    document::{Document, DocumentInfo, Section},
    error::{Result, WriteError},
    pipeline::{Piece, Pieces, Sink, in_parallel},
    view::{Summary, View},
};

const MAX_COLUMNS: usize = 16_384;
/// A sheet states its column widths before its rows, so about this many cells are read ahead.
const SAMPLE_CELLS: usize = 200_000;
const SAMPLE_BYTES: usize = 32 << 20;
/// Deflate takes most of the time of a long sheet.
const LONG_SHEET_COMPRESSION: Compression = Compression::fast();

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let (info, Section { view, pieces, .. }) = document.into_only_section()?;
    write_within(Limits::EXCEL, &info, view, pieces, out).await
}

async fn write_within(
    limits: Limits,
    info: &DocumentInfo,
    view: View,
    mut pieces: Pieces,
    out: &Sink,
) -> Result<WrittenFile> {
    if view.columns.len() > MAX_COLUMNS {
        let detail =
            format!("the result has {} columns, and a sheet holds {MAX_COLUMNS}; csv can hold it", view.columns.len());
        return Err(WriteError::refused(ErrorCode::ValueDoesNotFit, detail));
    }
    // A workbook has no charts, so nothing is gathered for them.
    let view = View { charts: Vec::new(), ..view };
    let (sample, is_whole) = read_ahead(&mut pieces).await?;
    let widths = widths::fit(&view, &sample, is_whole)?;
    let grid =
        Arc::new(Grid::new(view, &widths, if is_whole { Compression::default() } else { LONG_SHEET_COMPRESSION }));
    let all_rows = is_whole.then(|| sample.iter().map(|piece| piece.batch.num_rows() as u64).sum());
    let mut sheets = Sheets::new(info, &grid, &widths, all_rows, limits)?;
    let mut placer = Placer::new(limits);
    let pieces = stream::iter(sample).map(Ok).chain(pieces);
    let placed = pieces.map_ok(move |piece| stream::iter(placer.place(piece)).map(Ok)).try_flatten();
    let mut parts = in_parallel(placed, {
        let grid = grid.clone();
        move |placed| grid.write(&placed)
    });
    let (mut summary, mut as_text) = (Summary::empty(&grid.view), BTreeSet::new());
    while let Some(part) = parts.try_next().await? {
        sheets.append(part.sheet, part.summary.rows, part.xml)?;
        summary.merge(&grid.view, part.summary);
        as_text.extend(part.columns_as_text);
        sheets.send(out).await?;
    }
    sheets.finish(&summary.totals(&grid.view))?;
    sheets.send(out).await?;
    let warning = |index: usize| {
        format!(
            "column `{:.100}` has values that Excel would round or misread, so those are text; a `format` that shows fewer digits may keep them",
            grid.view.columns[index].name
        )
    };
    Ok(WrittenFile { warnings: as_text.into_iter().take(20).map(warning).collect() })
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
