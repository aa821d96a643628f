use std::{error::Error, io};

use datafusion::error::DataFusionError;
use reportq_catalog::Mistake;
use reportq_failure::{ErrorCode, Failure, RAISE_MEMORY};

use crate::Remedy;

pub type Result<T, E = SourceError> = std::result::Result<T, E>;

/// Why a report's rows cannot be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct SourceError {
    pub code: ErrorCode,
    pub detail: String,
    pub remedy: Option<Box<Remedy>>,
}

impl From<SourceError> for Failure {
    fn from(error: SourceError) -> Self {
        Self::new(error.code, error.detail)
    }
}

impl From<Failure> for SourceError {
    fn from(failure: Failure) -> Self {
        Self::new(failure.code, failure.detail)
    }
}

impl SourceError {
    pub fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), remedy: None }
    }

    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// The rows are broken, or have two readings.
    pub fn data(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadData, detail)
    }

    pub fn lacking(file: &str, column: &str) -> Self {
        Self::data(format!(
            "{file} has no column `{column}`, which other files have; declare it in `columns` to read it as null there"
        ))
    }

    pub fn sql(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::SqlError, detail)
    }

    pub fn mistakes(mistakes: &[Mistake]) -> Self {
        let lines: Vec<_> = mistakes.iter().map(ToString::to_string).collect();
        Self::new(ErrorCode::BadDefinition, lines.join("\n"))
    }

    pub fn missing(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::SourceMissing, detail)
    }

    /// The source will not let us in until someone changes a secret, a certificate or a permission.
    pub fn refused(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::SourceRefused, detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(ErrorCode::SourceUnavailable, detail)
    }

    pub fn out_of_memory(what: &str) -> Self {
        let settings = format!("raise `REPORTQ_MEMORY_BUDGET` on a local run, or {RAISE_MEMORY}");
        Self::new(ErrorCode::OutOfMemory, format!("{what} does not fit in the memory budget; {settings}"))
    }

    pub fn out_of_storage() -> Self {
        Failure::out_of_storage().into()
    }

    pub fn is_about_access(&self) -> bool {
        matches!(self.code, ErrorCode::SourceRefused | ErrorCode::SourceUnavailable)
    }

    pub fn within(mut self, subject: impl std::fmt::Display) -> Self {
        self.detail = format!("{subject}: {}", self.detail);
        self
    }
}

pub fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // An `io::Error` reports its payload's source, and so would hide the payload itself.
    std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => (*error).source(),
    })
}

/// An error with each cause that its own text leaves out.
pub fn in_full(error: &(dyn Error + 'static)) -> String {
    causes(error).map(ToString::to_string).fold(String::new(), |text, cause| match text.as_str() {
        "" => cause,
        _ if text.contains(&cause) => text,
        _ => format!("{text}: {cause}"),
    })
}

/// The error of ours, or the full disk, that a library's error wraps.
pub fn wrapped(error: &(dyn Error + 'static)) -> Option<SourceError> {
    causes(error).find_map(|cause| match cause.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => Some(SourceError::out_of_storage()),
        _ => cause.downcast_ref::<SourceError>().cloned(),
    })
}

impl From<DataFusionError> for SourceError {
    fn from(error: DataFusionError) -> Self {
        if let Some(ours) = wrapped(&error) {
            return ours;
        }
        let root = error.find_root();
        let message = match root {
            DataFusionError::ArrowError(error, _) => error.to_string(),
            other => other.message().into_owned(),
        };
        if message.contains("No space left on device") || message.contains("disk space during the spilling") {
            return Self::out_of_storage();
        }
        match root {
            DataFusionError::ResourcesExhausted(_) => {
                tracing::debug!("{message}");
                Self::out_of_memory("the query")
            }
            _ if ["verflow", "too large to store", "too small to store"].iter().any(|sign| message.contains(sign)) => {
                Self::sql("a number overflows its type; round a part of the expression, or cast it to float")
            }
            DataFusionError::Execution(_) | DataFusionError::Plan(_) | DataFusionError::ArrowError(..)
                if is_in_plain_words(&message) =>
            {
                Self::sql(message.trim())
            }
            _ => {
                tracing::warn!("{message}");
                Self::sql(
                    "the query has a value or a form that the engine cannot handle; cast the arguments of functions to the types that they take, or move a part into a `with`",
                )
            }
        }
    }
}

/// Whether a message of DataFusion's is free of the names of its own types and columns.
fn is_in_plain_words(message: &str) -> bool {
    let signs = [
        "Utf8",
        "Int8",
        "Int16",
        "Int32",
        "Int64",
        "Float32",
        "Float64",
        "Decimal1",
        "Decimal2",
        "Date32",
        "Timestamp(",
        "Interval(",
        "List(",
        "Struct(",
        "::",
        " {",
        "#",
    ];
    !signs.iter().any(|sign| message.contains(sign))
}

impl From<SourceError> for DataFusionError {
    fn from(error: SourceError) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<datafusion::arrow::error::ArrowError> for SourceError {
    fn from(error: datafusion::arrow::error::ArrowError) -> Self {
        wrapped(&error).unwrap_or_else(|| Self::data(error.to_string()))
    }
}

impl From<tokio::task::JoinError> for SourceError {
    fn from(error: tokio::task::JoinError) -> Self {
        let code = if error.is_cancelled() { ErrorCode::SourceUnavailable } else { ErrorCode::Internal };
        Self::new(code, format!("a reader stopped: {error}"))
    }
}

/// An error that may be pinned to a line of the SQL that caused it.
#[derive(Debug)]
pub struct Located {
    pub error: SourceError,
    pub line: Option<usize>,
}

impl From<SourceError> for Located {
    fn from(error: SourceError) -> Self {
        Self { error, line: None }
    }
}

impl From<Located> for SourceError {
    fn from(located: Located) -> Self {
        match located.line {
            Some(line) => located.error.within(format_args!("line {line} of the SQL")),
            None => located.error,
        }
    }
}
