//! What takes a file out of reportq.

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use reportq_catalog::{MailDestination, PathDestination, Recipient};
use reportq_outbox::SendError;

use crate::{Files, ReportFile};

/// Each call may be repeated after a crash.
#[async_trait]
pub trait Courier: Send + Sync {
    async fn mail(&self, destination: &MailDestination, letter: Letter) -> Result<(), SendError>;

    /// Does a few seconds' work, going on from `progress`. The file appears whole or not at all.
    async fn place(
        &self,
        destination: &PathDestination,
        parcel: &Parcel,
        progress: Option<&str>,
    ) -> Result<Placed, SendError>;

    /// Removes what `place` has left half done, if it can.
    async fn abandon(&self, destination: &PathDestination, parcel: &Parcel, progress: &str);
}

pub enum Placed {
    Whole,
    Partly(String),
}

pub struct Letter {
    /// The same whenever it is sent.
    pub id: String,
    pub date: DateTime<Utc>,
    pub to: Recipient,
    pub subject: String,
    pub text: String,
    pub attachment: Option<(ReportFile, Bytes)>,
    pub unsubscribe_url: Option<String>,
    /// It has a link that works only on this machine.
    pub has_local_link: bool,
}

pub struct Parcel {
    pub id: String,
    pub file: ReportFile,
    /// Where a relative folder starts.
    pub catalog_root: String,
    pub files: Arc<dyn Files>,
}

impl Parcel {
    pub fn name_is_taken(&self, by: &str) -> SendError {
        SendError::Final(format!(
            "`{}` is there already, {by}; put a date in `filename`, or in the column of that name if a list has one, or set `overwrite = true`",
            self.file.name
        ))
    }

    pub async fn read(&self, range: Range<u64>) -> Result<Bytes, SendError> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        match self.files.read_range(&self.file.key, range.clone()).await.map_err(SendError::transient)? {
            Some(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes),
            _ => Err(SendError::Final("the report's file is gone".into())),
        }
    }
}
