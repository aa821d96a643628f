//! Mends the places where DataFusion's type coercion would give a wrong cell silently.

mod after;
mod before;
mod chains;
mod spans;
mod union;

use std::sync::Arc;

use datafusion::{
    common::{
        DFSchema, Result,
        tree_node::{Transformed, TransformedResult, TreeNode},
    },
    config::ConfigOptions,
    logical_expr::{Expr, LogicalPlan, expr_rewriter::NamePreserver, utils::merge_schema},
    optimizer::AnalyzerRule,
};

type Rules = Vec<Arc<dyn AnalyzerRule + Send + Sync>>;

pub(crate) fn around(built_in: Rules) -> Rules {
    let before: Rules = vec![
        Arc::new(Rewrite { name: "before_coercion", rewrite: before::rewrite }),
        Arc::new(Rewrite { name: "even_spans", rewrite: spans::rewrite }),
        Arc::new(spans::SortByLength),
        Arc::new(union::KeepFloats),
    ];
    let after: Rules = vec![
        Arc::new(Rewrite { name: "after_coercion", rewrite: after::rewrite }),
        Arc::new(Rewrite { name: "group_chains", rewrite: chains::rewrite }),
    ];
    [before, built_in, after].concat()
}

#[derive(Debug)]
struct Rewrite {
    name: &'static str,
    /// Says whether it changed the expression.
    rewrite: fn(&mut Expr, &DFSchema, &ConfigOptions) -> Result<bool>,
}

impl AnalyzerRule for Rewrite {
    fn name(&self) -> &str {
        self.name
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        let rewrite_node = |node: LogicalPlan| {
            let (schema, names) = (merge_schema(&node.inputs()), NamePreserver::new(&node));
            let keeping_name = |expr: Expr| {
                let name = names.save(&expr);
                let rewritten = expr.transform_up(|mut expr| {
                    let has_changed = (self.rewrite)(&mut expr, &schema, config)?;
                    Ok(Transformed::new_transformed(expr, has_changed))
                })?;
                Ok(rewritten.update_data(|expr| name.restore(expr)))
            };
            node.map_expressions(|expr| match expr {
                Expr::GroupingSet(_) => expr.map_children(keeping_name),
                expr => keeping_name(expr),
            })
        };
        plan.transform_up_with_subqueries(rewrite_node).data()
    }
}
