//! Makes `b <> 0 and a / b > 1` work. DataFusion computes both sides for every row, and so would divide by zero.

use datafusion::{
    common::{
        Result,
        tree_node::{Transformed, TransformedResult, TreeNode},
    },
    logical_expr::{
        BinaryExpr, Case, Expr, LogicalPlan, Operator, expr_rewriter::NamePreserver, lit, utils::split_binary,
    },
};

use crate::{
    kernel::may_fail,
    library::{all, any},
};

/// How many terms on either side of a term may guard it.
const REACH: usize = 4;

/// Comes after the optimizer, which moves conditions together and needs them plain.
pub(super) fn add(plan: LogicalPlan) -> Result<LogicalPlan> {
    let guard_node = |node: LogicalPlan| {
        if !matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Projection(_) | LogicalPlan::Join(_)) {
            return Ok(Transformed::no(node));
        }
        let names = NamePreserver::new(&node);
        node.map_expressions(|expr| {
            let name = names.save(&expr);
            Ok(guarded(expr)?.update_data(|expr| name.restore(expr)))
        })
    };
    plan.transform_up(guard_node).data()
}

fn guarded(expr: Expr) -> Result<Transformed<Expr>> {
    let operator = match expr {
        Expr::BinaryExpr(BinaryExpr { op: operator @ (Operator::And | Operator::Or), .. }) if may_fail(&expr) => {
            operator
        }
        _ => return expr.map_children(guarded),
    };
    let terms = split_binary(&expr, operator)
        .into_iter()
        .map(|term| guarded(term.clone()).data())
        .collect::<Result<Vec<_>>>()?;
    let settles = operator == Operator::Or;
    let guard = |(at, term): (usize, &Expr)| {
        let (before, after) = (&terms[at.saturating_sub(REACH)..at], terms[at + 1..].iter().take(REACH));
        let columns = term.column_refs();
        let guards = before
            .iter()
            .chain(after.filter(|later| !may_fail(later)))
            .filter(|other| !other.column_refs().is_disjoint(&columns));
        let settled = |other: &Expr| Box::new(if settles { other.clone().is_true() } else { other.clone().is_false() });
        let branches: Vec<_> =
            guards.filter(|other| !other.is_volatile()).map(|other| (settled(other), Box::new(lit(settles)))).collect();
        if branches.is_empty() || !may_fail(term) {
            term.clone()
        } else {
            Expr::Case(Case::new(None, branches, Some(term.clone().into())))
        }
    };
    let terms = terms.iter().enumerate().map(guard).collect();
    Ok(Transformed::yes(if settles { any(terms) } else { all(terms) }))
}
