//! A definition says how a file's text is read as values. That must not turn one tenant into another, or into the null
//! that a rule such as `tenant_id = $tenant_id or tenant_id is null` shows to everyone.

use reportq_catalog::{
    ParamType,
    access::may_be_same_name,
    name_key,
    table::{Source, Table},
};

use super::Rules;
use crate::{
    condition::Condition,
    predicate::{Form, Predicate},
    schema::{Family, StoredColumn, StoredTable},
};

/// What it means that a whole JSON file or DynamoDB result lacks a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AbsentKey {
    /// The key is null, as `deleted_at` is until a row has been deleted.
    IsNull,
    /// The key may have been lost, and a null would show the rows to every tenant.
    Refused,
}

impl Rules<'_> {
    /// Refuses a condition that could show a row to everyone because its tenant was read as null. No null passes a
    /// plain `=`, so only the other uses of a column count.
    pub(super) fn check_nulls_hide_no_tenant(&self, condition: &Condition, table: &StoredTable) -> Result<(), String> {
        let Some(declared) = self.table_of(&table.path).filter(|_| self.database_table.is_none()) else {
            return Ok(());
        };
        let tenant = self.definition.tenant_claim();
        for column in condition.columns_used_otherwise().filter_map(|name| table.column(name)) {
            let is_by_it = |predicate: &&Predicate| {
                (predicate.is_by_key() || predicate.form == Form::Prefix)
                    && predicate.columns.iter().any(|name| name_key(name) == name_key(&column.name))
            };
            let parameter = condition.predicates.iter().find(is_by_it).and_then(|found| found.parameters.first());
            let claim = parameter.map(|name| &self.definition.params[name]);
            let is_tenants = match claim {
                Some(claim) => tenant.is_none() || claim.claim.as_deref() == tenant,
                None => self.is_tenant_column(table, column),
            };
            if claim.is_some() || is_tenants {
                check_is_whole(declared, column, AbsentKey::Refused)?;
            }
            if is_tenants {
                let kind = claim.map(|claim| claim.kind).or(self.tenant_type());
                check_tenants_null_words(declared, column, kind.unwrap_or(ParamType::Text))?;
            }
        }
        Ok(())
    }

    fn tenant_type(&self) -> Option<ParamType> {
        self.definition.access_file()?.tenant_type()
    }

    /// Unlike `tenant_column_of`, this also finds the key of the table of tenants.
    pub(super) fn is_tenant_column(&self, table: &StoredTable, column: &StoredColumn) -> bool {
        let in_own_rule = self.tenant_columns().into_iter().filter(|found| may_be_same_name(&found.table, &table.path));
        in_own_rule.chain(self.tenant_column_of(table)).any(|found| name_key(&found.column) == name_key(&column.name))
    }
}

pub(super) fn check_is_whole(table: &Table, column: &StoredColumn, absent_key: AbsentKey) -> Result<(), String> {
    let name = &column.name;
    let is_lacking = column.is_absent_key && (absent_key == AbsentKey::Refused || table.source.is_index());
    let cause = if matches!(&table.source, Source::Files(files) if files.short_rows) {
        format!("`short_rows` reads a missing `{name}` as null")
    } else if column.nulls_may_hide_values || is_lacking {
        format!("the source lacks `{name}` in some or all of its rows, or has merged cells or `#N/A`")
    } else {
        return Ok(());
    };
    Err(format!(
        "{cause}, so rows could pass that the rule is meant to stop. Write `{name}` in every row, or test it only with a \
         plain `=`. A test that does not keep tenants apart can move to the report's SQL"
    ))
}

/// `kind` is the type of the tenant's claim.
fn check_tenants_null_words(table: &Table, column: &StoredColumn, kind: ParamType) -> Result<(), String> {
    if kind == ParamType::Text && matches!(column.family(), Family::Integer | Family::Decimal) {
        return Err(format!(
            "the claim is text, but `{}` is read as numbers, and a word such as `NA` among numbers may be read as \
             null. Declare it as \"text\" in `columns`, or give the claim the type integer",
            column.name
        ));
    }
    check_null_words(table, column, |word| match kind {
        ParamType::Text => !is_always_null(word),
        _ => word.contains(char::is_numeric),
    })
}

pub(super) fn check_null_words(
    table: &Table,
    column: &StoredColumn,
    may_be_a_value: impl Fn(&str) -> bool,
) -> Result<(), String> {
    match table.spelling.nulls.iter().flatten().find(|word| may_be_a_value(word)) {
        Some(word) => Err(format!(
            "the table's `nulls` would read a `{}` of {word:?} as null, so rows could pass that the rule is meant to stop. \
             Take it out of `nulls`, and use `nullif` in the SQL",
            column.name
        )),
        None => Ok(()),
    }
}

/// A database's dump or a person writes these for a null, and for nothing else.
pub(super) fn is_always_null(word: &str) -> bool {
    ["", "-", "\\n", "null"].contains(&word.trim().to_lowercase().as_str())
}
