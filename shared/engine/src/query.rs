//! Opens a definition's tables and runs its SQL over them.

use datafusion::arrow::datatypes::SchemaRef;
use futures::{StreamExt, stream};
use reportq_failure::ErrorCode;
use reportq_sources::{Opened, Unopened, athena};
use reportq_sql::{Guessing, Statement, Tables};
use reportq_table::{
    Batches, Opening, Remedy, Run, SourceError,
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
    let doubts = stream::iter(tables).filter_map(async |(name, table)| {
        let error = table.reader?.confirm().await.err()?;
        Some(Err(error.within(format_args!("table `{name}`"))))
    });
    Ok(QueryResult { schema, batches: planned.execute().chain(doubts).boxed(), warnings, has_hash_join })
}

/// Only those that the SQL names.
async fn open_tables(run: &Run, statement: &Statement, wanted: &Wanted) -> Result<Tables, SourceError> {
    let read = run.definition.tables.iter().filter(|(name, _)| statement.reads(name));
    let is_reread = statement.may_reread();
    let openings =
        Vec::from_iter(read.map(|(name, table)| Opening { run, name, table, wanted, is_reread, is_check: false }));
    let in_table = |Unopened { table, cause }| SourceError::from(cause).within(format_args!("table `{table}`"));
    // No database holds a transaction open while Athena works.
    let queries = athena::unfinished(&openings).map_err(in_table)?;
    if !queries.is_empty() {
        return Err(
            SourceError::unavailable("Athena has yet to run the query").with_remedy(Remedy::RunQueries(queries))
        );
    }
    let Opened { tables, policies } = reportq_sources::open(&openings).await.map_err(in_table)?;
    match reportq_syntax::policy_mistakes(&run.definition, &policies).first() {
        Some(mistake) => Err(SourceError::new(ErrorCode::BadDefinition, mistake.to_string())),
        None => Ok(tables.into_iter().collect()),
    }
}
