//! Writes Arrow batches as CSV, XLSX, PDF, HTML, JSON Lines or Parquet.

mod blocking;
mod chart;
mod check;
mod csv;
mod error;
mod fonts;
mod html;
mod jsonl;
mod parquet;
mod pdf;
mod pipeline;
mod template;
mod theme;
mod value;
mod view;
mod xlsx;

use std::{io, sync::Arc};

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use futures::{future::BoxFuture, stream::BoxStream};
use reportq_catalog::{Definition, Format, Params};
use tokio::sync::mpsc;

pub use crate::{
    check::check,
    error::WriteError,
    fonts::{fonts_to_publish, is_font},
    template::unread_parameters,
};
use crate::{
    error::Failure,
    pipeline::{Output, Pieces},
};

/// Everything about a report but its rows.
pub struct Job {
    pub format: Format,
    pub definition: Arc<Definition>,
    pub params: Params,
    pub timezone: Tz,
    pub made_at: DateTime<Utc>,
    pub assets: Arc<dyn Assets>,
}

/// The catalog's files, local or on S3. Paths are relative to its root.
#[async_trait]
pub trait Assets: Send + Sync {
    /// Every file under `folder`, at any depth; none if it is absent.
    async fn list(&self, folder: &str) -> io::Result<Vec<String>>;
    async fn read(&self, path: &str) -> io::Result<Bytes>;
}

#[derive(Debug, Default)]
pub struct Written {
    pub warnings: Vec<String>,
}

/// Sends the file to `out`, part by part. After an error, what was sent is not a whole file.
pub async fn write<E: Send + 'static>(
    job: Job,
    schema: SchemaRef,
    batches: BoxStream<'static, Result<RecordBatch, E>>,
    out: mpsc::Sender<Bytes>,
) -> Result<Written, WriteError<E>> {
    start(job, schema, pipeline::pieces(batches), Output(out)).await.map_err(Failure::typed)
}

/// The box has the writers compiled in this crate, which is optimised for speed, and not in the caller's.
fn start(job: Job, schema: SchemaRef, pieces: Pieces, out: Output) -> BoxFuture<'static, Result<Written, Failure>> {
    Box::pin(write_format(job, schema, pieces, out))
}

async fn write_format(job: Job, schema: SchemaRef, pieces: Pieces, out: Output) -> Result<Written, Failure> {
    match job.format {
        Format::Csv => csv::write(&job, &schema, pieces, &out).await,
        Format::Jsonl => jsonl::write(&job, &schema, pieces, &out).await,
        Format::Parquet => parquet::write(&job, &schema, pieces, &out).await,
        Format::Xlsx | Format::Html | Format::Pdf => write_for_people(job, schema, pieces, out).await,
    }
}

async fn write_for_people(job: Job, schema: SchemaRef, pieces: Pieces, out: Output) -> Result<Written, Failure> {
    let (view, pieces) = view::bind(&job, &schema, pieces)?;
    match job.format {
        Format::Xlsx => xlsx::write(&job, view, pieces, &out).await,
        Format::Html => html::write(&job, view, pieces, &out).await,
        _ if job.definition.template.is_some() => template::write(job, view, pieces, &out).await,
        _ => pdf::write(job, view, pieces, &out).await,
    }
}
