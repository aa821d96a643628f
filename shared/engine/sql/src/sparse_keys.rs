//! In JSON and DynamoDB, every key of any row is a column. So `*` could show the names of keys that only other
//! tenants' rows have.

use std::{collections::HashSet, sync::Arc};

use datafusion::arrow::{array::AsArray, datatypes::Int64Type};
use futures::TryStreamExt;
use reportq_access::ScanRules;
use reportq_catalog::{Section, table::Source};
use reportq_table::{Column, Result, Run, name};
use sqlparser::ast::Ident;

use crate::{Guessing, Statement, Tables, plan};

/// Withholds the keys that the definition does not name, and for which none of the caller's rows has a value.
pub async fn withhold_others_keys(
    run: &Run,
    statement: &Statement,
    rules: &ScanRules,
    tables: &mut Tables,
) -> Result<()> {
    // A key may be named outside the SQL too, as in `group_by`, a highlight or a chart.
    let definition = run.definition.toml().to_lowercase();
    let words: HashSet<_> = definition.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_named = |column: &Column| {
        let key = name::key(&column.name);
        words.contains(key.as_str()) || definition.contains(&format!("\"{key}\"")) || statement.names(&key)
    };
    let is_filtered = |table: &&String| rules.of(table).is_some_and(|conditions| !conditions.is_empty());
    let filtered: Vec<_> = tables.keys().filter(is_filtered).cloned().collect();
    for table in filtered {
        let may_all_be_others = has_key_condition(run, &table);
        let is_doubtful = |column: &Column| (column.is_sparse || may_all_be_others) && !is_named(column);
        let doubtful: Vec<_> = tables[&table].columns.iter().filter(|column| is_doubtful(column)).cloned().collect();
        let counts = if statement.has_wildcard() && !doubtful.is_empty() {
            count_values(run, &statement.section, rules, tables, &table, &doubtful).await?
        } else {
            vec![0; doubtful.len()]
        };
        let columns = tables.get_mut(&table).into_iter().flat_map(|table| &mut table.columns);
        for (column, count) in columns.filter(|column| is_doubtful(column)).zip(counts) {
            column.is_withheld = count == 0;
        }
    }
    Ok(())
}

/// A `key_condition` may pick the items of one other tenant, and then every item that was read has that tenant's keys.
fn has_key_condition(run: &Run, table: &str) -> bool {
    run.definition.tables.iter().any(|(written, defined)| {
        name::key(written) == name::key(table)
            && matches!(&defined.source, Source::DynamoDb(source) if source.key_condition.is_some())
    })
}

/// How many of the caller's rows have a value in each column.
async fn count_values(
    run: &Run,
    section: &Section,
    rules: &ScanRules,
    tables: &mut Tables,
    table: &str,
    columns: &[Column],
) -> Result<Vec<i64>> {
    let quoted = |name: &str| Ident::with_quote('"', name);
    let count = |(at, column): (usize, &Column)| format!("count({}) as n{at}", quoted(&column.name));
    let counts: Vec<_> = columns.iter().enumerate().map(count).collect();
    let sql = format!("select {} from {}", counts.join(", "), quoted(table));
    let section = Section { sql: Some(sql), unfiltered: section.unfiltered, ..Section::default() };
    let statement = Statement::of(&run.definition, &Arc::new(section))?;
    let run = Run { selection: None, ..run.clone() };
    let planned = plan(&run, &statement, rules, tables, Guessing::Qualified).await.map_err(|failed| failed.cause)?;
    let batches: Vec<_> = planned.execute().try_collect().await?;
    let arrays = batches.iter().flat_map(|batch| batch.columns());
    Ok(arrays.map(|counts| counts.as_primitive::<Int64Type>().value(0)).collect())
}
