//! An access rule turns a table into a subquery, which the server usually merges into the outer query. This finds the
//! reports in which that gives wrong rows, so that the server makes a temporary table of the caller's rows instead.

use std::ops::ControlFlow;

use reportq_catalog::Definition;
use reportq_syntax::{DatabaseQuery, Dialect, is_keyword};
use sqlparser::{
    ast::{Query, Select, Visit, Visitor},
    keywords::Keyword,
};

use super::flavor::Flavor;

pub(super) fn is_unsound(definition: &Definition, flavor: Flavor) -> bool {
    if !definition.is_restricted() {
        return false;
    }
    let sources = definition.tables.values().map(|table| &table.source);
    let texts =
        sources.filter(|source| Dialect::of(source) == Some(Dialect::MySql)).filter_map(|source| source.query());
    texts.flat_map(|text| DatabaseQuery::parse(Dialect::MySql, text)).any(|query| {
        let keyword = match flavor {
            // A column that is both a window function's argument and tested by `in (select …)` loses its rows.
            Flavor::MariaDb => Keyword::OVER,
            // MySQL refuses a merged table's column as the argument of this function.
            Flavor::MySql => Keyword::JSON_TABLE,
        };
        query.tokens.iter().any(|token| is_keyword(&token.token, keyword))
            || query.tree.visit(&mut LateSubqueries).is_break()
    })
}

/// Stops at a subquery that may run after the rows have been grouped. It would take a merged table's columns from the last
/// row that the server has read, even one that the rule removed.
struct LateSubqueries;

impl Visitor for LateSubqueries {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        query.order_by.visit(&mut AnyQuery)
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        select.projection.visit(&mut AnyQuery)?;
        select.group_by.visit(&mut AnyQuery)?;
        select.having.visit(&mut AnyQuery)?;
        select.named_window.visit(&mut AnyQuery)
    }
}

struct AnyQuery;

impl Visitor for AnyQuery {
    type Break = ();

    fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}
