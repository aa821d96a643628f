//! Keeps a query's tree shallow. Everything that walks it recurses, and some steps take time in the square of its depth.

use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, Query, SetExpr, Value, VisitMut, VisitorMut};

pub(crate) const MAX_SQL_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 1000;
const MAX_BRANCHES: usize = 1000;
/// A shorter chain of `and` or `or` keeps the shape that it was written in, by which `group by` finds a part of it.
const LONG_CHAIN: usize = 500;

/// Balances long chains of `and` and `or`, and names the limit that the statement passes, if any.
pub(crate) fn apply(sql: &mut impl VisitMut) -> Result<(), String> {
    sql.visit(&mut Limits { depth: 0, branches: 0 }).break_value().map_or(Ok(()), Err)
}

struct Limits {
    depth: usize,
    branches: usize,
}

impl VisitorMut for Limits {
    type Break = String;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<String> {
        let mut bodies = vec![&*query.body];
        while let Some(body) = bodies.pop() {
            if let SetExpr::SetOperation { left, right, .. } = body {
                self.branches += 1;
                bodies.extend([&**left, &**right]);
            }
        }
        if self.branches >= MAX_BRANCHES {
            return ControlFlow::Break(format!(
                "the SQL passes the limit of {MAX_BRANCHES} branches of `union`, `intersect` and `except`; use `values` or a table"
            ));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<String> {
        balance(expr);
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return ControlFlow::Break(format!(
                "an expression passes the limit of {MAX_DEPTH} terms, one upon another"
            ));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<String> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

/// The terms keep their order.
fn balance(expr: &mut Expr) {
    let Expr::BinaryOp { op: operator @ (BinaryOperator::And | BinaryOperator::Or), .. } = expr else { return };
    let operator = operator.clone();
    let chain = std::iter::successors(Some(&*expr), |link| match link {
        Expr::BinaryOp { left, op, .. } if *op == operator => Some(&**left),
        _ => None,
    });
    // A balanced chain is never this deep, so none is balanced twice.
    if chain.take(LONG_CHAIN).count() < LONG_CHAIN {
        return;
    }
    let (mut terms, mut rest) = (Vec::new(), std::mem::replace(expr, Expr::value(Value::Null)));
    loop {
        match rest {
            Expr::BinaryOp { left, op, right } if op == operator => {
                terms.push(*right);
                rest = *left;
            }
            first => break terms.push(first),
        }
    }
    terms.reverse();
    *expr = join(terms, &operator);
}

fn join(mut terms: Vec<Expr>, operator: &BinaryOperator) -> Expr {
    if terms.len() == 1 {
        return terms.remove(0);
    }
    let later = terms.split_off(terms.len() / 2);
    Expr::BinaryOp { left: join(terms, operator).into(), op: operator.clone(), right: join(later, operator).into() }
}
