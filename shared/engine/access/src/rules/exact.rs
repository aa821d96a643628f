//! Keeps a source's conversions from making two tenants, or two keys, equal.

use reportq_catalog::{Param, ParamType};
use reportq_syntax::Dialect;

use super::{RowFilter, Rules};
use crate::{
    condition::Condition,
    schema::{Family, StoredColumn, StoredTable},
};

/// Each of these is the value that a column's text spells. It is null for other text, and for `007`.
const AS_INTEGER: &str = "(case when {} ~ '^(0|-?[1-9][0-9]{0,18})$' then cast({} as numeric(19)) end)";
const AS_INTEGER_ON_ATHENA: &str =
    "(case when regexp_like({}, '^(0|-?[1-9][0-9]{0,18})\\z') then cast({} as decimal(19)) end)";
const AS_UUID: &str = "(case when {} ~* '^[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}$' then cast({} as uuid) end)";

impl Rules<'_> {
    /// It is `None` for the tables of our own SQL.
    pub(super) fn dialect(&self) -> Option<Dialect> {
        Dialect::of(&self.definition.tables[self.database_table?].source)
    }

    /// The filters that apply a condition, which is bound to this table.
    pub(super) fn exact_filters(&self, condition: Condition, table: &StoredTable) -> Result<Vec<RowFilter>, String> {
        for predicate in &condition.predicates {
            if !predicate.parameters.is_empty() {
                self.check_predicate(predicate, table)?;
            }
            self.check_ignores_time_zone(predicate, table)?;
        }
        self.check_nulls_hide_no_tenant(&condition, table)?;
        self.check_extra_conditions(&condition, table)?;
        let changed = condition
            .with_forms(|column, parameter| self.exact_form(table.column(column)?, &self.definition.params[parameter]));
        // MySQL keeps the plain condition too, since only that can use an index.
        let plain = (changed.is_none() || self.dialect() == Some(Dialect::MySql)).then_some(condition);
        Ok(plain.into_iter().chain(changed).map(RowFilter::Where).collect())
    }

    /// How to write a column so that only one of its values equals the claim, if the column itself will not do.
    fn exact_form(&self, column: &StoredColumn, claim: &Param) -> Option<&'static str> {
        use {Dialect::*, Family::*};
        match (self.dialect(), column.family(), claim.kind) {
            // MariaDB compares a decimal with a list as floats, which lose the last digits.
            (Some(MySql), Decimal, ParamType::Text | ParamType::Integer) if claim.list => {
                Some("cast(cast({} as decimal(65, 0)) as char)")
            }
            (None | Some(Athena), Integer | Decimal, ParamType::Text) => Some("cast({} as varchar)"),
            (None | Some(Postgres), Text, ParamType::Integer) => Some(AS_INTEGER),
            (Some(Athena), Text, ParamType::Integer) => Some(AS_INTEGER_ON_ATHENA),
            (Some(Postgres), Text, ParamType::Uuid) => Some(AS_UUID),
            _ => None,
        }
    }

    /// Gives the collation that the child's column must take, so that it matches only one of the parent's keys.
    pub(super) fn key_collation(&self, column: &StoredColumn, key: &StoredColumn) -> Result<Option<String>, String> {
        column.check_is_exact()?;
        key.check_is_exact()?;
        if column.kind == "bit" && self.dialect() == Some(Dialect::MySql) {
            return Err(format!(
                "`{}` is a column of bits, to whose width MariaDB would cut a key. Give the rule to a trusted view that \
                 casts it to an integer",
                column.name
            ));
        }
        if !self.keeps_keys_apart(column, key) {
            return Err(format!(
                "`{}` is {} and `{}` is {}, and a conversion could make one value equal several keys. Give both columns \
                 one type, in a file's `columns` or by a trusted view that casts one",
                column.name, column.kind, key.name, key.kind
            ));
        }
        let differing = column.collation.as_ref().filter(|_| column.collation != key.collation);
        match differing {
            Some(collation) if self.dialect() == Some(Dialect::Postgres) => Err(format!(
                "`{}` has the collation {collation}, under which it may equal several values of `{}`. Give both columns \
                 one collation",
                column.name, key.name
            )),
            _ => Ok(differing.and(key.collation.clone())),
        }
    }

    /// Whether the source can compare the two without converting `key` to a type in which two of its values are equal.
    fn keeps_keys_apart(&self, column: &StoredColumn, key: &StoredColumn) -> bool {
        match (column.family(), key.family()) {
            _ if column.depends_on_zone || key.depends_on_zone => false,
            _ if column.kind == key.kind || column.kind == "empty" || key.kind == "empty" => true,
            // Our own SQL writes the number as text.
            (Family::Text, Family::Integer | Family::Decimal) | (Family::Integer | Family::Decimal, Family::Text) => {
                self.dialect().is_none()
            }
            (Family::Integer | Family::Decimal, Family::Integer | Family::Decimal) => true,
            // PostgreSQL and Athena compare a `varchar` with a `char(n)` as if it had no spaces at its end.
            (Family::Text, Family::Text) if self.dialect() == Some(Dialect::Athena) => {
                !column.kind.starts_with("char") || key.kind.starts_with("char")
            }
            (Family::Text, Family::Text) => column.kind != "character" || key.kind != "character varying",
            _ => false,
        }
    }
}

impl StoredColumn {
    /// Refuses a column of our own SQL's tables that is read so that two values of a claim of this type may become one.
    pub fn check_tells_apart(&self, claim: ParamType) -> Result<(), String> {
        match claim {
            ParamType::Text => self.check_is_exact(),
            ParamType::Integer | ParamType::Decimal if self.is_float() => Err(format!(
                "`{}` is read as {}, in which two large numbers may be one value, so it cannot be compared exactly. \
                 Declare it as \"integer\" or \"decimal\" in `columns`",
                self.name, self.kind
            )),
            _ => self.check_is_named_once(),
        }
    }

    pub(super) fn check_is_exact(&self) -> Result<(), String> {
        if self.merges_spellings || self.family() == Family::Inexact {
            let kind = if self.family() == Family::Text {
                "text that has an accent stored apart from its letter"
            } else {
                &self.kind
            };
            return Err(format!(
                "`{}` is read as {kind}, in which two spellings may be one value, so it cannot be compared exactly. \
                 Declare it as \"text\" in a file's `columns`, or use another column",
                self.name
            ));
        }
        self.check_is_named_once()
    }

    pub(super) fn check_is_named_once(&self) -> Result<(), String> {
        if self.is_named_twice {
            return Err(format!("a file has two columns named `{}`, and either could be meant. Rename one", self.name));
        }
        Ok(())
    }
}
