//! Writes a `Document` as CSV, XLSX, PDF, HTML, JSON Lines, Parquet or DOCX.

mod archive;
mod assets;
mod blocking;
mod chart;
mod check;
mod column;
mod csv;
mod data_files;
mod document;
mod error;
mod fonts;
mod groups;
mod heading;
mod html;
mod jsonl;
mod language;
mod markup;
mod parquet;
mod pdf;
mod picture;
mod pipeline;
mod pivot;
mod template;
mod theme;
mod value;
mod view;
mod xlsx;

use bytes::Bytes;
use futures::future::BoxFuture;
use reportq_catalog::Format;
use tokio::sync::mpsc;

pub use crate::{
    assets::Assets,
    check::{check, check_brand},
    document::{Document, DocumentInfo, Reader, Rows},
    error::WriteError,
    fonts::{fonts_to_publish, is_font},
    template::{named_pictures, unread_parameters},
};
use crate::{error::Result, pipeline::Sink};

#[derive(Debug, Default)]
pub struct WrittenFile {
    pub warnings: Vec<String>,
}

/// Sends the file to `out`, part by part. After an error, what was sent is not a whole file.
///
/// The box has the writers compiled in this crate, which is optimised for speed, and not in the caller's.
pub fn write(document: Document, out: mpsc::Sender<Bytes>) -> BoxFuture<'static, Result<WrittenFile>> {
    Box::pin(async move {
        let out = &Sink(out);
        match document.info.format {
            Format::Csv | Format::Jsonl | Format::Parquet => data_files::write(document, out).await,
            Format::Xlsx => xlsx::write(document, out).await,
            Format::Pdf if document.info.template.is_some() => template::pdf::write(document, out).await,
            Format::Pdf => pdf::write(document, out).await,
            Format::Docx => template::docx::write(document, out).await,
            Format::Html => html::write(document, out).await,
        }
    })
}
