//! The worker: from a delivered message to a claim, an attempt, and what the queue must do next.

mod attempt;

use std::{sync::Arc, time::Duration};

use attempt::Attempt;
use reportq_failure::Unavailable;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    Catalogs, Disposition, Files, Generator, Message, Outcome, Receipt, Report, Settings, State, Writer,
    reopen::{Reopening, reopen},
    transitions::Wakeup,
};

/// SQS's clock and ours differ a little, and a message takes a moment to arrive.
const CLOCK_MARGIN: Duration = Duration::from_secs(3);

pub struct Worker {
    writer: Writer,
    catalogs: Arc<dyn Catalogs>,
    files: Arc<dyn Files>,
    settings: Settings,
    generator: Arc<dyn Generator>,
    /// Cancel it to put running reports back in the queue, at no cost in attempts.
    pub shutdown: CancellationToken,
}

impl Worker {
    pub fn new(
        writer: Writer,
        catalogs: Arc<dyn Catalogs>,
        files: Arc<dyn Files>,
        generator: Arc<dyn Generator>,
        settings: Settings,
    ) -> Self {
        Self { writer, catalogs, files, settings, generator, shutdown: CancellationToken::new() }
    }

    /// Handles one message. An attempt is stopped after `time_left`, and then takes a moment more to clean up.
    pub async fn work(&self, receipt: &Receipt, time_left: Duration) -> Disposition {
        let Some(message) = Message::parse(&receipt.body) else {
            tracing::error!(body = format!("{:.200}", receipt.body), "a malformed message goes to the DLQ");
            return Disposition::DeadLetter;
        };
        let span = tracing::info_span!("work", hashcode = %message.hashcode);
        match self.handle(&message, receipt, time_left).instrument(span).await {
            Ok(report) => self.disposition(report.as_ref()),
            Err(error) => {
                tracing::warn!(hashcode = %message.hashcode, %error, "the message will come again");
                Disposition::RetryAfter(self.settings.retry_base)
            }
        }
    }

    /// Gives the report as it stands afterwards.
    async fn handle(
        &self,
        message: &Message,
        receipt: &Receipt,
        time_left: Duration,
    ) -> Result<Option<Report>, Unavailable> {
        let writer = &self.writer;
        let Some(mut report) = writer.store.get(message.hashcode).await? else { return Ok(None) };
        if report.needs_newer_release() && !report.status().has_ended() {
            return Err(Unavailable::new("the report", "a newer release stored its request, and must make it"));
        }
        if was_redriven(&report, message, receipt) {
            let catalog = self.catalogs.current().await?;
            match reopen(writer, &*self.files, report, catalog.as_deref(), Wakeup::NotNeeded).await? {
                Reopening::Reopened(reopened) => report = *reopened,
                Reopening::Skipped(reason) => {
                    tracing::warn!(reason, "a redriven message is skipped");
                    let Some(current) = writer.store.get(message.hashcode).await? else { return Ok(None) };
                    report = current;
                }
            }
        }
        let id = format!("{:016x}", writer.world.random());
        let claim = |report: &Report, now| {
            report.claim(&id, &self.settings, now).or_else(|| report.bounce(message.sent_at, now))
        };
        match writer.advance(report, claim).await?.report() {
            Some(claimed) if claimed.is_held_by(&id) => {
                let time_limit = time_left.min(self.settings.max_run_time);
                Attempt::new(self, id, time_limit, &claimed).run(claimed).await
            }
            other => Ok(other),
        }
    }

    fn disposition(&self, report: Option<&Report>) -> Disposition {
        let now = self.writer.world.now();
        match report {
            Some(report) if report.is_redrivable(now) => Disposition::DeadLetter,
            Some(Report { state: State::Queued { not_before, resend_at, .. }, .. }) if not_before < resend_at => {
                Disposition::RetryAfter((*not_before - now).to_std().unwrap_or_default())
            }
            // If it waits for a query, or another worker holds it and dies, the sweeper sends a new message.
            _ => Disposition::Delete,
        }
    }
}

/// SQS's redrive makes a new message of an old body, which tells it from a stale duplicate in two ways. AWS documents
/// a new enqueue time, but not which attribute shows it, and LocalStack renews only the time of first receipt.
fn was_redriven(report: &Report, message: &Message, receipt: &Receipt) -> bool {
    let State::Ended { outcome: Outcome::DeadLetter { bounced_at, bounced }, .. } = report.state else { return false };
    let was_enqueued_anew = message.sent_at <= bounced_at && bounced_at + CLOCK_MARGIN < receipt.enqueued_at;
    let was_received_anew = bounced == Some(message.sent_at) && bounced_at + CLOCK_MARGIN < receipt.first_received_at;
    was_enqueued_anew || was_received_anew
}
