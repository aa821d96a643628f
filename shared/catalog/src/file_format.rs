//! The formats in which a table's files may be.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileFormat {
    #[serde(alias = "tsv")]
    Csv,
    /// An array of objects, or one object a line.
    #[serde(alias = "jsonl")]
    Json,
    Parquet,
    Xlsx,
}

impl FileFormat {
    /// What a file's name tells: the format, and whether it is compressed.
    pub fn of_name(name: &str) -> (Option<Self>, bool) {
        let lower = name.to_lowercase();
        let unzipped = lower.strip_suffix(".gz").or(lower.strip_suffix(".gzip"));
        let format = match unzipped.unwrap_or(&lower).rsplit_once('.').map(|(_, extension)| extension) {
            Some("csv" | "tsv" | "tab" | "psv" | "txt") => Some(Self::Csv),
            Some("json" | "jsonl" | "ndjson") => Some(Self::Json),
            Some("parquet" | "pq") => Some(Self::Parquet),
            Some("xlsx" | "xlsm") => Some(Self::Xlsx),
            _ => None,
        };
        (format, unzipped.is_some())
    }
}
