//! Which comparisons with a claim a rule may make.
//!
//! PostgreSQL and Athena convert no value unasked, so a comparison there means what it says. Our own SQL and MySQL read
//! text as a number where it meets one, so they allow only the forms that are known to be exact.

use std::ops::ControlFlow;

use reportq_catalog::{Param, ParamType};
use reportq_syntax::{Dialect, placeholder};
use sqlparser::ast::{BinaryOperator, DataType, Expr, Value, visit_expressions_mut};

use super::Rules;
use crate::{
    expression::{arguments, as_column, as_string, column_name, function_name, has_parameter, has_part, unbracketed},
    predicate::{Form, Predicate},
    schema::{Family, StoredColumn, StoredTable},
};

/// These functions give text or a list of it, and on MySQL they keep the exact collation of a claim.
const TEXT_FUNCTIONS: [&str; 9] =
    ["concat", "left", "lower", "replace", "right", "split_part", "string_to_array", "substring_index", "upper"];
/// These functions give text too, but under a collation of their own, so they may take no claim.
const JSON_TEXT_FUNCTIONS: [&str; 2] = ["json_unquote", "json_value"];
/// These functions parse their argument as JSON.
const JSON_PARSERS: [&str; 3] = ["json", "json_parse", "jsonb"];
/// A function with one of these in its name puts each argument into a document or a list as one value.
const PARTS_OF_CONSTRUCTORS: [&str; 6] = ["_build_", "array", "json_object", "json_quote", "jsonb_object", "to_json"];

impl Rules<'_> {
    /// Refuses a comparison in which a claim could match more than itself.
    pub(super) fn check_predicate(&self, predicate: &Predicate, table: &StoredTable) -> Result<(), String> {
        let comparison = Comparison {
            rules: self,
            table,
            predicate,
            columns: predicate.columns.iter().filter_map(|name| table.column(name)).collect(),
            claims: predicate.parameters.iter().map(|name| &self.definition.params[name]).collect(),
        };
        comparison.check().map_err(|why| format!("in `{}`, {why}", predicate.expr))?;
        if self.dialect().is_none() {
            comparison.check_columns_are_read_exactly()?;
        }
        Ok(())
    }
}

/// A predicate, with what is known of its columns and claims.
struct Comparison<'a> {
    rules: &'a Rules<'a>,
    table: &'a StoredTable,
    predicate: &'a Predicate,
    columns: Vec<&'a StoredColumn>,
    claims: Vec<&'a Param>,
}

