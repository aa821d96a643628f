//! A report's row. These types are a stored format: see `store::FORMAT` before changing one.

use std::time::Duration;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use reportq_catalog::{Claims, Format};
use serde::{Deserialize, Serialize};

use crate::{Hashcode, Reason};

/// Where reports keep their files, each under its hashcode.
pub const FILES_PREFIX: &str = "reports/";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub hashcode: Hashcode,
    /// Counts writes; each is conditional on the one before.
    pub revision: u64,
    pub owner: String,
    pub order: Order,
    pub state: State,
    pub attempts: u32,
    pub progress: Progress,
    pub created_at: DateTime<Utc>,
    /// When the latest attempt began, which is the age of its data.
    pub started_at: Option<DateTime<Utc>>,
    /// Why the latest attempt failed.
    pub last_failure: Option<Reason>,
    pub warnings: Vec<String>,
}

/// What was asked for, with all that is needed to end the report when its catalog cannot be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub report: String,
    pub catalog: String,
    /// A JSON object of every parameter, with defaults and claims filled in. Empty if they are in `params_file`.
    pub params: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params_file: Option<ParamsFile>,
    /// The parameters that the caller set, and its claims: a redrive checks them against the current catalog.
    pub given: Vec<String>,
    pub claims: Claims,
    pub format: Format,
    pub timezone: Tz,
    pub user: Option<String>,
    pub data: Option<StoredData>,
    pub keep_for: Duration,
    pub receivers: Vec<Receiver>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParamsFile {
    pub key: String,
    pub bytes: usize,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Queued { not_before: DateTime<Utc>, resend_at: DateTime<Utc>, resends: u32 },
    Running { attempt: String, lease_until: DateTime<Utc> },
    Ended { at: DateTime<Utc>, expires_at: DateTime<Utc>, outcome: Outcome },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded(ReportFile),
    Failed,
    /// Failed for a passing reason on every attempt.
    DeadLetter {
        /// When a message of it was last turned away.
        bounced_at: DateTime<Utc>,
        /// That message, known by when it was sent.
        bounced: Option<DateTime<Utc>>,
    },
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportFile {
    pub key: String,
    pub name: String,
    pub content_type: String,
    pub bytes: u64,
    /// Unknown for a remote service's file.
    pub rows: Option<u64>,
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Queued, Self::Running, Self::Succeeded, Self::Failed, Self::Cancelled];

    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl Report {
    pub fn status(&self) -> Status {
        match &self.state {
            State::Queued { .. } => Status::Queued,
            State::Running { .. } => Status::Running,
            State::Ended { outcome: Outcome::Succeeded(_), .. } => Status::Succeeded,
            State::Ended { outcome: Outcome::Failed | Outcome::DeadLetter { .. }, .. } => Status::Failed,
            State::Ended { outcome: Outcome::Cancelled, .. } => Status::Cancelled,
        }
    }

    pub fn finished_at(&self) -> Option<DateTime<Utc>> {
        if let State::Ended { at, .. } = self.state { Some(at) } else { None }
    }

    pub fn expires_at(&self) -> Option<DateTime<Utc>> {
        if let State::Ended { expires_at, .. } = self.state { Some(expires_at) } else { None }
    }

    pub fn has_expired(&self, now: DateTime<Utc>) -> bool {
        self.expires_at().is_some_and(|expires_at| expires_at <= now)
    }

    pub fn file(&self) -> Option<&ReportFile> {
        if let State::Ended { outcome: Outcome::Succeeded(file), .. } = &self.state { Some(file) } else { None }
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
}

impl Hashcode {
    /// Holds the report's file, its large inputs, and whatever a killed attempt left.
    pub fn folder(&self) -> String {
        format!("{FILES_PREFIX}{self}/")
    }
}
