//! A claim in a PostgreSQL table's `settings` limits rows only where the database makes it do so. Only the database
//! can say where that is, so the rule on claims is applied again once it has.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use reportq_catalog::{Definition, Fault, Mistake, name_key, table::Source};
use sqlparser::ast::{Expr, TableFactor, Value, Visit, Visitor};

use crate::{
    misuse::arguments,
    parse::{contains, parse_sql},
    queries::TableQuery,
    trace::{Lineage, last_part, trace},
};

/// What the settings of one claim limit, in the query of one table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protected {
    Everything,
    /// The database's tables and views, by folded name.
    Relations(BTreeSet<String>),
}

/// By the table's name and the parameter's. Where the database has not been asked, everything counts as protected.
pub type Policies = BTreeMap<(String, String), Protected>;

/// What to ask the database about one claim.
#[derive(Debug)]
pub struct PolicyQuestion {
    pub parameter: String,
    pub settings: Vec<String>,
    /// By folded name, each way in which the query writes a table or a view.
    pub relations: BTreeMap<String, BTreeSet<String>>,
    /// The query's own text reads one of the settings, so its plan does too, wherever that stands.
    pub names_a_setting: bool,
}

impl Protected {
    pub(crate) fn covers(&self, relation: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Relations(names) => names.contains(&name_key(relation)),
        }
    }
}

/// None is asked about a claim that the queries filter by anyway.
pub fn policy_questions(definition: &Definition, table: &str) -> Vec<PolicyQuestion> {
    let Source::Postgres(source) = &definition.tables[table].source else { return Vec::new() };
    let nothing = settings_of_claims(definition).map(|key| (key, Protected::Relations(BTreeSet::new()))).collect();
    let question = |parameter: String| {
        let bound = source.bound_settings().filter(|(_, name)| **name == parameter);
        let settings: Vec<_> = bound.map(|(setting, _)| setting.clone()).collect();
        let (mut relations, mut names_a_setting) = (Relations::default(), false);
        if let TableQuery::Parsed(query) = TableQuery::of(&definition.tables[table]) {
            let _ = query.visit(&mut relations);
            names_a_setting = contains(&query, |expr| setting_read(expr).is_some_and(|name| settings.contains(&name)));
        }
        (!settings.is_empty()).then_some(PolicyQuestion {
            parameter,
            settings,
            relations: relations.0,
            names_a_setting,
        })
    };
    leaks(definition, &nothing).into_iter().filter_map(|(parameter, _)| question(parameter)).collect()
}

pub fn policy_mistakes(definition: &Definition, policies: &Policies) -> Vec<Mistake> {
    if policies.is_empty() {
        return Vec::new();
    }
    let mistake = |(name, result): (String, Lineage)| {
        let tables = Vec::from_iter(result.unfiltered.iter().map(|table| format!("`{table}`"))).join(", ");
        let tables = if tables.is_empty() { "the query" } else { &tables };
        let why = format!(
            "`${name}` comes from a claim and is passed in `settings`, but no row-level security policy that reads \
             that setting applies to {tables}, so callers would get rows that are not theirs. A policy does not apply \
             to a superuser, a role with BYPASSRLS or the table's owner, nor through a view that runs as that owner. \
             Set `role` to one that the policy binds, or filter by `${name}` in the query. List a table that is the \
             same for every caller in the parameter's `shared_tables`"
        );
        definition.locate(Fault::at(&["params", &name, "claim"], why))
    };
    leaks(definition, policies).into_iter().map(mistake).collect()
}

/// Each table with a claim that it passes in `settings`.
fn settings_of_claims(definition: &Definition) -> impl Iterator<Item = (String, String)> {
    let is_claim = |name: &&String| definition.params[*name].claim.is_some() && definition.params[*name].filters;
    definition.tables.iter().flat_map(move |(name, table)| {
        let source = if let Source::Postgres(source) = &table.source { Some(source) } else { None };
        let parameters = source.into_iter().flat_map(|source| source.bound_settings()).map(|(_, parameter)| parameter);
        parameters.filter(is_claim).map(move |parameter| (name.clone(), parameter.clone()))
    })
}

fn leaks(definition: &Definition, policies: &Policies) -> Vec<(String, Lineage)> {
    let claims: BTreeSet<_> = settings_of_claims(definition).map(|(_, parameter)| parameter).collect();
    let Some(sql) = (!claims.is_empty()).then(|| parse_sql(definition).ok()).flatten() else { return Vec::new() };
    let tables = TableQuery::of_all(definition);
    let traced = claims.into_iter().map(|claim| (trace(definition, &sql, &tables, Some(&claim), policies), claim));
    traced.filter(|(result, _)| !result.is_wholly_filtered()).map(|(result, claim)| (claim, result)).collect()
}

/// The name in `current_setting('name')`, in lower case.
pub(crate) fn setting_read(expr: &Expr) -> Option<String> {
    let Expr::Function(call) = expr else { return None };
    let Expr::Value(name) = arguments(call).next()? else { return None };
    let Value::SingleQuotedString(name) = &name.value else { return None };
    last_part(&call.name).eq_ignore_ascii_case("current_setting").then(|| name.to_lowercase())
}

#[derive(Default)]
struct Relations(BTreeMap<String, BTreeSet<String>>);

impl Visitor for Relations {
    type Break = ();

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, args: None, .. } = factor {
            self.0.entry(name_key(&last_part(name))).or_default().insert(name.to_string());
        }
        ControlFlow::Continue(())
    }
}
