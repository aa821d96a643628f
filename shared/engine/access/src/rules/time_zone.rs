//! If a rule depended on the request's time zone, a caller could move the rule's limits by half a day, and see rows
//! from before or after it owned them. PostgreSQL runs a query in that zone, so there a rule may use dates and times
//! only in the forms that are known to ignore it. Every other source applies rules in UTC.

use reportq_catalog::ParamType;
use reportq_syntax::{Dialect, placeholder};
use sqlparser::ast::{BinaryOperator, DataType, Expr, TimezoneInfo};

use super::Rules;
use crate::{
    expression::{arguments, as_column, as_string, column_name, function_name, has_part, unbracketed},
    predicate::{Form, Predicate},
    schema::StoredTable,
};

/// These functions give the present instant.
const CLOCKS: [&str; 5] =
    ["clock_timestamp", "current_timestamp", "now", "statement_timestamp", "transaction_timestamp"];
/// These functions read the session's zone, or give an instant.
const ZONE_FUNCTIONS: [&str; 11] = [
    "age",
    "current_date",
    "current_time",
    "localtime",
    "localtimestamp",
    "make_timestamptz",
    "timeofday",
    "timestamptz",
    "timezone",
    "to_timestamp",
    "tstzrange",
];
/// These functions take a date as it is. Others, such as `date_trunc`, first make it an instant in the session's zone.
const DATE_FUNCTIONS: [&str; 7] = ["coalesce", "date_part", "daterange", "greatest", "least", "lower", "upper"];
/// These functions give no instant, unless they are given a date or an instant.
const LOCAL_TIME_FUNCTIONS: [&str; 9] =
    ["abs", "date_trunc", "floor", "isfinite", "make_date", "round", "to_char", "to_date", "tsrange"];
