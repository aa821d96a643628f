use std::error::Error;

/// A call that failed. If it was a write, it may or may not have been applied.
#[derive(Debug, thiserror::Error)]
#[error("DynamoDB: {0}")]
pub struct StoreError(String);

impl StoreError {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    pub fn caused_by(cause: impl Error) -> Self {
        Self(reportq_failure::causes(&cause))
    }
}

impl From<StoreError> for reportq_failure::Unavailable {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}
