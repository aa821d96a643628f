use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

/// The key, in the metadata of a result's column, which tells a format that its text is JSON.
pub const JSON_MARK: &str = "reportq.json";

/// A kind of file that a report can be written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    #[default]
    Csv,
    Xlsx,
    Pdf,
    Html,
    Jsonl,
    Parquet,
    Docx,
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::VARIANTS.iter().copied()
    }

    /// The name in a request, which is also the file extension.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it shows labels, formats and totals. The others hold the columns' own names and exact values.
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Xlsx | Self::Pdf | Self::Html | Self::Docx)
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Pdf => "application/pdf",
            Self::Html => "text/html; charset=utf-8",
            Self::Jsonl => "application/x-ndjson",
            Self::Parquet => "application/vnd.apache.parquet",
            Self::Docx => "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::all().find(|format| format.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            format!(
                "`{text:.60}` is not a format; use one of {}",
                Vec::from_iter(Self::all().map(Self::name)).join(", ")
            )
        })
    }
}
