//! Cancels and deletes reports for their callers.

use std::sync::Arc;

use reportq_dynamo::{StoreError, Written};
use reportq_failure::Unavailable;

use crate::{Caller, Cleaner, Files, Found, Hashcode, Report, Writer, read::find, writer::WRITE_TRIES};

#[derive(Clone)]
pub struct Canceller {
    pub writer: Writer,
    pub files: Arc<dyn Files>,
}

impl Canceller {
    /// Stops a queued or running report. One that has ended stays as it is.
    pub async fn cancel(&self, caller: &Caller, hashcode: Hashcode) -> Result<Found, Unavailable> {
        match find(&self.writer.store, &*self.writer.world, caller, hashcode).await? {
            Found::Report(report) => {
                let cancelled = self.writer.advance(*report, Report::cancel).await?.report();
                Ok(cancelled.map_or(Found::Nothing, |report| Found::Report(report.into())))
            }
            gone => Ok(gone),
        }
    }

    /// Cancels the report if need be, and removes its row and its files, even if it has expired and TTL is yet to
    /// remove them. Gives the report as it last stood.
    pub async fn delete(&self, caller: &Caller, hashcode: Hashcode) -> Result<Found, Unavailable> {
        let mut removed = None;
        for _ in 0..WRITE_TRIES {
            let ended = match self.writer.store.get(hashcode).await?.filter(|report| report.spec.owner == caller.id) {
                Some(report) => self.writer.advance(report, Report::withdraw).await?.report(),
                None => None,
            };
            let report = match (ended, removed) {
                (Some(report), _) => report,
                // The last try was applied after all.
                (None, Some(report)) => return Ok(self.after_deletion(report).await),
                (None, None) => return Ok(find(&self.writer.store, &*self.writer.world, caller, hashcode).await?),
            };
            // The row goes first, so that no report is ever served without its file.
            if self.writer.outbox.commit(vec![self.writer.store.remove(&report)], vec![]).await? == Written::Applied {
                return Ok(self.after_deletion(report).await);
            }
            removed = Some(report);
        }
        Err(StoreError::new("the report keeps changing").into())
    }

    async fn after_deletion(&self, report: Report) -> Found {
        tracing::info!(hashcode = %report.hashcode, "deleted");
        let cleaner = Cleaner { writer: self.writer.clone(), files: self.files.clone() };
        if let Err(error) = cleaner.clean_up(&report).await {
            tracing::warn!(hashcode = %report.hashcode, %error, "the files are left to the clean-up that follows a removed row");
        }
        Found::Report(report.into())
    }
}
