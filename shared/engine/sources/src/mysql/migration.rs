//! A migration could put a view in the place of a table after that table has been described, and the rules that were
//! chosen would no longer fit.

use mysql_async::prelude::Queryable;
use reportq_access::{StoredTable, quote_path};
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
    let kind = |table: &StoredTable| (table.view.is_some(), table.is_foreign);
    for table in described {
        if session.find_table(&table.path).await?.as_ref().map(kind) != Some(kind(table)) {
            return Err(changed_by_a_migration(&table.path.join(".")));
        }
    }
    Ok(())
}
