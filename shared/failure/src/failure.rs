use std::{fmt::Display, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Audience, ErrorCode};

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

/// Why an attempt did not make the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Failure {
    pub code: ErrorCode,
    pub detail: String,
    pub audience: Audience,
    /// The least that the next attempt must wait, where the code is transient.
    pub retry_after: Duration,
}

impl Failure {
    pub fn new(code: ErrorCode, detail: impl Display) -> Self {
        // The limit keeps the report's row small.
        let detail = format!("{:.4000}", detail.to_string());
        Self { code, detail, audience: code.audience(), retry_after: Duration::ZERO }
    }

    pub fn out_of_storage() -> Self {
        let settings = "raise the stack's `WorkerStorage` parameter, or point `TMPDIR` at a larger disk on a local run";
        Self::new(ErrorCode::OutOfStorage, format!("the report ran out of temporary disk space; {settings}"))
    }

    pub fn for_operators_only(self) -> Self {
        Self { audience: Audience::Operators, ..self }
    }
}

impl From<Unavailable> for Failure {
    fn from(cause: Unavailable) -> Self {
        Self::new(ErrorCode::StorageUnavailable, cause)
    }
}
