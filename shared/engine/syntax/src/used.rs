//! Finds the parameters that a query's result depends on.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use reportq_catalog::name_key;
use sqlparser::ast::{
    Expr, GroupByExpr, Ident, JoinConstraint, JoinOperator, Query, Select, SelectFlavor, SelectItem, SetExpr,
    SetOperator, SetQuantifier, TableAlias, TableFactor, Visit, Visitor, visit_expressions,
};

use crate::parse::{contains, parameter_of};

/// A parameter does not count in a `with` query or a subquery's column that nothing names, or in the select list of
/// an `exists`.
pub(crate) fn parameters(query: &Query) -> BTreeSet<String> {
    let mut finder = Finder { whole: Mentions::of(query), unread: BTreeSet::new(), used: BTreeSet::new() };
    let _ = query.visit(&mut finder);
    finder.used
}

/// Stands among the names for `*` and for a natural join, which read columns without naming them.
const EVERY_COLUMN: &str = "*";

/// How often each folded name is written.
#[derive(Default)]
struct Mentions(BTreeMap<String, usize>);

impl Mentions {
    fn of(node: &impl Visit) -> Self {
        let mut mentions = Self::default();
        let _ = node.visit(&mut mentions);
        mentions
    }

    fn count(&self, name: &str) -> usize {
        self.0.get(&name_key(name)).copied().unwrap_or(0)
    }
}

impl Visitor for Mentions {
    type Break = ();

    fn pre_visit_ident(&mut self, ident: &Ident) -> ControlFlow<()> {
        *self.0.entry(name_key(&ident.value)).or_default() += 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        use JoinOperator::*;
        let is_natural = |operator: &JoinOperator| match operator {
            Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) => {
                *on == JoinConstraint::Natural
            }
            _ => false,
        };
        let mut joins = select.from.iter().flat_map(|table| &table.joins);
        let reads_all = select.flavor == SelectFlavor::FromFirstNoSelect
            || select.projection.iter().any(is_wildcard)
            || joins.any(|join| is_natural(&join.join_operator));
        *self.0.entry(EVERY_COLUMN.into()).or_default() += usize::from(reads_all);
        ControlFlow::Continue(())
    }
}

fn is_wildcard(item: &SelectItem) -> bool {
    matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..))
}

struct Finder {
    whole: Mentions,
    /// The addresses of the expressions that do not count.
    unread: BTreeSet<*const Expr>,
    used: BTreeSet<String>,
}

impl Finder {
    fn leave_out(&mut self, node: &impl Visit) {
        let _ = visit_expressions(node, |expr| {
            self.unread.insert(expr);
            ControlFlow::<()>::Continue(())
        });
    }

    fn leave_out_unnamed_columns(&mut self, query: &Query, alias: &TableAlias) {
        // Where the alias is named again, it may stand for the whole row, as in `to_jsonb(t)`.
        if !alias.columns.is_empty() || self.whole.count(EVERY_COLUMN) > 0 || self.whole.count(&alias.name.value) > 1 {
            return;
        }
        let Some(arms) = plain_arms(query) else { return };
        let is_unread = |(_, item): &(usize, &SelectItem)| match item {
            SelectItem::ExprWithAlias { alias: name, .. } | SelectItem::UnnamedExpr(Expr::Identifier(name)) => {
                self.whole.count(&name.value) == 1
            }
            _ => false,
        };
        let unread: Vec<_> = arms[0].projection.iter().enumerate().filter(is_unread).map(|(at, _)| at).collect();
        for item in arms.iter().flat_map(|arm| unread.iter().filter_map(|at| arm.projection.get(*at))) {
            // A function such as `unnest` changes the number of rows.
            if !contains(item, |expr| matches!(expr, Expr::Function(_))) {
                self.leave_out(item);
            }
        }
    }
}

/// The selects of a query whose rows do not depend on its select list.
fn plain_arms(query: &Query) -> Option<Vec<&Select>> {
    let mut pending = vec![&*query.body];
    let mut arms = Vec::new();
    while let Some(body) = pending.pop() {
        match body {
            SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier: SetQuantifier::All, right } => {
                pending.extend([&**right, &**left]);
            }
            SetExpr::Select(select)
                if select.distinct.is_none()
                    && select.having.is_none()
                    && select.group_by == GroupByExpr::Expressions(Vec::new(), Vec::new())
                    && !select.projection.iter().any(is_wildcard) =>
            {
                arms.push(&**select);
            }
            _ => return None,
        }
    }
    query.order_by.is_none().then_some(arms)
}

impl Visitor for Finder {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            if self.whole.count(&table.alias.name.value) == 1 {
                self.leave_out(&table.query);
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Derived { subquery, alias: Some(alias), .. } = factor {
            self.leave_out_unnamed_columns(subquery, alias);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if let Expr::Exists { subquery, .. } = expr {
            plain_arms(subquery).into_iter().flatten().for_each(|arm| self.leave_out(&arm.projection));
        }
        if let Some(name) = parameter_of(expr).filter(|_| !self.unread.contains(&std::ptr::from_ref(expr))) {
            self.used.insert(name.to_owned());
        }
        ControlFlow::Continue(())
    }
}