impl Comparison<'_> {
    fn check(&self) -> Result<(), &'static str> {
        if has_part(&self.predicate.expr, has_parameter_in_pattern) {
            return Err("a claim is part of a pattern, where `%` would match every value, and `7%` would match 70. \
                        Use `=`, with `lower`, `split_part` or `substring_index` if need be, or use `starts_with`");
        }
        let is_open = |prefix: &Expr| self.has_tenant(prefix) && !ends_with_text(prefix);
        if has_part(&self.predicate.expr, |part| prefix_of(part).is_some_and(is_open)) {
            return Err(
                "a prefix with the tenant's claim must end in fixed text, or 7 would match 70. Add the character \
                 that follows the claim in a key, as in `$claim || '#'`. Any claim counts as the tenant's \
                 unless access.toml names another",
            );
        }
        if has_part(&self.predicate.expr, |part| self.parses_a_claim(part)) {
            return Err("a claim would be read as JSON or as an array, where `[]` would match every row. Look for it \
                        as one value: by `column ? $claim` or `$claim = any(column)`, by `json_contains(column, \
                        json_quote($claim))` on MySQL, or by `json_array_contains` on Athena");
        }
        if matches!(self.rules.dialect(), Some(Dialect::Postgres | Dialect::Athena)) || self.is_range_on_other_claim() {
            Ok(())
        } else if self.predicate.plain_column.is_some() {
            self.check_plain()
        } else if self.may_have_text() {
            self.check_with_text()
        } else {
            self.check_without_text()
        }
    }

    /// Whether a text claim becomes part of a document that the source then parses.
    fn parses_a_claim(&self, expr: &Expr) -> bool {
        let is_document = |kind: &str| kind.starts_with("json") || kind.ends_with("[]");
        match expr {
            Expr::Cast { expr: inner, data_type, .. } => {
                is_document(&data_type.to_string().to_lowercase()) && self.has_unescaped_claim(inner)
            }
            Expr::BinaryOp {
                left,
                op: BinaryOperator::AtArrow | BinaryOperator::ArrowAt | BinaryOperator::PGOverlap,
                right,
            } => {
                // PostgreSQL has these operators for ranges and paths too. Our own SQL takes any text for JSON.
                let has_document =
                    self.rules.dialect().is_none() || self.columns.iter().any(|column| is_document(&column.kind));
                has_document && (self.has_unescaped_claim(left) || self.has_unescaped_claim(right))
            }
            _ => {
                JSON_PARSERS.contains(&function_name(expr).as_str())
                    && arguments(expr).into_iter().any(|argument| self.has_unescaped_claim(argument))
            }
        }
    }

    /// Whether the expression has a text claim outside any call that is known to escape it.
    fn has_unescaped_claim(&self, expr: &Expr) -> bool {
        let joins_a_list =
            has_part(expr, |part| ["array_join", "array_to_string"].contains(&function_name(part).as_str()));
        let mut unescaped = expr.clone();
        let _ = visit_expressions_mut(&mut unescaped, |part| {
            let name = function_name(part);
            let escapes =
                matches!(part, Expr::Array(_)) || PARTS_OF_CONSTRUCTORS.iter().any(|known| name.contains(known));
            if escapes && !joins_a_list {
                *part = Expr::value(Value::Null);
            }
            ControlFlow::<()>::Continue(())
        });
        let is_text = |claim: &Param| claim.kind == ParamType::Text && !claim.list;
        has_part(&unescaped, |part| self.as_claim(part).is_some_and(is_text))
    }

    /// A range such as `total <= $most` need not tell two close values apart. Where the catalog names no tenant, any
    /// claim may be the tenant's, so a range over text does not count.
    fn is_range_on_other_claim(&self) -> bool {
        let is_other_claim = match self.rules.definition.tenant_claim() {
            Some(tenant) => self.claims.iter().all(|claim| claim.claim.as_deref() != Some(tenant)),
            None => self.columns.iter().all(|column| column.is_scalar_without_text()),
        };
        self.predicate.form == Form::Range && is_other_claim
    }

    /// MySQL compares a number with text as floats, and too many of its functions give text to list them. So there
    /// only columns, claims and whole numbers are known not to be text.
    fn may_have_text(&self) -> bool {
        let is_bare = |operand: &&Expr| {
            let operand = unbracketed(operand);
            as_column(operand).is_some() || placeholder(operand).is_some() || operand.to_string().parse::<i64>().is_ok()
        };
        let is_computed = !self.predicate.is_by_key() || !self.predicate.operands().iter().all(is_bare);
        self.claims.iter().any(|claim| is_text_claim(claim))
            || self.columns.iter().any(|column| !column.is_scalar_without_text())
            || (self.is_mysql() && is_computed)
    }

    fn is_mysql(&self) -> bool {
        self.rules.dialect() == Some(Dialect::MySql)
    }

    /// `exact_form` makes every other plain comparison exact.
    fn check_plain(&self) -> Result<(), &'static str> {
        let is_a_flag = self.claims.iter().all(|claim| claim.kind == ParamType::Boolean);
        if !is_a_flag && self.columns.iter().any(|column| column.kind == "bit") {
            return Err(
                "a column of bits would be converted to a float, in which two large numbers are equal. Give the \
                 rule to a view that casts it to an integer",
            );
        }
        let has_text = self.columns.iter().any(|column| column.family() == Family::Text);
        if has_text && self.claims.iter().any(|claim| claim.kind == ParamType::Decimal) {
            return Err(
                "text would be converted to a number, so that 007 equals 7. Give the claim the type text or integer",
            );
        }
        Ok(())
    }

    fn check_without_text(&self) -> Result<(), &'static str> {
        let may_round =
            |column: &&StoredColumn| column.is_float() || (self.is_mysql() && column.family() == Family::Decimal);
        if self.columns.iter().any(may_round) || has_part(&self.predicate.expr, is_cast_to_float) {
            return Err("a value may be converted to a float, in which two large numbers are equal. Write a plain \
                        `column = $claim`, with a column of integers");
        }
        Ok(())
    }

    fn check_with_text(&self) -> Result<(), &'static str> {
        let operands = self.predicate.operands();
        let is_claim = |operand: &&Expr| placeholder(unbracketed(operand)).is_some();
        // A test such as `cardinality($regions) = 0` compares the claim with nothing.
        let is_about_the_claim = self.predicate.columns.is_empty() && !operands.iter().any(is_claim);
        let is_by_text = !matches!(self.predicate.form, Form::Range | Form::Other)
            && operands.iter().all(|operand| self.gives_text(operand));
        if is_about_the_claim || is_by_text || self.is_search_of_json() {
            return Ok(());
        }
        Err(
            "a value may be converted, so that 007 equals 7 or ACME equals acme. Write a plain `column = $claim`, with \
             a claim of the type text, integer or uuid. Or make both sides text, as `concat(…)` does, and compare them \
             by `=`, `in` or `any`",
        )
    }

    /// MySQL's `json_contains(column, json_quote($claim))` compares JSON strings, which have no collation.
    fn is_search_of_json(&self) -> bool {
        let expr = &self.predicate.expr;
        let [document, sought, path @ ..] = &arguments(expr)[..] else { return false };
        function_name(expr) == "json_contains"
            && !has_parameter(document)
            && !path.iter().any(|path| has_parameter(path))
            && function_name(sought) == "json_quote"
            && arguments(sought).iter().all(|argument| self.gives_text(argument))
    }

    /// Whether it gives text or a list of it, and each claim in it keeps its exact collation.
    fn gives_text(&self, expr: &Expr) -> bool {
        let expr = unbracketed(expr);
        if let Some(column) = as_column(expr) {
            // MySQL looks a value up among the members of a `set` by the column's own collation.
            let is_text = |column: &StoredColumn| column.holds_text() && column.kind != "set";
            return self.table.column(&column_name(column)).is_none_or(is_text);
        }
        if let Some(claim) = self.as_claim(expr) {
            return is_text_claim(claim);
        }
        // On MySQL, a claim that is not text gets the exact collation only in `concat`.
        let takes_any_claim = !self.is_mysql() || function_name(expr) == "concat";
        let keeps_its_claims = |part: &Expr| {
            !has_parameter(part) || (takes_any_claim && self.as_claim(part).is_some()) || self.gives_text(part)
        };
        match expr {
            Expr::Value(_) => as_string(expr).is_some(),
            Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right } => {
                keeps_its_claims(left) && keeps_its_claims(right)
            }
            Expr::BinaryOp { op: BinaryOperator::LongArrow, .. } | Expr::Substring { .. } => !has_parameter(expr),
            Expr::Trim { expr: inner, trim_what: None, trim_characters: None, .. }
            | Expr::Cast {
                expr: inner, data_type: DataType::Text | DataType::Varchar(None) | DataType::Uuid, ..
            } => keeps_its_claims(inner),
            _ => match function_name(expr).as_str() {
                "coalesce" => arguments(expr).into_iter().all(|argument| self.gives_text(argument)),
                name if TEXT_FUNCTIONS.contains(&name) => arguments(expr).into_iter().all(keeps_its_claims),
                name => JSON_TEXT_FUNCTIONS.contains(&name) && !has_parameter(expr),
            },
        }
    }

    /// Whether it reads a claim that may be the tenant's. A UUID does not count, since it is never the start of
    /// another.
    fn has_tenant(&self, expr: &Expr) -> bool {
        let is_tenants = |param: &Param| {
            let may_be = param.claim.as_deref().is_some_and(|claim| self.rules.definition.may_be_tenant_claim(claim));
            may_be && param.kind != ParamType::Uuid
        };
        has_part(expr, |part| self.as_claim(part).is_some_and(is_tenants))
    }

    fn as_claim(&self, expr: &Expr) -> Option<&Param> {
        self.rules.definition.params.get(placeholder(unbracketed(expr))?.0)
    }

    /// The key `1,000` or `1.000` may be a thousand, and be read as 1.
    fn check_has_no_thousands(&self, column: &StoredColumn) -> Result<(), String> {
        let declared = self.rules.table_of(&self.table.path);
        let has_decimal_mark = declared.is_some_and(|declared| declared.spelling.decimal_mark.is_some());
        let has_fractions = column.kind.starts_with("decimal") || (has_decimal_mark && column.is_retyped);
        let is_integer_key =
            self.predicate.is_by_key() && self.claims.iter().any(|claim| claim.kind == ParamType::Integer);
        if is_integer_key && has_fractions && column.merges_spellings {
            return Err(format!(
                "`{}` has values such as `1.000`, which could be 1 or 1000. Write each in plain digits",
                column.name
            ));
        }
        Ok(())
    }

    /// A file's reader may have merged two spellings before any comparison sees them.
    fn check_columns_are_read_exactly(&self) -> Result<(), String> {
        for column in &self.columns {
            self.check_has_no_thousands(column)?;
            if self.is_range_on_other_claim() {
                column.check_is_named_once()?;
            } else if self.predicate.plain_column.is_none() && column.family() == Family::Text {
                column.check_is_exact()?;
            } else {
                self.claims.iter().try_for_each(|claim| column.check_tells_apart(claim.kind))?;
            }
        }
        Ok(())
    }
}

