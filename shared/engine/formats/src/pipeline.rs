//! Cuts the result into pieces and works on several at once, in order and in bounded memory.

use std::{num::NonZero, panic, thread};

use arrow::{
    array::{ArrayRef, AsArray, RecordBatch},
    datatypes::{DataType, Schema},
};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream, stream::BoxStream};
use reportq_failure::Failure;
use tokio::{sync::mpsc, task::JoinError};

use crate::error::{Result, WriteError};

/// A few milliseconds of work: long enough to be worth a task, and short enough to share the runtime's threads.
pub const PIECE_CELLS: usize = 1 << 16;
const PIECE_TEXT_BYTES: usize = 2 << 20;
const MAX_PIECES_AT_WORK: usize = 8;

#[derive(Clone)]
pub struct Piece {
    /// How many rows of the result come before this piece.
    pub first_row: u64,
    pub batch: RecordBatch,
}

pub type Pieces = BoxStream<'static, Result<Piece>>;

pub fn pieces(batches: BoxStream<'static, Result<RecordBatch, Failure>>) -> Pieces {
    let mut rows_before = 0;
    let cut = move |batch: RecordBatch| {
        let (first_row, rows) = (rows_before, batch.num_rows());
        rows_before += rows as u64;
        let text: usize = batch.columns().iter().map(text_bytes).sum();
        let count = (rows * batch.num_columns()).div_ceil(PIECE_CELLS).max(text.div_ceil(PIECE_TEXT_BYTES)).max(1);
        let step = rows.div_ceil(count).max(1);
        stream::iter((0..rows).step_by(step).map(move |start| {
            Ok(Piece { first_row: first_row + start as u64, batch: batch.slice(start, step.min(rows - start)) })
        }))
    };
    batches.map_err(WriteError).map_ok(cut).try_flatten().fuse().boxed()
}

/// Once written out. The array's own size would count buffers that it shares, and a repeated value only once.
fn text_bytes(array: &ArrayRef) -> usize {
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().offsets().lengths().sum(),
        DataType::LargeUtf8 => array.as_string::<i64>().offsets().lengths().sum(),
        DataType::Utf8View => array.as_string_view().lengths().map(|length| length as usize).sum(),
        DataType::Dictionary(..) => {
            let values = array.as_any_dictionary().values();
            text_bytes(values) / values.len().max(1) * array.len()
        }
        _ => 0,
    }
}

pub fn in_parallel<I: Send + 'static, T: Send + 'static>(
    inputs: impl Stream<Item = Result<I>> + Send + 'static,
    work: impl Fn(I) -> Result<T> + Clone + Send + 'static,
) -> BoxStream<'static, Result<T>> {
    let at_once = (2 * thread::available_parallelism().map_or(1, NonZero::get)).min(MAX_PIECES_AT_WORK);
    let start = move |input: Result<I>| {
        let work = work.clone();
        let task = tokio::spawn(async move { work(input?) });
        async move { joined(task.await) }
    };
    inputs.map(start).buffered(at_once).boxed()
}

pub fn joined<T>(outcome: Result<Result<T>, JoinError>) -> Result<T> {
    outcome.unwrap_or_else(|error| {
        error.try_into_panic().map_or(Err(WriteError::closed()), |cause| panic::resume_unwind(cause))
    })
}

#[derive(Clone)]
pub struct Sink(pub mpsc::Sender<Bytes>);

impl Sink {
    pub async fn send(&self, part: impl Into<Bytes>) -> Result<()> {
        let part = part.into();
        if part.is_empty() {
            return Ok(());
        }
        self.0.send(part).await.map_err(|_| WriteError::closed())
    }

    /// For a thread of its own.
    pub fn send_blocking(&self, part: Vec<u8>) -> Result<()> {
        if part.is_empty() {
            return Ok(());
        }
        self.0.blocking_send(part.into()).map_err(|_| WriteError::closed())
    }

    pub async fn send_all(&self, mut parts: BoxStream<'static, Result<Vec<u8>>>) -> Result<()> {
        while let Some(part) = parts.try_next().await? {
            self.send(part).await?;
        }
        Ok(())
    }
}

/// Writes each row with `write_row`, into a buffer that is sized from the first few.
pub fn write_rows(rows: usize, mut write_row: impl FnMut(usize, &mut Vec<u8>) -> Result<()>) -> Result<Vec<u8>> {
    const SAMPLE_ROWS: usize = 32;
    const MAX_GUESS_BYTES: usize = 8 << 20;
    let mut out = Vec::new();
    for row in 0..rows {
        if row == SAMPLE_ROWS {
            out.reserve((out.len() / SAMPLE_ROWS * rows * 9 / 8).min(MAX_GUESS_BYTES));
        }
        write_row(row, &mut out)?;
    }
    Ok(out)
}

/// The columns' names for a format that finds values by name: a second `id` becomes `id_2`.
pub fn distinct_names(schema: &Schema) -> Vec<String> {
    reportq_catalog::distinct_names(schema.fields().iter().map(|field| field.name().as_str()), str::to_owned)
}
