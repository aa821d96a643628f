use std::{fmt::Display, time::Duration};

use chrono::{DateTime, Utc};
use reportq_outbox::StoreError;
use serde::{Deserialize, Serialize};

pub const RAISE_MEMORY: &str =
    "raise the stack's `WorkerMemory` (a new AWS account allows 3,008 MB at most, until AWS lifts that quota)";

/// A service that we depend on did not answer. Trying again may help. The text is for the log, not for callers.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

impl Unavailable {
    pub fn new(what: &str, cause: impl Display) -> Self {
        Self(format!("{what}: {cause}"))
    }
}

impl From<StoreError> for Unavailable {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

/// Why an attempt did not make the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    pub code: String,
    pub detail: String,
    /// The detail may quote rows or internals that are not the caller's to see.
    pub operators_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub reason: Reason,
    /// `None` if no later attempt can succeed; otherwise the least that the next one must wait.
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn permanent(code: &str, detail: impl Display) -> Self {
        // The limit keeps the row small.
        let detail = format!("{:.4000}", detail.to_string());
        Self { reason: Reason { code: code.to_owned(), detail, operators_only: false }, retry_after: None }
    }

    pub fn passing(code: &str, detail: impl Display) -> Self {
        Self { retry_after: Some(Duration::ZERO), ..Self::permanent(code, detail) }
    }

    pub fn for_operators_only(mut self) -> Self {
        self.reason.operators_only = true;
        self
    }
}

impl From<Unavailable> for Failure {
    fn from(cause: Unavailable) -> Self {
        Self::passing("storage_unavailable", cause).for_operators_only()
    }
}

/// The pause that a `Retry-After` header asks for, in seconds or as a date. Zero if it asks for none.
pub fn retry_after(header: Option<&str>, now: DateTime<Utc>) -> Duration {
    let as_date = |text| (DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now).to_std().ok();
    header
        .map(str::trim)
        .and_then(|text| text.parse().map(Duration::from_secs).ok().or_else(|| as_date(text)))
        .unwrap_or_default()
}
