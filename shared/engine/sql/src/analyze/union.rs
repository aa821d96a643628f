use std::sync::Arc;

use datafusion::{
    arrow::datatypes::DataType,
    common::{
        Result,
        tree_node::{Transformed, TransformedResult},
    },
    config::ConfigOptions,
    logical_expr::{Distinct, Expr, LogicalPlan, Projection, Union, cast},
    optimizer::AnalyzerRule,
};

/// Where one arm of a `union` has a float and another a decimal, the float would be rounded to 15 places.
#[derive(Debug)]
pub(super) struct KeepFloats;

impl AnalyzerRule for KeepFloats {
    fn name(&self) -> &str {
        "keep_floats_in_unions"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewrite = |node| {
            let LogicalPlan::Union(Union { inputs, schema }) = node else { return Ok(Transformed::no(node)) };
            let has_float = |column: usize| inputs.iter().any(|arm| is_float(arm, column));
            let inputs = inputs.iter().map(|arm| with_floats(arm, has_float)).collect::<Result<_>>()?;
            Ok(Transformed::yes(LogicalPlan::Union(Union { inputs, schema })))
        };
        plan.transform_up_with_subqueries(rewrite).data()
    }
}

/// An inner union's own schema is still that of its first arm.
fn is_float(plan: &LogicalPlan, column: usize) -> bool {
    match plan {
        LogicalPlan::Union(_) | LogicalPlan::Distinct(Distinct::All(_)) => {
            plan.inputs().iter().any(|arm| is_float(arm, column))
        }
        _ => plan.schema().field(column).data_type().is_floating(),
    }
}

fn with_floats(arm: &Arc<LogicalPlan>, has_float: impl Fn(usize) -> bool) -> Result<Arc<LogicalPlan>> {
    let needs_cast = |column: usize| arm.schema().field(column).data_type().is_decimal() && has_float(column);
    if !(0..arm.schema().fields().len()).any(needs_cast) {
        return Ok(arm.clone());
    }
    let columns =
        arm.schema().columns().into_iter().enumerate().map(|(at, column)| match Expr::Column(column.clone()) {
            value if needs_cast(at) => cast(value, DataType::Float64).alias_qualified(column.relation, column.name),
            value => value,
        });
    Ok(Arc::new(LogicalPlan::Projection(Projection::try_new(columns.collect(), arm.clone())?)))
}
