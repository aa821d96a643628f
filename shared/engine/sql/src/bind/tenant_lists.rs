//! In the list of a `for_each`, a column sets each row's tenant. If the list read two tenants or two keys as one, as it
//! might `007` and `7`, one tenant's report would be sent to another.
//!
//! A query can match keys in too many ways to tell which of its values are keys. So the limits hold for the whole query.

use std::collections::BTreeSet;

use reportq_catalog::{ParamType, Section, table::ColumnType};
use reportq_failure::ErrorCode;
use reportq_table::{Column, SourceError, name};

use super::{Binder, Output, Relation, stored_column};
use crate::{Statement, refusal::Result};

impl Binder<'_> {
    pub(super) fn check_as_a_list(&self, result: &Relation, statement: &Statement) -> Result<()> {
        if !self.has_only_a_lists_columns(result, &statement.section) {
            return Ok(());
        }
        for (parameter, claim_type) in &self.run.definition.catalog.claim_columns {
            let Some(tenant) = result.columns.iter().find(|output| name::key(&output.header) == *parameter) else {
                continue;
            };
            let checked = self
                .check_tenant_column(tenant, result, *claim_type)
                .and_then(|()| self.check_no_keys_merge(statement));
            if let Err(why) = checked {
                let why = format!(
                    "{why}. This report could be the list of a `for_each`, which would then send one tenant's report to \
                     another. If it is no list, select `{}` under another name",
                    tenant.header
                );
                return Err(SourceError::new(ErrorCode::BadDefinition, why).into());
            }
        }
        Ok(())
    }

    /// A `for_each` refuses a list that has a column which its report does not take.
    fn has_only_a_lists_columns(&self, result: &Relation, section: &Section) -> bool {
        let mut shown: BTreeSet<_> = match &section.pivot {
            Some(pivot) => pivot.row_keys().iter().map(|key| name::key(&key.column)).collect(),
            None => result.columns.iter().map(|output| name::key(&output.header)).collect(),
        };
        let hidden = section.hidden_keys();
        shown.retain(|key| !hidden.contains(key));
        self.run.definition.catalog.list_columns.iter().any(|allowed| shown.is_subset(allowed))
    }

    fn check_tenant_column(&self, tenant: &Output, result: &Relation, claim_type: ParamType) -> Result<(), String> {
        for (table, position) in self.lineage.sources(&tenant.value.expr, &result.node) {
            let checked = stored_column(&self.tables[table].columns[*position]).check_tells_apart(claim_type);
            checked.map_err(|why| format!("`{table}` has tenants that cannot be told apart: {why}"))?;
        }
        Ok(())
    }

    fn check_no_keys_merge(&self, statement: &Statement) -> Result<(), String> {
        let wanted = statement.wanted();
        for (table, opened) in self.tables.iter().filter(|(table, _)| statement.reads(table)) {
            let mut read = opened.columns.iter().filter(|column| wanted.includes(&name::key(&column.name)));
            if let Some(column) = read.find(|column| self.may_merge_keys(table, column)) {
                return Err(format!(
                    "two values of `{table}.{}` that are written differently may be read as one, as 1.1 and 1.10 are. In \
                     `columns`, declare it as \"text\", or as \"decimal\" if it holds amounts. If only a `*` reads it, \
                     list the columns instead",
                    column.name
                ));
            }
        }
        if let Some(kind) = self.library.parses_text_as.get() {
            return Err(format!(
                "the SQL reads text as {kind}, by a cast or a comparison, so two keys may become one, as 007 and 7 do. \
                 Compare text only with text, or declare the column's type in `columns`. Write numbers without quotes, \
                 read a date with `to_date`, and in JSON cast `x -> 'n'` and not `x ->> 'n'`"
            ));
        }
        Ok(())
    }

    /// By declaring a column as decimals or floats, the author says that it holds no keys.
    fn may_merge_keys(&self, table: &str, column: &Column) -> bool {
        let mut declared = self.run.definition.tables.get(table).into_iter().flat_map(|table| &table.columns);
        let is_a_quantity = declared.any(|(written, kind)| {
            name::key(written) == name::key(&column.name) && matches!(kind, ColumnType::Decimal(_) | ColumnType::Float)
        });
        // Any column of dates or booleans counts as merging spellings, and nearly every list reads one.
        let may_be_a_key = column.data_type.is_string() || (column.data_type.is_numeric() && !is_a_quantity);
        column.merges_spellings && may_be_a_key
    }
}
