//! A designed PDF, laid out by a Typst template that gets the result as data.

mod compiler;
mod diagnostics;
mod inputs;
mod parameters;
mod trial;
mod world;

use futures::TryStreamExt;
use reportq_failure::ErrorCode;

use self::compiler::Compiler;
pub use self::{
    parameters::unread_parameters,
    trial::{sample_params, try_out},
};
use crate::{
    WrittenFile, blocking,
    document::{Document, Section},
    error::{Result, WriteError},
    pdf,
    pipeline::Sink,
    value::{Cells, Value, grouped, read_columns},
    view::{Summary, View},
};

/// Typst takes some 15 KB of memory for each cell of a table.
const MAX_ROWS: u64 = 5_000;
const MAX_VALUES: u64 = 100_000;
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The whole result.
struct WholeResult {
    pieces: Vec<(Vec<Cells>, usize)>,
    summary: Summary,
    text_bytes: usize,
}

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let (info, Section { view, mut pieces, .. }) = document.into_only_section()?;
    let mut rows = WholeResult::new(&view);
    while let Some(piece) = pieces.try_next().await? {
        rows.add(&view, &piece.batch)?;
    }
    let (file, warnings) = blocking::run(info.assets.clone(), move |context| {
        let mut compiler = Compiler::new(context, &info, &view, &rows)?;
        let file = compiler.compile()?.map_err(diagnostics::refusal)?;
        Ok((file, std::mem::take(&mut compiler.warnings)))
    })
    .await?;
    pdf::send(file, out).await?;
    Ok(WrittenFile { warnings })
}

impl WholeResult {
    fn new(view: &View) -> Self {
        Self { pieces: Vec::new(), summary: Summary::empty(view), text_bytes: 0 }
    }

    fn add(&mut self, view: &View, batch: &arrow::array::RecordBatch) -> Result<()> {
        let (columns, count) = (read_columns(batch, view.zone)?, batch.num_rows());
        self.summary.merge(view, Summary::of(view, &columns, count));
        let values = columns.iter().flat_map(|cells| (0..count).map(|row| cells.get(row)));
        self.text_bytes += values
            .map(|value| if let Value::Text(text) | Value::Nested(text) = value { text.len() } else { 0 })
            .sum::<usize>();
        self.pieces.push((columns, count));
        let limit = match self.summary.rows {
            rows if rows > MAX_ROWS => format!("{} rows", grouped(MAX_ROWS)),
            rows if rows * view.columns.len() as u64 > MAX_VALUES => format!("{} values", grouped(MAX_VALUES)),
            _ if self.text_bytes > MAX_TEXT_BYTES => format!("{} MiB of text", MAX_TEXT_BYTES >> 20),
            _ => return Ok(()),
        };
        let way_out = format!("without `template`, the PDF is a plain table of up to {} rows", grouped(pdf::MAX_ROWS));
        Err(WriteError::refused(ErrorCode::TooLarge, format!("a template takes at most {limit}; {way_out}")))
    }

    /// Each row, as the columns that hold it and its place there.
    fn iter(&self) -> impl Iterator<Item = (&[Cells], usize)> {
        self.pieces.iter().flat_map(|(columns, count)| (0..*count).map(|row| (&columns[..], row)))
    }
}
