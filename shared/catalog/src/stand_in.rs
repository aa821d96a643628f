//! A definition that does not parse must still keep the other reports away from its rows. So as much as can be read of
//! its tables is used in the checks across definitions.

use std::{collections::BTreeSet, sync::Arc};

use toml::{
    Value,
    de::{DeTable, DeValue},
};

use crate::{
    Definition,
    access::AccessFile,
    manifest::UNREADABLE,
    placeholders::{Segment, segments},
};

/// Each entry has the key that names a kind of source, and the other keys that say where its rows are.
const SOURCE_KEYS: [(&str, &[&str]); 5] = [
    ("path", &["sheet"]),
    ("dynamodb.table", &["dynamodb.index", "dynamodb.key_condition", "region"]),
    ("postgres.secret", &["postgres.host", "postgres.database"]),
    ("mysql.secret", &["mysql.host", "mysql.database"]),
    ("athena.database", &["athena.catalog", "region"]),
];

/// One text that says where a table's rows are.
struct Place {
    table: String,
    /// Such as `path` or `postgres.schema`.
    key: String,
    text: String,
}

fn places(toml: &str) -> Vec<Place> {
    texts_under("tables", toml)
}

/// Every string in the entries of `[tables]` or of `[params]`, except queries.
fn texts_under(section: &str, toml: &str) -> Vec<Place> {
    let after_cause = toml.strip_prefix(UNREADABLE).and_then(|rest| rest.split_once('\n'));
    let (root, _mistakes) = DeTable::parse_recoverable(after_cause.map_or(toml, |(_, text)| text));
    let tables = root.get_ref().get(section).and_then(|tables| tables.get_ref().as_table());
    let mut found = Vec::new();
    for (table, keys) in tables.into_iter().flatten() {
        let mut pending = vec![(Vec::new(), keys.get_ref())];
        while let Some((path, value)) = pending.pop() {
            match value {
                DeValue::Table(inner) => pending.extend(
                    inner.iter().map(|(key, value)| ([&path[..], &[key.get_ref().as_ref()]].concat(), value.get_ref())),
                ),
                DeValue::String(text) if path != ["query"] => {
                    found.push(Place {
                        table: table.get_ref().to_string(),
                        key: path.join("."),
                        text: text.to_string(),
                    });
                }
                _ => {}
            }
        }
    }
    found
}

/// A placeholder may name the tenant by a parameter or by a claim, so each is taken for the tenant's. Braces with a comma
/// are a glob's.
fn placeholder_in(text: &str) -> Option<&str> {
    segments(text).into_iter().find_map(|segment| match segment {
        Segment::Placeholder(name) if !name.contains(',') => Some(name),
        _ => None,
    })
}

/// Whether a broken definition may have a parameter from a claim. Without one, and without `access.toml`, its braces
/// cannot stand for a tenant.
pub(crate) fn may_have_a_claim(toml: &str) -> bool {
    toml.contains("claim")
}

/// The texts that may give each tenant a secret, a database or a schema. Any key but `path` counts, since the
/// definition's error may be a misspelt key.
pub(crate) fn database_patterns(toml: &str) -> Vec<String> {
    let is_pattern = |place: &Place| place.key != "path" && placeholder_in(&place.text).is_some();
    places(toml).into_iter().filter(is_pattern).map(|place| place.text).collect()
}

/// The claims that its parameters take.
pub(crate) fn claims(toml: &str) -> Vec<String> {
    texts_under("params", toml).into_iter().filter(|place| place.key == "claim").map(|place| place.text).collect()
}

/// Each table's path, with any globs and placeholders.
pub(crate) fn paths(toml: &str) -> Vec<String> {
    places(toml).into_iter().filter(|place| place.key == "path").map(|place| place.text).collect()
}

/// Small definitions for the tables that the broken one names. Each place has one of its own, so that an error in one
/// hides no other. A last one has them all, since a rule's `in` refers from one table to another.
pub(crate) fn definitions(name: &str, toml: &str, access_file: Option<&Arc<AccessFile>>) -> Vec<Definition> {
    let places = places(toml);
    let tenant = access_file.and_then(|file| file.tenant_name());
    let parse = |lines: &BTreeSet<String>| {
        let stand_in: String = lines.iter().map(|line| format!("\n{line}")).collect();
        Definition::parse_under(name, &format!("sql = 'select 1'{stand_in}"), access_file.cloned()).ok()
    };
    let mut definitions = Vec::new();
    let mut all_lines = BTreeSet::new();
    for (main_key, other_keys) in SOURCE_KEYS {
        for main in places.iter().filter(|place| place.key == main_key) {
            let others = places.iter().filter(|other| other.table == main.table && other_keys.contains(&&*other.key));
            let mut lines: BTreeSet<_> = others.chain([main]).flat_map(|place| lines_of(place, tenant, toml)).collect();
            if !["path", "dynamodb.table"].contains(&main_key) {
                lines.insert(format!("tables.{}.query = 'select 1'", Value::from(main.table.as_str())));
            }
            if let Some(definition) = parse(&lines) {
                definitions.push(definition);
                all_lines.extend(lines);
            }
        }
    }
    definitions.extend(parse(&all_lines));
    definitions
}

/// The lines of TOML that give a stand-in this place, with a parameter for its placeholder if it needs one.
fn lines_of(Place { table, key, text }: &Place, tenant: Option<&String>, toml: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut text = text.clone();
    match (placeholder_in(&text).map(str::to_owned), tenant) {
        (Some(written), Some(tenant)) => text = text.replace(&format!("{{{written}}}"), &format!("{{{tenant}}}")),
        (Some(written), None) if may_have_a_claim(toml) => {
            lines.push(format!("params.{0} = {{ type = 'text', claim = {0} }}", Value::from(written)));
        }
        _ => {}
    }
    lines.push(format!("tables.{}.{key} = {}", Value::from(table.as_str()), Value::from(text)));
    lines
}
