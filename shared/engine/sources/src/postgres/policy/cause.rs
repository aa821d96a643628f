//! Says why the claim does not limit a table, and what would make it.

use std::collections::BTreeSet;

use reportq_table::{Result, SourceError};

use super::{condition::Limit, plan::Scan};
use crate::postgres::session::Session;

/// A partitioned table has a scan for each partition.
const MOST_SCANS: usize = 4;
/// A partition is read under its parent's policies, unless the query names it, as `$3`.
const FACTS: &str = "select t.relname::text, t.relkind in ('r', 'p'), t.relispartition, t.relrowsecurity, \
    row_security_active(t.oid), r.rolname::text, r.rolsuper, r.rolbypassrls \
    from pg_class c join pg_namespace n on n.oid = c.relnamespace join pg_roles r on r.rolname = current_user \
    left join pg_inherits i on i.inhrelid = c.oid and c.relispartition and lower(c.relname) <> lower($3) \
    join pg_class t on t.oid = coalesce(i.inhparent, c.oid) where n.nspname = $1 and c.relname = $2";

pub(super) const HIDDEN_SCANS: &str = "Its plan hands a join or a total to another server, where reportq cannot see which \
    rows are read. Give it a `where` rule, and list a view in `trusted`";

pub(super) fn set_elsewhere(setting: &str) -> String {
    format!(
        "Its policy may read `{setting}`, which another table of the report sets. PostgreSQL then gives empty text for \
         it here, and not null. Give it a value in this table's `settings` too"
    )
}

pub(super) fn redirected(function: &str, table: &str) -> String {
    format!(
        "Its policy calls `{function}()`, in which this report's search path makes `{table}` another table than the one \
         in `public`. Write that table's schema in the function, or give the function `set search_path`"
    )
}

/// `asked` is the table or view whose plan has these scans.
pub(super) async fn of(session: &Session, scans: &[Scan], asked: &[String]) -> Result<String> {
    let asked = asked.last().map_or("", String::as_str);
    let mut causes = BTreeSet::new();
    for scan in scans.iter().take(MOST_SCANS) {
        let (name, cause) = of_scan(session, scan, asked).await?;
        causes.insert(if name == asked { cause } else { format!("`{asked}` reads `{name}`. {cause}") });
    }
    let ways_out =
        "You can also give the table a `where` or `in` rule, or list a view in `trusted` beside its rule".to_owned();
    Ok(causes.into_iter().chain([ways_out]).collect::<Vec<_>>().join(". "))
}

/// The name of what is scanned, and the cause.
async fn of_scan(session: &Session, scan: &Scan, asked: &str) -> Result<(String, String)> {
    let facts = session.rows(FACTS, &[&scan.path[0], &scan.path[1], asked]).await?.pop();
    let facts = facts.ok_or_else(|| SourceError::unavailable("a table has just been dropped"))?;
    let (name, role): (String, &str) = (facts.get(0), facts.get(5));
    let [is_table, is_partition, is_enabled, is_active, is_superuser, bypasses] =
        [1, 2, 3, 4, 6, 7].map(|at| facts.get::<_, bool>(at));
    let other_role = "Set `role` to one that the policy binds";
    let cause = match &scan.limit {
        Limit::UndoneBy(branch) => format!(
            "The filter on `{name}` also lets through every row where `{branch:.200}`. Permissive policies are joined by \
             `or`, so make that one `as restrictive`, or have it test the setting too"
        ),
        _ if !is_table => format!("`{name}` is a materialized view or a foreign table, which can have no policy"),
        _ if !is_enabled && is_partition => {
            format!("`{name}` is a partition, and its parent's policies apply only through the parent")
        }
        _ if !is_enabled => {
            format!("Row-level security is off for `{name}`. Enable it, with a policy that reads the setting")
        }
        _ if !is_active && is_superuser => {
            format!("`{role}` is a superuser, to whom no policy applies. {other_role}")
        }
        _ if !is_active && bypasses => format!("`{role}` has BYPASSRLS, so no policy applies. {other_role}"),
        _ if !is_active => {
            format!("`{role}` owns `{name}`, so no policy applies. {other_role}, or `force row level security`")
        }
        _ if name == asked => {
            format!(
                "No policy on `{name}` compares a column with that setting, or one such as `using (true)` lets every row through"
            )
        }
        _ => "Either the view runs as an owner whose policies may not be this role's, or no policy compares a column \
              with that setting. Give the view `security_invoker`"
            .to_owned(),
    };
    Ok((name, cause))
}
