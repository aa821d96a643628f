//! A definition says how a file's text is read as values. That must not turn one tenant into another, or into the null
//! that a rule such as `tenant_id = $tenant_id or tenant_id is null` shows to everyone. Nor may it lose a value that keeps
//! a row from other tenants, as in `tenant_id = $tenant_id or private is not true`.

use reportq_catalog::{
    ParamType,
    access::may_be_same_name,
    name_key,
    table::{Source, Table},
};
use sqlparser::ast::{BinaryOperator, Expr};

use super::Rules;
use crate::{
    condition::Condition,
    expression::{as_column, has_part, unbracketed},
    filter::columns_in,
    predicate::{Form, Predicate, predicates},
    scan::ScanRules,
    schema::{Family, StoredColumn, StoredTable},
};

impl Rules<'_> {
    /// Refuses a condition that could show a row to everyone because its tenant was read as null. No null passes a
    /// plain `=`, so only the other uses of a column count.
    pub(super) fn check_nulls_hide_no_tenant(&self, condition: &Condition, table: &StoredTable) -> Result<(), String> {
        let Some(keys) = self.table_of(&table.path).filter(|_| self.database_table.is_none()) else { return Ok(()) };
        let tenant = self.definition.tenant_claim();
        if condition.predicates.iter().any(|predicate| self.tests_the_tenant(predicate)) {
            let opening = self.columns_whose_null_opens(&condition.to_expression(ScanRules::TABLE_ALIAS)?);
            opening.iter().filter_map(|name| table.column(name)).try_for_each(|column| check_is_whole(keys, column))?;
        }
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
                check_is_whole(keys, column)?;
            }
            if is_tenants {
                let kind = claim.map(|claim| claim.kind).or(self.tenant_type());
                check_null_words(keys, column, kind.unwrap_or(ParamType::Text))?;
            }
        }
        Ok(())
    }

    /// The folded names of the columns in which a null could let a row pass that a value would keep from other tenants.
    fn columns_whose_null_opens(&self, expr: &Expr) -> Vec<String> {
        match expr {
            _ if self.requires_the_tenant(expr) => Vec::new(),
            Expr::Nested(inner) | Expr::IsTrue(inner) => self.columns_whose_null_opens(inner),
            Expr::IsNotNull(inner) | Expr::IsFalse(inner) if as_column(inner).is_some() => Vec::new(),
            Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
                [left, right].into_iter().flat_map(|side| self.columns_whose_null_opens(side)).collect()
            }
            _ if has_part(expr, may_turn_null_into_a_value) => columns_in(expr),
            _ => Vec::new(),
        }
    }

    fn requires_the_tenant(&self, expr: &Expr) -> bool {
        match unbracketed(expr) {
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                self.requires_the_tenant(left) || self.requires_the_tenant(right)
            }
            other => matches!(&predicates(other)[..], [only] if only.expr == *other && self.tests_the_tenant(only)),
        }
    }

    fn tests_the_tenant(&self, predicate: &Predicate) -> bool {
        let mut claims = predicate.parameters.iter().filter_map(|name| self.definition.params[name].claim.as_deref());
        (predicate.is_by_key() || predicate.form == Form::Prefix)
            && claims.any(|claim| self.definition.may_be_tenant_claim(claim))
    }

    fn tenant_type(&self) -> Option<ParamType> {
        self.definition.access_file()?.tenant_type()
    }

    /// Unlike `tenant_column_of`, this also finds the key of the table of tenants.
    fn is_tenant_column(&self, table: &StoredTable, column: &StoredColumn) -> bool {
        let in_own_rule = self.tenant_columns().into_iter().filter(|found| may_be_same_name(&found.table, &table.path));
        in_own_rule.chain(self.tenant_column_of(table)).any(|found| name_key(&found.column) == name_key(&column.name))
    }
}

/// Only these parts of SQL are known to give null for a null, which lets no row pass.
fn may_turn_null_into_a_value(expr: &Expr) -> bool {
    match expr {
        Expr::BinaryOp { op, .. } => *op == BinaryOperator::Spaceship,
        Expr::Identifier(_)
        | Expr::CompoundIdentifier(_)
        | Expr::Value(_)
        | Expr::Nested(_)
        | Expr::UnaryOp { .. }
        | Expr::Cast { .. }
        | Expr::InList { .. }
        | Expr::AnyOp { .. }
        | Expr::Between { .. }
        | Expr::Like { .. } => false,
        other => !columns_in(other).is_empty(),
    }
}

fn check_is_whole(table: &Table, column: &StoredColumn) -> Result<(), String> {
    let name = &column.name;
    let cause = if matches!(&table.source, Source::Files(files) if files.short_rows) {
        format!("`short_rows` reads a missing `{name}` as null")
    } else if column.nulls_may_hide_values {
        format!("the source lacks `{name}` in some or all of its rows, or has merged cells or `#N/A`")
    } else {
        return Ok(());
    };
    Err(format!(
        "{cause}, so any tenant's rows could pass. Write `{name}` in every row, or test it only with a plain `=`"
    ))
}

/// `kind` is the type of the tenant's claim.
fn check_null_words(table: &Table, column: &StoredColumn, kind: ParamType) -> Result<(), String> {
    let name = &column.name;
    if kind == ParamType::Text && matches!(column.family(), Family::Integer | Family::Decimal) {
        return Err(format!(
            "the claim is text, but `{name}` is read as numbers, and a word such as `NA` among numbers may be read as \
             null. Declare it as \"text\" in `columns`, or give the claim the type integer"
        ));
    }
    // `NULL` and `\N` are allowed, since a database's dump writes them for a null and no tenant has such a name.
    let may_be_a_tenant = |text: &&String| match kind {
        ParamType::Text => text.contains(char::is_alphanumeric) && !text.eq_ignore_ascii_case("null") && *text != "\\N",
        _ => text.contains(|symbol: char| symbol.is_ascii_digit()),
    };
    match table.spelling.nulls.iter().flatten().find(may_be_a_tenant) {
        Some(text) => Err(format!(
            "the table's `nulls` would read a `{name}` of {text:?} as null, so a tenant of that name would have its \
             rows shown to all. Take it out of `nulls`, and use `nullif` in the SQL"
        )),
        None => Ok(()),
    }
}
