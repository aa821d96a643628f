//! Turns a definition's paths into places in a store.

use std::sync::Arc;

use bytes::Bytes;
use object_store::{ObjectStore, ObjectStoreExt, local::LocalFileSystem, path::Path};
use reportq_table::{Result, SourceError, in_full};

use crate::aws;

pub(super) struct Place {
    pub store: Arc<dyn ObjectStore>,
    pub path: Path,
    pub is_local: bool,
}

/// The store that holds a catalog's files, and the path in it at which they start.
pub async fn catalog_store(root: &str) -> Result<(Arc<dyn ObjectStore>, Path), SourceError> {
    locate(root, "", None).await.map(|place| (place.store, place.path))
}

pub(crate) async fn read_whole(root: &str, path: &str) -> Result<Bytes> {
    let place = locate(root, path, None).await?;
    let read = async { place.store.get(&place.path).await?.bytes().await };
    read.await.map_err(|error| failure(path, &error))
}

pub(super) async fn locate(root: &str, path: &str, region: Option<&str>) -> Result<Place> {
    let invalid =
        |error: object_store::path::Error| SourceError::missing(format!("`{path}` is not a usable path: {error}"));
    let on_s3 = async |address: &str, region| {
        let (bucket, key) = address.split_once('/').unwrap_or((address, ""));
        Ok(Place {
            path: Path::parse(key).map_err(invalid)?,
            store: aws::bucket(bucket, region).await?,
            is_local: false,
        })
    };
    if let Some(address) = path.strip_prefix("s3://") {
        return on_s3(address, region).await;
    }
    if let Some(address) = root.strip_prefix("s3://") {
        let inside = inside_catalog(path)?;
        return on_s3(&format!("{}/{inside}", address.trim_end_matches('/')), None).await;
    }
    let full = tokio::fs::canonicalize(std::path::Path::new(root).join(path))
        .await
        .map_err(|error| SourceError::missing(format!("cannot find `{path}` from the catalog's root: {error}")))?;
    Ok(Place {
        store: Arc::new(LocalFileSystem::new()),
        path: Path::from_absolute_path(full).map_err(invalid)?,
        is_local: true,
    })
}

pub(super) fn inside_catalog(path: &str) -> Result<String> {
    let outside = || {
        SourceError::missing(format!(
            "`{path}` is outside the catalog, so it cannot be published; move it in, or to S3"
        ))
    };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(outside)?),
            name => parts.push(name),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/")).ok_or_else(outside)
}

pub(super) fn failure(name: &str, error: &object_store::Error) -> SourceError {
    use object_store::Error::{NotFound, PermissionDenied, Precondition, Unauthenticated};
    let cause = in_full(error);
    // A failed listing carries S3's answer only as text.
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    match error {
        NotFound { .. } => SourceError::missing(format!("{name} does not exist")),
        Precondition { .. } => SourceError::unavailable(format!("{name} changed while it was being read")),
        _ if says(&["NoSuchBucket"]) => SourceError::missing(format!("the bucket of {name} does not exist")),
        _ if says(&["redirect", "AuthorizationHeaderMalformed"]) => {
            SourceError::refused(format!("{name} is in another region; name it in the table's `region`"))
        }
        _ if matches!(error, PermissionDenied { .. } | Unauthenticated { .. })
            || says(&["AccessDenied", "Permission denied"]) =>
        {
            SourceError::refused(format!("reading {name} is not allowed: {cause:.400}"))
        }
        _ => SourceError::unavailable(format!("cannot read {name}: {cause:.400}")),
    }
}
