//! Says why the claim does not limit a table, and what would make it.

use std::collections::BTreeSet;

use reportq_catalog::name_key;
use reportq_table::Result;

use super::rows::{Rows, Scan};
use crate::postgres::session::Session;

/// A partitioned table has a scan for each partition.
const MOST_SCANS: usize = 4;
/// A partition is read under its parent's policies, unless the query names it, as `$3`.
const FACTS: &str = "select t.relname::text, t.relkind in ('r', 'p'), t.relispartition, t.relrowsecurity, \
    row_security_active(t.oid), r.rolname::text, r.rolsuper, r.rolbypassrls \
    from pg_class c join pg_namespace n on n.oid = c.relnamespace join pg_roles r on r.rolname = current_user \
    left join pg_inherits i on i.inhrelid = c.oid and c.relispartition and lower(c.relname) <> lower($3) \
    join pg_class t on t.oid = coalesce(i.inhparent, c.oid) where n.nspname = $1 and c.relname = $2";

/// `asked` is the table or view that gives these rows.
pub(super) async fn of(session: &Session, rows: &Rows, asked: Option<&str>) -> Result<BTreeSet<String>> {
    let mut causes = BTreeSet::new();
    for scan in rows.open.iter().chain(&rows.mixed).take(MOST_SCANS) {
        let (name, mut cause) = of_scan(session, scan, asked.unwrap_or_default()).await?;
        if let Some(view) = asked.filter(|asked| name_key(asked) != name_key(&name)) {
            let shared =
                if rows.has_limit { ", or list it in `shared_tables` if it is the same for every caller" } else { "" };
            cause = format!("`{view}` reads `{name}`. {cause}{shared}");
        }
        causes.insert(cause);
    }
    Ok(causes)
}

/// The name of what is scanned, and the cause.
async fn of_scan(session: &Session, scan: &Scan, asked: &str) -> Result<(String, String)> {
    let facts = session.rows(FACTS, &[&scan.schema, &scan.name, asked]).await?.pop();
    let Some(facts) = facts.filter(|_| !scan.is_function) else {
        let cause = format!(
            "The plan does not show what `{}` reads. Have it read the setting or take the claim as an argument, or \
             write it in `language sql`, as `stable` and without `security definer`",
            scan.name
        );
        return Ok((scan.name.clone(), cause));
    };
    let (name, role): (String, &str) = (facts.get(0), facts.get(5));
    let [is_table, is_partition, is_enabled, is_active, is_superuser, bypasses] =
        [1, 2, 3, 4, 6, 7].map(|at| facts.get::<_, bool>(at));
    let other_role = "Set `role` to one that the policy binds";
    let cause = match &scan.loose_branch {
        Some(branch) => format!(
            "The filter on `{name}` also lets through every row where `{branch:.200}`. Permissive policies are joined by \
             `or`, so make that one `as restrictive`, or have it test the setting too"
        ),
        None if !is_table => format!("`{name}` is a materialized view or a foreign table, which can have no policy"),
        None if !is_enabled && is_partition => {
            format!("`{name}` is a partition, and its parent's policies apply only through the parent")
        }
        None if !is_enabled => {
            format!("Row-level security is off for `{name}`. Enable it, with a policy that reads the setting")
        }
        None if !is_active && is_superuser => {
            format!("`{role}` is a superuser, to whom no policy applies. {other_role}")
        }
        None if !is_active && bypasses => format!("`{role}` has BYPASSRLS, so no policy applies. {other_role}"),
        None if !is_active => {
            format!("`{role}` owns `{name}`, so no policy applies. {other_role}, or `force row level security`")
        }
        None if name_key(asked) == name_key(&name) || asked.is_empty() => {
            format!(
                "No policy on `{name}` compares a column with that setting, or one such as `using (true)` lets every row through"
            )
        }
        None => "Either the view runs as an owner to whom no policy applies, or no policy compares a column with that \
                 setting. Give the view `security_invoker`"
            .to_owned(),
    };
    Ok((name, cause))
}
