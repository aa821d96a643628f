//! Wherever lengths of time are compared, they are first put in one form.

use datafusion::{
    arrow::datatypes::DataType,
    common::{
        DFSchema, Result,
        tree_node::{Transformed, TransformedResult},
    },
    config::ConfigOptions,
    functions_aggregate::first_last::first_value_udaf,
    logical_expr::{Expr, ExprSchemable, LogicalPlan, SortExpr},
    optimizer::AnalyzerRule,
};

use super::before::compared;
use crate::functions::{in_days, is_span};

fn is_interval(expr: &Expr, schema: &DFSchema) -> bool {
    matches!(expr.get_type(schema), Ok(DataType::Interval(_)))
}

pub(super) fn rewrite(expr: &mut Expr, schema: &DFSchema, _: &ConfigOptions) -> Result<bool> {
    let is_span = |expr: &Expr| expr.get_type(schema).is_ok_and(|kind| is_span(&kind));
    let spans: Vec<&mut Expr> = match expr {
        // The value itself is kept as it was written.
        Expr::AggregateFunction(call)
            if matches!(call.func.name(), "min" | "max") && is_interval(&call.params.args[0], schema) =>
        {
            call.params.order_by =
                vec![SortExpr::new(in_days(call.params.args[0].clone()), call.func.name() == "min", false)];
            call.func = first_value_udaf();
            return Ok(true);
        }
        Expr::WindowFunction(call) => {
            let (picks, params) = (matches!(call.fun.name(), "min" | "max"), &mut call.params);
            let keys = params.order_by.iter_mut().map(|key| &mut key.expr);
            keys.chain(params.args.iter_mut().filter(|_| picks)).filter(|span| is_interval(span, schema)).collect()
        }
        Expr::ScalarFunction(call) => match call.name() {
            "greatest" | "least" if call.args.iter().any(|span| is_interval(span, schema)) => {
                call.args.iter_mut().collect()
            }
            // The hours of a duration would be all of them, and not those past its last whole day.
            "date_part" if !call.args[0].to_string().to_lowercase().contains("epoch") => {
                call.args.iter_mut().filter(|span| !is_interval(span, schema)).collect()
            }
            _ => Vec::new(),
        },
        other => {
            Some(compared(other)).filter(|sides| sides.iter().any(|side| is_interval(side, schema))).unwrap_or_default()
        }
    };
    Ok(spans.into_iter().filter(|span| is_span(span)).map(|span| *span = in_days(std::mem::take(span))).count() > 0)
}

#[derive(Debug)]
pub(super) struct SortByLength;

impl AnalyzerRule for SortByLength {
    fn name(&self) -> &str {
        "sort_intervals_by_length"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewrite = |node| {
            let LogicalPlan::Sort(mut sort) = node else { return Ok(Transformed::no(node)) };
            for key in sort.expr.iter_mut().filter(|key| is_interval(&key.expr, sort.input.schema())) {
                key.expr = in_days(std::mem::take(&mut key.expr));
            }
            Ok(Transformed::yes(LogicalPlan::Sort(sort)))
        };
        plan.transform_up_with_subqueries(rewrite).data()
    }
}
