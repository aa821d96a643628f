//! What lies beside the data in a folder.

use futures::StreamExt;
use object_store::path::Path;
use reportq_table::{Result, SourceError};

use super::store::Place;

/// The folder in which each of these formats lists the files that still count.
const LOGS: [(&str, &str); 3] = [("_delta_log", "a Delta Lake"), (".hoodie", "a Hudi"), (ICEBERG_LOG, "an Iceberg")];
const ICEBERG_LOG: &str = "metadata";
/// How many files of a folder called `metadata` are looked at for Iceberg's own.
const PEEKED_FILES: usize = 50;

/// The starts of the names that are hidden, or that export jobs and editors leave, in lower case.
const MARKER_STARTS: [&str; 11] = [
    "_success",
    "_started_",
    "_committed_",
    "_temporary",
    "_metadata",
    "_common_metadata",
    "_spark_metadata",
    "_symlink_format_manifest",
    "__macosx",
    ".",
    "~$",
];
const MARKER_ENDS: [&str; 6] = [".md", ".crc", ".metadata", "thumbs.db", "desktop.ini", "_$folder$"];

pub(super) enum Role {
    Data,
    /// Known not to be data.
    Marker,
    /// Its name starts with `_`, which some people and tools take to mean "ignore this".
    SetAside,
}

/// `path` starts below the folder that is read.
pub(super) fn role(path: &str, size: u64) -> Role {
    let path = path.to_lowercase();
    let name = path.rsplit('/').next().unwrap_or(&path);
    let is_marker = |part: &str| MARKER_STARTS.iter().any(|start| part.starts_with(start));
    // An empty object with no extension stands for a folder on S3.
    let is_known = path.split('/').any(is_marker)
        || name.split('.').next() == Some("readme")
        || MARKER_ENDS.iter().any(|end| name.ends_with(end))
        || (size == 0 && !name.contains('.'));
    match () {
        () if is_known => Role::Marker,
        () if path.split('/').any(|part| part.starts_with('_') && !part.contains('=')) => Role::SetAside,
        () => Role::Data,
    }
}

pub(super) fn set_aside(name: &str) -> SourceError {
    SourceError::data(format!(
        "{name} may be data, or may have been set aside; rename or remove it, or choose the files with a glob in `path`, such as `*.csv` to read it or `[!_]*` to leave it out"
    ))
}

/// If the file belongs to a table's log: the table's folder, and its format.
pub(super) fn table_with_log(path: &str) -> Option<(String, &'static str)> {
    let is_icebergs =
        path.ends_with(".metadata.json") || path.ends_with(".avro") || path.ends_with("version-hint.text");
    LOGS.into_iter().filter(|(log, _)| *log != ICEBERG_LOG || is_icebergs).find_map(|(log, kind)| {
        let at = format!("/{path}").find(&format!("/{log}/"))?;
        Some((path[..at].to_owned(), kind))
    })
}

pub(super) fn has_log(folder: &str, kind: &str) -> SourceError {
    SourceError::data(format!(
        "{folder} belongs to {kind} table, which keeps the files of removed and changed rows, so they would be counted; export the table to plain Parquet files, and read those"
    ))
}

/// A folder such as `sales/day=2026-01-31/` or `sales/data/` has its table's log above it. Where we may not look
/// there, it is taken to have none.
pub(super) async fn refuse_part_of_logged_table(place: &Place, folder: &str) -> Result<()> {
    let mut parts: Vec<_> = place.path.parts().collect();
    while parts.pop_if(|part| part.as_ref() == "data" || part.as_ref().contains('=')).is_some() {
        for (log, _) in LOGS {
            let log = Path::from_iter(parts.iter().cloned().chain([log.into()]));
            let files: Vec<_> = place.store.list(Some(&log)).take(PEEKED_FILES).collect().await;
            if let Some((_, kind)) = files.iter().flatten().find_map(|file| table_with_log(file.location.as_ref())) {
                return Err(has_log(folder, kind));
            }
        }
    }
    Ok(())
}
