//! MySQL parses a `with` query again for each further read of it. Where one such copy is made inside another, its
//! parameters never get their values: they read as 0, or as whatever the server's memory holds.

use std::ops::ControlFlow;

use reportq_syntax::{DatabaseQuery, Dialect, is_keyword, parameters_in_tree, tables_named};
use reportq_table::{Located, SourceError};
use sqlparser::{
    ast::{Cte, ObjectName, Query, Visit, Visitor},
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan},
};

/// Refuses a query in which that could happen.
pub(super) fn check(query: &str) -> Result<(), Located> {
    if !may_be_nested(query) {
        return Ok(());
    }
    let Ok(DatabaseQuery { tree, .. }) = DatabaseQuery::parse(Dialect::MySql, query) else {
        let why = "MySQL can lose the value of a parameter in a `with` inside another, and reportq cannot parse this query \
                   to rule that out. Put every `with` query in one list";
        return Err(SourceError::sql(why).into());
    };
    let outer = copied(&tree);
    let mut nested = outer.iter().flat_map(|outer| copied(&outer.query));
    let Some(inner) = nested.find(|inner| !parameters_in_tree(&inner.query).is_empty()) else { return Ok(()) };
    let error = SourceError::sql(
        "MySQL can lose the value of a parameter or of an access rule's claim in this `with` query, which is inside \
         another. Move it to the outermost `with`",
    );
    Err(Located { error, line: Some(inner.alias.name.span.start.line as usize) })
}

/// Whether the query has a parameter, and the word `with` twice other than in `with rollup`.
fn may_be_nested(query: &str) -> bool {
    let tokens = Dialect::MySql.code_tokens(query).unwrap_or_default();
    let starts_a_list = |pair: &&[TokenWithSpan]| {
        is_keyword(&pair[0].token, Keyword::WITH) && !is_keyword(&pair[1].token, Keyword::ROLLUP)
    };
    let has_parameter = tokens.iter().any(|token| matches!(token.token, Token::Placeholder(_)));
    has_parameter && tokens.windows(2).filter(starts_a_list).count() > 1
}

/// The `with` queries that are read more than once, or by another that is.
fn copied(query: &Query) -> Vec<Cte> {
    let (mut copied, mut others): (Vec<_>, Vec<_>) =
        with_queries(query).into_iter().partition(|with| count_reads(query, with) > 1);
    while let Some(at) = others.iter().position(|with| copied.iter().any(|reader| count_reads(&reader.query, with) > 0))
    {
        copied.push(others.remove(at));
    }
    copied
}

fn count_reads(query: &Query, with: &Cte) -> usize {
    let name = with.alias.name.value.to_lowercase();
    let is_of_it = |table: &&ObjectName| match &table.0[..] {
        [only] => only.as_ident().is_some_and(|ident| ident.value.to_lowercase() == name),
        _ => false,
    };
    tables_named(query).iter().filter(is_of_it).count()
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
