//! What Athena's `information_schema` says about its tables. These queries scan no data.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use futures::TryStreamExt;
use reportq_access::{StoredColumn, StoredFunction, StoredTable, TablePath, View, quote_name};
use reportq_catalog::table::AthenaPlace;
use reportq_syntax::Dialect;
use reportq_table::{AthenaQuery, Opening, Remedy, Result, SourceError};

use super::{Athena, literal::text_literal, result_blocks, run_here};
use crate::database::{access::Describe, block::Block};

/// Each table on S3 has these, which neither `*` nor `information_schema` shows.
const HIDDEN_COLUMNS: [&str; 5] = ["$bucket", "$file_modified_time", "$file_size", "$partition", "$path"];

const IS_NO_TABLE: &str = " and table_type <> 'BASE TABLE'";

pub(super) struct InformationSchema<'a> {
    opening: Opening<'a>,
    place: &'a AthenaPlace,
    questions: usize,
}

impl<'a> InformationSchema<'a> {
    pub fn new(opening: Opening<'a>, place: &'a AthenaPlace) -> Self {
        Self { opening, place, questions: 0 }
    }

    /// In a run, the parent process starts this query and waits for it, as it does for the table's own query. So it is
    /// asked only once, and a wait for Athena uses no attempt.
    async fn ask<const WIDTH: usize>(&mut self, sql: String) -> Result<Vec<[String; WIDTH]>> {
        self.questions += 1;
        let table = format!("{} (description {})", self.opening.name, self.questions);
        let query = AthenaQuery { table, place: self.place.clone(), sql };
        let athena = Athena::in_region(self.place.region.as_deref()).await?;
        let id = match self.opening.run.learned.executions.get(&query.table) {
            Some(id) => id.clone(),
            None if self.opening.is_check => {
                run_here(&athena, query, self.opening.run).await.map_err(|failed| failed.error)?
            }
            None => {
                let remedy = Remedy::RunQueries(vec![query]);
                return Err(SourceError::unavailable("Athena has yet to describe the tables").with_remedy(remedy));
            }
        };
        let mut rows = Vec::new();
        let mut blocks = result_blocks(&athena, &id, self.place, WIDTH).await?;
        while let Some(bytes) = blocks.try_next().await? {
            let block = Block::new(&bytes, WIDTH);
            let text = |row: usize, column| {
                String::from_utf8_lossy(block.column(column)[row].unwrap_or_default()).into_owned()
            };
            rows.extend((0..block.rows).map(|row| std::array::from_fn(|column| text(row, column))));
        }
        Ok(rows)
    }

    /// The catalog, which is empty for the default one, the database, and the table. Athena's names are in lower case.
    fn in_full(&self, name: &[String]) -> [String; 3] {
        let part = |back: usize| name.iter().rev().nth(back);
        [part(2), part(1).or(Some(&self.place.database)), part(0)]
            .map(|part| part.map(|part| part.to_lowercase()).unwrap_or_default())
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.collect::<BTreeSet<_>>().into_iter().map(|name| text_literal(name)).collect::<Vec<_>>().join(", ")
}

#[async_trait]
impl Describe for InformationSchema<'_> {
    fn default_schema(&self) -> Option<String> {
        Some(self.place.database.to_lowercase())
    }

    async fn tables(&mut self, names: &[TablePath]) -> Result<Vec<Option<StoredTable>>> {
        let asked: Vec<_> = names.iter().map(|name| self.in_full(name)).collect();
        let mut selects = Vec::new();
        for catalog in asked.iter().map(|[catalog, ..]| catalog).collect::<BTreeSet<_>>() {
            let part = |at: usize| listed(asked.iter().filter(|name| name[0] == *catalog).map(|name| &name[at]));
            let filter = format!("table_schema in ({}) and table_name in ({})", part(1), part(2));
            let prefix = if catalog.is_empty() { String::new() } else { quote_name(Dialect::Athena, catalog) + "." };
            // A row with no column's name marks a view. Athena's lists do not always agree on views, so two are asked.
            let lists =
                [("columns", "column_name, data_type", ""), ("views", "'', ''", ""), ("tables", "'', ''", IS_NO_TABLE)];
            for (list, facts, more) in lists {
                let start = format!("select {}, table_catalog, table_schema, table_name", text_literal(catalog));
                selects.push(format!("{start}, {facts} from {prefix}information_schema.{list} where {filter}{more}"));
            }
        }
        let mut found = BTreeMap::new();
        for [asked_catalog, catalog, schema, name, column, kind] in self.ask(selects.join(" union all ")).await? {
            let path = vec![catalog, schema.clone(), name.clone()];
            let table = found.entry([asked_catalog, schema, name]).or_insert_with(|| StoredTable::named(path));
            if column.is_empty() {
                table.view = Some(View::default());
            } else {
                table.columns.push(StoredColumn { name: column, kind, ..StoredColumn::default() });
            }
        }
        let hidden =
            HIDDEN_COLUMNS.map(|name| StoredColumn { name: name.into(), is_hidden: true, ..StoredColumn::default() });
        found.values_mut().filter(|table| table.view.is_none()).for_each(|table| table.columns.extend(hidden.clone()));
        Ok(asked.iter().map(|name| found.get(name).cloned()).collect())
    }

    /// A query can call a user's function only after `using external function`, which is no `select`.
    async fn functions(&mut self, _: &[String]) -> Result<Vec<StoredFunction>> {
        Ok(Vec::new())
    }

    async fn list(&mut self, schemas: &[String]) -> Result<Vec<TablePath>> {
        let own = self.place.database.to_lowercase();
        let schemas = listed(schemas.iter().chain([&own]));
        let sql =
            format!("select table_schema, table_name from information_schema.tables where table_schema in ({schemas})");
        let shortest = |[schema, table]: [String; 2]| if schema == own { vec![table] } else { vec![schema, table] };
        Ok(self.ask(sql).await?.into_iter().map(shortest).collect())
    }
}
