use std::{sync::Arc, time::Duration};

use reportq_catalog::WebhookEvent;
use reportq_failure::Unavailable;

use crate::{Files, Report, Writer, events};

/// How long an expired report answers 410 before it is simply unknown.
const TOMBSTONES_LAST: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone)]
pub struct Cleaner {
    pub writer: Writer,
    pub files: Arc<dyn Files>,
}

impl Cleaner {
    /// Cleans up after a report that has expired or was deleted. It is safe to repeat.
    pub async fn clean_up(&self, report: &Report) -> Result<(), Unavailable> {
        let Writer { store, outbox, world, .. } = &self.writer;
        self.files.delete_folder(&report.hashcode.folder()).await?;
        let now = world.now();
        if let Some(expired_at) = report.expires_at().filter(|at| *at <= now) {
            let webhooks = events::webhooks(outbox, report, WebhookEvent::Expired, expired_at);
            // A repeat is refused by the tombstone, and so sends no second webhook.
            let _ = outbox.commit(vec![store.insert_tombstone(report, now + TOMBSTONES_LAST)], webhooks).await?;
        }
        tracing::info!(hashcode = %report.hashcode, "files removed");
        Ok(())
    }
}
