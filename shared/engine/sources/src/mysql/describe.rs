//! What the server says about its tables and stored functions.

use async_trait::async_trait;
use mysql_async::prelude::{FromRow, Queryable};
use reportq_access::{
    CalledBy, ForeignKey, Origin, StoredColumn, StoredFunction, StoredTable, TablePath, View, quote_path, schema_of,
};
use reportq_syntax::{DatabaseQuery, Dialect, tables_named};
use reportq_table::Result;

use super::{failure, session::Session};
use crate::database::access::Describe;

const OF_ONE_TABLE: &str = "where table_schema = coalesce(?, database()) and table_name = ?";

/// These storage engines fetch a table's rows from another server, or from other tables.
const FOREIGN_ENGINES: [&str; 4] = ["CONNECT", "FEDERATED", "MRG_MYISAM", "SPIDER"];

/// The error codes for a function that does not exist, that the user may not run, and that exists only as a built-in one.
const NO_FUNCTION_TO_CALL: [u16; 3] = [1305, 1370, 1630];

/// A key's name and one of its columns. For a foreign key, the schema, table and column that it refers to follow.
type KeyColumn = (String, String, Option<String>, Option<String>, Option<String>);

/// What decides how a column may hold a UUID.
pub(super) struct ColumnStorage {
    pub name: String,
    pub kind: String,
    pub collation: Option<String>,
    pub length: Option<u64>,
}

impl Session {
    /// The columns of every table that a query names.
    pub async fn column_storage(&mut self, query: &str) -> Result<Vec<ColumnStorage>> {
        let names = DatabaseQuery::parse(Dialect::MySql, query).map(|query| tables_named(&query.tree));
        let mut all = Vec::new();
        for name in names.unwrap_or_default() {
            let path: Vec<_> = name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect();
            let facts = "column_name, data_type, collation_name, character_maximum_length";
            let columns = self.ask(facts, "columns", &path, "").await?.into_iter();
            all.extend(columns.map(|(name, kind, collation, length)| ColumnStorage { name, kind, collation, length }));
        }
        Ok(all)
    }

    /// The table's path, kind and columns, without its keys.
    pub async fn find_table(&mut self, name: &[String]) -> Result<Option<StoredTable>> {
        let mut found: Vec<(String, String, String, Option<String>)> =
            self.ask("table_schema, table_name, table_type, upper(engine)", "tables", name, "").await?;
        // The list may compare names without regard to letter case, where the server's tables differ by it.
        found.sort_by_key(|(_, table, ..)| Some(table) != name.last());
        let Some((schema, table, kind, engine)) = found.into_iter().next().filter(|_| name.len() <= 2) else {
            return Ok(None);
        };
        let mut table = StoredTable::named(vec![schema, table]);
        table.view = kind.contains("VIEW").then(View::default);
        table.is_foreign = engine.is_some_and(|engine| FOREIGN_ENGINES.contains(&engine.to_uppercase().as_str()));

        let facts = "column_name, data_type, collation_name, is_nullable = 'NO', upper(extra) like '%INVISIBLE%'";
        let columns = self.ask(facts, "columns", &table.path, "order by ordinal_position").await?.into_iter();
        table.columns = columns
            .map(|(name, kind, collation, is_required, is_hidden)| StoredColumn {
                name,
                kind,
                collation,
                is_required,
                is_hidden,
                ..StoredColumn::default()
            })
            .collect();
        // Without its columns, reportq could not tell how to compare them with a claim.
        Ok(Some(table).filter(|table| !table.columns.is_empty()))
    }

    async fn table(&mut self, name: &[String]) -> Result<Option<StoredTable>> {
        let Some(mut table) = self.find_table(name).await? else { return Ok(None) };
        let facts =
            "constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name";
        let parts: Vec<KeyColumn> =
            self.ask(facts, "key_column_usage", &table.path, "order by 1, 4, ordinal_position").await?;
        for key in parts.chunk_by(|left, right| (&left.0, &left.3) == (&right.0, &right.3)) {
            let columns: Vec<_> = key.iter().map(|part| part.1.clone()).collect();
            match &key[0] {
                (_, _, Some(schema), Some(parent), _) => table.foreign_keys.push(ForeignKey {
                    columns,
                    table: vec![schema.clone(), parent.clone()],
                    keys: key.iter().filter_map(|part| part.4.clone()).collect(),
                }),
                (name, column, ..) if name == "PRIMARY" && key.len() == 1 => table.primary_key = Some(column.clone()),
                _ => {}
            }
        }
        Ok(Some(table))
    }

    async fn ask<T: FromRow + Send + 'static>(
        &mut self,
        facts: &str,
        list: &str,
        table: &[String],
        order: &str,
    ) -> Result<Vec<T>> {
        let query = format!("select {facts} from information_schema.{list} {OF_ONE_TABLE} {order}");
        let rows = self.conn.exec(query, (schema_of(table), table.last())).await;
        rows.map_err(|error| self.failure(&error))
    }

    /// The server's list of routines leaves out some that a role or `PUBLIC` may run. So a call is prepared, and never
    /// run. Any lasting answer but "there is no such function for this user" counts as a yes.
    async fn may_have_function(&mut self, path: &[String]) -> Result<bool> {
        let call = format!("select {}()", quote_path(Dialect::MySql, path));
        match self.conn.prep(call).await {
            Ok(_) => Ok(true),
            Err(mysql_async::Error::Server(error)) if !failure::is_transient(&error) => {
                Ok(!NO_FUNCTION_TO_CALL.contains(&error.code))
            }
            Err(error) => Err(self.failure(&error)),
        }
    }
}

#[async_trait]
impl Describe for Session {
    fn default_schema(&self) -> Option<String> {
        self.database.clone()
    }

    async fn tables(&mut self, names: &[TablePath]) -> Result<Vec<Option<StoredTable>>> {
        let mut tables = Vec::new();
        for name in names {
            tables.push(self.table(name).await?);
        }
        Ok(tables)
    }

    /// A name without a schema can mean a stored function only in the default database.
    async fn functions(&mut self, names: &[String]) -> Result<Vec<StoredFunction>> {
        let Some(database) = self.database.clone() else { return Ok(Vec::new()) };
        let mut functions = Vec::new();
        for name in names {
            let path = vec![database.clone(), name.clone()];
            if self.may_have_function(&path).await? {
                functions.push(StoredFunction {
                    path,
                    origin: Origin::User,
                    called_by: CalledBy::Anything,
                    result: StoredTable::default(),
                    nested_tables: Vec::new(),
                });
            }
        }
        Ok(functions)
    }

    async fn list(&mut self, schemas: &[String]) -> Result<Vec<TablePath>> {
        let schemas: Vec<_> = schemas.iter().chain(&self.database).cloned().collect();
        if schemas.is_empty() {
            return Ok(Vec::new());
        }
        let marks = vec!["?"; schemas.len()].join(", ");
        let query =
            format!("select table_schema, table_name from information_schema.tables where table_schema in ({marks})");
        let tables: Vec<(String, String)> =
            self.conn.exec(query, schemas).await.map_err(|error| self.failure(&error))?;
        let shortest =
            |(schema, table)| if Some(&schema) == self.database.as_ref() { vec![table] } else { vec![schema, table] };
        Ok(tables.into_iter().map(shortest).collect())
    }
}
