//! Finds the tables' columns that a value of a query is computed from.

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion::{
    common::tree_node::{TreeNode, TreeNodeRecursion},
    logical_expr::Expr,
};

use crate::tree::{Name, Node};

/// What the tree of steps does not tell about where a column comes from.
#[derive(Default)]
pub(super) struct Lineage {
    pub scanned: HashMap<Name, Source>,
    /// The steps that were planned apart, and so are not in the tree.
    pub planned_apart: Vec<Node>,
    /// What stands for each scalar subquery among those steps, with the expression that the subquery gives.
    pub subqueries: HashMap<Expr, Expr>,
}

/// A table, and the position of a column in it.
type Source = (String, usize);

impl Lineage {
    /// `expr` is over the columns of `result`.
    pub fn sources(&self, expr: &Expr, result: &Node) -> BTreeSet<&Source> {
        // A union has an expression for each of its arms.
        let mut computed: HashMap<&Name, Vec<&Expr>> = HashMap::new();
        let steps = self.planned_apart.iter().chain([result]).flat_map(Node::steps);
        for (name, expr) in steps.flat_map(Node::computed) {
            computed.entry(name).or_default().push(expr);
        }
        let mut pending = vec![expr];
        let mut followed = HashSet::new();
        let mut sources = BTreeSet::new();
        while let Some(expr) = pending.pop() {
            pending.extend(self.subqueries.get(expr).filter(|inner| followed.insert(*inner)));
            pending.extend(parts_that_give_the_value(expr));
            if let Expr::Column(column) = expr {
                sources.extend(self.scanned.get(&column.name));
                pending.extend(computed.remove(&column.name).into_iter().flatten());
            }
        }
        sources
    }
}

/// Leaves out what only chooses, orders or counts rows, as a `when`, a `filter` and a window's `order by` do.
fn parts_that_give_the_value(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Case(case) => {
            case.when_then_expr.iter().map(|(_, then)| &**then).chain(case.else_expr.as_deref()).collect()
        }
        Expr::AggregateFunction(call) if call.func.name() == "count" => Vec::new(),
        Expr::AggregateFunction(call) => call.params.args.iter().collect(),
        Expr::WindowFunction(call) => call.params.args.iter().collect(),
        _ => {
            let mut parts = Vec::new();
            let _ = expr.apply_children(|part| {
                parts.push(part);
                Ok(TreeNodeRecursion::Continue)
            });
            parts
        }
    }
}
