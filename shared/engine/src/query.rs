//! Opens a definition's tables and runs its SQL over them.

use datafusion::arrow::datatypes::SchemaRef;
use futures::future::try_join_all;
use reportq_sql::{Guessing, Statement, Tables};
use reportq_table::{
    Batches, Opening, Run, SourceError,
    name::{self, Wanted},
};

/// Dropping it stops the work.
pub struct QueryResult {
    pub schema: SchemaRef,
    pub batches: Batches,
    pub warnings: Vec<String>,
    pub has_hash_join: bool,
}

pub async fn start(run: Run) -> Result<QueryResult, SourceError> {
    let statement = Statement::of(&run.definition)?;
    let wanted = statement.wanted();
    let mut tables = open_tables(&run, &statement, &wanted).await?;
    let planned = reportq_sql::plan(&run, &statement, &mut tables, Guessing::Qualified).await?;
    // A warning quotes a value.
    let hidden = run.definition.hidden_keys();
    let is_told = |key: String| wanted.includes(&key) && !hidden.contains(&key);
    let read = tables.values().flat_map(|table| &table.columns).filter(|column| is_told(name::key(&column.name)));
    let warnings = read.filter_map(|column| column.remark.as_ref()).filter(|remark| remark.is_warning);
    let warnings = warnings.map(|remark| remark.text.clone()).collect();
    let (schema, has_hash_join) = (planned.schema.clone(), planned.has_hash_join());
    Ok(QueryResult { schema, batches: planned.execute(), warnings, has_hash_join })
}

/// Only those that the SQL names.
async fn open_tables(run: &Run, statement: &Statement, wanted: &Wanted) -> Result<Tables, SourceError> {
    let mut openings = Vec::new();
    for (name, table) in run.definition.tables.iter().filter(|(name, _)| statement.reads(name)) {
        let opening = Opening { run, name, table, wanted, is_reread: statement.may_reread(), is_check: false };
        openings.push(async move {
            let in_table = |error| SourceError::from(error).within(format_args!("table `{name}`"));
            Ok::<_, SourceError>((name.clone(), reportq_sources::open(opening).await.map_err(in_table)?))
        });
    }
    Ok(try_join_all(openings).await?.into_iter().collect())
}
