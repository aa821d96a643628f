//! The formats for programs. Each holds one table, so several sections are a ZIP with a file for each.

use bytes::Bytes;
use flate2::Compression;
use futures::{TryStreamExt, stream};
use reportq_catalog::{Format, distinct_names, name_key, safe_file_name};
use tokio::sync::mpsc;

use crate::{
    Document, DocumentInfo, WrittenFile,
    archive::{Archive, Deflated},
    csv,
    error::Result,
    jsonl, parquet,
    pipeline::{Sink, in_parallel},
    view::Table,
};

pub async fn write(document: Document, out: &Sink) -> Result<WrittenFile> {
    let Document { info, mut sections, .. } = document;
    if sections.len() == 1 {
        write_table(&info, sections.remove(0).table.await?, out).await?;
        return Ok(WrittenFile::default());
    }
    // Most file systems take two letter cases for one name.
    let names: Vec<_> = sections.iter().map(|section| safe_file_name(&section.caption.name)).collect();
    let names = distinct_names(names.iter().map(String::as_str), name_key);
    let mut archive = Archive::dated(info.made_at.with_timezone(&info.timezone).naive_local());
    for (section, name) in sections.into_iter().zip(names) {
        archive.begin(&format!("{name}.{}", info.format));
        let (parts, to_pack) = mpsc::channel(1);
        let (table, info) = (section.table.await?, &info);
        let written = async move { write_table(info, table, &Sink(parts)).await };
        tokio::try_join!(written, pack(info.format, to_pack, &mut archive, out))?;
        archive.end();
    }
    archive.finish();
    archive.send(out).await?;
    Ok(WrittenFile::default())
}

async fn write_table(info: &DocumentInfo, table: Table, out: &Sink) -> Result<()> {
    match info.format {
        Format::Jsonl => jsonl::write(table, out).await,
        Format::Parquet => parquet::write(table, out).await,
        _ => csv::write(info, table, out).await,
    }
}

async fn pack(format: Format, mut parts: mpsc::Receiver<Bytes>, archive: &mut Archive, out: &Sink) -> Result<()> {
    // Parquet is packed already.
    let level = if format == Format::Parquet { Compression::none() } else { Compression::new(2) };
    let parts = stream::poll_fn(move |context| parts.poll_recv(context).map(|part| part.map(Ok)));
    let mut packed = in_parallel(parts, move |part: Bytes| Ok(Deflated::at(level, &part)));
    while let Some(part) = packed.try_next().await? {
        archive.append(part);
        archive.send(out).await?;
    }
    Ok(())
}
