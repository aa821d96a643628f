//! S3, kept in the ledger.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use bytes::Bytes;
use reportq_failure::Unavailable;
use reportq_reports::{Download, Files, Upload};
use reportq_world::World;

use crate::{Faults, ledger::Ledger, lock, process::Process};

#[derive(Clone)]
pub struct Bucket {
    pub faults: Arc<Faults>,
    pub ledger: Arc<Ledger>,
    /// Uploads that were begun, and neither finished nor aborted.
    pub unfinished: Arc<Mutex<BTreeMap<String, Arc<Process>>>>,
}

struct Parts {
    bucket: Bucket,
    key: String,
    content: Vec<u8>,
}

impl Bucket {
    pub fn content(&self, key: &str) -> Option<Bytes> {
        lock(&self.ledger.seen).files.get(key).map(|(content, _)| content.clone())
    }
}

#[async_trait]
impl Files for Bucket {
    fn create(&self, key: &str) -> Box<dyn Upload> {
        Box::new(Parts { bucket: self.clone(), key: key.to_owned(), content: Vec::new() })
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>, Unavailable> {
        self.faults.around("GetObject", || self.content(key)).await
    }

    async fn read_range(&self, key: &str, range: Range<u64>) -> Result<Option<Bytes>, Unavailable> {
        Ok(self.read(key).await?.map(|content| content.slice(range.start as usize..range.end as usize)))
    }

    async fn delete_folder(&self, folder: &str) -> Result<(), Unavailable> {
        self.faults.around("DeleteObject", || self.ledger.remove_files(folder)).await
    }

    async fn link(&self, download: &Download) -> Result<String, Unavailable> {
        Ok(format!("{}?until={}", download.key, (self.faults.now() + download.valid_for).timestamp_millis()))
    }
}

#[async_trait]
impl Upload for Parts {
    async fn write(&mut self, chunk: Bytes) -> Result<(), Unavailable> {
        let send = || {
            lock(&self.bucket.unfinished).insert(self.key.clone(), Process::current());
            self.content.extend(chunk);
        };
        self.bucket.faults.around("UploadPart", send).await
    }

    async fn finish(&mut self) -> Result<(), Unavailable> {
        let complete = || {
            lock(&self.bucket.unfinished).remove(&self.key);
            let mut seen = lock(&self.bucket.ledger.seen);
            if seen.files.insert(self.key.clone(), (self.content.clone().into(), Process::current())).is_some() {
                seen.broken.push(format!("{} was written twice", self.key));
            }
        };
        self.bucket.faults.around("CompleteMultipartUpload", complete).await
    }

    async fn discard(&mut self) -> Result<(), Unavailable> {
        let abort = || {
            lock(&self.bucket.unfinished).remove(&self.key);
            self.bucket.ledger.remove_files(&self.key);
        };
        self.bucket.faults.around("AbortMultipartUpload", abort).await
    }
}
