//! The `[tables.NAME]` sections: where a report's rows come from.

mod column_type;
mod inline;

use chrono::format::{Item, StrftimeItems};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

pub use self::{column_type::ColumnType, inline::RowShape};
use crate::{Fault, secret};

/// The `date_format` of dates that are written as a spreadsheet's count of days.
pub const SERIAL_DATES: &str = "excel";
const MAX_SKIPPED_ROWS: usize = 1000;
const MAX_FOOTER_ROWS: usize = 100;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// A file, a folder, a glob, or s3://bucket/prefix/.
    pub path: Option<String>,
    #[serde(default, deserialize_with = "postgres")]
    pub postgres: Option<Postgres>,
    /// The query that PostgreSQL runs.
    pub query: Option<String>,
    pub dynamodb: Option<DynamoDb>,
    /// The rows arrive in the request, under `data`.
    #[serde(default)]
    pub inline: bool,
    /// Types for some or all columns.
    #[serde(default)]
    pub columns: IndexMap<String, ColumnType>,
    /// The files' format, where their names do not tell it.
    pub format: Option<FileFormat>,
    /// The region of the bucket or the DynamoDB table, where it is not the worker's.
    pub region: Option<String>,
    /// The worksheet of an XLSX file.
    pub sheet: Option<String>,
    /// The character between the fields of a CSV file.
    pub delimiter: Option<char>,
    /// Set to false where a double quote in a CSV file is an ordinary character.
    pub quotes: Option<bool>,
    /// The encoding of text that is neither UTF-8 nor marked as UTF-16, such as "windows-1252" or "gbk".
    pub encoding: Option<String>,
    /// Set to false where the files have no header. `columns` then names the columns in order.
    pub header: Option<bool>,
    /// The number of lines above the header.
    pub skip_rows: Option<usize>,
    /// The number of rows below the header that are not data, such as units.
    pub skip_after_header: Option<usize>,
    /// The number of rows at the end that are not data, such as totals.
    pub skip_footer: Option<usize>,
    /// Whether rows such as "North Total" among the data are left out, or kept as data.
    pub skip_subtotals: Option<bool>,
    /// The spellings of a missing value, in every column.
    pub nulls: Option<Vec<String>>,
    /// How dates are written, such as "%d/%m/%Y", or "excel" for serial numbers.
    pub date_format: Option<String>,
    pub decimal_mark: Option<DecimalMark>,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Postgres {
    /// The name of the secret that holds the connection URL.
    pub secret: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DynamoDb {
    pub table: String,
    /// A secondary index to read instead of the table.
    pub index: Option<String>,
    /// Reads only the matching items, such as "tenant = $tenant and day >= $since". Without it the table is scanned.
    pub key_condition: Option<String>,
}

/// Text in place of the table is most likely a connection string, so the message quotes none of it.
fn postgres<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Postgres>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Table(keys) => keys.try_into().map(Some).map_err(|error| D::Error::custom(error.message())),
        _ => Err(D::Error::custom(
            "`postgres` does not take the URL itself. Put it in a secret, and write `postgres = { secret = \"shop-db\" }`",
        )),
    }
}

impl Table {
    pub(crate) fn check(&self) -> Result<(), Fault> {
        let kinds = [self.path.is_some(), self.postgres.is_some(), self.dynamodb.is_some(), self.inline];
        if kinds.into_iter().filter(|given| *given).count() != 1 {
            return Err(Fault::at(&[], "a table needs exactly one of `path`, `postgres`, `dynamodb` and `inline`"));
        }
        if self.postgres.is_some() && self.query.is_none() {
            return Err(Fault::at(&["postgres"], "a `postgres` table needs a `query`"));
        }
        if let Some(database) = &self.postgres {
            secret::check_name(&database.secret, &["postgres"])?;
        }
        self.check_keys_apply()?;
        self.check_path()?;
        self.check_layout()?;
        self.check_spelling()
    }

