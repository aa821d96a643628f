//! A rule may test more than the tenant, as `tenant_id = $tenant_id or private is not true` does. A definition says how a
//! file's text is read as values, and that must not make a row pass such a test.

use reportq_catalog::{
    access::{Rule, may_be_same_name},
    name_key,
    table::{Source, Table},
};
use sqlparser::ast::{BinaryOperator, Expr};

use super::{
    Rules,
    reading::{AbsentKey, check_is_whole, check_null_words, is_always_null},
};
use crate::{
    condition::Condition,
    expression::{as_column, as_string, has_parameter, has_part, unbracketed},
    filter::columns_in,
    predicate::{Predicate, predicates},
    scan::ScanRules,
    schema::{Family, StoredColumn, StoredTable},
};

impl Rules<'_> {
    /// Visits each test that `and` and `or` join, knowing whether only the caller's tenant's rows can get that far.
    pub(super) fn check_other_tests(
        &self,
        keys: &Table,
        condition: &Condition,
        table: &StoredTable,
    ) -> Result<(), String> {
        let tree = condition.to_expression(ScanRules::TABLE_ALIAS)?;
        let mut pending = vec![(&tree, self.has_tenant_apart_from(condition, table))];
        while let Some((expr, is_for_one_tenant)) = pending.pop() {
            let is_for_one_tenant = is_for_one_tenant || self.requires_the_tenant(expr);
            match expr {
                Expr::Nested(inner) | Expr::IsTrue(inner) => pending.push((inner, is_for_one_tenant)),
                Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
                    pending.extend([(&**left, is_for_one_tenant), (&**right, is_for_one_tenant)]);
                }
                Expr::IsNotNull(inner) | Expr::IsFalse(inner) if as_column(inner).is_some() => {}
                test => {
                    check_nulls(keys, test, table, is_for_one_tenant)?;
                    check_types(test, table)?;
                    if !is_for_one_tenant && !has_parameter(test) {
                        self.check_open_test(keys, test, table)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Any tenant's row may pass an open test. So nothing that a definition says may change how its columns are read.
    fn check_open_test(&self, keys: &Table, test: &Expr, table: &StoredTable) -> Result<(), String> {
        let is_null_test = matches!(test, Expr::IsNull(_));
        let has_string = has_part(test, |part| as_string(part).is_some());
        for column in columns_in(test).iter().filter_map(|name| table.column(name)) {
            let is_text = column.family() == Family::Text;
            // The tenant's column has checks of its own, and misread text matches nothing.
            if (is_null_test && self.is_tenant_column(table, column)) || (is_text && as_match(test).is_some()) {
                continue;
            }
            if let Some(key) = key_that_changes(keys, column) {
                return Err(format!(
                    "any tenant's rows may pass its test of `{}`, and the table's `{key}` changes how that column is read. \
                     Remove that key, or test a column of booleans",
                    column.name
                ));
            }
            if has_string
                && column.merges_spellings
                && (column.family() == Family::Integer || column.kind.starts_with("decimal"))
            {
                column.check_is_exact()?;
            }
        }
        Ok(())
    }

    /// Whether something other than this condition limits the table to the caller's tenant, such as `in` or its path.
    fn has_tenant_apart_from(&self, condition: &Condition, table: &StoredTable) -> bool {
        let is_by_tenant =
            |rule: &Rule| may_be_same_name(&rule.table_parts(), &table.path) && self.definition.tells_the_tenant(rule);
        !condition.predicates.iter().any(|predicate| self.reads_the_tenant(predicate))
            && (self.is_the_tenants_own(&table.path) || self.definition.rules().any(is_by_tenant))
    }

    /// Whether only rows that have the caller's tenant can pass.
    fn requires_the_tenant(&self, expr: &Expr) -> bool {
        let is_constant = |operand: &&Expr| !has_parameter(operand) && columns_in(operand).is_empty();
        match unbracketed(expr) {
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                self.requires_the_tenant(left) || self.requires_the_tenant(right)
            }
            test => as_match(test)
                .is_some_and(|found| self.reads_the_tenant(&found) && !found.operands().iter().any(is_constant)),
        }
    }

    fn reads_the_tenant(&self, predicate: &Predicate) -> bool {
        let mut claims = predicate.parameters.iter().filter_map(|name| self.definition.params[name].claim.as_deref());
        claims.any(|claim| self.definition.may_be_tenant_claim(claim))
    }
}

/// The test's predicate, if it is a single match that stands under no `not` or `case`.
fn as_match(test: &Expr) -> Option<Predicate> {
    predicates(test).into_iter().find(|predicate| predicate.expr == *test && predicate.is_match())
}

fn check_nulls(keys: &Table, test: &Expr, table: &StoredTable, is_for_one_tenant: bool) -> Result<(), String> {
    if !has_part(test, may_turn_null_into_a_value) {
        return Ok(());
    }
    for column in columns_in(test).iter().filter_map(|name| table.column(name)) {
        check_is_whole(keys, column, if is_for_one_tenant { AbsentKey::IsNull } else { AbsentKey::Refused })?;
        // A word such as `n/a` is no value. One such as `9999-12-31` is, and `#N/A` stands for one.
        check_null_words(keys, column, |word| word.starts_with('#') || word.contains(char::is_numeric))?;
        if !is_for_one_tenant && column.family() != Family::Integer {
            check_null_words(keys, column, |word| !is_always_null(word))?;
        }
    }
    Ok(())
}

/// A match may have a column of any declared type, since keys such as `007` must be declared as text.
fn check_types(test: &Expr, table: &StoredTable) -> Result<(), String> {
    let depends_on_type = |predicate: &Predicate| !predicate.is_by_key() && !matches!(predicate.expr, Expr::IsNull(_));
    let others =
        predicates(test).into_iter().filter(|predicate| as_match(test).is_none() && depends_on_type(predicate));
    let mut columns = others.flat_map(|predicate| predicate.columns).filter_map(|name| table.column(&name));
    let is_cast_from_text = |column: &StoredColumn| {
        let is_it = |expr: &Expr| as_column(expr).is_some_and(|name| name.value == column.name);
        column.family() == Family::Text && has_part(test, |part| matches!(part, Expr::Cast { expr, .. } if is_it(expr)))
    };
    match columns.find(|column| column.is_retyped && !is_cast_from_text(column)) {
        Some(column) => Err(format!(
            "`{}` is declared as {}, in which its values compare otherwise than in their own type. Take it \
             out of `columns`, or declare it as \"text\" and cast it in the rule",
            column.name, column.kind
        )),
        None => Ok(()),
    }
}

/// A key of the table by which this column's values could be read as others.
fn key_that_changes(keys: &Table, column: &StoredColumn) -> Option<&'static str> {
    let files = if let Source::Files(files) = &keys.source { Some(files) } else { None };
    let is_text = column.family() == Family::Text;
    let is_declared = keys.columns.iter().any(|(name, _)| name_key(name) == name_key(&column.name));
    let is_converted = !is_text && column.kind != "boolean";
    let given = [
        ("columns", is_converted && is_declared),
        ("date_format", is_converted && keys.spelling.date_format.is_some()),
        ("decimal_mark", is_converted && keys.spelling.decimal_mark.is_some()),
        ("encoding", is_text && files.is_some_and(|files| files.encoding.is_some())),
        ("escape", is_text && files.is_some_and(|files| files.escape.is_some())),
        ("quotes", is_text && files.is_some_and(|files| files.quotes.is_some())),
    ];
    given.into_iter().find(|(_, is_given)| *is_given).map(|(key, _)| key)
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
