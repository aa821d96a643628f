//! MySQL parses a `with` query again for each further read of it. Where one such copy is made inside another, its
//! parameters never get their values: they read as 0, or as whatever the server's memory holds.

use std::ops::ControlFlow;

use reportq_syntax::{DatabaseQuery, Dialect, placeholder, tables_named};
use reportq_table::{Located, SourceError};
use sqlparser::ast::{Cte, Query, Visit, Visitor, visit_expressions};

/// Refuses a query in which that could happen. It takes a parameter in a `with` that is inside another, and two `with`
/// queries that are each read more than once.
pub(super) fn check(query: &str) -> Result<(), Located> {
    let Ok(DatabaseQuery { tree, .. }) = DatabaseQuery::parse(Dialect::MySql, query) else { return Ok(()) };
    let read: Vec<_> = tables_named(&tree).iter().filter_map(|name| name.0.last()?.as_ident().cloned()).collect();
    let is_read_again = |with: &&Cte| {
        let name = with.alias.name.value.to_lowercase();
        read.iter().filter(|other| other.value.to_lowercase() == name).count() > 1
    };
    let all = with_queries(&tree);
    if all.iter().filter(is_read_again).count() < 2 {
        return Ok(());
    }
    let mut nested = all.iter().flat_map(|outer| with_queries(&outer.query));
    let Some(inner) = nested.find(|inner| has_parameter(&inner.query)) else { return Ok(()) };
    let error = SourceError::sql(format!(
        "MySQL can lose the value of a parameter or of an access rule's claim in `{}`, a `with` inside another. Move it \
         to the outermost `with`",
        inner.alias.name.value
    ));
    Err(Located { error, line: Some(inner.alias.name.span.start.line as usize) })
}

fn has_parameter(query: &Query) -> bool {
    let found = visit_expressions(query, |expr| match placeholder(expr) {
        Some(_) => ControlFlow::Break(()),
        None => ControlFlow::Continue(()),
    });
    found.is_break()
}

/// The `with` queries at every depth.
fn with_queries(query: &Query) -> Vec<Cte> {
    struct Collector(Vec<Cte>);

    impl Visitor for Collector {
        type Break = ();

        fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
            self.0.extend(query.with.iter().flat_map(|with| with.cte_tables.clone()));
            ControlFlow::Continue(())
        }
    }

    let mut collector = Collector(Vec::new());
    let _ = query.visit(&mut collector);
    collector.0
}
