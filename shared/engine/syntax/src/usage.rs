//! The rules on parameters: each is used, and stands where it does what its author means.

use std::collections::BTreeSet;

use reportq_catalog::{Definition, Fault, Mistake, Section, name_key, table::Source};
use sqlparser::ast::Query;

use crate::{
    misuse, mysql,
    parse::{parameters_in_tree, parse_condition, parse_sql},
    queries::{ONLY_READS, TableQuery, tables_named},
    subtotals, used,
};

#[derive(Debug, Default)]
pub struct Usage {
    pub mistakes: Vec<Mistake>,
    /// The parameters that no query uses. Each is a mistake unless the template reads it.
    pub unused: Vec<String>,
}

/// SQL that does not parse gives nothing here: it cannot run, and whoever plans it reports why.
pub fn usage(definition: &Definition) -> Usage {
    let parse = |section| Some((section, parse_sql(definition, section).ok()?));
    let sections: Option<Vec<(&Section, _)>> = definition.sections.iter().map(AsRef::as_ref).map(parse).collect();
    // A remote service is sent every parameter.
    let Some(sections) = sections.filter(|_| definition.remote.is_none()) else { return Usage::default() };
    let tables = TableQuery::of_all(definition);

    let (mut usage, mut misused) = (Usage::default(), BTreeSet::new());
    let mut queries = Vec::from_iter(sections.iter().map(|(section, sql)| (section.keys(&["sql"]), sql)));
    for (name, table) in &tables {
        let keys = vec!["tables", name, "query"];
        if let Source::MySql(source) = &definition.tables[*name].source {
            let pitfalls = mysql::misleading_syntax(&source.query);
            usage.mistakes.extend(pitfalls.into_iter().map(|(line, why)| definition.locate_in_sql(&keys, line, why)));
        }
        match table {
            TableQuery::Parsed(query) => queries.push((keys, &query.tree)),
            TableQuery::Writes { .. } => usage.mistakes.push(definition.locate_in_sql(&keys, 1, ONLY_READS)),
            _ => {}
        }
    }
    for (keys, query) in queries {
        for misuse in misuse::find(query, definition) {
            usage.mistakes.push(definition.locate_in_sql(&keys, misuse.line, misuse.message));
            misused.insert(misuse.parameter);
        }
    }

    let mut used = BTreeSet::new();
    for (section, sql) in &sections {
        usage
            .mistakes
            .extend(subtotals::faults(section, sql, &tables).into_iter().map(|fault| definition.locate(fault)));
        used.extend(used_by(sql, definition, &tables));
        used.extend(read_highlights(definition, section, &mut usage.mistakes));
    }
    let judged = definition.params.iter().filter(|(name, param)| param.filters && !misused.contains(*name));
    for (name, param) in judged {
        if param.claim.is_none() {
            usage.unused.extend((!used.contains(name)).then(|| name.clone()));
        } else if let Some(why) = idle_claim(definition, name, used.contains(name)) {
            usage.mistakes.push(definition.locate(Fault::at(&["params", name, "claim"], why)));
        }
    }
    usage
}

/// The parameters that a section's `sql` uses, itself or through the tables that it reads.
fn used_by(sql: &Query, definition: &Definition, tables: &[(&str, TableQuery)]) -> BTreeSet<String> {
    let names = tables_named(sql);
    let read: BTreeSet<_> = names.iter().filter_map(|name| Some(name_key(&name.0.last()?.as_ident()?.value))).collect();
    let mut used = used::parameters(sql);
    for (name, query) in tables.iter().filter(|(name, _)| read.contains(&name_key(name))) {
        used.extend(query.parameters());
        if let Source::Postgres(source) = &definition.tables[*name].source {
            used.extend(source.bound_settings().map(|(_, parameter)| parameter.clone()));
        }
    }
    used
}

/// Why a parameter from a claim limits nothing. Where the definition has no rule at all, each table that lacks a
/// filter gets a better message than this one.
fn idle_claim(definition: &Definition, name: &str, is_used: bool) -> Option<String> {
    if definition.is_restricted() && definition.sections.iter().all(|section| section.unfiltered) {
        return Some(format!(
            "`${name}` comes from a claim, but every section is `unfiltered`. If it is not meant to limit rows, set \
             `filters = false` on it"
        ));
    }
    let has_rules = definition.rules().next().is_some() || !definition.params[name].shared_tables.is_empty();
    (has_rules && !is_used && !definition.is_used_for_access(name)).then(|| {
        format!("`${name}` comes from a claim, but no query and no access rule uses it. Filter by it, or remove it")
    })
}

/// Gives the parameters that their conditions use.
fn read_highlights(definition: &Definition, section: &Section, mistakes: &mut Vec<Mistake>) -> BTreeSet<String> {
    let mut used = BTreeSet::new();
    for (index, highlight) in section.highlights.iter().enumerate() {
        let index = index.to_string();
        let at_line = |line, why| definition.locate_in_sql(&section.keys(&["highlights", &index, "when"]), line, why);
        match parse_condition(definition, &highlight.when) {
            Ok(condition) => {
                let misuses = misuse::find(&condition, definition).into_iter();
                mistakes.extend(misuses.map(|misuse| at_line(misuse.line, misuse.message)));
                used.extend(parameters_in_tree(&condition));
            }
            Err(error) => mistakes.push(at_line(error.line.unwrap_or(1), error.message)),
        }
    }
    used
}

pub fn unused_parameter(definition: &Definition, name: &str) -> Mistake {
    let why = format!(
        "the parameter `{name}` is never used, so its value would change nothing. `${name}` does not count in a \
         comment, inside quotes, or in a part of the query that the result does not depend on. Use it or remove it; \
         to accept it and ignore it, set `filters = false` on it"
    );
    definition.locate(Fault::at(&["params", name], why))
}
