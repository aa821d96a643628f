//! Finds which claims of `access.toml` a report needs, before any source is opened.

use std::collections::BTreeSet;

use reportq_catalog::{
    Definition,
    access::{Rule, may_be_same_name},
    claim_without_prefix, name_key, parameters_in,
    placeholders::{Segment, segments},
    table::{DynamoDbSource, Source},
};
use reportq_syntax::Dialect;
use sqlparser::tokenizer::Token;

use crate::{
    reads::{self, Read, ReadKind},
    schema::last,
};

/// This holds the deepest SQL that a definition may have. Only the pages that are used take memory.
const STACK_BYTES: usize = 256 << 20;

/// The names under `[claims]` that the report's queries write, or that the rules of its tables read.
///
/// Should this miss one, the rule that needs it is refused when it is applied.
pub fn needed_claims(definition: &Definition) -> BTreeSet<String> {
    let written = parameters_written(definition);
    let carried = definition.claim_parameters().iter().filter(|(_, parameter)| written.contains(*parameter));
    let mut needed: BTreeSet<_> = carried.map(|(name, _)| name.clone()).collect();
    // A definition may ask for a claim that is missed below, by declaring a parameter for it.
    let is_declared = |name: &String| {
        let claim = definition.params[name].claim.as_deref().unwrap_or_default();
        definition.parameters_from(claim).any(|name| !definition.params[name].is_implied)
    };
    let declared = definition.claim_parameters().iter().filter(|(_, parameter)| is_declared(parameter));
    needed.extend(declared.map(|(name, _)| name.clone()));
    if definition.is_restricted() {
        needed.extend(stacker::grow(STACK_BYTES, || claims_of_rules(definition)));
    }
    needed
}

fn parameters_written(definition: &Definition) -> BTreeSet<String> {
    let mut texts = Vec::new();
    let mut written = BTreeSet::new();
    for section in &definition.sections {
        let conditions = section.highlights.iter().map(|highlight| &highlight.when);
        texts.extend(section.sql.iter().chain(conditions).map(|text| (Dialect::Postgres, text.as_str())));
    }
    for table in definition.tables.values() {
        texts.extend(Dialect::of(&table.source).zip(table.source.query()));
        written.extend(table.tenancy.iter().map(|tenancy| tenancy.parameter.clone()));
        match &table.source {
            Source::Postgres(source) => written.extend(source.bound_settings().map(|(_, name)| name.clone())),
            Source::DynamoDb(DynamoDbSource { key_condition: Some(condition), .. }) => {
                written.extend(parameters_in(condition).map(str::to_owned));
            }
            _ => {}
        }
    }
    for token in texts.into_iter().flat_map(|(dialect, text)| dialect.tokens(text).unwrap_or_default()) {
        if let Token::Placeholder(name) = token.token {
            written.insert(name.trim_start_matches('$').to_owned());
        }
    }
    for segment in segments(definition.filename.as_deref().unwrap_or_default()) {
        if let Segment::Placeholder(name) = segment {
            written.insert(name.to_owned());
        }
    }
    written
}

fn claims_of_rules(definition: &Definition) -> BTreeSet<String> {
    let mut claims = BTreeSet::new();
    let mut pending = Vec::new();
    for read in definition.sections.iter().flat_map(|section| reads::of_section(definition, section)) {
        let mut tables = definition.tables.iter().filter(|(name, _)| read.is_of(name));
        if tables.any(|(_, table)| table.source.is_filtered_at_scan()) {
            pending.extend(definition.rules().filter(|rule| read.is_of(&rule.table)));
        }
    }
    for (name, table) in &definition.tables {
        for read in reads::of_table(definition, name) {
            let named = rules_where(definition, |rule| may_be_same_name(&rule.table_parts(), &read.name));
            match read.kind {
                // Only the database knows whose partition a table is. Its name nearly always starts with its
                // parent's, and if it does not, then the parent's rule is likeliest to need the tenant.
                ReadKind::Table if named.is_empty() && matches!(table.source, Source::Postgres(_)) => {
                    pending.extend(rules_where(definition, |rule| may_be_parent(rule, &read)));
                    let file = definition.access_file().filter(|_| read.filters.is_empty() && table.tenancy.is_none());
                    claims.extend(file.and_then(|file| file.tenant_name()).cloned());
                }
                ReadKind::Table | ReadKind::Function => pending.extend(named),
                ReadKind::With(_) | ReadKind::Unknown => {}
            }
        }
    }
    let mut seen = BTreeSet::new();
    while let Some(rule) = pending.pop() {
        if !seen.insert((&rule.table, rule.is_in_definition)) {
            continue;
        }
        claims.extend(rule.claims().map(str::to_owned));
        if let Some((parent, _)) = rule.parent_key() {
            pending.extend(rules_where(definition, |rule| may_be_same_name(&rule.table_parts(), &parent)));
        }
    }
    claims
}

fn rules_where(definition: &Definition, is_meant: impl Fn(&Rule) -> bool) -> Vec<&Rule> {
    definition.rules().filter(|rule| is_meant(rule)).collect()
}

pub(crate) fn may_be_parent(rule: &Rule, read: &Read) -> bool {
    name_key(last(&read.name)).starts_with(&name_key(last(&rule.table_parts())))
}

/// The names that the tenant's column is likeliest to have: that of its claim in `access.toml`, and in the identity.
pub(crate) fn names_of_tenant(definition: &Definition) -> impl Iterator<Item = &str> {
    let in_file = definition.access_file().and_then(|file| file.tenant_name()).map(String::as_str);
    in_file.into_iter().chain(definition.tenant_claim().map(claim_without_prefix))
}
