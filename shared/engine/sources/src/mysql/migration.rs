//! After a table has been described, a migration could put a view in its place or change a column's type. The rules that
//! were chosen would then no longer fit.

use mysql_async::prelude::Queryable;
use reportq_access::{StoredColumn, StoredTable, quote_path};
use reportq_syntax::Dialect;
use reportq_table::Result;

use super::{failure::is_transient, session::Session};
use crate::database::access::changed_by_a_migration;

/// Locks the tables against migrations, and fails if one came first. No table may have been read yet.
pub(super) async fn lock_unchanged(session: &mut Session, described: &[&StoredTable]) -> Result<()> {
    if described.is_empty() {
        return Ok(());
    }
    // MySQL describes tables as of the transaction's snapshot. A new one is taken at the first read, after the locks.
    session.conn.query_drop("start transaction").await.map_err(|error| session.failure(&error))?;
    for table in described {
        match session
            .conn
            .query_drop(format!("select 1 from {} limit 0", quote_path(Dialect::MySql, &table.path)))
            .await
        {
            Ok(()) => {}
            // A table that cannot be read fails the query itself, if the query needs it.
            Err(mysql_async::Error::Server(error)) if !is_transient(&error) => {}
            Err(error) => return Err(session.failure(&error)),
        }
    }
    for table in described {
        if !session.find_table(&table.path).await?.is_some_and(|present| is_unchanged(table, &present)) {
            return Err(changed_by_a_migration(&table.path.join(".")));
        }
    }
    Ok(())
}

/// A column that has been added does not count, since no rule reads it.
fn is_unchanged(described: &StoredTable, present: &StoredTable) -> bool {
    let is_kept = |column: &StoredColumn| {
        let mut columns = present.columns.iter();
        columns.any(|other| {
            (&other.name, &other.kind, &other.collation) == (&column.name, &column.kind, &column.collation)
        })
    };
    described.view.is_some() == present.view.is_some()
        && described.is_foreign == present.is_foreign
        && described.columns.iter().all(is_kept)
}
