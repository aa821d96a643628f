//! The tables are described as of the transaction's snapshot, but a query finds them as they are now. A migration in
//! between could put a view in a table's place, and the rules that were chosen would no longer fit.

use reportq_access::StoredTable;
use reportq_table::Result;

use super::{
    bind::{Bound, array_text},
    session::Session,
};
use crate::database::access::changed_by_a_migration;

/// The names of the tables that have changed since the snapshot.
///
/// Most changes show in `xmax`, which is the transaction that has replaced a row of the catalog.
const CHANGED: &str = "
select relname::text
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where (nspname, relname) in (select * from unnest($1::name[], $2::name[])) and (
    -- These casts give the present name, so they show a rename.
    n.oid::regnamespace::text <> quote_ident(nspname)
    or c.oid::regclass::text not in (quote_ident(relname), format('%I.%I', nspname, relname))
    or exists(
        select from (
            -- Each refresh of a materialized view replaces its row.
            select c.xmax::text where c.relkind <> 'm'
            union all
            select xmax::text from pg_rewrite where ev_class = c.oid
            union all
            -- A table that starts to inherit replaces no row of its parent, but those of its own columns.
            select child.xmax::text
            from pg_attribute own join pg_attribute child using (attname) join pg_class k on k.oid = child.attrelid
            where c.relkind = 'r' and c.relhassubclass and own.attrelid = c.oid and own.attnum > 0 and k.relpersistence <> 't'
            group by k.oid, 1
            having count(*) = (select count(*) from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped)
        ) as replaced(low_bits)
        cross join txid_current_snapshot() as snapshot
        cross join txid_snapshot_xmax(snapshot) as next
        -- An xmax has only 32 bits, and is widened by its distance from the snapshot.
        cross join lateral (select next + (low_bits::bigint - next)::bit(32)::int) as widened(id)
        where case when low_bits <> '0' and id >= txid_snapshot_xmin(snapshot) then txid_status(id) = 'committed' end))";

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
