//! Reads a definition's tables and runs its SQL over them.

mod aws;
mod check;
mod dynamodb;
mod error;
mod files;
mod name;
mod postgres;
mod spool;
mod sql;
mod table;
mod text;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use chrono_tz::Tz;
use datafusion::arrow::{array::RecordBatch, datatypes::SchemaRef};
use futures::{future::try_join_all, stream::BoxStream};
use reportq_catalog::{Definition, Mistake, Params};
use serde_json::value::RawValue;

pub use crate::{
    check::check,
    error::SourceError,
    files::{catalog_store, files_to_publish},
    postgres::settle,
};
use crate::{
    name::Wanted,
    sql::{Statement, Tables},
    table::Opening,
};

/// One run of a definition.
#[derive(Clone)]
pub struct Query {
    pub definition: Arc<Definition>,
    pub params: Params,
    pub timezone: Tz,
    /// Where relative paths start: a folder's absolute path, or `s3://bucket/prefix/`.
    pub root: String,
    /// Each inline table's JSON array of objects.
    pub inline: BTreeMap<String, Box<RawValue>>,
    /// Values by secret name.
    pub secrets: BTreeMap<String, String>,
    pub memory_budget: usize,
    /// An empty folder for what does not fit in memory.
    pub scratch: PathBuf,
    pub time_limit: Duration,
}

/// A query's result. Dropping it stops the work.
pub struct Rows {
    pub schema: SchemaRef,
    pub batches: BoxStream<'static, Result<RecordBatch, SourceError>>,
    pub warnings: Vec<String>,
}

/// What [`check`] found.
#[derive(Debug, Default)]
pub struct Checked {
    /// Each table, with its columns and their types as read.
    pub tables: Vec<(String, Vec<(String, String)>)>,
    /// The result's columns, where they can be known without a request.
    pub schema: Option<SchemaRef>,
    pub mistakes: Vec<Mistake>,
    /// Why each table that could not be reached was not checked.
    pub unreached: Vec<String>,
    /// What deserves a look.
    pub notes: Vec<String>,
}

/// Opens the tables that the SQL names, and starts it.
pub async fn run(query: Query) -> Result<Rows, SourceError> {
    let statement = Statement::of(&query.definition)?;
    let wanted = statement.wanted();
    let mut tables = open_tables(&query, &statement, &wanted).await?;
    let planned = sql::plan(&query, &statement, &mut tables).await?;
    let read =
        tables.values().flat_map(|table| &table.columns).filter(|column| wanted.includes(&name::key(&column.name)));
    let warnings = read.filter_map(|column| column.remark.as_ref()).filter(|remark| remark.is_warning);
    let warnings = warnings.map(|remark| remark.text.clone()).collect();
    Ok(Rows { schema: planned.schema.clone(), batches: planned.execute(), warnings })
}

async fn open_tables(query: &Query, statement: &Statement, wanted: &Wanted) -> Result<Tables, SourceError> {
    let mut openings = Vec::new();
    for (name, table) in query.definition.tables.iter().filter(|(name, _)| statement.reads(name)) {
        let opening = Opening { query, name, table, wanted, is_reread: statement.may_reread(), is_check: false };
        openings.push(async move {
            let opened = opening
                .open()
                .await
                .map_err(|error| SourceError::from(error).within(format_args!("table `{name}`")))?;
            Ok::<_, SourceError>((name.clone(), opened))
        });
    }
    Ok(try_join_all(openings).await?.into_iter().collect())
}
