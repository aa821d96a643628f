//! Published catalogs: one folder for each version, never changed, and one small object that names the current one.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use aws_sdk_s3::Client;
use bytes::BytesMut;
use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use reportq_catalog::{Catalog, FileEntry, Manifest};
use reportq_failure::Unavailable;
use reportq_reports::{CatalogCache, Catalogs, Files, Upload};
use reportq_world::{RealWorld, World};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;

use crate::S3Files;

const CURRENT: &str = "catalog/current.json";
const FILES_AT_ONCE: usize = 4;

#[derive(Serialize, Deserialize)]
struct Pointer {
    format: u32,
    version: String,
    #[serde(default)]
    published_at: Option<DateTime<Utc>>,
}

pub struct S3Catalogs {
    files: S3Files,
    cache: CatalogCache,
}

pub struct Published {
    pub version: String,
    /// False if this version was there already, and only had to be made current.
    pub uploaded: bool,
}

fn manifest_key(version: &str) -> String {
    format!("catalog/{version}/manifest.json")
}

fn files_prefix(version: &str) -> String {
    format!("catalog/{version}/files/")
}

fn damaged(cause: impl std::fmt::Display) -> Unavailable {
    Unavailable::new("the published catalog", cause)
}

impl S3Catalogs {
    pub fn new(client: Client, bucket: String) -> Self {
        Self { files: S3Files { client, bucket }, cache: CatalogCache::default() }
    }

    /// Uploads `sources`, by their paths in the catalog, and then switches to them with one write.
    pub async fn publish(
        &self,
        documents: BTreeMap<String, String>,
        sources: &BTreeMap<String, PathBuf>,
    ) -> Result<Published, Unavailable> {
        let mut manifest = Manifest::of_documents(documents);
        for (path, source) in sources {
            manifest.files.insert(path.clone(), copy(source, None).await?);
        }
        let version = manifest.version().map_err(damaged)?;
        // The manifest is written last, so a version that has one is whole.
        let uploaded = self.files.read(&manifest_key(&version)).await?.is_none();
        if uploaded {
            let upload = |(path, source)| self.upload(files_prefix(&version) + path, source, &manifest.files[path]);
            let sources = sources.iter().map(|(path, source)| (path.as_str(), source.as_path()));
            stream::iter(sources).map(upload).buffer_unordered(FILES_AT_ONCE).try_collect::<()>().await?;
            self.files.put(&manifest_key(&version), manifest.to_json().map_err(damaged)?.into()).await?;
        }
        let pointer =
            serde_json::to_vec(&Pointer { format: 1, version: version.clone(), published_at: Some(RealWorld.now()) })
                .map_err(damaged)?;
        self.files.put(CURRENT, pointer.into()).await?;
        Ok(Published { version, uploaded })
    }

    async fn pointer(&self) -> Result<Option<Pointer>, Unavailable> {
        self.files.read(CURRENT).await?.map(|json| serde_json::from_slice(&json).map_err(damaged)).transpose()
    }

    async fn upload(&self, key: String, source: &Path, expected: &FileEntry) -> Result<(), Unavailable> {
        let mut upload = self.files.create(&key);
        if copy(source, Some(&mut *upload)).await? != *expected {
            upload.discard().await?;
            return Err(Unavailable(format!(
                "{} changed while it was being published; publish again",
                source.display()
            )));
        }
        upload.finish().await
    }
}

/// Hashes a file, and sends it to `upload` on the way if there is one.
async fn copy(source: &Path, mut upload: Option<&mut dyn Upload>) -> Result<FileEntry, Unavailable> {
    let unreadable = |cause| Unavailable::new(&source.display().to_string(), cause);
    let (mut file, mut hasher, mut bytes) =
        (tokio::fs::File::open(source).await.map_err(unreadable)?, Sha256::new(), 0);
    loop {
        let mut chunk = BytesMut::with_capacity(1 << 20);
        if file.read_buf(&mut chunk).await.map_err(unreadable)? == 0 {
            return Ok(FileEntry { bytes, sha256: hex::encode(hasher.finalize()) });
        }
        hasher.update(&chunk);
        bytes += chunk.len() as u64;
        if let Some(upload) = &mut upload {
            upload.write(chunk.freeze()).await?;
        }
    }
}

#[async_trait]
impl Catalogs for S3Catalogs {
    /// Reads the pointer every time, so that the first request after a publish gets the new catalog.
    async fn current(&self) -> Result<Option<Arc<Catalog>>, Unavailable> {
        let Some(pointer) = self.pointer().await? else { return Ok(None) };
        self.version(&pointer.version).await.map(Some)
    }

    async fn changed_at(&self, _: &str) -> Result<Option<DateTime<Utc>>, Unavailable> {
        Ok(self.pointer().await?.and_then(|pointer| pointer.published_at))
    }

    async fn version(&self, version: &str) -> Result<Arc<Catalog>, Unavailable> {
        if let Some(catalog) = self.cache.get(version) {
            return Ok(catalog);
        }
        let json = self
            .files
            .read(&manifest_key(version))
            .await?
            .ok_or_else(|| damaged(format!("version {version} is gone")))?;
        let root = format!("s3://{}/{}", self.files.bucket, files_prefix(version));
        Ok(self.cache.keep(reportq_reports::open_catalog(
            version.to_owned(),
            root,
            &Manifest::from_json(&json).map_err(damaged)?,
        )))
    }
}
