//! A definition says how a file's text is read as values. That must not turn one tenant into another, or into the null
//! that a rule such as `tenant_id = $tenant_id or tenant_id is null` shows to everyone. Nor may it lose a value that keeps
//! a row from other tenants, as in `tenant_id = $tenant_id or private is not true`.

use reportq_catalog::{
    ParamType,
    access::{Rule, may_be_same_name},
    name_key,
    table::{Source, Table},
};
use sqlparser::ast::{BinaryOperator, Expr};

use super::Rules;
use crate::{
    condition::Condition,
    expression::{as_column, has_parameter, has_part, unbracketed},
    filter::columns_in,
    predicate::{Form, Predicate, predicates},
    scan::ScanRules,
    schema::{Family, StoredColumn, StoredTable},
};

/// What it means that a whole JSON file or DynamoDB result lacks a key.
#[derive(Clone, Copy, PartialEq)]
enum AbsentKey {
    /// The key is null, as `deleted_at` is until a row has been deleted.
    IsNull,
    /// The key may have been lost, and a null would show the rows to every tenant.
    Refused,
}

impl Rules<'_> {
    /// Refuses a condition that could show a row to everyone because its tenant was read as null. No null passes a
    /// plain `=`, so only the other uses of a column count.
    pub(super) fn check_nulls_hide_no_tenant(&self, condition: &Condition, table: &StoredTable) -> Result<(), String> {
        let Some(keys) = self.table_of(&table.path).filter(|_| self.database_table.is_none()) else { return Ok(()) };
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
                check_is_whole(keys, column, AbsentKey::Refused)?;
            }
            if is_tenants {
                let kind = claim.map(|claim| claim.kind).or(self.tenant_type());
                check_tenants_null_words(keys, column, kind.unwrap_or(ParamType::Text))?;
            }
        }
        self.check_other_tests(keys, condition, table)
    }

    /// Checks the tests that a misread value could pass, such as `private is not true` or `opens <= now()`.
    fn check_other_tests(&self, keys: &Table, condition: &Condition, table: &StoredTable) -> Result<(), String> {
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
                    let absent_key = if is_for_one_tenant { AbsentKey::IsNull } else { AbsentKey::Refused };
                    check_nulls_of_test(keys, test, table, absent_key)?;
                    check_types_of_test(test, table)?;
                }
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

    fn tenant_type(&self) -> Option<ParamType> {
        self.definition.access_file()?.tenant_type()
    }

    /// Unlike `tenant_column_of`, this also finds the key of the table of tenants.
    fn is_tenant_column(&self, table: &StoredTable, column: &StoredColumn) -> bool {
        let in_own_rule = self.tenant_columns().into_iter().filter(|found| may_be_same_name(&found.table, &table.path));
        in_own_rule.chain(self.tenant_column_of(table)).any(|found| name_key(&found.column) == name_key(&column.name))
    }
}

/// The test's predicate, if it is a single match that stands under no `not` or `case`.
fn as_match(test: &Expr) -> Option<Predicate> {
    predicates(test).into_iter().find(|predicate| predicate.expr == *test && predicate.is_match())
}

fn check_nulls_of_test(keys: &Table, test: &Expr, table: &StoredTable, absent_key: AbsentKey) -> Result<(), String> {
    if !has_part(test, may_turn_null_into_a_value) {
        return Ok(());
    }
    for column in columns_in(test).iter().filter_map(|name| table.column(name)) {
        check_is_whole(keys, column, absent_key)?;
        // A word such as `n/a` is no value. One such as `9999-12-31` is, and `#N/A` stands for one.
        check_null_words(keys, column, |word| word.starts_with('#') || word.contains(char::is_numeric))?;
    }
    Ok(())
}

/// A match may have a column of any declared type, since keys such as `007` must be declared as text.
fn check_types_of_test(test: &Expr, table: &StoredTable) -> Result<(), String> {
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

fn check_is_whole(table: &Table, column: &StoredColumn, absent_key: AbsentKey) -> Result<(), String> {
    let name = &column.name;
    // An index has only the attributes that are projected into it.
    let is_index = matches!(&table.source, Source::DynamoDb(source) if source.index.is_some());
    let is_lacking = column.is_absent_key && (absent_key == AbsentKey::Refused || is_index);
    let cause = if matches!(&table.source, Source::Files(files) if files.short_rows) {
        format!("`short_rows` reads a missing `{name}` as null")
    } else if column.nulls_may_hide_values || is_lacking {
        format!("the source lacks `{name}` in some or all of its rows, or has merged cells or `#N/A`")
    } else {
        return Ok(());
    };
    Err(format!(
        "{cause}, so any tenant's rows could pass. Write `{name}` in every row, or test it only with a plain `=`. A test \
         that does not keep tenants apart can move to the report's SQL"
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
    // A database's dump or a person writes these for a null, and no tenant has such a name.
    let is_always_null = |word: &str| ["", "-", "\\n", "null"].contains(&word.trim().to_lowercase().as_str());
    check_null_words(table, column, |word| match kind {
        ParamType::Text => !is_always_null(word),
        _ => word.contains(char::is_numeric),
    })
}

fn check_null_words(table: &Table, column: &StoredColumn, may_be_a_value: impl Fn(&str) -> bool) -> Result<(), String> {
    match table.spelling.nulls.iter().flatten().find(|word| may_be_a_value(word)) {
        Some(word) => Err(format!(
            "the table's `nulls` would read a `{}` of {word:?} as null, so such rows could be shown to other tenants. \
             Take it out of `nulls`, and use `nullif` in the SQL",
            column.name
        )),
        None => Ok(()),
    }
}