    fn check_keys_apply(&self) -> Result<(), Fault> {
        let files = (self.path.is_some(), "a table with `path`");
        let text = (self.postgres.is_none(), "files, inline rows and DynamoDB");
        let keys = [
            ("query", self.query.is_some(), (self.postgres.is_some(), "a `postgres` table")),
            ("region", self.region.is_some(), (files.0 || self.dynamodb.is_some(), "S3 and DynamoDB")),
            ("format", self.format.is_some(), files),
            ("sheet", self.sheet.is_some(), files),
            ("delimiter", self.delimiter.is_some(), files),
            ("quotes", self.quotes.is_some(), files),
            ("encoding", self.encoding.is_some(), files),
            ("header", self.header.is_some(), files),
            ("skip_rows", self.skip_rows.is_some(), files),
            ("skip_after_header", self.skip_after_header.is_some(), files),
            ("skip_footer", self.skip_footer.is_some(), files),
            ("skip_subtotals", self.skip_subtotals.is_some(), files),
            ("nulls", self.nulls.is_some(), text),
            ("date_format", self.date_format.is_some(), text),
            ("decimal_mark", self.decimal_mark.is_some(), text),
        ];
        match keys.into_iter().find(|(_, given, (applies, _))| *given && !applies) {
            Some((key, _, (_, owner))) => Err(Fault::at(&[key], format!("`{key}` applies only to {owner}"))),
            None => Ok(()),
        }
    }

    fn check_path(&self) -> Result<(), Fault> {
        let Some(path) = &self.path else { return Ok(()) };
        let why = match path.split_once("://") {
            _ if path.trim().is_empty() => "`path` is empty",
            _ if path.contains(char::is_control) => "`path` holds a control character; write folders with /",
            Some(("s3", rest)) if rest.is_empty() || rest.starts_with('/') => "`path` names no bucket",
            Some(("s3", rest)) if rest.split('/').next().is_some_and(|bucket| bucket.contains(['@', ':'])) => {
                "`path` must not hold credentials; S3 is read with the worker's role"
            }
            Some(("s3", _)) | None => return Ok(()),
            Some(_) => "`path` is a path in the catalog, or starts with s3://",
        };
        Err(Fault::at(&["path"], why))
    }

    fn check_layout(&self) -> Result<(), Fault> {
        if self.delimiter.is_some_and(|mark| !mark.is_ascii() || matches!(mark, '"' | '\r' | '\n')) {
            return Err(Fault::at(&["delimiter"], "`delimiter` is one ASCII character, not a quote or a line end"));
        }
        let counts = [
            ("skip_rows", self.skip_rows, MAX_SKIPPED_ROWS),
            ("skip_after_header", self.skip_after_header, MAX_FOOTER_ROWS),
            ("skip_footer", self.skip_footer, MAX_FOOTER_ROWS),
        ];
        match counts.into_iter().find(|(_, count, most)| count.is_some_and(|count| count > *most)) {
            Some((key, _, most)) => Err(Fault::at(&[key], format!("`{key}` is at most {most}"))),
            None => Ok(()),
        }
    }

    fn check_spelling(&self) -> Result<(), Fault> {
        if let Some(label) = &self.encoding
            && encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).is_none()
        {
            let why = format!("`{label}` is not a known encoding; some are windows-1252, gbk, shift_jis and utf-16le");
            return Err(Fault::at(&["encoding"], why));
        }
        if let Some(format) = self.date_format.as_deref().filter(|format| *format != SERIAL_DATES)
            && (!format.contains('%') || StrftimeItems::new(format).any(|item| item == Item::Error))
        {
            let why = format!("`{format}` is not a date format; write one like \"%d/%m/%Y\", or \"{SERIAL_DATES}\"");
            return Err(Fault::at(&["date_format"], why));
        }
        let names: Vec<_> = self.columns.keys().map(|name| name.to_lowercase()).collect();
        match self.columns.keys().enumerate().find(|(at, _)| names[..*at].contains(&names[*at])) {
            Some((_, name)) => Err(Fault::at(&["columns", name], format!("the column `{name}` is declared twice"))),
            None => Ok(()),
        }
    }
}
