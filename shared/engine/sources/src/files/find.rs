//! Finds the files that a `path` names.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use bytes::Bytes;
use futures::TryStreamExt;
use globset::{GlobBuilder, GlobMatcher};
use object_store::{GetOptions, GetResult, ObjectMeta, ObjectStore, ObjectStoreExt, local::LocalFileSystem};
use reportq_catalog::table::{FileFormat, FileSource};
use reportq_failure::ErrorCode;
use reportq_table::{Result, SourceError};

use super::{
    beside::{self, Role},
    store::{Place, failure, locate},
};

const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];

pub(super) struct File {
    /// As the definition would write it.
    pub name: String,
    pub meta: ObjectMeta,
    pub format: FileFormat,
    pub is_gzip: bool,
    pub is_local: bool,
    store: Arc<dyn ObjectStore>,
}

impl File {
    fn new(name: String, meta: ObjectMeta, place: &Place, source: &FileSource) -> Result<Self> {
        let (format, is_gzip) = FileFormat::of_name(&name);
        let format = source.format.or(format);
        let format = format.ok_or_else(|| {
            SourceError::data(format!(
                "the name of {name} does not tell its format; set `format` to csv, json, parquet or xlsx, or leave the file out with a glob"
            ))
        })?;
        Ok(Self { name, meta, format, is_gzip, is_local: place.is_local, store: place.store.clone() })
    }

    /// One CSV file on S3, by its address.
    pub async fn on_s3(address: &str, region: Option<&str>) -> Result<Self> {
        let Place { store, path, is_local } = locate("", address, region).await?;
        let meta = store.head(&path).await.map_err(|error| failure(address, &error))?;
        Ok(Self { name: address.to_owned(), meta, format: FileFormat::Csv, is_gzip: false, is_local, store })
    }

    /// Whether it was found through a symbolic link below the folder that was listed.
    pub fn is_behind_a_link(&self) -> bool {
        let listed = self.is_local.then(|| LocalFileSystem::new().path_to_filesystem(&self.meta.location).ok());
        listed.flatten().is_some_and(|listed| listed.canonicalize().is_ok_and(|real| real != listed))
    }

    /// Fails if the file is no longer the one that was listed, so a report never mixes two versions.
    pub async fn get(&self, range: Option<Range<u64>>) -> Result<GetResult> {
        let options =
            GetOptions { range: range.map(Into::into), if_match: self.meta.e_tag.clone(), ..GetOptions::default() };
        self.store.get_opts(&self.meta.location, options).await.map_err(|error| match error {
            // The next attempt lists the folder again.
            object_store::Error::NotFound { .. } => {
                SourceError::unavailable(format!("{} was removed while it was being read", self.name))
            }
            error => failure(&self.name, &error),
        })
    }

    pub async fn range(&self, range: Range<u64>) -> Result<Bytes> {
        let length = range.end - range.start;
        let bytes = self.get(Some(range)).await?.bytes().await.map_err(|error| failure(&self.name, &error))?;
        if bytes.len() as u64 != length {
            return Err(SourceError::unavailable(format!("{} stopped short while it was being read", self.name)));
        }
        Ok(bytes)
    }
}

/// At least one file, in the order of their names.
pub(super) async fn files(root: &str, source: &FileSource) -> Result<Vec<File>> {
    let path = &source.path;
    let path = if path.starts_with("s3://") { path.to_owned() } else { path.replace('\\', "/") };
    // Brackets are as often part of a name as of a glob, so the plain reading comes first.
    let plain = if path.contains(['*', '?']) { Ok(Vec::new()) } else { file_or_folder(root, &path, source).await };
    let is_absent = plain.as_ref().map_or_else(|error| error.code == ErrorCode::SourceMissing, Vec::is_empty);
    let files = match path.find(GLOB_MARKS) {
        Some(mark) if is_absent => {
            let (folder, pattern) = path.split_at(path[..mark].rfind('/').map_or(0, |slash| slash + 1));
            let place = locate(root, folder, source.region.as_deref()).await?;
            list(&place, folder, Some(glob(pattern)?), source).await?
        }
        _ => plain?,
    };
    if files.is_empty() {
        return Err(SourceError::missing(format!("`{path}` matches no file")));
    }
    Ok(files)
}

fn glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).case_insensitive(true).build();
    Ok(glob.map_err(|error| SourceError::missing(error.to_string()))?.compile_matcher())
}

async fn file_or_folder(root: &str, path: &str, source: &FileSource) -> Result<Vec<File>> {
    let place = locate(root, path, source.region.as_deref()).await?;
    if !path.ends_with('/') && !place.path.is_root() {
        match place.store.head(&place.path).await {
            Ok(meta) => return Ok(vec![File::new(path.to_owned(), meta, &place, source)?]),
            Err(object_store::Error::NotFound { .. }) => {}
            Err(error) => return Err(failure(path, &error)),
        }
    }
    list(&place, &format!("{}/", path.trim_end_matches('/')), None, source).await
}

async fn list(place: &Place, folder: &str, glob: Option<GlobMatcher>, source: &FileSource) -> Result<Vec<File>> {
    let mut found: Vec<_> =
        place.store.list(Some(&place.path)).try_collect().await.map_err(|error| failure(folder, &error))?;
    found.sort_by(|a, b| a.location.cmp(&b.location));
    let below =
        |meta: &ObjectMeta| meta.location.as_ref()[place.path.as_ref().len()..].trim_start_matches('/').to_owned();
    let logs: BTreeSet<_> = found.iter().filter_map(|meta| beside::table_with_log(&below(meta))).collect();
    let mut files = Vec::new();
    for meta in found {
        let below = below(&meta);
        let name = format!("{folder}{below}");
        let may_be_data = source.format.is_some() || FileFormat::of_name(&name).0.is_some();
        match beside::role(&below, meta.size) {
            _ if glob.as_ref().is_some_and(|glob| !glob.is_match(&below)) => continue,
            Role::Marker => continue,
            Role::SetAside if !may_be_data => continue,
            Role::SetAside if glob.is_none() && logs.is_empty() => return Err(beside::set_aside(&name)),
            Role::SetAside | Role::Data => {}
        }
        if let Some((root, kind)) = logs.iter().find(|(root, _)| below.starts_with(root)) {
            return Err(beside::has_log(&format!("{folder}{root}"), kind));
        }
        files.push(File::new(name, meta, place, source)?);
    }
    beside::refuse_part_of_logged_table(place, folder).await?;
    Ok(files)
}
