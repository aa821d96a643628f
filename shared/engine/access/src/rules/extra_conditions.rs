//! A rule may test more than the tenant, as `tenant_id = $tenant_id or private is not true` does. A definition says how a
//! file's text is read as values, and that must not make a row pass such a test.
//!
//! A test is *open* if any tenant's rows can reach it, as they can `private is not true` above.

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
    expression::{arguments, as_column, as_string, function_name, has_parameter, has_part, unbracketed},
    filter::columns_in,
    predicate::{Form, Predicate, predicates},
    schema::{Family, StoredColumn, StoredTable},
};

/// These functions give null for a null.
const STRICT_FUNCTIONS: [&str; 5] = ["lower", "starts_with", "to_date", "to_timestamp", "upper"];

impl Rules<'_> {
    /// Checks each of the tests that `and` and `or` join in a condition on a file or a DynamoDB table.
    pub(super) fn check_extra_conditions(&self, condition: &Condition, table: &StoredTable) -> Result<(), String> {
        let Some(declared) = self.table_of(&table.path).filter(|_| self.database_table.is_none()) else {
            return Ok(());
        };
        let tree = condition.to_expression("this")?;
        let mut pending = vec![(&tree, !self.has_tenant_apart_from(condition, table))];
        while let Some((expr, is_open)) = pending.pop() {
            let is_open = is_open && !self.requires_the_tenant(expr);
            match expr {
                Expr::Nested(inner) | Expr::IsTrue(inner) => pending.push((inner, is_open)),
                Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
                    pending.extend([(&**left, is_open), (&**right, is_open)]);
                }
                test => {
                    for column in columns_in(test).iter().filter_map(|name| table.column(name)) {
                        // The tenant's column has checks of its own for this test.
                        if matches!(test, Expr::IsNull(_)) && self.is_tenant_column(table, column) {
                            continue;
                        }
                        let column_test = ColumnTest { declared, test, column, is_open };
                        column_test.check()?;
                        if is_open && !self.compares_with_the_tenant(test, column) {
                            column_test.check_open()?;
                        }
                    }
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

    fn compares_with_the_tenant(&self, test: &Expr, column: &StoredColumn) -> bool {
        predicates(test).iter().any(|predicate| {
            predicate.form != Form::Range
                && predicate.columns.contains(&column.name)
                && self.reads_the_tenant(predicate)
        })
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

/// One column of one test.
struct ColumnTest<'a> {
    declared: &'a Table,
    test: &'a Expr,
    column: &'a StoredColumn,
    is_open: bool,
}

impl ColumnTest<'_> {
    fn check(&self) -> Result<(), String> {
        if self.null_may_pass() {
            self.check_nulls()?;
        }
        self.check_type()
    }

    fn null_may_pass(&self) -> bool {
        match self.test {
            Expr::IsNotNull(inner) | Expr::IsFalse(inner) => has_part(inner, may_give_a_value_for_null),
            test => has_part(test, may_give_a_value_for_null),
        }
    }

    fn is_text(&self) -> bool {
        self.column.family() == Family::Text
    }

    fn check_nulls(&self) -> Result<(), String> {
        let absent_key = if self.is_open { AbsentKey::Refused } else { AbsentKey::IsNull };
        check_is_whole(self.declared, self.column, absent_key)?;
        // `9999-12-31` is a real value and `#N/A` hides one, so neither may be read as null.
        let is_a_value = |word: &str| word.starts_with('#') || word.contains(char::is_numeric);
        let may_be_any_word = self.is_open && self.column.family() != Family::Integer;
        check_null_words(self.declared, self.column, |word| {
            is_a_value(word) || (may_be_any_word && !is_always_null(word))
        })
    }

    /// A match may have a column of any declared type, since keys such as `007` must be declared as text.
    fn check_type(&self) -> Result<(), String> {
        if !self.column.is_retyped || as_match(self.test).is_some() {
            return Ok(());
        }
        let is_it = |expr: &Expr| as_column(expr).is_some_and(|name| name.value == self.column.name);
        let takes_it_as_text = |part: &Expr| match part {
            Expr::Cast { expr, .. } | Expr::Like { expr, .. } => is_it(expr),
            call => function_name(call).starts_with("to_") && arguments(call).into_iter().any(is_it),
        };
        let depends_on_type = |predicate: &Predicate| {
            let is_exempt = predicate.is_by_key()
                || matches!(predicate.expr, Expr::IsNull(_) | Expr::IsNotNull(_))
                || (self.is_text() && has_part(&predicate.expr, takes_it_as_text));
            predicate.columns.contains(&self.column.name) && !is_exempt
        };
        if predicates(self.test).iter().any(depends_on_type) {
            return Err(format!(
                "`{}` is declared as {}, in which its values compare otherwise than in their own type. Take it out of \
                 `columns`, or let the rule cast it from text",
                self.column.name, self.column.kind
            ));
        }
        Ok(())
    }

    /// Nothing that a definition says may change how an open test's column is read.
    fn check_open(&self) -> Result<(), String> {
        // Text that is misread matches nothing.
        if self.is_text() && as_match(self.test).is_some() {
            return Ok(());
        }
        if self.is_text() && self.asks_for_a_value() {
            return Err(format!(
                "any tenant's rows may pass its test that `{}` is not null, and in a column of text a word such as `NULL` \
                 is a value. Test a boolean, a number or a time instead",
                self.column.name
            ));
        }
        if let Some(key) = self.key_that_changes_it() {
            return Err(format!(
                "any tenant's rows may pass its test of `{}`, and the table's `{key}` changes how that column is read. \
                 Remove that key, or test a boolean. Text that holds times may be read by `to_date` or `to_timestamp`",
                self.column.name
            ));
        }
        let has_string = has_part(self.test, |part| as_string(part).is_some());
        if has_string && self.is_number() && self.column.merges_spellings {
            self.column.check_is_exact()?;
        }
        Ok(())
    }

    /// Whether it is `is not null`, or may mean that.
    fn asks_for_a_value(&self) -> bool {
        !matches!(self.test, Expr::IsNull(_))
            && has_part(self.test, |part| matches!(part, Expr::IsNull(_) | Expr::IsNotNull(_)))
    }

    fn is_number(&self) -> bool {
        self.column.family() == Family::Integer || self.column.kind.starts_with("decimal") || self.column.is_float()
    }

    /// Whether the declared type cannot change the test's meaning.
    fn is_written_for_its_type(&self) -> bool {
        let converts = has_part(self.test, |part| matches!(part, Expr::Cast { .. }) || as_string(part).is_some());
        match self.column.kind.as_str() {
            "boolean" => !converts,
            // A word such as `NA` is null among integers.
            "integer" => !converts && !self.null_may_pass(),
            "text" => has_part(self.test, |part| ["to_date", "to_timestamp"].contains(&function_name(part).as_str())),
            _ => false,
        }
    }

    fn key_that_changes_it(&self) -> Option<&'static str> {
        let Table { source, columns, spelling, .. } = self.declared;
        let text_file = if let Source::Files(files) = source { Some(files).filter(|_| self.is_text()) } else { None };
        let is_time = self.column.family() == Family::Other;
        let is_declared = columns.iter().any(|(name, _)| name_key(name) == name_key(&self.column.name));
        let may_have_accents = has_parameter(self.test) || !self.test.to_string().is_ascii();
        // The list replaces the usual words, and one `NA` then makes text of a column of numbers or booleans.
        let may_lose_its_type = self.is_text() && !is_declared && !matches!(self.test, Expr::IsNull(_));
        let changes = [
            ("columns", is_declared && !self.is_written_for_its_type()),
            ("nulls", spelling.nulls.is_some() && (may_lose_its_type || self.asks_for_a_value())),
            ("date_format", is_time && spelling.date_format.is_some()),
            ("decimal_mark", self.is_number() && spelling.decimal_mark.is_some()),
            ("encoding", text_file.is_some_and(|file| file.encoding.is_some()) && may_have_accents),
            ("escape", text_file.is_some_and(|file| file.escape.is_some())),
            ("quotes", text_file.is_some_and(|file| file.quotes.is_some())),
        ];
        changes.into_iter().find(|(_, changes_it)| *changes_it).map(|(key, _)| key)
    }
}

/// Whether this part of an expression might give a value for a null. Only the listed forms are known not to.
fn may_give_a_value_for_null(part: &Expr) -> bool {
    match part {
        Expr::BinaryOp { op, .. } => *op == BinaryOperator::Spaceship,
        Expr::Identifier(_)
        | Expr::CompoundIdentifier(_)
        | Expr::Nested(_)
        | Expr::UnaryOp { .. }
        | Expr::Cast { .. }
        | Expr::Trim { .. }
        | Expr::InList { .. }
        | Expr::AnyOp { .. }
        | Expr::Between { .. }
        | Expr::Like { .. }
        | Expr::ILike { .. } => false,
        other => !STRICT_FUNCTIONS.contains(&function_name(other).as_str()) && !columns_in(other).is_empty(),
    }
}
