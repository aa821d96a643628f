//! What a request's inline row shows by itself, before the worker reads it.

use std::collections::{BTreeMap, BTreeSet};

use bigdecimal::BigDecimal;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::{ColumnType, Table};
use crate::{Literal, did_you_mean, name_key};

/// The declared columns of an inline table.
pub struct RowShape<'a> {
    table: &'a Table,
    /// Each column's name and type, by its folded name.
    columns: IndexMap<String, (&'a str, ColumnType)>,
}

impl<'a> RowShape<'a> {
    pub fn of(table: &'a Table) -> Self {
        let columns = table.columns.iter().map(|(name, kind)| (name_key(name), (name.as_str(), *kind)));
        Self { table, columns: columns.collect() }
    }

    /// A row may have more keys than are declared, or fewer. One that has both has most likely misspelt a key.
    pub fn check(&self, row: &BTreeMap<String, &RawValue>) -> Result<(), String> {
        let (mut present, mut undeclared) = (BTreeSet::new(), Vec::new());
        for (key, value) in row {
            match self.columns.get(&name_key(key)) {
                Some((name, kind)) if self.may_fit(value, *kind) => _ = present.insert(*name),
                Some((_, kind)) => {
                    return Err(format!("`{key:.100}` is {:.60}, which is not of the type {kind}", value.get()));
                }
                None => undeclared.push(key),
            }
        }
        if undeclared.is_empty() || present.len() == self.columns.len() {
            return Ok(());
        }
        let lacking: Vec<_> =
            self.columns.values().map(|(name, _)| *name).filter(|name| !present.contains(name)).collect();
        let hints = undeclared.iter().map(|key| (*key, did_you_mean(key, &lacking)));
        let (key, hint) =
            hints.into_iter().find(|(_, hint)| !hint.is_empty()).unwrap_or((undeclared[0], String::new()));
        Err(format!(
            "the key `{key:.100}` is not declared, and the row lacks `{:.300}`. Send null for a column that has no value{hint}",
            lacking.join("`, `")
        ))
    }

    /// A string can spell a value of any type in many ways, so strings are left to the worker.
    fn may_fit(&self, value: &RawValue, kind: ColumnType) -> bool {
        let means_null = self.table.spelling.nulls.iter().flatten().any(|null| null == value.get());
        match (Literal::scalar_from_json(value), kind) {
            _ if means_null => true,
            (Err(_) | Ok(Literal::Null | Literal::Text(_)), _) | (_, ColumnType::Text) => true,
            (Ok(Literal::Number(digits)), ColumnType::Integer) => is_whole(&digits),
            (Ok(Literal::Number(digits)), ColumnType::Boolean) => digits == "0" || digits == "1",
            (Ok(Literal::Number(_)), ColumnType::Date | ColumnType::Timestamp) => {
                self.table.spelling.date_format.is_some()
            }
            (_, ColumnType::Time | ColumnType::Duration) => false,
            (Ok(Literal::Number(_)), _) | (Ok(Literal::Boolean(_)), ColumnType::Boolean) => true,
            _ => false,
        }
    }
}

fn is_whole(digits: &str) -> bool {
    // A 64-bit number never needs this many, and parsing more would be slow.
    digits.len() <= 100
        && digits.parse::<BigDecimal>().is_ok_and(|number| number.normalized().fractional_digit_count() <= 0)
}
