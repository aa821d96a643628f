//! What a source is given to open a table.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use datafusion::arrow::datatypes::DataType;
use reportq_catalog::{Definition, Locale, Params, Selection, table::Table};
use serde_json::value::RawValue;

use crate::{Column, Learned, OpenTable, SourceError, conform, name::Wanted};

/// One run of a definition.
#[derive(Clone)]
pub struct Run {
    pub definition: Arc<Definition>,
    pub params: Params,
    pub timezone: Tz,
    /// What the SQL's `now()` gives.
    pub now: DateTime<Utc>,
    /// Decides the order of text.
    pub locale: Option<Locale>,
    /// `None` for the columns as the SQL gives them, hidden ones too.
    pub selection: Option<Selection>,
    /// Where relative paths start: a folder's absolute path, or `s3://bucket/prefix/`.
    pub root: String,
    /// Each inline table's JSON array of objects.
    pub inline: BTreeMap<String, Box<RawValue>>,
    /// Values by secret name.
    pub secrets: BTreeMap<String, String>,
    pub memory_budget: usize,
    pub learned: Learned,
    /// An empty folder for what does not fit in memory.
    pub scratch: PathBuf,
    pub time_limit: Duration,
}

/// One table of one run, about to be opened.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub run: &'a Run,
    pub name: &'a str,
    pub table: &'a Table,
    pub wanted: &'a Wanted,
    /// The query may go through the rows more than once.
    pub is_reread: bool,
    /// Only the columns are asked for, so a database need not run its query.
    pub is_check: bool,
}

impl Opening<'_> {
    /// For a table that has no rows to tell its columns, and so has only those that it declares.
    pub fn without_rows(self) -> OpenTable {
        let declared =
            |(name, kind): (&String, _)| Column::new(name, conform::declared(kind, &DataType::Null, self.run.timezone));
        OpenTable { columns: self.table.columns.iter().map(declared).collect(), rows: Some(0), reader: None }
    }
}

pub fn undeclared(name: &str, definition: &Definition) -> SourceError {
    SourceError::sql(definition.undeclared(name))
}
