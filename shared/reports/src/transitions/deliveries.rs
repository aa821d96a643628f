//! How a report's deliveries change.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::Step;
use crate::{Delivery, DeliveryStatus, Outcome, Report, State};

/// For the link in a mail, and for an operator to send a failed delivery again.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
/// For whoever waits to learn the outcome.
const SHOWN_FOR: Duration = Duration::from_secs(60);
const MAX_ERROR_CHARS: usize = 500;

/// What came of one try at a delivery.
#[derive(Clone, Debug)]
pub(crate) enum Try {
    Sent,
    SentAsLink,
    Skipped(String),
    Failed(String),
    WillRetry(String),
    Got(String),
}

impl Delivery {
    fn with(&self, status: DeliveryStatus, error: Option<&str>) -> Self {
        Self { status, error: error.map(|text| format!("{text:.MAX_ERROR_CHARS$}")), progress: None, ..self.clone() }
    }
}

impl Report {
    /// As they stand once the report has come to `outcome`.
    pub(crate) fn deliveries_after(&self, outcome: &Outcome) -> Vec<Delivery> {
        let skips_if_empty = self.submission.sending.as_ref().is_some_and(|sending| sending.skips_if_empty);
        match outcome {
            Outcome::Succeeded(file) if skips_if_empty && file.rows == Some(0) => {
                self.skipping("the report has no rows")
            }
            Outcome::Succeeded(_) => self.deliveries.clone(),
            Outcome::Failed | Outcome::DeadLetter { .. } => self.skipping("the report failed"),
            Outcome::Cancelled => self.skipping("the report was cancelled"),
        }
    }

    pub(crate) fn deliveries_anew(&self) -> Vec<Delivery> {
        self.deliveries.iter().map(|delivery| delivery.with(DeliveryStatus::Pending, None)).collect()
    }

    fn skipping(&self, why: &str) -> Vec<Delivery> {
        let skip = |delivery: &Delivery| match delivery.status {
            DeliveryStatus::Pending => delivery.with(DeliveryStatus::Skipped, Some(why)),
            _ => delivery.clone(),
        };
        self.deliveries.iter().map(skip).collect()
    }

    /// Ends whatever is still going on, so that the row can be removed.
    pub(crate) fn withdraw(&self, now: DateTime<Utc>) -> Option<Step> {
        let skipped = || Self { deliveries: self.skipping("the report was deleted"), ..self.clone() }.into();
        self.cancel(now).or_else(|| self.has_pending_deliveries().then(skipped))
    }

    /// An operator has sent a failed delivery's event again.
    pub(crate) fn retry_delivery(&self, index: usize, now: DateTime<Utc>) -> Option<Step> {
        let failed = self.deliveries.get(index).filter(|delivery| delivery.status == DeliveryStatus::Failed)?;
        let mut next = self.clone();
        next.deliveries[index] = failed.with(DeliveryStatus::Pending, None);
        (!self.has_expired(now)).then(|| next.into())
    }

    pub(crate) fn note_delivery(&self, index: usize, outcome: &Try, now: DateTime<Utc>) -> Option<Step> {
        let pending = self.deliveries.get(index).filter(|delivery| delivery.status == DeliveryStatus::Pending)?;
        let mut next = self.clone();
        next.deliveries[index] = match outcome {
            Try::Sent | Try::SentAsLink => pending.with(DeliveryStatus::Sent, None),
            Try::Skipped(why) => pending.with(DeliveryStatus::Skipped, Some(why)),
            Try::Failed(why) => pending.with(DeliveryStatus::Failed, Some(why)),
            Try::WillRetry(why) => {
                Delivery { progress: pending.progress.clone(), ..pending.with(pending.status, Some(why)) }
            }
            Try::Got(progress) => Delivery { progress: Some(progress.clone()), error: None, ..pending.clone() },
        };
        let lasts = if matches!(outcome, Try::SentAsLink | Try::Failed(_)) {
            KEPT_FOR
        } else {
            self.submission.keep_for.min(SHOWN_FOR)
        };
        if let State::Ended { expires_at, .. } = &mut next.state {
            *expires_at = (now + lasts).max(*expires_at);
        }
        Some(next.into())
    }
}
