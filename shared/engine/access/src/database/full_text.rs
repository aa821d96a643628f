//! MySQL scores a full-text search by the whole table, before a rule has removed any row. So a search may only pick rows.

use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, Query, SearchModifier, Select, UnaryOperator, Visit, Visitor};

pub(super) const ADVICE: &str = "a full-text search is scored by every tenant's rows. So `match … against` must be `in \
    boolean mode` and a test of its own in `where`, and the query and each `limit` in it need an `order by`";

/// The line of a search whose score could show in the result, as a value or as the order of the rows.
pub(super) fn line_of_scored_search(query: &Query) -> Option<usize> {
    let mut searches = Searches { all: Vec::new(), plain: Vec::new(), has_open_order: query.order_by.is_none() };
    let _ = query.visit(&mut searches);
    let scored = searches.all.iter().find(|(search, _)| searches.has_open_order || !searches.plain.contains(search));
    scored.map(|(_, line)| *line)
}

struct Searches {
    /// The address and the line of each search.
    all: Vec<(*const Expr, usize)>,
    /// The searches in boolean mode that stand in a `where`, joined only by `and`, `or` and `not`.
    plain: Vec<*const Expr>,
    /// The result, or a `limit`, takes rows in the order in which they come, which for a search is by score.
    has_open_order: bool,
}

impl Visitor for Searches {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.has_open_order |= query.order_by.is_none() && (query.limit_clause.is_some() || query.fetch.is_some());
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        let mut pending: Vec<_> = select.selection.iter().collect();
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
                    pending.extend([&**left, &**right]);
                }
                Expr::Nested(inner) | Expr::UnaryOp { op: UnaryOperator::Not, expr: inner } => pending.push(inner),
                Expr::MatchAgainst { opt_search_modifier: Some(SearchModifier::InBooleanMode), .. } => {
                    self.plain.push(std::ptr::from_ref(expr));
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if let Expr::MatchAgainst { match_value, .. } = expr {
            self.all.push((std::ptr::from_ref(expr), match_value.span.start.line as usize));
        }
        ControlFlow::Continue(())
    }
}
