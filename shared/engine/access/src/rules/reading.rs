//! A definition says how a file's text is read as values. That must not turn one tenant into another, or into the null
//! that a rule such as `tenant_id = $tenant_id or tenant_id is null` shows to everyone.

use reportq_catalog::{Param, ParamType, name_key, table::Table};

use super::Rules;
use crate::schema::{Family, StoredColumn, StoredTable};

impl Rules<'_> {
    /// A rule compares `column` with `claim`. `may_pass_nulls` says that it has another test of that column too.
    pub(super) fn check_reading(
        &self,
        table: &StoredTable,
        column: &StoredColumn,
        claim: &Param,
        may_pass_nulls: bool,
    ) -> Result<(), String> {
        let Some(table) = self.table_of(&table.path).filter(|_| self.database_table.is_none()) else { return Ok(()) };
        let name = &column.name;
        if may_pass_nulls && column.is_lacking {
            return Err(format!(
                "the source lacks `{name}` in some or all of its rows, or has merged cells, so any tenant's rows could pass"
            ));
        }
        let tenant = self.definition.tenant_claim();
        if tenant.is_some() && claim.claim.as_deref() != tenant {
            return Ok(());
        }
        // Among numbers `NA` is null, and in a column that is declared as numbers `007` is 7.
        let is_declared = tenant.is_some() && table.columns.keys().any(|key| name_key(key) == name_key(name));
        let has_numbers = matches!(column.family(), Family::Integer | Family::Decimal);
        if claim.kind == ParamType::Text && has_numbers && (is_declared || may_pass_nulls) {
            return Err(format!(
                "the claim is text, but `{name}` is read as numbers, among which `007` is 7 and `NA` is null. Declare it \
                 as \"text\" in `columns`, or give the claim the type integer"
            ));
        }
        match tenant_in_nulls(table, claim).filter(|_| may_pass_nulls) {
            Some(text) => Err(format!(
                "the table's `nulls` would read a `{name}` of {text:?} as null, so a tenant of that name would have its \
                 rows shown to all. Take it out of `nulls`, and use `nullif` in the SQL"
            )),
            None => Ok(()),
        }
    }
}

/// A spelling in the table's `nulls` that could be a value of the claim. A database's dump writes `NULL` or `\N`.
fn tenant_in_nulls<'a>(table: &'a Table, claim: &Param) -> Option<&'a String> {
    table.spelling.nulls.iter().flatten().find(|text| match claim.kind {
        ParamType::Text => text.contains(char::is_alphanumeric) && !text.eq_ignore_ascii_case("null") && *text != "\\N",
        _ => text.contains(|symbol: char| symbol.is_ascii_digit()),
    })
}