fn is_text_claim(claim: &Param) -> bool {
    matches!(claim.kind, ParamType::Text | ParamType::Uuid)
}

fn is_cast_to_float(expr: &Expr) -> bool {
    let Expr::Cast { data_type, .. } = expr else { return false };
    StoredColumn { kind: data_type.to_string(), ..StoredColumn::default() }.is_float()
}

fn prefix_of(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::BinaryOp { op: BinaryOperator::PGStartsWith, right, .. } => Some(right),
        _ if function_name(expr) == "starts_with" => arguments(expr).pop(),
        _ => None,
    }
}

fn ends_with_text(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(last) | Expr::BinaryOp { op: BinaryOperator::StringConcat, right: last, .. } => {
            ends_with_text(last)
        }
        _ if ["concat", "lower", "upper"].contains(&function_name(expr).as_str()) => {
            arguments(expr).pop().is_some_and(ends_with_text)
        }
        _ => as_string(expr).is_some_and(|text| !text.is_empty()),
    }
}

fn has_parameter_in_pattern(expr: &Expr) -> bool {
    match expr {
        Expr::Like { pattern, .. }
        | Expr::ILike { pattern, .. }
        | Expr::SimilarTo { pattern, .. }
        | Expr::RLike { pattern, .. } => has_parameter(pattern),
        // Each of PostgreSQL's operators for a pattern has a `~`.
        Expr::BinaryOp { op, right, .. }
        | Expr::AnyOp { compare_op: op, right, .. }
        | Expr::AllOp { compare_op: op, right, .. } => op.to_string().contains('~') && has_parameter(right),
        _ => function_name(expr).contains("regexp") && arguments(expr).into_iter().skip(1).any(has_parameter),
    }
}
