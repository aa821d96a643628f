//! One stream of batches for several readers. It runs only as far as the furthest has read.

use std::{
    fs::File,
    io::{Seek, SeekFrom},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use datafusion::arrow::{
    array::{ArrayRef, AsArray, RecordBatch},
    error::ArrowError,
    ipc::{reader::StreamReader, writer::StreamWriter},
};
use futures::{
    FutureExt, StreamExt, TryStreamExt,
    future::{BoxFuture, Shared},
    stream,
};
use reportq_table::{Batches, Result, conform};
use tempfile::NamedTempFile;

const MAX_HELD_BYTES: usize = 8 << 20;

/// Whichever reader asks for it moves the work on, so none waits for a reader that has paused.
type Pending = Shared<BoxFuture<'static, Result<Option<Stored>>>>;

pub struct Rows {
    source: Arc<tokio::sync::Mutex<Source>>,
    /// Each batch that has been asked for.
    asked: Mutex<Vec<Pending>>,
}

struct Source {
    batches: Batches,
    bytes: usize,
    scratch: PathBuf,
    file: Option<NamedTempFile>,
}

#[derive(Clone)]
enum Stored {
    Held(RecordBatch),
    Written { path: PathBuf, start: u64 },
}

impl Rows {
    pub fn new(batches: Batches, scratch: PathBuf) -> Arc<Self> {
        let source = Source { batches, bytes: 0, scratch, file: None };
        Arc::new(Self { source: Arc::new(source.into()), asked: Mutex::default() })
    }

    pub fn batches(self: Arc<Self>) -> Batches {
        let next = move |index| {
            let rows = self.clone();
            async move { rows.batch(index).await?.map(|stored| Ok((stored.read()?, index + 1))).transpose() }
        };
        stream::try_unfold(0, next).boxed()
    }

    /// The one before it has come.
    fn batch(&self, index: usize) -> Pending {
        let mut asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        if index == asked.len() {
            let source = self.source.clone();
            asked.push(async move { source.lock().await.next().await }.boxed().shared());
        }
        asked[index].clone()
    }
}

impl Source {
    async fn next(&mut self) -> Result<Option<Stored>> {
        let Some(batch) = self.batches.try_next().await? else { return Ok(None) };
        // A few views of text may point into buffers of many megabytes.
        let compact =
            |column: &ArrayRef| column.as_string_view_opt().map_or(column.clone(), |views| Arc::new(views.gc()));
        let batch = conform::batch(&batch.schema(), batch.columns().iter().map(compact).collect(), batch.num_rows())?;
        self.bytes += batch.get_array_memory_size();
        Ok(Some(if self.bytes <= MAX_HELD_BYTES { Stored::Held(batch) } else { self.write(&batch)? }))
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<Stored, ArrowError> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(NamedTempFile::new_in(&self.scratch)?),
        };
        let stored = Stored::Written { path: file.path().to_owned(), start: file.stream_position()? };
        let mut writer = StreamWriter::try_new_buffered(file, &batch.schema())?;
        writer.write(batch)?;
        writer.finish()?;
        writer.flush()?;
        Ok(stored)
    }
}

impl Stored {
    fn read(self) -> Result<RecordBatch, ArrowError> {
        let (path, start) = match self {
            Self::Held(batch) => return Ok(batch),
            Self::Written { path, start } => (path, start),
        };
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        let cut_short = || Err(ArrowError::IpcError("a temporary file was cut short".into()));
        StreamReader::try_new_buffered(file, None)?.next().unwrap_or_else(cut_short)
    }
}
