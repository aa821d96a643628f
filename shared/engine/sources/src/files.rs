//! Tables that are files, in the catalog or on S3.

mod beside;
mod find;
mod parquet;
mod store;
mod tenants;

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use datafusion::common::runtime::SpawnedTask;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use reportq_catalog::{
    access::Tenancy,
    first_among_templates,
    table::{FileFormat, FileSource},
};
use reportq_table::{OpenTable, Opening, Result, Run, SourceError};
use tokio_util::io::{StreamReader, SyncIoBridge};

use self::find::File;
pub use self::store::catalog_store;
pub(crate) use self::store::read_whole;
use crate::text::{self, Emit, Producer, Rules};

const LOCAL_BLOCK: u64 = 1 << 20;
const REMOTE_BLOCK: u64 = 4 << 20;
const BLOCKS_AHEAD: usize = 4;

/// The files of a local catalog that a table reads, by their paths from its root. Every tenant's are among them.
pub async fn files_to_publish(root: &str, source: &FileSource, tenancy: Option<&Tenancy>) -> Result<Vec<String>> {
    if source.path.starts_with("s3://") {
        return Ok(Vec::new());
    }
    let files = match tenancy {
        Some(tenancy) => tenants::files_of_all(root, source, tenancy).await?,
        None => find::files(root, source).await?,
    };
    files.iter().map(|file| store::inside_catalog(&file.name)).collect()
}

/// Refuses a file that could also be read in another way, past its table's access rule.
fn check_no_rule_is_bypassed(run: &Run, files: &[File]) -> Result<()> {
    if let Some(linked) = files.iter().find(|file| file.is_behind_a_link()) {
        return Err(SourceError::data(format!(
            "{} is reached through a symbolic link, so it may be a file that has another access rule. Put the link, or \
             the place that it leads to, in `path` before any glob, or use copies or hard links",
            linked.name
        )));
    }
    if (run.definition.access_file().is_some() || run.definition.has_template())
        && let Some(name) = first_among_templates(files.iter().map(|file| file.name.as_str()), &run.root)
    {
        return Err(SourceError::data(format!(
            "{name} is under templates/, where a template can read it whole, past any access rule. Move it"
        )));
    }
    Ok(())
}

pub(crate) async fn open(opening: Opening<'_>, source: &FileSource) -> Result<OpenTable> {
    let files = match &opening.table.tenancy {
        Some(tenancy) => tenants::files_of_one(&opening.run.root, source, tenancy).await?,
        None => find::files(&opening.run.root, source).await?,
    };
    if opening.run.definition.is_restricted() {
        check_no_rule_is_bypassed(opening.run, &files)?;
    }
    if files.iter().all(|file| file.meta.size == 0) {
        return Err(SourceError::data(format!(
            "{} is empty, as a failed export leaves a file; one with no rows has a header, or `[]`",
            files[0].name
        )));
    }
    let is_parquet = |file: &&File| file.format == FileFormat::Parquet;
    match (files.iter().find(is_parquet), files.iter().find(|file| !is_parquet(file))) {
        (Some(one), Some(other)) => Err(SourceError::data(format!(
            "{} is Parquet and {} is not; choose one kind with a glob in `path`",
            one.name, other.name
        ))),
        (Some(_), None) => parquet::open(opening, files).await,
        (None, _) => {
            let (source, memory_budget) = (source.clone(), opening.run.memory_budget);
            text::open(opening, Arc::new(TextFiles { files: files.into(), source, memory_budget })).await
        }
    }
}

struct TextFiles {
    files: Arc<[File]>,
    source: FileSource,
    memory_budget: usize,
}

impl Producer for TextFiles {
    fn produce(&self, rules: &Arc<Rules>, emit: &mut Emit) -> Result<()> {
        let mut all = self.bytes();
        for file in self.files.iter() {
            let mut stored = (&mut all).take(file.meta.size);
            if file.is_gzip {
                self.read(file, &mut flate2::read::MultiGzDecoder::new(&mut stored), rules, emit)?;
            } else {
                self.read(file, &mut stored, rules, emit)?;
            }
            io::copy(&mut stored, &mut io::sink()).map_err(|error| text::unreadable(&file.name, &error))?;
        }
        Ok(())
    }
}

impl TextFiles {
    fn read(&self, file: &File, bytes: &mut dyn Read, rules: &Arc<Rules>, emit: &mut Emit) -> Result<()> {
        let input = text::Input { name: &file.name, source: &self.source, rules, bytes };
        match file.format {
            FileFormat::Json => text::json::read(input, emit),
            FileFormat::Xlsx => text::xlsx::read(input, self.memory_budget, emit),
            _ => text::csv::read(input, emit),
        }
    }

    fn bytes(&self) -> impl Read + use<> {
        SyncIoBridge::new(StreamReader::new(in_ranges(self.files.clone()).map_err(io::Error::other)))
    }
}

pub(crate) async fn read_in_ranges(address: &str, region: Option<&str>) -> Result<BoxStream<'static, Result<Bytes>>> {
    Ok(in_ranges([File::on_s3(address, region).await?].into()))
}

/// Every file's bytes, end to end. Ranged requests overlap, and none is left open while a slow writer catches up.
fn in_ranges(files: Arc<[File]>) -> BoxStream<'static, Result<Bytes>> {
    let blocks = (0..files.len()).flat_map(move |at| {
        let (files, size) = (files.clone(), files[at].meta.size);
        let step = if files[at].is_local { LOCAL_BLOCK } else { REMOTE_BLOCK };
        (0..size).step_by(step as usize).map(move |start| (files.clone(), at, start..size.min(start + step)))
    });
    stream::iter(blocks)
        .map(|(files, at, range)| SpawnedTask::spawn(async move { files[at].range(range).await }))
        .buffered(BLOCKS_AHEAD)
        .map(|block| block?)
        .boxed()
}
