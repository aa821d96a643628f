//! Asks the planner whether row-level security limits a table by a claim that is passed in `settings`.

mod cause;
mod condition;
mod expression;
mod functions;
mod plan;

use std::collections::BTreeSet;

use reportq_access::{PolicyQuestion, TablePath, quote_path};
use reportq_catalog::Mistake;
use reportq_syntax::Dialect;
use reportq_table::{Result, SourceError};
use serde_json::Value as Json;

use self::{
    condition::{Conditions, Limit},
    expression::Mentions,
    functions::Functions,
    plan::Scan,
};
use super::{bind::array_text, session::Session};

/// A partition that is pruned takes its filter out of the plan. The rest keep the plan's shape, and so the verdict,
/// from changing with the tables' sizes.
const PLAIN_PLANS: &str = "set local enable_partition_pruning = off; set local enable_nestloop = off; \
    set local enable_mergejoin = off; set local enable_indexscan = off; set local enable_bitmapscan = off; \
    set local max_parallel_workers_per_gather = 0; set local jit = off";
/// A column that is not selected takes its subquery out of a view's plan.
const READABLE_COLUMNS: &str = "select array_to_string(array(select quote_ident(attname) from pg_attribute \
    where attrelid = $1::regclass and attnum > 0 and not attisdropped \
    and has_column_privilege(attrelid, attnum, 'select')), ', ')";
/// A plan scans a partitioned table's partitions, under their own names.
const WITH_PARTITIONS: &str = "with recursive tree(oid) as (\
    select c.oid from pg_class c join pg_namespace n on n.oid = c.relnamespace \
    where (nspname, relname) in (select * from unnest($1::name[], $2::name[])) \
    union select inhrelid from pg_inherits, tree where inhparent = oid) \
    select nspname::text, relname::text from tree join pg_class c using (oid) join pg_namespace n on n.oid = c.relnamespace";

/// Gives the mistake, with its causes, if the answer to the question is no.
pub(super) async fn refusal(session: &Session, question: &PolicyQuestion, is_check: bool) -> Result<Option<Mistake>> {
    let mut pending = vec![question];
    while let Some(question) = pending.pop() {
        if let Some(mistake) = refusal_by_plan(session, question, is_check).await? {
            return Ok(Some(mistake));
        }
        pending.extend(&question.of_members);
    }
    Ok(None)
}

async fn refusal_by_plan(session: &Session, question: &PolicyQuestion, is_check: bool) -> Result<Option<Mistake>> {
    let Some(plan) = plan_of(session, &question.table, is_check).await? else { return Ok(None) };
    let because = |causes: &str| {
        Some(Mistake { message: format!("{} {causes}", question.refusal.message), ..question.refusal.clone() })
    };
    if !question.read_past_policies.is_empty() {
        let open: Vec<_> =
            question.read_past_policies.iter().map(|path| Scan { path: path.clone(), limit: Limit::None }).collect();
        return Ok(because(&cause::of(session, &open, &question.table).await?));
    }
    if plan::hides_scans(&plan) {
        return Ok(because(cause::HIDDEN_SCANS));
    }
    let tables = with_partitions(session, &question.tables).await?;
    let limited_by_view = with_partitions(session, &question.limited_by_view).await?;
    let mut functions = Functions::default();
    let mentions = Mentions::in_plan(&plan);
    functions.load(session, &mentions.calls).await?;
    if let Some((function, table)) = functions.redirected(session).await? {
        return Ok(because(&cause::redirected(&function, &table)));
    }
    // A function can read a setting in more ways than its text shows, such as through a view.
    let may_read_any = mentions.computes_a_setting || !functions.is_empty();
    let is_read = |name: &&String| may_read_any || mentions.settings.contains(*name);
    if let Some(setting) = question.settings_of_other_tables.iter().find(is_read) {
        return Ok(because(&cause::set_elsewhere(setting)));
    }
    let mut conditions = Conditions::new(question, &functions);
    let open_scans = |conditions: &mut Conditions| {
        let scans = plan::scans(&plan, conditions);
        let is_limited = |scan: &Scan| match scan.limit {
            Limit::By { is_direct, .. } => is_direct || !limited_by_view.contains(&scan.path),
            _ => false,
        };
        // A view's dependencies do not list the system's tables. Any other scan is a policy's own.
        let is_in_view = |scan: &Scan| scan.path[0] == "pg_catalog" && !tables.contains(&question.table);
        let is_open = |scan: &Scan| is_in_view(scan) || (tables.contains(&scan.path) && !is_limited(scan));
        scans.into_iter().filter(is_open).collect::<Vec<_>>()
    };
    let mut open = open_scans(&mut conditions);
    if !open.is_empty() && !conditions.constants.is_empty() {
        // A branch such as `or current_user = 'admin'` lets no row through unless it holds in this session.
        for constant in std::mem::take(&mut conditions.constants) {
            let test = format!("select where {constant}");
            let found = session.try_out(session.client.query_typed(&test, &[])).await?;
            conditions.untrue.extend(found.is_ok_and(|rows| rows.is_empty()).then_some(constant));
        }
        open = open_scans(&mut conditions);
    }
    if open.is_empty() {
        return Ok(None);
    }
    Ok(because(&cause::of(session, &open, &question.table).await?))
}

/// Gives `None` if planning fails only because `check` passes a stand-in for the claim.
async fn plan_of(session: &Session, table: &[String], is_check: bool) -> Result<Option<Json>> {
    let name = quote_path(Dialect::Postgres, table);
    let columns = session.rows(READABLE_COLUMNS, &[&name]).await?;
    let query = format!("select {} from {name}", columns[0].get::<_, &str>(0));
    let planning = async {
        session.client.batch_execute(PLAIN_PLANS).await?;
        session.explain(&query, None).await
    };
    match session.try_out(planning).await? {
        Ok(plan) if plan.is_null() => Err(SourceError::sql(format!("the plan of {name} is too deep to read"))),
        Ok(plan) => Ok(Some(plan)),
        // The planner has read the setting, and `check`'s stand-in is not the number or UUID that it casts it to.
        Err(error) if is_check && error.code().is_some_and(|code| code.code().starts_with("22")) => Ok(None),
        Err(error) => Err(session.failure(&error)),
    }
}

async fn with_partitions(session: &Session, tables: &[TablePath]) -> Result<BTreeSet<TablePath>> {
    if tables.is_empty() {
        return Ok(BTreeSet::new());
    }
    let part = |at: usize| array_text(tables.iter().map(|path| &path[at]));
    let rows = session.rows(WITH_PARTITIONS, &[&part(0), &part(1)]).await?;
    Ok(rows.iter().map(|row| vec![row.get(0), row.get(1)]).collect())
}
