//! What each table of a definition does with parameters before the `sql` sees its rows.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::{
    Definition,
    table::{DynamoDbSource, Source, Table},
};
use sqlparser::{
    ast::{Query, Select, Statement, Visit, Visitor},
    dialect::GenericDialect,
    keywords::Keyword,
    tokenizer::Token,
};

use crate::{
    Dialect,
    parse::{SyntaxError, parameters_among, parse, tokenize},
};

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
    pub fn of_all(definition: &Definition) -> Vec<(&str, Self)> {
        definition.tables.iter().map(|(name, table)| (name.as_str(), Self::of(table))).collect()
    }

    pub fn of(table: &Table) -> Self {
        match &table.source {
            source if let Some((dialect, query)) = Dialect::of(source).zip(source.query()) => {
                Self::parse(dialect, query)
            }
            Source::DynamoDb(DynamoDbSource { key_condition: Some(condition), .. }) => {
                Self::KeyCondition(parameters_among(&tokenize(&GenericDialect, condition).unwrap_or_default()))
            }
            Source::Inline => Self::Inline,
            _ => Self::Everything,
        }
    }

    pub fn parse(dialect: Dialect, text: &str) -> Self {
        let tokens = match dialect.tokens(text) {
            Ok(tokens) => tokens,
            Err(error) => return Self::Unparsed { error, parameters: BTreeSet::new() },
        };
        let parameters = parameters_among(&tokens);
        let first = tokens.iter().map(|token| &token.token).find(|token| !matches!(token, Token::Whitespace(_)));
        if first.is_some_and(|first| may_start_a_write(dialect, first)) {
            return Self::Writes { parameters };
        }
        let mut statements = match parse(dialect.grammar(), text, tokens) {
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

/// Athena has no read-only session to fall back on, and some of MySQL's commands act in spite of one.
fn may_start_a_write(dialect: Dialect, first: &Token) -> bool {
    use Keyword::{DELETE, INSERT, MERGE, SELECT, TABLE, UPDATE, VALUES, WITH};
    let is_among = |keywords: [Keyword; 4]| matches!(first, Token::Word(word) if keywords.contains(&word.keyword));
    match dialect {
        Dialect::Postgres => is_among([DELETE, INSERT, MERGE, UPDATE]),
        Dialect::MySql | Dialect::Athena => !(*first == Token::LParen || is_among([SELECT, TABLE, VALUES, WITH])),
    }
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
