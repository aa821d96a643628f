//! Refuses a query that groups or joins by a claim's column, unless that column's collation keeps callers apart.

use mysql_async::{Column, consts::ColumnType, prelude::Queryable};
use reportq_catalog::{Value, name_key};
use reportq_failure::ErrorCode;
use reportq_syntax::{Holders, LooseComparison, TableName, loose_comparisons};
use reportq_table::{Located, Opening, Result, SourceError};

use super::{
    schema::{Schema, StoredColumn},
    session::Session,
};

const BINARY_CHARSET: u16 = 63;
const BY_CASE: &str = "'acme' for 'ACME'";
const BY_PADDING: &str = "'acme' for 'acme ', with a space";

/// `result` are the columns that the query gives.
pub(super) async fn refuse_mixing(
    session: &mut Session,
    opening: Opening<'_>,
    schema: &Schema,
    result: &[Column],
) -> Result<(), Located> {
    for comparison in loose_comparisons(&opening.run.definition, opening.name, &schema.views) {
        if let Holders::Any = comparison.holders {
            return Err(SourceError::new(ErrorCode::BadDefinition, comparison.why).into());
        }
        let claim = opening.run.params.get(&comparison.parameter).unwrap_or(&Value::Null);
        if let Some((column, confusion)) = mixed_column(session, &comparison, claim, schema, result).await? {
            let why = format!(
                "in the column `{column}`, MySQL may take {confusion}, which is another caller. {}, or give the column \
                 the collation `{}`",
                comparison.why,
                session.flavor.exact_collation()
            );
            return Err(Located { error: SourceError::new(ErrorCode::BadDefinition, why), line: comparison.line });
        }
    }
    Ok(())
}

/// Its name, and what it may confuse.
async fn mixed_column(
    session: &mut Session,
    comparison: &LooseComparison,
    claim: &Value,
    schema: &Schema,
    result: &[Column],
) -> Result<Option<(String, &'static str)>> {
    let is_meant = |name: &str| comparison.columns.contains(&name_key(name));
    let tables = match &comparison.holders {
        Holders::Tables(tables) => Vec::from_iter(tables),
        Holders::Any => Vec::new(),
        Holders::Unread(Some(view)) => vec![view],
        Holders::Unread(None) => {
            let is_text = |column: &&Column| {
                column.character_set() != BINARY_CHARSET && column.column_type() != ColumnType::MYSQL_TYPE_JSON
            };
            let mut names = result.iter().filter(is_text).map(|column| column.name_str().into_owned());
            return Ok(names.find(|name| is_meant(name)).map(|name| (name, BY_CASE)));
        }
    };
    let is_unread = matches!(comparison.holders, Holders::Unread(_));
    for table in tables {
        for column in schema.columns_of(table).iter().filter(|column| is_meant(&column.name)) {
            let Some(confusion) = confusion(column) else { continue };
            if confusion == BY_CASE || is_unread || has_padded_twin(session, table, column, claim).await? {
                return Ok(Some((column.name.clone(), confusion)));
            }
        }
    }
    Ok(None)
}

fn confusion(column: &StoredColumn) -> Option<&'static str> {
    // No two values of an `enum` are equal by its collation.
    match column.collation.as_deref().filter(|_| column.kind != "enum")? {
        exact if exact.ends_with("_nopad_bin") || exact.ends_with("_0900_bin") => None,
        padded if padded.ends_with("_bin") => Some(BY_PADDING),
        _ => Some(BY_CASE),
    }
}

/// `utf8mb4_bin` and its like ignore only spaces at the end. So few names have those that the rows are asked, in the
/// query's own snapshot.
async fn has_padded_twin(
    session: &mut Session,
    table: &TableName,
    column: &StoredColumn,
    claim: &Value,
) -> Result<bool> {
    let (table, column) = (&table.written, column.name.replace('`', "``"));
    let query =
        format!("select 1 from {table} where `{column}` = ? and char_length(`{column}`) <> char_length(?) limit 1");
    let values = if let Value::List(items) = claim { items } else { std::slice::from_ref(claim) };
    for value in values {
        let Value::Text(text) = value else { continue };
        let twin = session.conn.exec_first::<u8, _, _>(&query, (text, text)).await;
        if twin.map_err(|error| session.failure(&error))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
