use std::io;

use async_trait::async_trait;
use bytes::Bytes;

/// The catalog's files, local or on S3. Paths are relative to its root.
#[async_trait]
pub trait Assets: Send + Sync {
    /// Every file under `folder`, at any depth; none if it is absent.
    async fn list(&self, folder: &str) -> io::Result<Vec<String>>;
    async fn read(&self, path: &str) -> io::Result<Bytes>;
}
