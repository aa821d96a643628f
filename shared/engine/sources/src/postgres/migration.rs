//! The tables are described as of the transaction's snapshot, but a query finds them as they are now. A migration in
//! between could put a view in a table's place, and the rules that were chosen would no longer fit.

use reportq_access::StoredTable;
use reportq_table::Result;

use super::{
    bind::{Bound, array_text},
    session::Session,
};
use crate::database::access::changed_by_a_migration;

/// The names of the tables whose rows in the catalog have been replaced since the snapshot. A row's `xmax` has the low
/// 32 bits of the transaction that replaced it, which is widened by its distance from the snapshot. A table that has become
/// a parent's child shows only in its own columns, which are named like the parent's.
const CHANGED: &str = "
select relname::text
from pg_class c join pg_namespace n on n.oid = c.relnamespace
cross join unnest((array[c.xmax, n.xmax] || array(select xmax from pg_rewrite where ev_class = c.oid) || array(
    select other.xmax from pg_attribute own join pg_attribute other using (attname)
    where c.relkind = 'r' and c.relhassubclass and own.attrelid = c.oid and own.attnum > 0))::text[]::bigint[]) as low_bits
cross join txid_current_snapshot() as snapshot
cross join txid_snapshot_xmax(snapshot) as next
cross join lateral (select next + (low_bits - next)::bit(32)::int) as replaced(id)
where (nspname, relname) in (select * from unnest($1::name[], $2::name[]))
    and case when low_bits <> 0 and id >= txid_snapshot_xmin(snapshot) then txid_status(id) = 'committed' end";

/// Locks the tables of a query against migrations, and fails if one came first.
pub(super) async fn lock_unchanged(session: &Session, query: &Bound, described: &[StoredTable]) -> Result<()> {
    // Parsing the query takes its locks. `lock table` would need more privileges.
    session.client.prepare_typed(&query.text, &query.types()).await.map_err(|error| session.failure(&error))?;
    let part = |at: usize| array_text(described.iter().map(|table| &table.path[at]));
    match session.rows(CHANGED, &[&part(0), &part(1)]).await?.first() {
        Some(row) => Err(changed_by_a_migration(row.get(0))),
        None => Ok(()),
    }
}
