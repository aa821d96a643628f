//! The tables are described as of the transaction's snapshot, but a query finds them as they are now. A migration in
//! between could put a view in a table's place, and the rules that were chosen would no longer fit.

use reportq_access::TablePath;
use reportq_table::{Result, SourceError};

use super::{
    bind::{Bound, array_text},
    session::Session,
};

/// The names of the tables whose rows in the catalog have been replaced since the snapshot. A row's `xmax` has the low
/// 32 bits of the transaction that replaced it, which is widened by its distance from the snapshot.
const CHANGED: &str = "
select relname::text
from pg_class c join pg_namespace n on n.oid = c.relnamespace
left join pg_rewrite r on r.ev_class = c.oid
cross join unnest(array[c.xmax, n.xmax, r.xmax]::text[]::bigint[]) as low_bits
cross join txid_current_snapshot() as snapshot
cross join txid_snapshot_xmax(snapshot) as next
cross join lateral (select next + (low_bits - next)::bit(32)::int) as replaced(id)
where (nspname, relname) in (select * from unnest($1::name[], $2::name[]))
    and case when low_bits <> 0 and id >= txid_snapshot_xmin(snapshot) then txid_status(id) = 'committed' end";

/// Locks the tables of a query against migrations, and fails if one came first. The report is then tried again.
pub(super) async fn lock_unchanged(session: &Session, query: &Bound, described: &[TablePath]) -> Result<()> {
    // Parsing the query takes its locks. `lock table` would need more privileges.
    session.client.prepare_typed(&query.text, &query.types()).await.map_err(|error| session.failure(&error))?;
    let part = |at: usize| array_text(described.iter().map(|path| &path[at]));
    match session.rows(CHANGED, &[&part(0), &part(1)]).await?.first() {
        Some(row) => Err(SourceError::unavailable(format!("a migration has just changed `{}`", row.get::<_, &str>(0)))),
        None => Ok(()),
    }
}
