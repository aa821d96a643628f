//! What the server says about its tables and stored functions.

use async_trait::async_trait;
use mysql_async::prelude::{FromRow, Queryable};
use reportq_access::{
    CalledBy, ForeignKey, Origin, StoredColumn, StoredFunction, StoredTable, TablePath, View, schema_of,
};
use reportq_syntax::{DatabaseQuery, Dialect, tables_named};
use reportq_table::Result;

use super::session::Session;
use crate::database::access::Describe;

const OF_ONE_TABLE: &str = "where table_schema = coalesce(?, database()) and table_name = ?";

/// These storage engines fetch a table's rows from another server, or from other tables.
const FOREIGN_ENGINES: [&str; 4] = ["CONNECT", "FEDERATED", "MRG_MYISAM", "SPIDER"];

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

    async fn table(&mut self, name: &[String]) -> Result<Option<StoredTable>> {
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
                is_lacking: false,
            })
            .collect();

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

    /// `query` ends in `in`, and the list of `names` follows.
    async fn ask_among(&mut self, query: &str, names: &[String]) -> Result<Vec<(String, String)>> {
        let query = format!("{query} ({})", vec!["?"; names.len()].join(", "));
        let rows = self.conn.exec(query, names.to_vec()).await;
        rows.map_err(|error| self.failure(&error))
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

    /// The server compares the names itself, since it ignores their accents too.
    async fn functions(&mut self, names: &[String]) -> Result<Vec<StoredFunction>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let query = "select routine_schema, routine_name from information_schema.routines \
                     where routine_type = 'FUNCTION' and routine_schema = database() and routine_name in";
        let function = |(schema, name)| StoredFunction {
            path: vec![schema, name],
            origin: Origin::User,
            called_by: CalledBy::Anything,
            result: StoredTable::default(),
        };
        Ok(self.ask_among(query, names).await?.into_iter().map(function).collect())
    }

    async fn list(&mut self, schemas: &[String]) -> Result<Vec<TablePath>> {
        let schemas: Vec<_> = schemas.iter().chain(&self.database).cloned().collect();
        if schemas.is_empty() {
            return Ok(Vec::new());
        }
        let query = "select table_schema, table_name from information_schema.tables where table_schema in";
        let tables = self.ask_among(query, &schemas).await?.into_iter();
        let shortest =
            |(schema, table)| if Some(&schema) == self.database.as_ref() { vec![table] } else { vec![schema, table] };
        Ok(tables.map(shortest).collect())
    }
}
