//! What every kind of table looks like once it is open.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::RecordBatch,
        datatypes::{DataType, SchemaRef},
    },
    physical_expr::PhysicalExpr,
};
use futures::{FutureExt, future::BoxFuture, stream::BoxStream};

use crate::{Result, SourceError, name};

pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// A stretch of a table that can be read on its own.
pub type Part = Box<dyn Fn() -> Batches + Send + Sync>;

/// What a source implements: it gives the rows of an open table.
pub trait TableReader: Send + Sync {
    /// The parts, in the order of their rows.
    fn parts(self: Arc<Self>, scan: Scan) -> Vec<Part>;

    /// About how large a row is, where rows are largest. It bounds the batches that a query puts together.
    fn row_bytes(&self) -> usize;

    /// Called once the query has all the rows that it wants. It fails if those turn out to be unsound.
    fn confirm(&self) -> BoxFuture<'_, Result<()>> {
        std::future::ready(Ok(())).boxed()
    }
}

/// How many rows make a batch, so that batches are bounded by bytes too.
pub fn batch_rows(row_bytes: usize) -> usize {
    const BATCH_BYTES: usize = 4 << 20;
    const MAX_BATCH_ROWS: usize = 8192;
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, MAX_BATCH_ROWS)
}

/// What one use of a table reads.
#[derive(Clone)]
pub struct Scan {
    /// Positions among the table's columns.
    pub columns: Vec<usize>,
    /// Those columns, as the query expects them.
    pub schema: SchemaRef,
    /// A condition over `schema`. The query checks it again, so a source may ignore it.
    pub filter: Option<Arc<dyn PhysicalExpr>>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub data_type: DataType,
    /// Stops a query that reads this column, and no other.
    pub trouble: Option<SourceError>,
    /// Why the column is text, where an author may expect something else.
    pub remark: Option<Remark>,
    /// Stops a query that puts this column in order: it is text only by inference, and looks like something else.
    pub unordered: Option<SourceError>,
    /// Its text is JSON, by the database's own type.
    pub is_json: bool,
    /// For `check`, where only the values will tell a part of the type.
    pub type_in_words: Option<&'static str>,
    /// It is a key that only some of the table's objects or files have, and that the definition does not declare.
    pub is_sparse: bool,
    /// Its nulls may stand for values: a whole file lacks it, or there are `#N/A` or merged cells.
    pub nulls_may_hide_values: bool,
    /// A whole JSON file or DynamoDB result has no such key, which may just mean that it is null there.
    pub is_absent_key: bool,
    /// Its source has values that differ as text but are read as one, such as `007` and `7`.
    pub merges_spellings: bool,
    /// It is declared with a type in which its values compare otherwise than in their own, as dates do when they are text.
    pub is_retyped: bool,
    /// Some of its times may have no offset, and those are read in the request's time zone.
    pub depends_on_zone: bool,
    /// A file has a second column of this name, in any letter case.
    pub is_named_twice: bool,
    /// The SQL cannot see it, since only other callers' rows have it.
    pub is_withheld: bool,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub text: String,
    /// Worth telling even when the query runs.
    pub is_warning: bool,
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self {
            name: name.into(),
            data_type,
            trouble: None,
            remark: None,
            unordered: None,
            is_json: false,
            type_in_words: None,
            is_sparse: false,
            nulls_may_hide_values: false,
            is_absent_key: false,
            merges_spellings: false,
            is_retyped: false,
            depends_on_zone: false,
            is_named_twice: false,
            is_withheld: false,
        }
    }
}

#[derive(Clone)]
pub struct OpenTable {
    pub columns: Vec<Column>,
    /// Lets a join hold the smaller table in memory.
    pub rows: Option<usize>,
    /// `None` for a table that has no rows to tell its columns, and so has whichever the query names.
    pub reader: Option<Arc<dyn TableReader>>,
}

impl OpenTable {
    pub fn column(&self, key: &str) -> Option<&Column> {
        self.columns.iter().find(|column| name::key(&column.name) == key)
    }
}
