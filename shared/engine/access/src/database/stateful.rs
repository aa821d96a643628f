//! MySQL may try a condition on rows that a rule then removes. A variable that is set with `:=` would keep what it saw
//! there, and a seeded `rand` would count those rows. So neither may stand where it could become part of a condition.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, FunctionArguments, Query, Select, SetExpr, Spanned, TableFactor, TableWithJoins, Visit,
    Visitor, visit_expressions,
};

pub(super) const ADVICE: &str = "`:=` or a seeded `rand` could keep a trace of another tenant's rows here. Neither may stand \
    in a condition or a subquery. A seeded `rand` may stand only in the list or the `order by` of a single outermost select";

pub(super) const ADVICE_BESIDE_IN: &str = "the server may sort or group rows before it applies a rule's `in`, so `:=` or a \
    seeded `rand` could keep a trace of another tenant's rows. Use a window function such as `row_number()` or `lag()`";

pub(super) fn line_of_unsafe_use(query: &Query) -> Option<usize> {
    let in_condition = query.visit(&mut StatefulConditions).break_value();
    in_condition.or_else(|| line_of_first_use(query).filter(|_| has_stateful_subquery(query)))
}

pub(super) fn line_of_first_use(part: &impl Visit) -> Option<usize> {
    let found = visit_expressions(part, |expr| {
        let is_assignment = matches!(expr, Expr::BinaryOp { op: BinaryOperator::Assignment, .. });
        if is_assignment || is_seeded_rand(expr) {
            return ControlFlow::Break(expr.span().start.line.max(1) as usize);
        }
        ControlFlow::Continue(())
    });
    found.break_value()
}

/// Stops at the first select with a stateful `where`, `having` or `on`, and gives its line.
struct StatefulConditions;

impl Visitor for StatefulConditions {
    type Break = usize;

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<usize> {
        if is_stateful(&select.selection) || is_stateful(&select.having) || select.from.iter().any(has_stateful_join) {
            return ControlFlow::Break(select.select_token.0.span.start.line as usize);
        }
        ControlFlow::Continue(())
    }
}

fn has_stateful_join(tree: &TableWithJoins) -> bool {
    let is_nested = |factor: &TableFactor| match factor {
        TableFactor::NestedJoin { table_with_joins, .. } => has_stateful_join(table_with_joins),
        _ => false,
    };
    is_nested(&tree.relation)
        || tree.joins.iter().any(|join| is_stateful(&join.join_operator) || is_nested(&join.relation))
}

/// The server may merge an inner select into the outer one, and so turn one of its columns into a condition. It never
/// merges a select whose own list has `:=`.
fn has_stateful_subquery(query: &Query) -> bool {
    let in_expressions = count(query, |expr| match expr {
        Expr::Subquery(subquery) | Expr::InSubquery { subquery, .. } | Expr::Exists { subquery, .. } => {
            is_stateful(subquery)
        }
        _ => false,
    });
    let in_result = match &*query.body {
        SetExpr::Select(select) => count(&select.projection, is_seeded_rand),
        _ => 0,
    };
    in_expressions > 0 || count(query, is_seeded_rand) > in_result + count(&query.order_by, is_seeded_rand)
}

fn is_stateful(part: &impl Visit) -> bool {
    line_of_first_use(part).is_some()
}

fn is_seeded_rand(expr: &Expr) -> bool {
    let Expr::Function(call) = expr else { return false };
    let has_arguments = matches!(&call.args, FunctionArguments::List(list) if !list.args.is_empty());
    has_arguments && call.name.to_string().trim_matches('`').eq_ignore_ascii_case("rand")
}

fn count(part: &impl Visit, is_counted: impl Fn(&Expr) -> bool) -> usize {
    let mut count = 0;
    let _ = visit_expressions(part, |expr| {
        count += usize::from(is_counted(expr));
        ControlFlow::<()>::Continue(())
    });
    count
}