/// PostgreSQL reads these strings as a day or a time in the session's zone.
const RELATIVE_DAYS: [&str; 4] = ["now", "today", "tomorrow", "yesterday"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum TimeKind {
    Instant,
    /// A timestamp without a time zone.
    Local,
    /// A date, or a time of day.
    Date,
}

impl Rules<'_> {
    pub(super) fn check_ignores_time_zone(&self, predicate: &Predicate, table: &StoredTable) -> Result<(), String> {
        let mut columns = predicate.columns.iter().filter_map(|name| table.column(name));
        if let Some(column) = columns.find(|column| column.depends_on_zone) {
            return Err(format!(
                "`{}` may have times without an offset, which are read in the time zone that a request chooses. \
                 Declare it as \"text\" in `columns`, and cast it to `timestamptz` in the rule, which uses UTC",
                column.name
            ));
        }
        if self.dialect() != Some(Dialect::Postgres) || self.schema.is_assumed {
            return Ok(());
        }
        // A function that returns single values has no columns to describe, and those values may be times.
        let has_unknown_column =
            table.columns.is_empty() && !predicate.columns.is_empty() && predicate.plain_column.is_none();
        // Any other function may give an instant, with which PostgreSQL compares a date or a local time in that zone.
        let is_unknown_call = |part: &Expr| {
            let name = function_name(part);
            !name.is_empty() && ![&DATE_FUNCTIONS[..], &LOCAL_TIME_FUNCTIONS].concat().contains(&name.as_str())
        };
        let has_time_beside_call = has_part(&predicate.expr, |part| self.time_kind(part, table).is_some())
            && has_part(&predicate.expr, is_unknown_call);
        let may_use_zone = has_unknown_column
            || has_time_beside_call
            || has_part(&predicate.expr, |part| self.may_involve_zone(part, table));
        if may_use_zone && !self.is_zone_independent(predicate, table) {
            return Err(format!(
                "`{}` may depend on the time zone, which a request chooses. Compare an instant only with instants, \
                 write intervals in hours, and give `date_trunc` a date as `day::timestamp`. Or \
                 name its zone, as in `day <= (now() at time zone 'UTC')::date`",
                predicate.expr
            ));
        }
        Ok(())
    }

    /// Dates and local times alone do not depend on the zone, unless a function takes a date for an instant.
    fn may_involve_zone(&self, expr: &Expr, table: &StoredTable) -> bool {
        let column = as_column(expr).and_then(|name| table.column(&column_name(name)));
        match (expr, self.time_kind(expr, table)) {
            (Expr::AtTimeZone { .. }, _) | (_, Some(TimeKind::Instant)) => true,
            (Expr::Cast { data_type, .. }, _) => has_time_zone(data_type),
            (Expr::TypedString(typed), _) => has_time_zone(&typed.data_type) || is_relative_day(expr),
            (Expr::Value(_), _) => is_relative_day(expr),
            (_, kind) => {
                let name = function_name(expr);
                let has_date = arguments(expr).iter().any(|value| self.time_kind(value, table) == Some(TimeKind::Date));
                ZONE_FUNCTIONS.contains(&name.as_str())
                    || name.ends_with("_tz")
                    || (has_date && !DATE_FUNCTIONS.contains(&name.as_str()))
                    || (kind.is_none() && column.is_some_and(|column| column.may_hold_time))
            }
        }
    }

    /// PostgreSQL uses the session's zone to compare an instant with a date, a local time or a string.
    fn is_zone_independent(&self, predicate: &Predicate, table: &StoredTable) -> bool {
        if let Expr::IsNull(tested) | Expr::IsNotNull(tested) = &predicate.expr {
            return as_column(unbracketed(tested)).is_some();
        }
        predicate.form != Form::Other && self.common_kind(predicate.operands(), table).is_some()
    }

    /// The kind as which these values are compared, if that takes no time zone.
    fn common_kind(&self, values: Vec<&Expr>, table: &StoredTable) -> Option<TimeKind> {
        let (strings, others): (Vec<_>, Vec<_>) = values
            .into_iter()
            .partition(|value| matches!(unbracketed(value), Expr::Value(_)) && as_string(value).is_some());
        let kinds: Vec<_> = others.into_iter().map(|value| self.time_kind(value, table)).collect::<Option<_>>()?;
        if kinds.contains(&TimeKind::Instant) {
            let are_all_instants = kinds.iter().all(|kind| *kind == TimeKind::Instant);
            let have_offsets = strings.into_iter().filter_map(as_string).all(|text| has_offset(&text));
            return (are_all_instants && have_offsets).then_some(TimeKind::Instant);
        }
        // A date is the safer guess, since it may not stand before `at time zone`.
        let kind = if kinds.contains(&TimeKind::Date) { TimeKind::Date } else { TimeKind::Local };
        (!strings.iter().any(|string| is_relative_day(string))).then_some(kind)
    }

    /// Gives `None` unless the expression is a date or a time that has the same value in every session.
    fn time_kind(&self, expr: &Expr, table: &StoredTable) -> Option<TimeKind> {
        let expr = unbracketed(expr);
        if let Some(name) = as_column(expr) {
            return match table.column(&column_name(name))?.kind.as_str() {
                "timestamp with time zone" | "tstzrange" => Some(TimeKind::Instant),
                "timestamp without time zone" | "tsrange" => Some(TimeKind::Local),
                "date" | "daterange" | "time without time zone" => Some(TimeKind::Date),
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
            Expr::TypedString(typed) => match typed.data_type {
                _ if is_relative_day(expr) => None,
                DataType::Date => Some(TimeKind::Date),
                DataType::Timestamp(_, TimezoneInfo::None) => Some(TimeKind::Local),
                _ => (has_time_zone(&typed.data_type) && has_offset(&as_string(expr)?)).then_some(TimeKind::Instant),
            },
            Expr::BinaryOp { left, op: BinaryOperator::Plus | BinaryOperator::Minus, right } => {
                let kind = self.time_kind(left, table)?;
                let is_a_length = self.time_kind(right, table).is_none()
                    && !has_part(right, |part| self.may_involve_zone(part, table));
                (is_a_length && (kind != TimeKind::Instant || is_fixed_interval(right))).then_some(kind)
            }
            _ => match function_name(expr).as_str() {
                "coalesce" | "greatest" | "least" => self.common_kind(arguments(expr), table),
                // On a range, `lower` and `upper` give its two ends.
                "lower" | "upper" => self.time_kind(arguments(expr).first()?, table),
                "date_trunc" => self.time_kind(arguments(expr).last()?, table).filter(|kind| *kind == TimeKind::Local),
                name => CLOCKS.contains(&name).then_some(TimeKind::Instant),
            },
        }
    }
}

/// Whether the text of a time ends in its offset, so that it is the same instant in every session.
fn has_offset(text: &str) -> bool {
    let after_hours = text.split_once(':').map_or("", |(_, rest)| rest);
    text.ends_with("infinity") || after_hours.ends_with('z') || after_hours.contains(['+', '-'])
}

fn is_relative_day(expr: &Expr) -> bool {
    as_string(expr).is_some_and(|text| {
        text.split([' ', ',', '(', ')', '[', ']', '{', '}']).any(|word| RELATIVE_DAYS.contains(&word))
    })
}

fn has_time_zone(data_type: &DataType) -> bool {
    let name = data_type.to_string().to_lowercase();
    ["timestamptz", "timetz", "tstz", "with time zone"].iter().any(|word| name.contains(word))
}

/// The length of a day or a month depends on the zone's summer time, and that of an hour does not.
fn is_fixed_interval(expr: &Expr) -> bool {
    let Expr::Interval(interval) = unbracketed(expr) else { return false };
    let Some(mut text) = as_string(&interval.value) else { return false };
    text.extend(interval.leading_field.as_ref().map(ToString::to_string));
    let mut units = text.split(|symbol: char| symbol.is_ascii_digit() || symbol == ' ').filter(|unit| !unit.is_empty());
    units.all(|unit| ["hour", "minute", "second"].contains(&unit.to_lowercase().trim_end_matches('s')))
}
