//! What the lifecycle needs from outside. AWS and local mode each supply these.

use std::{
    ops::Range,
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reportq_catalog::{Catalog, Definition, Params};
use reportq_failure::{Failure, Unavailable};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use crate::{Hashcode, InlineData, KnownQueries, Message, Spec};

#[async_trait]
pub trait Queue: Send + Sync {
    /// Messages of one `group` must not starve those of another.
    async fn send(&self, message: &Message, group: &str) -> Result<(), Unavailable>;

    /// Some of the DLQ's messages, each hidden from later calls until it is deleted or released. Empty when there are no more.
    async fn receive_dead(&self) -> Result<Vec<DeadMessage>, Unavailable>;

    async fn delete_dead(&self, message: &DeadMessage) -> Result<(), Unavailable>;

    /// Shows a received message in the DLQ again.
    async fn release_dead(&self, message: &DeadMessage) -> Result<(), Unavailable>;
}

#[derive(Clone, Debug)]
pub struct DeadMessage {
    pub body: String,
    pub receipt: String,
}

#[async_trait]
pub trait Files: Send + Sync {
    fn create(&self, key: &str) -> Box<dyn Upload>;

    async fn put(&self, key: &str, content: Bytes) -> Result<(), Unavailable> {
        let mut upload = self.create(key);
        upload.write(content).await?;
        upload.finish().await
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>, Unavailable>;

    /// `range` lies within the file, and is not empty.
    async fn read_range(&self, key: &str, range: Range<u64>) -> Result<Option<Bytes>, Unavailable>;

    /// Deletes every file whose key starts with `folder`, which ends in `/`.
    async fn delete_folder(&self, folder: &str) -> Result<(), Unavailable>;

    /// A link that needs no other credentials.
    async fn link(&self, download: &Download) -> Result<String, Unavailable>;
}

/// A file being written. Nothing is readable under its key until `finish`.
#[async_trait]
pub trait Upload: Send {
    async fn write(&mut self, chunk: Bytes) -> Result<(), Unavailable>;

    async fn finish(&mut self) -> Result<(), Unavailable>;

    /// Leaves nothing behind, even after `finish` or after a call that was dropped halfway.
    async fn discard(&mut self) -> Result<(), Unavailable>;
}

#[derive(Clone, Debug)]
pub struct Download {
    pub key: String,
    pub name: String,
    pub content_type: String,
    pub valid_for: Duration,
}

impl Download {
    /// The `Content-Disposition` of a file called `name`: all ASCII, with the real name in `filename*`.
    pub fn disposition(name: &str) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " ._-()".contains(c);
        let fallback: String = name.chars().map(|c| if is_plain(c) { c } else { '_' }).collect();
        const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
        format!("attachment; filename=\"{fallback}\"; filename*=UTF-8''{}", utf8_percent_encode(name, ESCAPED))
    }
}

#[async_trait]
pub trait Catalogs: Send + Sync {
    /// `None` until one is published.
    async fn current(&self) -> Result<Option<Arc<Catalog>>, Unavailable>;

    async fn version(&self, version: &str) -> Result<Arc<Catalog>, Unavailable>;

    /// When this schedule of the current one came to be as it is, or later, where that is known.
    async fn changed_at(&self, _schedule: &str) -> Result<Option<DateTime<Utc>>, Unavailable> {
        Ok(None)
    }
}

#[async_trait]
pub trait Secrets: Send + Sync {
    /// A failure says how to supply the secret, and never holds a value.
    async fn get(&self, name: &str) -> Result<String, Failure>;

    /// How a tenant is written in a secret's name, so that no two tenants reach one secret.
    fn spell_tenant(&self, tenant: &str) -> String {
        tenant.to_owned()
    }

    /// The secret's new value, if it turns out to have been rotated since `stale` was read.
    async fn rotated(&self, name: &str, stale: &str) -> Option<String> {
        self.get(name).await.ok().filter(|fresh| fresh != stale)
    }
}

/// Makes a report's bytes. The future is dropped when the attempt must stop.
#[async_trait]
pub trait Generator: Send + Sync {
    async fn generate(&self, job: Job, output: Output) -> Result<Generation, Failure>;
}

pub enum Generation {
    Made(Generated),
    /// A query goes on elsewhere, and a later attempt will look at it again.
    Waiting,
}

/// One attempt at a report, with all that its `spec` refers to.
pub struct Job {
    pub hashcode: Hashcode,
    pub spec: Spec,
    pub catalog: Arc<Catalog>,
    pub definition: Arc<Definition>,
    pub params: Params,
    pub data: InlineData,
    /// The report's own "now": when the attempt began, or its schedule's tick.
    pub as_of: DateTime<Utc>,
    pub time_limit: Duration,
}

pub struct Output {
    pub chunks: mpsc::Sender<Chunk>,
    /// The rows made so far, shown as progress.
    pub rows: Arc<AtomicU64>,
    pub queries: KnownQueries,
    /// For what a dropped job must still do, such as cancelling a database query. The attempt waits for it.
    pub clean_up: TaskTracker,
}

pub enum Chunk {
    Bytes(Bytes),
    /// What was sent so far is void.
    StartOver,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generated {
    pub content_type: String,
    pub extension: String,
    pub rows: Option<u64>,
    pub warnings: Vec<String>,
}
