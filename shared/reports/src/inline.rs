//! Rows that arrive in the request.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use reportq_catalog::{Definition, InvalidField, did_you_mean, table::RowShape};
use serde::{
    Deserializer,
    de::{Error, MapAccess, Visitor},
};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

/// Each inline table's rows, as the caller wrote them, so that no number is rounded on the way.
pub type InlineData = BTreeMap<String, Box<RawValue>>;

pub const MAX_INLINE_ROWS: usize = 100_000;
/// Rows times different keys. A table has a cell for each, however few the rows fill.
const MAX_INLINE_CELLS: usize = 5_000_000;
pub const MAX_NESTING: usize = 32;
const MAX_UNKNOWN_NAMED: usize = 20;

/// Checks `data` against the definition, and hashes it so that key order and white space do not count.
pub(crate) fn check(definition: &Definition, data: &InlineData) -> Result<String, Vec<InvalidField>> {
    let field = |name: &str, detail: String| InvalidField::new(format!("data.{name:.100}"), detail);
    let unknown = data.keys().filter(|name| !definition.inline_tables().any(|table| table == *name));
    let mut invalid = Vec::from_iter(unknown.take(MAX_UNKNOWN_NAMED).map(|name| {
        let hint = did_you_mean(name, definition.inline_tables());
        field(name, format!("`{}` has no such inline table{hint}", definition.name))
    }));
    let mut hasher = Sha256::new();
    for name in definition.inline_tables() {
        hash_text(&mut hasher, b't', name);
        let checked = match data.get(name) {
            Some(rows) => hash_rows(&mut hasher, rows, &RowShape::of(&definition.tables[name])),
            None => Err("it is required: send the table's rows as a list of objects".into()),
        };
        invalid.extend(checked.err().map(|detail| field(name, detail)));
    }
    if invalid.is_empty() { Ok(hex::encode(hasher.finalize())) } else { Err(invalid) }
}

fn hash_rows(hasher: &mut Sha256, rows: &RawValue, shape: &RowShape) -> Result<(), String> {
    let rows: Vec<&RawValue> = serde_json::from_str(rows.get()).map_err(|_| "it must be a list of objects")?;
    if rows.len() > MAX_INLINE_ROWS {
        return Err(format!("it has {} rows, and the limit is {MAX_INLINE_ROWS}", rows.len()));
    }
    let mut keys = BTreeSet::new();
    for (row, number) in rows.iter().zip(1..) {
        if !row.get().starts_with('{') {
            return Err(format!("row {number} is not an object"));
        }
        let in_row = |why| format!("row {number}: {why}");
        let row = members(row).map_err(in_row)?;
        shape.check(&row).map_err(in_row)?;
        keys.extend(row.keys().cloned());
        if rows.len() * keys.len() > MAX_INLINE_CELLS {
            let (rows, keys) = (rows.len(), keys.len());
            return Err(format!(
                "its {rows} rows and {keys} different keys pass the limit of {MAX_INLINE_CELLS} cells"
            ));
        }
        hash_members(hasher, row, 1).map_err(in_row)?;
    }
    Ok(())
}

fn members(object: &RawValue) -> Result<BTreeMap<String, &RawValue>, String> {
    serde_json::Deserializer::from_str(object.get()).deserialize_map(DistinctKeys).map_err(|cause| cause.to_string())
}

fn hash_members(hasher: &mut Sha256, members: BTreeMap<String, &RawValue>, depth: usize) -> Result<(), String> {
    hasher.update(b"{");
    for (key, value) in members {
        hash_text(hasher, b'k', &key);
        hash_json(hasher, value, depth + 1)?;
    }
    hasher.update(b"}");
    Ok(())
}

fn hash_json(hasher: &mut Sha256, value: &RawValue, depth: usize) -> Result<(), String> {
    let (json, malformed) = (value.get(), |cause: serde_json::Error| cause.to_string());
    match json.as_bytes().first() {
        Some(b'{' | b'[') if depth > MAX_NESTING => {
            return Err(format!("it nests deeper than the limit of {MAX_NESTING}"));
        }
        Some(b'{') => hash_members(hasher, members(value)?, depth)?,
        Some(b'[') => {
            hasher.update(b"[");
            for item in serde_json::from_str::<Vec<&RawValue>>(json).map_err(malformed)? {
                hash_json(hasher, item, depth + 1)?;
            }
            hasher.update(b"]");
        }
        Some(b'"') => hash_text(hasher, b's', &serde_json::from_str::<String>(json).map_err(malformed)?),
        _ => hash_text(hasher, b'v', json),
    }
    Ok(())
}

/// Sorts an object's members, and refuses one that gives a key two values.
struct DistinctKeys;

impl<'de> Visitor<'de> for DistinctKeys {
    type Value = BTreeMap<String, &'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut members = BTreeMap::new();
        while let Some((key, value)) = access.next_entry::<String, _>()? {
            if members.contains_key(&key) {
                return Err(A::Error::custom(format!("the key `{key:.100}` comes twice")));
            }
            members.insert(key, value);
        }
        Ok(members)
    }
}

fn hash_text(hasher: &mut Sha256, tag: u8, text: &str) {
    hasher.update([tag]);
    hasher.update((text.len() as u64).to_be_bytes());
    hasher.update(text);
}
