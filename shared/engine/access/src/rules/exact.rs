//! Keeps a source's conversions from making two tenants, or two keys, equal.

use reportq_catalog::{ParamType, table::Source};

use super::{Rules, Test};
use crate::{
    condition::Condition,
    schema::{Family, StoredColumn, StoredTable},
};

/// The number that a text spells, and null for any other spelling of it, such as `007`.
const AS_INTEGER: &str = "(case when {} ~ '^(0|-?[1-9][0-9]{0,18})$' then cast({} as numeric(19)) end)";

impl Rules<'_> {
    fn is_on_mysql(&self) -> bool {
        self.database_table.is_some_and(|name| matches!(self.definition.tables[name].source, Source::MySql(_)))
    }

    /// The tests that apply a condition, which is bound to this table.
    pub(super) fn exact_tests(&self, condition: Condition, table: &StoredTable) -> Result<Vec<Test>, String> {
        let changed = condition.with_forms(|column, parameter| {
            let Some(column) = table.column(column) else { return Ok(None) };
            let param = &self.definition.params[parameter];
            match (column.family(), param.kind) {
                // MariaDB compares a decimal with a list as floats, which lose the last digits.
                (Family::Decimal, ParamType::Text | ParamType::Integer) if self.is_on_mysql() && param.list => {
                    Ok(Some("cast(cast({} as decimal(65, 0)) as char)"))
                }
                _ if self.database_table.is_some() => Ok(None),
                (Family::Integer | Family::Decimal, ParamType::Text) => Ok(Some("cast({} as text)")),
                (Family::Inexact, ParamType::Text) => Err(inexact(column)),
                (Family::Text, ParamType::Integer) => Ok(Some(AS_INTEGER)),
                _ => Ok(None),
            }
        })?;
        // A database keeps the plain condition too, since only that can use an index.
        let plain = (changed.is_none() || self.database_table.is_some()).then_some(condition);
        Ok(plain.into_iter().chain(changed).map(Test::Where).collect())
    }

    /// Gives the collation that the child's column must take, so that it matches only one of the parent's keys.
    pub(super) fn key_collation(&self, column: &StoredColumn, key: &StoredColumn) -> Result<Option<String>, String> {
        if let Some(column) = [column, key].into_iter().find(|column| column.family() == Family::Inexact) {
            return Err(inexact(column));
        }
        let is_number = |column: &StoredColumn| matches!(column.family(), Family::Integer | Family::Decimal);
        if self.is_on_mysql() && is_number(column) != is_number(key) {
            let [column, key] = [column, key].map(|column| format!("`{}` is {}", column.name, column.kind));
            return Err(format!("{column} and {key}, which MySQL would compare as floats"));
        }
        Ok(key.collation.clone().filter(|_| column.collation.is_some() && column.collation != key.collation))
    }
}

fn inexact(column: &StoredColumn) -> String {
    format!(
        "`{}` is read as {}, in which two spellings may be one value, so it cannot tell whose a row is. In a file, \
         declare it as \"text\" in `columns`",
        column.name, column.kind
    )
}
