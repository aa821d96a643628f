use reportq_outbox::{StoreError, Written};

use crate::{Caller, Found, Hashcode, Lifecycle, Report, Unavailable, lifecycle::WRITE_TRIES};

impl Lifecycle {
    /// Stops a queued or running report. One that has ended stays as it is.
    pub async fn cancel(&self, caller: &Caller, hashcode: Hashcode) -> Result<Found, Unavailable> {
        match self.find(caller, hashcode).await? {
            Found::Report(report) => {
                let cancelled = self.advance(*report, Report::cancel).await?.report;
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
            let ended = match self.store.get(hashcode).await?.filter(|report| report.owner == caller.id) {
                Some(report) => self.advance(report, Report::cancel).await?.report,
                None => None,
            };
            let report = match (ended, removed) {
                (Some(report), _) => report,
                // The last try was applied after all.
                (None, Some(report)) => return Ok(self.after_deletion(report).await),
                (None, None) => return Ok(self.find(caller, hashcode).await?),
            };
            // The row goes first, so that no report is ever served without its file.
            if self.outbox.commit(vec![self.store.remove(&report)], vec![]).await? == Written::Applied {
                return Ok(self.after_deletion(report).await);
            }
            removed = Some(report);
        }
        Err(StoreError::new("the report keeps changing").into())
    }

    async fn after_deletion(&self, report: Report) -> Found {
        tracing::info!(hashcode = %report.hashcode, "deleted");
        if let Err(error) = self.clean_up(&report).await {
            tracing::warn!(hashcode = %report.hashcode, %error, "the files are left to the clean-up that follows a removed row");
        }
        Found::Report(report.into())
    }
}
