mod deliveries;

use std::time::Duration;

use chrono::{DateTime, Utc};
use reportq_catalog::Claims;
use reportq_dynamo::Item;
use reportq_failure::{Audience, Failure};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

pub(crate) use self::deliveries::Sending;
pub use self::deliveries::{Delivery, DeliveryStatus};
use crate::{Binding, ExternalQueries, Hashcode, Spec};

const LINKS_LAST: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub hashcode: Hashcode,
    /// Counts writes; each is conditional on the one before.
    pub revision: u64,
    pub spec: Spec,
    pub submission: Submission,
    pub state: State,
    pub attempts: u32,
    pub progress: Progress,
    pub created_at: DateTime<Utc>,
    /// When the latest attempt began, which is the age of its data.
    pub started_at: Option<DateTime<Utc>>,
    /// Why the latest attempt failed.
    pub last_failure: Option<Reason>,
    pub warnings: Vec<String>,
    pub queries: ExternalQueries,
    pub deliveries: Vec<Delivery>,
    /// What a newer release put in the row, which every write must keep.
    pub(crate) unknown: Item,
}

/// What is kept of a request beside its `Spec`, and is not hashed. It is stored as it is: see `row` before changing it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// The parameters that the caller set, and the claims that it had or passed. A redrive checks them against the current catalog.
    pub given: Vec<String>,
    pub claims: Claims,
    pub data: Option<StoredData>,
    /// With these two, a report can be ended even when its catalog cannot be read.
    pub keep_for: Duration,
    pub receivers: Vec<Receiver>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sending: Option<Sending>,
    /// Set for a report that a schedule made, and for one with `all_rows`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredData {
    pub tables: Vec<String>,
    /// The JSON, or `None` if it is too large for the row and is in the report's folder.
    pub json: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receiver {
    pub url: String,
    /// The secret's name, never its value.
    pub secret: String,
    pub events: Vec<String>,
}

/// What a report remembers of a `Failure`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    /// The name of an `ErrorCode`, perhaps one that only a newer release has. It is shown, and never acted on.
    pub code: String,
    pub detail: String,
    pub operators_only: bool,
}

impl From<&Failure> for Reason {
    fn from(failure: &Failure) -> Self {
        let operators_only = failure.audience == Audience::Operators;
        Self { code: failure.code.to_string(), detail: failure.detail.clone(), operators_only }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// `is_waiting` is for a query that runs elsewhere. No worker holds the report, but its attempt goes on.
    Queued {
        not_before: DateTime<Utc>,
        resend_at: DateTime<Utc>,
        resends: u32,
        is_waiting: bool,
    },
    Running {
        attempt: String,
        lease_until: DateTime<Utc>,
    },
    Ended {
        at: DateTime<Utc>,
        expires_at: DateTime<Utc>,
        outcome: Outcome,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Succeeded(ReportFile),
    Failed,
    /// Every attempt failed for a transient reason.
    DeadLetter {
        /// When a message of it was last turned away.
        bounced_at: DateTime<Utc>,
        /// That message, known by when it was sent.
        bounced: Option<DateTime<Utc>>,
    },
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportFile {
    pub key: String,
    pub name: String,
    pub content_type: String,
    pub bytes: u64,
    /// Unknown for a remote service's file.
    pub rows: Option<u64>,
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl Report {
    pub fn status(&self) -> Status {
        match &self.state {
            State::Queued { is_waiting: false, .. } => Status::Queued,
            State::Queued { is_waiting: true, .. } | State::Running { .. } => Status::Running,
            State::Ended { outcome: Outcome::Succeeded(_), .. } => Status::Succeeded,
            State::Ended { outcome: Outcome::Failed | Outcome::DeadLetter { .. }, .. } => Status::Failed,
            State::Ended { outcome: Outcome::Cancelled, .. } => Status::Cancelled,
        }
    }

    pub fn finished_at(&self) -> Option<DateTime<Utc>> {
        if let State::Ended { at, .. } = self.state { Some(at) } else { None }
    }

    /// A file outlives its pending deliveries.
    pub fn expires_at(&self) -> Option<DateTime<Utc>> {
        match self.state {
            State::Ended { expires_at, .. } if !self.has_pending_deliveries() => Some(expires_at),
            _ => None,
        }
    }

    pub fn has_expired(&self, now: DateTime<Utc>) -> bool {
        self.expires_at().is_some_and(|expires_at| expires_at <= now)
    }

    pub fn file(&self) -> Option<&ReportFile> {
        if let State::Ended { outcome: Outcome::Succeeded(file), .. } = &self.state { Some(file) } else { None }
    }

    /// The moment that relative dates are worked out from.
    pub(crate) fn asked_at(&self) -> DateTime<Utc> {
        self.spec.scheduled.as_ref().map_or(self.created_at, |scheduled| scheduled.tick)
    }

    /// `None` unless a query has run elsewhere.
    pub fn scanned_bytes(&self) -> Option<u64> {
        self.queries.values().map(|query| query.scanned_bytes).reduce(u64::saturating_add)
    }

    pub fn is_dead_letter(&self) -> bool {
        matches!(self.state, State::Ended { outcome: Outcome::DeadLetter { .. }, .. })
    }

    pub(crate) fn is_redrivable(&self, now: DateTime<Utc>) -> bool {
        self.is_dead_letter() && !self.has_expired(now)
    }

    /// The fence: only the attempt that holds a report may write its progress or its end.
    pub(crate) fn is_held_by(&self, mine: &str) -> bool {
        matches!(&self.state, State::Running { attempt, .. } if attempt == mine)
    }

    /// How long a link made now may last, in the whole seconds that S3 counts. `None` if that is no time at all.
    pub(crate) fn link_life(&self, now: DateTime<Utc>) -> Option<Duration> {
        let Some(expires_at) = self.expires_at() else { return self.file().map(|_| LINKS_LAST) };
        let left = u64::try_from((expires_at - now).num_seconds()).ok()?;
        (left > 0).then(|| Duration::from_secs(left).min(LINKS_LAST))
    }

    pub(crate) fn is_served(&self, now: DateTime<Utc>) -> bool {
        if self.file().is_some() { self.link_life(now).is_some() } else { !self.has_expired(now) }
    }
}
