//! Finds which claims of `access.toml` a report needs, before any source is opened.

use std::collections::BTreeSet;

use reportq_catalog::{
    Definition,
    access::{Rule, may_be_same_name},
    name_key, parameters_in,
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
    let mut pending = Vec::new();
    for read in definition.sections.iter().flat_map(|section| reads::of_section(definition, section)) {
        let mut tables = definition.tables.iter().filter(|(name, _)| read.is_of(name));
        if tables.any(|(_, table)| matches!(table.source, Source::Files(_) | Source::DynamoDb(_))) {
            pending.extend(definition.rules().filter(|rule| read.is_of(&rule.table)));
        }
    }
    for (name, table) in &definition.tables {
        let may_be_partition = matches!(table.source, Source::Postgres(_));
        let has_other_protection = table.tenancy.is_some()
            || matches!(&table.source, Source::Postgres(source) if source.bound_settings().next().is_some());
        for read in reads::of_table(definition, name) {
            let named = rules_where(definition, |rule| may_be_same_name(&rule.table_parts(), &read.name));
            match read.kind {
                ReadKind::Table if named.is_empty() && may_be_partition => {
                    pending.extend(rules_of_possible_parents(definition, &read, has_other_protection));
                }
                ReadKind::Table | ReadKind::Function => pending.extend(named),
                ReadKind::With(_) | ReadKind::Unknown => {}
            }
        }
    }
    let mut seen = BTreeSet::new();
    let mut claims = BTreeSet::new();
    while let Some(rule) = pending.pop() {
        if !seen.insert((&rule.table, rule.is_own)) {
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

/// Only the database knows whose partition a table is. A partition's name nearly always starts with its parent's.
/// If it starts with none, and nothing else could protect the table, then any rule may be its parent's.
fn rules_of_possible_parents<'a>(definition: &'a Definition, read: &Read, has_other_protection: bool) -> Vec<&'a Rule> {
    let by_prefix = rules_where(definition, |rule| may_be_parent(rule, read));
    let is_shared = definition.filtering_claims().any(|(_, param)| !param.shared_tables.is_empty());
    if by_prefix.is_empty() && read.filters.is_empty() && !has_other_protection && !is_shared {
        return definition.rules().collect();
    }
    by_prefix
}

pub(crate) fn may_be_parent(rule: &Rule, read: &Read) -> bool {
    name_key(last(&read.name)).starts_with(&name_key(last(&rule.table_parts())))
}
