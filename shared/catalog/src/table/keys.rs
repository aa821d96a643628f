//! A `[tables.NAME]` section as it is written, and the checks that make a `Table` of it.

use chrono::format::{Item, StrftimeItems};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    AthenaPlace, ColumnType, DecimalMark, DynamoDbSource, FileFormat, FileSource, SERIAL_DATES, Source, Spelling,
    Table, database::DatabaseKeys,
};
use crate::Fault;

const MAX_SKIPPED_ROWS: usize = 1000;
const MAX_FOOTER_ROWS: usize = 100;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Table")]
pub(crate) struct TableKeys {
    /// A file, a folder, a glob, or s3://bucket/prefix/.
    path: Option<String>,
    #[serde(default, deserialize_with = "DatabaseKeys::from_toml")]
    postgres: Option<DatabaseKeys>,
    /// MySQL or MariaDB.
    #[serde(default, deserialize_with = "DatabaseKeys::from_toml")]
    mysql: Option<DatabaseKeys>,
    athena: Option<AthenaPlace>,
    /// The query that PostgreSQL, MySQL or Athena runs.
    query: Option<String>,
    dynamodb: Option<DynamoDb>,
    /// The rows arrive in the request, under `data`.
    #[serde(default)]
    inline: bool,
    /// Types for some or all columns.
    #[serde(default)]
    columns: IndexMap<String, ColumnType>,
    /// The files' format, where their names do not tell it.
    format: Option<FileFormat>,
    /// The region of the bucket, the DynamoDB table, Athena or an IAM sign-in, where it is not the worker's.
    region: Option<String>,
    /// The worksheet of an XLSX file.
    sheet: Option<String>,
    /// The character between the fields of a CSV file.
    delimiter: Option<char>,
    /// Set to false where a double quote in a CSV file is an ordinary character.
    quotes: Option<bool>,
    /// The character before a quote inside a CSV field, where quotes are not doubled: '\' for MySQL's files.
    escape: Option<char>,
    /// Set to true where the rows of a CSV file may leave out their last fields, which are then null.
    short_rows: Option<bool>,
    /// The encoding of text that is neither UTF-8 nor marked as UTF-16, such as "windows-1252" or "gbk".
    encoding: Option<String>,
    /// Set to false where the files have no header. `columns` then names the columns in order.
    header: Option<bool>,
    /// The number of lines above the header.
    skip_rows: Option<usize>,
    /// The number of rows below the header that are not data, such as units.
    skip_after_header: Option<usize>,
    /// The number of rows at the end that are not data, such as totals.
    skip_footer: Option<usize>,
    /// Whether rows such as "North Total" among the data are left out, or kept as data.
    skip_subtotals: Option<bool>,
    /// The spellings of a missing value, in every column.
    nulls: Option<Vec<String>>,
    /// How dates are written, such as "%d/%m/%Y", or "excel" for serial numbers.
    date_format: Option<String>,
    decimal_mark: Option<DecimalMark>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DynamoDb {
    table: String,
    /// A secondary index to read instead of the table.
    index: Option<String>,
    /// Reads only the matching items, such as "tenant = $tenant and day >= $since". Without it the table is scanned.
    key_condition: Option<String>,
}

impl TableKeys {
    pub fn check(&self) -> Result<Table, Fault> {
        let source = self.source()?;
        self.check_keys_apply(&source)?;
        self.check_path()?;
        self.check_layout()?;
        self.check_spelling()?;
        let Self { nulls, date_format, decimal_mark, columns, .. } = self.clone();
        Ok(Table { source, columns, spelling: Spelling { nulls, date_format, decimal_mark }, tenancy: None })
    }

    fn source(&self) -> Result<Source, Fault> {
        let given = [
            self.path.as_ref().map(|path| Ok(self.files(path))),
            self.postgres.as_ref().map(|keys| {
                self.queried("postgres", |query, region| keys.postgres(query, region).map(Source::Postgres))
            }),
            self.mysql
                .as_ref()
                .map(|keys| self.queried("mysql", |query, region| keys.mysql(query, region).map(Source::MySql))),
            self.athena
                .as_ref()
                .map(|keys| self.queried("athena", |query, region| keys.source(query, region).map(Source::Athena))),
            self.dynamodb.as_ref().map(|items| Ok(self.dynamodb(items))),
            self.inline.then_some(Ok(Source::Inline)),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(only), None) => only,
            _ => Err(Fault::at(
                &[],
                "a table needs exactly one of `path`, `postgres`, `mysql`, `athena`, `dynamodb` and `inline`",
            )),
        }
    }

    fn files(&self, path: &str) -> Source {
        let Self { format, region, sheet, delimiter, quotes, escape, encoding, header, .. } = self.clone();
        let Self { skip_rows, skip_after_header, skip_footer, skip_subtotals, .. } = *self;
        let path = path.to_owned();
        Source::Files(FileSource {
            path,
            format,
            region,
            sheet,
            delimiter,
            quotes,
            escape,
            short_rows: self.short_rows == Some(true),
            encoding,
            header,
            skip_rows,
            skip_after_header,
            skip_footer,
            skip_subtotals,
        })
    }

    /// `make` gets the query and the region.
    fn queried(
        &self,
        key: &str,
        make: impl FnOnce(String, Option<String>) -> Result<Source, String>,
    ) -> Result<Source, Fault> {
        let query = self.query.clone().ok_or_else(|| format!("a table with `{key}` needs a `query`"));
        query.and_then(|query| make(query, self.region.clone())).map_err(|why| Fault::at(&[key], why))
    }

    fn dynamodb(&self, items: &DynamoDb) -> Source {
        let DynamoDb { table, index, key_condition } = items.clone();
        Source::DynamoDb(DynamoDbSource { table, index, key_condition, region: self.region.clone() })
    }

    fn check_keys_apply(&self, source: &Source) -> Result<(), Fault> {
        let is_database = source.query().is_some();
        let files = (matches!(source, Source::Files(_)), "a table with `path`");
        let text = (!is_database, "files, inline rows and DynamoDB");
        let keys = [
            ("query", self.query.is_some(), (is_database, "a `postgres`, `mysql` or `athena` table")),
            ("region", self.region.is_some(), (!matches!(source, Source::Inline), "a table on AWS")),
            ("format", self.format.is_some(), files),
            ("sheet", self.sheet.is_some(), files),
            ("delimiter", self.delimiter.is_some(), files),
            ("quotes", self.quotes.is_some(), files),
            ("escape", self.escape.is_some(), files),
            ("short_rows", self.short_rows.is_some(), files),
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
        if self
            .escape
            .is_some_and(|mark| !mark.is_ascii_punctuation() || "\",;|".contains(mark) || Some(mark) == self.delimiter)
        {
            return Err(Fault::at(
                &["escape"],
                "`escape` is a symbol such as '\\', not a quote or a delimiter; doubled quotes need no key",
            ));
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
