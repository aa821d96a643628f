use std::io;

use arrow::error::ArrowError;
use reportq_catalog::Format;
use reportq_failure::{ErrorCode, Failure};

/// Why a file was not written. It is a `Failure` that the errors of Arrow and Parquet can be turned into.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct WriteError(#[from] pub Failure);

pub(crate) type Result<T, E = WriteError> = std::result::Result<T, E>;

impl WriteError {
    pub(crate) fn refused(code: ErrorCode, detail: impl std::fmt::Display) -> Self {
        Self(Failure::new(code, detail))
    }

    pub fn unreadable_asset(cause: io::Error) -> Self {
        Self::refused(ErrorCode::CatalogUnavailable, format!("a template, logo or font could not be read: {cause}"))
    }

    /// Whoever took the file's bytes has gone, and has a reason of its own, which is the one that gets recorded.
    pub fn closed() -> Self {
        Self::refused(ErrorCode::StorageUnavailable, "the upload stopped")
    }

    /// `row` counts from 0, and `why` reads as the rest of a sentence about the value.
    pub(crate) fn unfit(format: Format, column: &str, row: u64, why: &str) -> Self {
        let others = Format::all().filter(|other| ![format, Format::Pdf, Format::Docx].contains(other));
        let others = others.map(Format::name).collect::<Vec<_>>().join(", ");
        let detail =
            format!("the value in column `{column:.100}`, row {} {why}; these formats can hold it: {others}", row + 1);
        Self::refused(ErrorCode::ValueDoesNotFit, detail)
    }
}

impl From<ArrowError> for WriteError {
    fn from(error: ArrowError) -> Self {
        Self::refused(
            ErrorCode::ValueDoesNotFit,
            format!("a column could not be written: {error}; cast it to text in the SQL"),
        )
    }
}
