//! Asks the planner whether a claim that is passed in `settings` limits what a query reads.

mod cause;
mod condition;
mod expression;
mod functions;
mod plan;
mod rows;

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::name_key;
use reportq_syntax::{PolicyAnswer, PolicyQuestion, Protected, TableName};
use reportq_table::{Opening, Result};
use serde_json::Value as Json;

use self::{condition::Conditions, expression::Mentions, functions::Functions, rows::Rows};
use super::{bind::Bound, session::Session};

/// A partition that is pruned takes its filter out of the plan. The rest keep the plan's shape, and so the verdict,
/// from changing with the tables' sizes.
const PLAIN_PLANS: &str = "set local enable_partition_pruning = off; set local enable_nestloop = off; \
    set local enable_mergejoin = off; set local enable_indexscan = off; set local enable_bitmapscan = off; \
    set local max_parallel_workers_per_gather = 0; set local jit = off";
/// No row where there is no such table. A column that is not selected takes its subquery out of a view's plan.
const READABLE_COLUMNS: &str = "select array_to_string(array(select quote_ident(attname) from pg_attribute \
    where attrelid = t and attnum > 0 and not attisdropped and has_column_privilege(attrelid, attnum, 'select')), ', ') \
    from to_regclass($1) as t where t is not null";

pub(super) async fn answer(
    session: &Session,
    question: &PolicyQuestion,
    bound: &Bound,
    opening: Opening<'_>,
) -> Result<PolicyAnswer> {
    let mut probe = Probe { session, question, is_check: opening.is_check, functions: Functions::default() };
    let (mut protected, mut causes) = (BTreeSet::new(), BTreeMap::new());
    for table in question.relations.iter().filter(|table| !question.shared.contains(&name_key(&table.name))) {
        match probe.table(table).await? {
            Some(rows) if rows.is_limited() => _ = protected.insert(name_key(&table.name)),
            Some(rows) => _ = causes.insert(name_key(&table.name), cause::of(session, &rows, Some(&table.name)).await?),
            None => {}
        }
    }
    // Two schemas may have tables of one name.
    protected.retain(|name| !causes.contains_key(name));

    // A function can hide both the tables and the setting from the query's text, and still show them in its plan.
    let whole = probe.query(&bound.text, Some(bound)).await?;
    let definers = &(&whole.calls & &probe.functions.definers(&question.settings)) - &question.shared;
    // In `check`, a parameter's stand-in may have left nothing to read.
    let is_void = opening.is_check && whole.is_empty && !question.relations.is_empty();
    if protected.is_empty() && !question.names_a_setting && whole.is_limited() && !is_void {
        return Ok(PolicyAnswer { definers, ..Protected::Everything.into() });
    }
    let functions = BTreeSet::from_iter(question.functions.iter().map(|name| name_key(name)));
    protected.extend(&functions & &probe.functions.readers(&question.settings));
    if !functions.is_empty() || question.relations.is_empty() {
        let why = cause::of(session, &whole, None).await?;
        for name in functions.into_iter().chain([name_key(opening.name)]) {
            causes.entry(name).or_insert_with(|| why.clone());
        }
    }
    Ok(PolicyAnswer { protected: Protected::Relations(protected), causes, definers })
}

struct Probe<'a> {
    session: &'a Session,
    question: &'a PolicyQuestion,
    is_check: bool,
    functions: Functions,
}

impl Probe<'_> {
    /// `None` where there is no such table, as for the name of a `with` query.
    async fn table(&mut self, table: &TableName) -> Result<Option<Rows>> {
        let Some(row) = self.session.rows(READABLE_COLUMNS, &[&table.written]).await?.pop() else { return Ok(None) };
        self.query(&format!("select {} from {}", row.get::<_, &str>(0), table.written), None).await.map(Some)
    }

    async fn query(&mut self, query: &str, bound: Option<&Bound>) -> Result<Rows> {
        let planning = async {
            self.session.client.batch_execute(PLAIN_PLANS).await?;
            self.session.explain(query, bound).await
        };
        match self.session.try_out(planning).await? {
            Ok(plan) => self.judge(&plan).await,
            // The planner has read the setting, and `check`'s stand-in is not the number or UUID that it casts it to.
            Err(error) if self.is_check && error.code().is_some_and(|code| code.code().starts_with("22")) => {
                Ok(Rows::limited())
            }
            Err(error) => Err(self.session.failure(&error)),
        }
    }

    async fn judge(&mut self, plan: &Json) -> Result<Rows> {
        self.functions.load(self.session, Mentions::in_plan(plan).calls).await?;
        let mut conditions = Conditions::new(self.question, &self.functions);
        let rows = plan::judge(plan, &mut conditions, &self.question.shared);
        if rows.is_limited() || conditions.constants.is_empty() {
            return Ok(rows);
        }
        // A branch such as `or current_user = 'admin'` lets no row through unless it holds in this session.
        for constant in std::mem::take(&mut conditions.constants) {
            let test = format!("select where {constant}");
            let found = self.session.try_out(self.session.client.query_typed(&test, &[])).await?;
            conditions.untrue.extend(found.is_ok_and(|rows| rows.is_empty()).then_some(constant));
        }
        Ok(plan::judge(plan, &mut conditions, &self.question.shared))
    }
}
