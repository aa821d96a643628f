//! What the server says of the tables and views that a query names.

use std::collections::{BTreeMap, BTreeSet};

use mysql_async::prelude::{FromRow, Queryable};
use reportq_catalog::name_key;
use reportq_syntax::{Dialect, TableName, Views, tables_read};
use reportq_table::Result;

use super::session::Session;

const OF_ONE_TABLE: &str = "where table_schema = coalesce(?, database()) and table_name = ?";

#[derive(Default)]
pub(super) struct Schema {
    /// Those that the query names itself.
    named: BTreeSet<TableName>,
    /// Also of the tables that its views read. A table that the user has no right to has none.
    columns: BTreeMap<TableName, Vec<StoredColumn>>,
    pub views: Views,
}

pub(super) struct StoredColumn {
    pub name: String,
    pub kind: String,
    pub collation: Option<String>,
    pub length: Option<u64>,
}

impl Schema {
    pub async fn of(session: &mut Session, query: &str) -> Result<Self> {
        let mut schema = Self { named: tables_read(Dialect::MySql, query), ..Self::default() };
        let mut pending = Vec::from_iter(schema.named.iter().cloned());
        while let Some(table) = pending.pop() {
            if schema.columns.contains_key(&table) {
                continue;
            }
            if let Some(definition) = ask::<String>(session, "view_definition", "views", &table).await?.pop() {
                pending.extend(stored_tables(&definition));
                schema.views.insert(table.clone(), definition);
            }
            let facts = "column_name, data_type, collation_name, character_maximum_length";
            let columns = ask(session, facts, "columns", &table).await?.into_iter();
            let columns = columns.map(|(name, kind, collation, length)| StoredColumn { name, kind, collation, length });
            schema.columns.insert(table, columns.collect());
        }
        // What the user cannot see may be another view.
        for definition in schema.views.values_mut() {
            if stored_tables(definition).any(|table| schema.columns[&table].is_empty()) {
                definition.clear();
            }
        }
        Ok(schema)
    }

    pub fn columns_of(&self, table: &TableName) -> &[StoredColumn] {
        self.columns.get(table).map_or(&[], Vec::as_slice)
    }

    /// Those that a name in the query may stand for.
    pub fn columns_called(&self, name: &str) -> Vec<&StoredColumn> {
        let all = self.named.iter().flat_map(|table| self.columns_of(table));
        all.filter(|column| name_key(&column.name) == name_key(name)).collect()
    }
}

/// The server writes each table of a view with its schema. The other names are those of `with` queries.
fn stored_tables(definition: &str) -> impl Iterator<Item = TableName> + use<> {
    tables_read(Dialect::MySql, definition).into_iter().filter(|table| table.schema.is_some())
}

async fn ask<T: FromRow + Send + 'static>(
    session: &mut Session,
    facts: &str,
    list: &str,
    table: &TableName,
) -> Result<Vec<T>> {
    let query = format!("select {facts} from information_schema.{list} {OF_ONE_TABLE}");
    let rows = session.conn.exec(query, (table.schema.clone(), table.name.clone())).await;
    rows.map_err(|error| session.failure(&error))
}
