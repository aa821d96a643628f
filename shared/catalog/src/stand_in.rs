//! A definition that does not parse must still keep the other reports away from its rows. So as much as can be read of
//! its tables is used in the checks across definitions.

use std::sync::Arc;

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

/// One text that says where a table's rows are.
struct Place {
    table: String,
    /// Such as `path` or `postgres.schema`.
    key: String,
    text: String,
}

fn places(toml: &str) -> Vec<Place> {
    let after_cause = toml.strip_prefix(UNREADABLE).and_then(|rest| rest.split_once('\n'));
    let (root, _mistakes) = DeTable::parse_recoverable(after_cause.map_or(toml, |(_, text)| text));
    let tables = root.get_ref().get("tables").and_then(|tables| tables.get_ref().as_table());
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

/// Each table's path, with any globs and placeholders.
pub(crate) fn paths(toml: &str) -> Vec<String> {
    places(toml).into_iter().filter(|place| place.key == "path").map(|place| place.text).collect()
}

/// A small definition for each file and DynamoDB table that the broken one names.
pub(crate) fn definitions(name: &str, toml: &str, access_file: Option<&Arc<AccessFile>>) -> Vec<Definition> {
    let places = places(toml);
    let of_place = |Place { table, key, text }: &Place| {
        let mut stand_in = "sql = 'select 1'\n".to_owned();
        let mut text = text.clone();
        match (placeholder_in(&text).map(str::to_owned), access_file.and_then(|file| file.tenant_name())) {
            (Some(written), Some(tenant)) => text = text.replace(&format!("{{{written}}}"), &format!("{{{tenant}}}")),
            (Some(written), None) if may_have_a_claim(toml) => {
                stand_in += &format!("params.{0} = {{ type = 'text', claim = {0} }}\n", Value::from(written));
            }
            _ => {}
        }
        stand_in += &format!("[tables.{}]\n{key} = {}", Value::from(table.as_str()), Value::from(text));
        if let Some(sheet) = places.iter().find(|other| key == "path" && other.table == *table && other.key == "sheet")
        {
            stand_in += &format!("\nsheet = {}", Value::from(sheet.text.as_str()));
        }
        Definition::parse_under(name, &stand_in, access_file.cloned()).ok()
    };
    places
        .iter()
        .filter(|place| ["path", "dynamodb.table"].contains(&place.key.as_str()))
        .filter_map(of_place)
        .collect()
}
