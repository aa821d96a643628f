//! Describes the tables of a `query` to `reportq-access`, which rewrites the query to apply the rules.

use async_trait::async_trait;
use reportq_access::{Restricted, Restriction, Schema, StoredFunction, StoredTable, TablePath};
use reportq_syntax::{DatabaseQuery, Dialect, tables_named};
use reportq_table::{Opening, Result, SourceError};

use crate::Unopened;

/// What each database can be asked.
#[async_trait]
pub trait Describe: Send {
    fn default_schema(&self) -> Option<String>;

    /// The session's database and the schemas that it searches, where those are more than the default schema.
    async fn session_places(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The table that each name leads to, if any.
    async fn tables(&mut self, names: &[TablePath]) -> Result<Vec<Option<StoredTable>>>;

    /// The functions that a query with these names in it may call.
    async fn functions(&mut self, names: &[String]) -> Result<Vec<StoredFunction>>;

    /// The name of each table in the default schema, and in `schemas`.
    async fn list(&mut self, schemas: &[String]) -> Result<Vec<TablePath>>;
}

/// The query that the database is to run. It is the one that was written, unless the report is restricted.
pub async fn restrict(opening: Opening<'_>, database: &mut dyn Describe) -> Result<Restricted, Unopened> {
    let refused = |mistakes| Unopened::refused(&opening, mistakes);
    let Some(restriction) = Restriction::new(&opening.run.definition, opening.name).map_err(refused)? else {
        let sql = opening.table.source.query().unwrap_or_default().to_owned();
        return Ok(Restricted { sql, ..Restricted::default() });
    };
    let mut schema = describe(&restriction, database).await.map_err(Unopened::of(&opening))?;
    if opening.run.definition.catalog.has_per_tenant_databases {
        schema.session_places = database.session_places().await.map_err(Unopened::of(&opening))?;
    }
    restriction.apply(&schema).map_err(refused)
}

async fn describe(restriction: &Restriction<'_>, database: &mut dyn Describe) -> Result<Schema> {
    let functions = database.functions(&restriction.functions_to_describe()).await?;
    let mut schema = Schema { functions, default_schema: database.default_schema(), ..Schema::default() };
    loop {
        let names = restriction.tables_to_describe(&schema);
        if names.is_empty() {
            return Ok(schema);
        }
        let tables = database.tables(&names).await?;
        for (name, table) in names.into_iter().zip(tables) {
            schema.tables.extend(table.iter().map(|table| (table.path.clone(), Some(table.clone()))));
            schema.tables.insert(name, table);
        }
    }
}

/// Every table of the schemas that a query works in, by the name that a rule would call it.
pub async fn all_tables(opening: Opening<'_>, database: &mut dyn Describe) -> Result<Vec<(TablePath, StoredTable)>> {
    let source = &opening.table.source;
    let schemas = Dialect::of(source).zip(source.query()).map(|(dialect, query)| schemas_named(dialect, query));
    let names = database.list(&schemas.unwrap_or_default()).await?;
    let tables = if names.is_empty() { Vec::new() } else { database.tables(&names).await? };
    Ok(names.into_iter().zip(tables).filter_map(|(name, table)| Some((name, table?))).collect())
}

/// The schemas that a query names its tables by, in order and each once.
pub fn schemas_named(dialect: Dialect, query: &str) -> Vec<String> {
    let names = DatabaseQuery::parse(dialect, query).map(|query| tables_named(&query.tree)).unwrap_or_default();
    let schemas = names.iter().filter_map(|name| name.0.iter().rev().nth(1)?.as_ident());
    let mut schemas: Vec<_> = schemas.map(|schema| dialect.fold(schema)).collect();
    schemas.sort();
    schemas.dedup();
    schemas
}

/// The report is tried again after this error, and then gets the rules for the table as it is now.
pub fn changed_by_a_migration(table: &str) -> SourceError {
    SourceError::unavailable(format!("a migration has just changed `{table}`"))
}
