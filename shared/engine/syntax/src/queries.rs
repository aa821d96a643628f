//! What each table of a definition does with parameters before the `sql` sees its rows.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::table::{DynamoDbSource, Source, Table};
use sqlparser::{
    ast::{Query, Select, Statement, Visit, Visitor},
    dialect::{GenericDialect, PostgreSqlDialect},
    keywords::Keyword,
    tokenizer::Token,
};

use crate::parse::{SyntaxError, parameters_among, parse, tokens};

pub(crate) enum TableQuery {
    /// Files, or a DynamoDB table that is scanned.
    Everything,
    /// The caller's own rows.
    Inline,
    /// DynamoDB joins the parts of a key condition only by `and`, so each of these parameters limits the items.
    KeyCondition(BTreeSet<String>),
    Parsed(Box<Query>),
    /// The database knows syntax that the parser does not, so this may still be a good query.
    Unparsed {
        error: SyntaxError,
        parameters: BTreeSet<String>,
    },
    /// It changes or locks something, or is several statements.
    Writes {
        parameters: BTreeSet<String>,
    },
}

impl TableQuery {
    pub fn of(table: &Table) -> Self {
        match &table.source {
            Source::Postgres(database) => Self::of_postgres(&database.query),
            Source::DynamoDb(DynamoDbSource { key_condition: Some(condition), .. }) => {
                Self::KeyCondition(parameters_among(&tokens(&GenericDialect, condition)))
            }
            Source::Inline => Self::Inline,
            _ => Self::Everything,
        }
    }

    pub fn of_postgres(text: &str) -> Self {
        let tokens = tokens(&PostgreSqlDialect {}, text);
        let parameters = parameters_among(&tokens);
        let mut statements = match parse(&PostgreSqlDialect {}, text) {
            _ if tokens.first().is_some_and(starts_a_write) => return Self::Writes { parameters },
            Ok(statements) => statements,
            Err(error) => return Self::Unparsed { error, parameters },
        };
        match (statements.pop(), statements.is_empty()) {
            (Some(Statement::Query(query)), true) if query.visit(&mut FindWrite).is_continue() => Self::Parsed(query),
            (Some(Statement::ShowVariable { .. } | Statement::Explain { analyze: false, .. }), true) => {
                Self::Everything
            }
            _ => Self::Writes { parameters },
        }
    }
}

fn starts_a_write(token: &Token) -> bool {
    use Keyword::{DELETE, INSERT, MERGE, UPDATE};
    matches!(token, Token::Word(word) if [DELETE, INSERT, MERGE, UPDATE].contains(&word.keyword))
}

/// Finds `with gone as (delete …)`, `select … into` and `for update`.
struct FindWrite;

impl Visitor for FindWrite {
    type Break = ();

    fn pre_visit_statement(&mut self, _: &Statement) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if query.locks.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        if select.into.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
