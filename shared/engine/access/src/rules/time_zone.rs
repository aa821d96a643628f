//! If a rule depended on the request's time zone, a caller could move the rule's limits by half a day, and see rows from
//! before or after it owned them. PostgreSQL runs a query in that zone, so there a rule may use dates and times only in
//! the forms that are known to ignore it. Every other source applies rules in UTC.

use reportq_catalog::ParamType;
use reportq_syntax::{Dialect, placeholder};
use sqlparser::ast::{BinaryOperator, DataType, Expr, TimezoneInfo};

use super::Rules;
use crate::{
    expression::{arguments, as_column, column_name, function_name, has_part, unbracketed},
    predicate::{Form, Predicate},
    schema::StoredTable,
};

/// These functions give the present instant.
const CLOCKS: [&str; 5] =
    ["clock_timestamp", "current_timestamp", "now", "statement_timestamp", "transaction_timestamp"];
/// PostgreSQL reads these strings as a day or a time in the session's zone.
const RELATIVE_DAYS: [&str; 4] = ["now", "today", "tomorrow", "yesterday"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum TimeKind {
    Instant,
    /// A timestamp without a time zone.
    Local,
    Date,
}

impl Rules<'_> {
    pub(super) fn check_ignores_time_zone(&self, predicate: &Predicate, table: &StoredTable) -> Result<(), String> {
        let mut columns = predicate.columns.iter().filter_map(|name| table.column(name));
        if let Some(column) = columns.find(|column| column.depends_on_zone) {
            return Err(format!(
                "`{}` may have times without an offset, which are read in the time zone that a request chooses. Declare \
                 it as \"text\" in `columns`, and cast it to `timestamptz` in the rule, which reads those in UTC",
                column.name
            ));
        }
        if self.dialect() != Some(Dialect::Postgres) || self.schema.is_assumed {
            return Ok(());
        }
        // A function that returns single values has no columns to describe, and those values may be times.
        let has_unknown_column =
            table.columns.is_empty() && !predicate.columns.is_empty() && predicate.plain_column.is_none();
        let may_have_time = has_unknown_column || has_part(&predicate.expr, |part| self.may_be_a_time(part, table));
        if may_have_time && !self.compares_like_times(predicate, table) {
            return Err(format!(
                "`{}` may depend on the time zone, which a request chooses. Compare instants only with instants, or \
                 name their zone, as in `day <= (now() at time zone 'UTC' - interval '1 day')::date`",
                predicate.expr
            ));
        }
        Ok(())
    }

    fn may_be_a_time(&self, expr: &Expr, table: &StoredTable) -> bool {
        let names_a_time = |name: &str| {
            let name = name.to_lowercase();
            name.contains("time") || name.contains("date") || name.starts_with("ts") || name == "age"
        };
        let column = as_column(expr).and_then(|name| table.column(&column_name(name)));
        match expr {
            Expr::AtTimeZone { .. } => true,
            Expr::Cast { data_type, .. } => names_a_time(&data_type.to_string()),
            Expr::TypedString(typed) => names_a_time(&typed.data_type.to_string()),
            _ => {
                column.is_some_and(|column| column.may_hold_time || names_a_time(&column.kind))
                    || names_a_time(&function_name(expr))
                    || self.time_kind(expr, table).is_some()
            }
        }
    }

    /// PostgreSQL uses the session's zone to compare an instant with a date, a local time or a string.
    fn compares_like_times(&self, predicate: &Predicate, table: &StoredTable) -> bool {
        if let Expr::IsNull(tested) | Expr::IsNotNull(tested) = &predicate.expr {
            return as_column(unbracketed(tested)).is_some();
        }
        predicate.form != Form::Other && self.common_kind(predicate.operands(), table).is_some()
    }

    /// The kind as which these values are compared, if that takes no time zone.
    fn common_kind(&self, values: Vec<&Expr>, table: &StoredTable) -> Option<TimeKind> {
        let (strings, others): (Vec<_>, Vec<_>) = values.into_iter().partition(|value| as_string(value).is_some());
        let kinds: Vec<_> = others.into_iter().map(|value| self.time_kind(value, table)).collect::<Option<_>>()?;
        let mut strings = strings.into_iter().filter_map(as_string);
        if kinds.contains(&TimeKind::Instant) {
            let are_all_instants = kinds.iter().all(|kind| *kind == TimeKind::Instant);
            return (are_all_instants && strings.all(|text| text.ends_with("infinity"))).then_some(TimeKind::Instant);
        }
        let is_relative = strings.any(|text| RELATIVE_DAYS.iter().any(|word| text.contains(word)));
        // A date is the safer guess, since it may not stand before `at time zone`.
        let kind = if kinds.contains(&TimeKind::Date) { TimeKind::Date } else { TimeKind::Local };
        (!is_relative).then_some(kind)
    }

    /// Gives `None` unless the expression is a date or a time that has the same value in every session.
    fn time_kind(&self, expr: &Expr, table: &StoredTable) -> Option<TimeKind> {
        let expr = unbracketed(expr);
        if let Some(name) = as_column(expr) {
            return match table.column(&column_name(name))?.kind.as_str() {
                "timestamp with time zone" => Some(TimeKind::Instant),
                "timestamp without time zone" => Some(TimeKind::Local),
                "date" => Some(TimeKind::Date),
                _ => None,
            };
        }
        if let Some((name, _)) = placeholder(expr) {
            return match self.definition.params.get(name)?.kind {
                ParamType::Timestamp => Some(TimeKind::Instant),
                ParamType::Date => Some(TimeKind::Date),
                _ => None,
            };
        }
        match expr {
            Expr::AtTimeZone { timestamp, .. } => match self.time_kind(timestamp, table)? {
                TimeKind::Instant => Some(TimeKind::Local),
                TimeKind::Local => Some(TimeKind::Instant),
                // PostgreSQL first makes an instant of a date, in the session's zone.
                TimeKind::Date => None,
            },
            Expr::Cast { expr: inner, data_type, .. } => {
                self.common_kind(vec![inner], table).filter(|kind| *kind != TimeKind::Instant)?;
                match data_type {
                    DataType::Date => Some(TimeKind::Date),
                    DataType::Timestamp(_, TimezoneInfo::None) => Some(TimeKind::Local),
                    _ => None,
                }
            }
            Expr::BinaryOp { left, op: BinaryOperator::Plus | BinaryOperator::Minus, right } => {
                let kind = self.time_kind(left, table)?;
                let is_a_length = !has_part(right, |part| self.may_be_a_time(part, table));
                (is_a_length && (kind != TimeKind::Instant || is_fixed_interval(right))).then_some(kind)
            }
            _ => match function_name(expr).as_str() {
                "coalesce" | "greatest" | "least" => self.common_kind(arguments(expr), table),
                name => CLOCKS.contains(&name).then_some(TimeKind::Instant),
            },
        }
    }
}

/// The text of a string, in lower case.
fn as_string(expr: &Expr) -> Option<String> {
    let Expr::Value(literal) = unbracketed(expr) else { return None };
    Some(literal.value.clone().into_string()?.to_lowercase())
}

/// The length of a day or a month depends on the zone's summer time, and that of an hour does not.
fn is_fixed_interval(expr: &Expr) -> bool {
    let Expr::Interval(interval) = unbracketed(expr) else { return false };
    let Some(text) = as_string(&interval.value).filter(|_| interval.leading_field.is_none()) else { return false };
    let unit = text.trim_start_matches(|symbol: char| symbol.is_ascii_digit() || symbol == ' ');
    ["hour", "minute", "second"].contains(&unit.trim_end_matches('s'))
}
