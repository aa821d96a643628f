//! A claim in a PostgreSQL table's `settings` limits rows only where the database makes it do so. Only the database
//! can say where that is, so the rule on claims is applied again once it has.

use std::collections::BTreeSet;

use reportq_catalog::{Definition, Fault, Mistake, Section, name_key, table::Source};

use crate::{
    Policies, Protected,
    parse::{contains, filtered_queries},
    queries::TableQuery,
    setting::setting_read,
    table_names::{Named, TableName},
    trace::{Lineage, trace},
};

/// What to ask the database about one claim.
#[derive(Debug)]
pub struct PolicyQuestion {
    pub parameter: String,
    pub settings: Vec<String>,
    /// Those of every claim, this one included.
    pub settings_of_caller: Vec<String>,
    /// What the query names in a `from`.
    pub relations: BTreeSet<TableName>,
    pub functions: BTreeSet<String>,
    /// The parameter's `shared_tables`, folded and without their schemas.
    pub shared: BTreeSet<String>,
    /// The query's own text reads one of the settings, so its plan does too, wherever that stands.
    pub names_a_setting: bool,
}

/// None is asked about a claim that the queries filter by anyway.
pub fn policy_questions(definition: &Definition, table: &str) -> Vec<PolicyQuestion> {
    let Source::Postgres(source) = &definition.tables[table].source else { return Vec::new() };
    let nothing =
        settings_of_claims(definition).map(|key| (key, Protected::Relations(BTreeSet::new()).into())).collect();
    let question = |parameter: String| {
        let bound = source.bound_settings().filter(|(_, name)| **name == parameter);
        let settings: Vec<_> = bound.map(|(setting, _)| setting.clone()).collect();
        let of_claims = source.bound_settings().filter(|(_, name)| definition.params[*name].claim.is_some());
        let shared = definition.params[&parameter].shared_tables.iter();
        let (mut named, mut names_a_setting) = (Named::default(), false);
        if let TableQuery::Parsed(query) = TableQuery::of(&definition.tables[table]) {
            named = Named::in_query(&query);
            names_a_setting = contains(&query, |expr| setting_read(expr).is_some_and(|name| settings.contains(&name)));
        }
        (!settings.is_empty()).then_some(PolicyQuestion {
            settings_of_caller: of_claims.map(|(setting, _)| setting.clone()).collect(),
            shared: shared.map(|name| name_key(name.rsplit('.').next().unwrap_or(name))).collect(),
            parameter,
            settings,
            relations: named.tables,
            functions: named.functions,
            names_a_setting,
        })
    };
    let unfiltered = BTreeSet::from_iter(leaks(definition, &nothing).into_iter().map(|(_, parameter, _)| parameter));
    unfiltered.into_iter().filter_map(question).collect()
}

pub fn policy_mistakes(definition: &Definition, policies: &Policies) -> Vec<Mistake> {
    if policies.is_empty() {
        return Vec::new();
    }
    let leaks = leaks(definition, policies).into_iter();
    let leaks =
        leaks.map(|(section, name, result)| claim_mistake(definition, section, &name, &leak(&name, &result, policies)));
    let definers = policies.iter().flat_map(|((_, name), answer)| {
        answer
            .definers
            .iter()
            .map(move |function| Fault::at(&["params", name, "claim"], unlimited_function(name, function)))
    });
    leaks.chain(definers.map(|fault| definition.locate(fault))).collect()
}

/// Among several sections, the one that lacks the filter is the place to mend.
pub(crate) fn claim_mistake(definition: &Definition, section: &Section, parameter: &str, why: &str) -> Mistake {
    let keys = if section.is_named { section.keys(&["sql"]) } else { vec!["params", parameter, "claim"] };
    definition.locate(Fault::at(&keys, section.mention() + why))
}

fn leak(name: &str, result: &Lineage, policies: &Policies) -> String {
    let start =
        format!("`${name}` comes from a claim and is passed in `settings`, but no row-level security policy limits");
    if result.unfiltered.is_empty() {
        return format!(
            "{start} the query by it, since all that it reads is in `shared_tables`. Filter by `${name}` in the query, \
             or set `filters = false` on it if the report is the same for every caller"
        );
    }
    let tables = Vec::from_iter(result.unfiltered.iter().map(|table| format!("`{table}`"))).join(", ");
    let answers = policies.iter().filter(|((_, parameter), _)| parameter == name).map(|(_, answer)| answer);
    let causes =
        answers.flat_map(|answer| result.unfiltered.iter().filter_map(|table| answer.causes.get(&name_key(table))));
    let causes = String::from_iter(BTreeSet::from_iter(causes.flatten()).into_iter().map(|cause| format!("{cause}. ")));
    // With nothing else filtered, `shared_tables` would only lead to the refusal above.
    let shared = match result.is_filtered {
        true => {
            ", join a table to a filtered one by a key, or list it in `shared_tables` if it is the same for every caller"
        }
        false => "",
    };
    format!(
        "{start} {tables} by it, so callers would get rows that are not theirs. {causes}You can also filter by \
         `${name}` in the query{shared}"
    )
}

fn unlimited_function(name: &str, function: &str) -> String {
    format!(
        "`${name}` comes from a claim and is passed in `settings`, but `{function}()` runs code that is `security \
         definer` and does not read that setting, so it may give the values of other callers' rows. Make it `security \
         invoker`, or list it in the parameter's `shared_tables` if what it gives is safe for every caller"
    )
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

/// Each section with a claim that does not limit it.
fn leaks<'a>(definition: &'a Definition, policies: &Policies) -> Vec<(&'a Section, String, Lineage)> {
    let claims: BTreeSet<_> = settings_of_claims(definition).map(|(_, parameter)| parameter).collect();
    if claims.is_empty() {
        return Vec::new();
    }
    let (tables, mut leaks) = (TableQuery::of_all(definition), Vec::new());
    for (section, sql) in filtered_queries(definition) {
        let traced = claims
            .iter()
            .map(|claim| (section, claim.clone(), trace(definition, &sql, &tables, Some(claim), policies)));
        leaks.extend(traced.filter(|(.., result)| !result.is_wholly_filtered()));
    }
    leaks
}
