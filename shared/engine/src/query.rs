//! Opens a definition's tables once, and runs each section's SQL over them.

use std::{collections::HashSet, sync::Arc};

use datafusion::arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt, stream};
use reportq_catalog::{Layout, Section};
use reportq_sources::{Unopened, athena};
use reportq_sql::{Guessing, Statement, Tables, Unplanned};
use reportq_table::{
    Batches, Opening, Remedy, Run, SourceError,
    name::{self, Wanted},
};

/// Dropping it stops the work.
pub struct QueryResult {
    pub sections: Vec<SectionResult>,
    pub warnings: Vec<String>,
    pub has_hash_join: bool,
}

/// Its query starts when its first rows are asked for.
pub struct SectionResult {
    pub section: Arc<Section>,
    pub schema: SchemaRef,
    pub layout: Layout,
    pub batches: Batches,
}

pub async fn start(run: Run) -> Result<QueryResult, SourceError> {
    let parse = |section| Statement::of(&run.definition, section).map_err(|cause| in_section(section, cause.into()));
    let statements = run.definition.sections.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    let wanted = statements.iter().map(Statement::wanted).reduce(Wanted::and).unwrap_or(Wanted::All);
    let tables = open_tables(&run, &statements, &wanted).await?;
    let mut result =
        QueryResult { sections: Vec::new(), warnings: warnings(&run, &tables, &wanted), has_hash_join: false };
    for statement in statements {
        let section = statement.section.clone();
        let mut own = tables.clone();
        own.retain(|name, _| statement.reads(name));
        let rules =
            reportq_sql::scan_rules(&run, &statement, &tables).map_err(|found| SourceError::mistakes(&found))?;
        let withheld = reportq_sql::withhold_others_keys(&run, &statement, &rules, &mut own).await;
        withheld.map_err(|error| in_section(&section, error))?;
        let planned = reportq_sql::plan(&run, &statement, &rules, &mut own, Guessing::Qualified).await;
        let planned = planned.map_err(|Unplanned { cause, .. }| in_section(&section, cause.into()))?;
        result.has_hash_join |= planned.has_hash_join();
        let (schema, layout, blamed) = (planned.schema.clone(), planned.layout.clone(), section.clone());
        let batches = planned.execute().map_err(move |error| in_section(&blamed, error)).chain(doubts(own)).boxed();
        result.sections.push(SectionResult { section, schema, layout, batches });
    }
    Ok(result)
}

fn in_section(section: &Section, error: SourceError) -> SourceError {
    SourceError { detail: section.mention() + &error.detail, ..error }
}

/// Fails after the last rows, if a table finds those that it gave to be unsound.
fn doubts(tables: Tables) -> Batches {
    let doubts = stream::iter(tables).filter_map(async |(name, table)| {
        let error = table.reader?.confirm().await.err()?;
        Some(Err(error.within(format_args!("table `{name}`"))))
    });
    doubts.boxed()
}

/// A warning quotes a value, so there is none about a hidden column.
fn warnings(run: &Run, tables: &Tables, wanted: &Wanted) -> Vec<String> {
    let hidden: HashSet<_> = run.definition.sections.iter().flat_map(|section| section.hidden_keys()).collect();
    let is_told = |key: String| wanted.includes(&key) && !hidden.contains(&key);
    let read = tables.values().flat_map(|table| &table.columns).filter(|column| is_told(name::key(&column.name)));
    let warnings = read.filter_map(|column| column.remark.as_ref()).filter(|remark| remark.is_warning);
    warnings.map(|remark| remark.text.clone()).collect()
}

/// Only those that some SQL names.
async fn open_tables(run: &Run, statements: &[Statement], wanted: &Wanted) -> Result<Tables, SourceError> {
    let read =
        run.definition.tables.iter().filter(|(name, _)| statements.iter().any(|statement| statement.reads(name)));
    // A database would not wait for a later section either, so its rows are all taken now.
    let is_reread = statements.len() > 1 || statements.iter().any(Statement::may_reread);
    let openings =
        Vec::from_iter(read.map(|(name, table)| Opening { run, name, table, wanted, is_reread, is_check: false }));
    let in_table = |Unopened { table, cause, mistakes }| {
        // A mistake names its file and line, and so needs no table.
        if mistakes.is_empty() { SourceError::from(cause).within(format_args!("table `{table}`")) } else { cause.error }
    };
    // No database holds a transaction open while Athena works.
    let queries = athena::unfinished(&openings).await.map_err(in_table)?;
    if !queries.is_empty() {
        return Err(
            SourceError::unavailable("Athena has yet to run the query").with_remedy(Remedy::RunQueries(queries))
        );
    }
    Ok(reportq_sources::open(&openings).await.map_err(in_table)?.tables.into_iter().collect())
}
