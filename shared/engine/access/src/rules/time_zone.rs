//! If a rule depended on the request's time zone, a caller could move the rule's limits by half a day, and see rows from
//! before or after it owned them. PostgreSQL runs a query in that zone. Every other source applies rules in UTC.

use std::ops::ControlFlow;

use reportq_catalog::ParamType;
use reportq_syntax::{Dialect, placeholder};
use sqlparser::ast::{BinaryOperator, Expr, visit_expressions};

use super::Rules;
use crate::{
    expression::{arguments, as_column, column_name, function_name, has_part, unbracketed},
    predicate::{Form, Predicate},
    schema::StoredTable,
};

/// These functions give the present instant.
const CLOCKS: [&str; 5] =
    ["clock_timestamp", "current_timestamp", "now", "statement_timestamp", "transaction_timestamp"];
/// These functions read the session's zone themselves.
const LOCAL_CLOCKS: [&str; 6] = ["age", "current_date", "current_time", "localtime", "localtimestamp", "timeofday"];
/// PostgreSQL reads these strings as a day or a time in the session's zone.
const LOCAL_WORDS: [&str; 4] = ["'now'", "'today'", "'tomorrow'", "'yesterday'"];

impl Rules<'_> {
    pub(super) fn check_ignores_time_zone(&self, predicate: &Predicate, table: &StoredTable) -> Result<(), String> {
        if self.dialect() == Some(Dialect::Postgres) {
            return self.check_zone_is_named(predicate, table);
        }
        match predicate.columns.iter().filter_map(|name| table.column(name)).find(|column| column.depends_on_zone) {
            Some(column) => Err(format!(
                "`{}` may have times without an offset, which are read in the time zone that a request chooses. Declare \
                 it as \"text\" in `columns`, and cast it to `timestamptz` in the rule, which reads those in UTC",
                column.name
            )),
            None => Ok(()),
        }
    }

    /// An instant may be compared only with other instants, or be read in a zone that the rule names.
    fn check_zone_is_named(&self, predicate: &Predicate, table: &StoredTable) -> Result<(), String> {
        let expr = &predicate.expr;
        let reads_the_zone = has_part(expr, |part| {
            LOCAL_CLOCKS.contains(&function_name(part).as_str())
                || LOCAL_WORDS.iter().any(|word| part.to_string().to_lowercase().ends_with(word))
                || matches!(part, Expr::Cast { data_type, .. } if is_instant_type(&data_type.to_string()))
        });
        let compares_instants =
            predicate.form != Form::Other && predicate.operands().iter().all(|operand| self.is_instant(operand, table));
        let is_null_test = matches!(expr, Expr::IsNull(_) | Expr::IsNotNull(_));
        if !reads_the_zone && (compares_instants || is_null_test || !self.has_instant_without_zone(expr, table)) {
            return Ok(());
        }
        Err(format!(
            "`{expr}` depends on the time zone, which a request chooses. Compare instants only with instants, or name \
             the zone, as in `ends_at > now() at time zone 'UTC'` or `day <= (now() at time zone 'UTC')::date`"
        ))
    }

    /// Whether any instant in it stands elsewhere than before an `at time zone`.
    fn has_instant_without_zone(&self, expr: &Expr, table: &StoredTable) -> bool {
        let sources_in = |expr: &Expr| {
            let mut count = 0;
            let _ = visit_expressions(expr, |part| {
                count += usize::from(self.is_source_of_instant(part, table));
                ControlFlow::<()>::Continue(())
            });
            count
        };
        let mut with_zone = 0;
        let _ = visit_expressions(expr, |part| {
            if let Expr::AtTimeZone { timestamp, .. } = part
                && self.is_instant(timestamp, table)
            {
                with_zone += sources_in(timestamp);
            }
            ControlFlow::<()>::Continue(())
        });
        sources_in(expr) > with_zone
    }

    fn is_instant(&self, expr: &Expr, table: &StoredTable) -> bool {
        match unbracketed(expr) {
            Expr::BinaryOp { left, op: BinaryOperator::Plus | BinaryOperator::Minus, right } => {
                self.is_instant(left, table) && !has_part(right, |part| self.is_source_of_instant(part, table))
            }
            Expr::AtTimeZone { timestamp, .. } => !has_part(timestamp, |part| self.is_source_of_instant(part, table)),
            call if ["coalesce", "greatest", "least"].contains(&function_name(call).as_str()) => {
                arguments(call).into_iter().all(|argument| self.is_instant(argument, table))
            }
            other => other.to_string().ends_with("infinity'") || self.is_source_of_instant(other, table),
        }
    }

    fn is_source_of_instant(&self, expr: &Expr, table: &StoredTable) -> bool {
        let column = as_column(expr).and_then(|name| table.column(&column_name(name)));
        let claim = placeholder(expr).and_then(|(name, _)| self.definition.params.get(name));
        column.is_some_and(|column| is_instant_type(&column.kind))
            || claim.is_some_and(|claim| claim.kind == ParamType::Timestamp)
            || CLOCKS.contains(&function_name(expr).as_str())
    }
}

fn is_instant_type(name: &str) -> bool {
    ["timestamp with time zone", "timestamptz", "tstzrange"].contains(&name.to_lowercase().as_str())
}
