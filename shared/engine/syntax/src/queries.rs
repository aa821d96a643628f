//! What each table of a definition does with parameters before the `sql` sees its rows.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::{
    Definition, parameters_in,
    table::{DynamoDbSource, Source, Table},
};
use sqlparser::{
    ast::{ObjectName, Query, Select, Statement, Visit, Visitor, visit_relations},
    dialect::GenericDialect,
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan},
};

use crate::{
    Dialect,
    parse::{SyntaxError, parameters_among, parse, tokenize},
    respell, used,
};

pub(crate) const ONLY_READS: &str =
    "`query` must be one read-only query: no `insert`, `update`, `delete` or lock, and not multiple commands";

/// A table's `query` that has been parsed.
pub struct DatabaseQuery {
    /// The query without its comments. The spans of the tokens and of the tree refer to this text.
    pub text: String,
    /// The tokens, without white space.
    pub tokens: Vec<TokenWithSpan>,
    pub tree: Box<Query>,
}

impl DatabaseQuery {
    pub fn parse(dialect: Dialect, query: &str) -> Result<Self, SyntaxError> {
        match TableQuery::parse(dialect, query) {
            TableQuery::Parsed(query) => Ok(query),
            TableQuery::Unparsed { error, .. } => Err(error),
            _ => Err(SyntaxError { message: ONLY_READS.into(), line: None }),
        }
    }
}

/// The names in a query's `from`s, those of `with` queries among them.
pub fn tables_named(query: &impl Visit) -> Vec<ObjectName> {
    let mut names = Vec::new();
    let _ = visit_relations(query, |name| {
        names.push(name.clone());
        ControlFlow::<()>::Continue(())
    });
    names
}

pub(crate) enum TableQuery {
    /// The table has no query, though a DynamoDB table's key condition may have parameters.
    None {
        parameters: BTreeSet<String>,
    },
    Parsed(DatabaseQuery),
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

    fn of(table: &Table) -> Self {
        match &table.source {
            source if let Some((dialect, query)) = Dialect::of(source).zip(source.query()) => {
                Self::parse(dialect, query)
            }
            Source::DynamoDb(DynamoDbSource { key_condition: Some(condition), .. }) => {
                Self::None { parameters: parameters_among(&tokenize(&GenericDialect, condition).unwrap_or_default()) }
            }
            _ => Self::None { parameters: BTreeSet::new() },
        }
    }

    fn parse(dialect: Dialect, written: &str) -> Self {
        let tokenized = respell::plain_text(dialect, written).and_then(|text| Ok((dialect.code_tokens(&text)?, text)));
        let (tokens, text) = match tokenized {
            Ok(tokenized) => tokenized,
            Err(error) => {
                return Self::Unparsed { error, parameters: parameters_in(written).map(Into::into).collect() };
            }
        };
        let parameters = parameters_among(&tokens);
        if tokens.first().is_some_and(|first| may_start_a_write(dialect, &first.token)) {
            return Self::Writes { parameters };
        }
        let mut statements = match parse(dialect.grammar(), &text, respell::for_the_parser(dialect, &tokens)) {
            Ok(statements) => statements,
            Err(error) => return Self::Unparsed { error, parameters },
        };
        match (statements.pop(), statements.is_empty()) {
            (Some(Statement::Query(tree)), true) if tree.visit(&mut FindWrite).is_continue() => {
                Self::Parsed(DatabaseQuery { text, tokens, tree })
            }
            (Some(Statement::ShowVariable { .. } | Statement::Explain { analyze: false, .. }), true) => {
                Self::Unparsed { error: SyntaxError { message: "it is not a `select`".into(), line: None }, parameters }
            }
            _ => Self::Writes { parameters },
        }
    }

    /// The parameters that its rows depend on.
    pub fn parameters(&self) -> BTreeSet<String> {
        match self {
            Self::Parsed(query) => used::parameters(&query.tree),
            Self::None { parameters } | Self::Unparsed { parameters, .. } | Self::Writes { parameters } => {
                parameters.clone()
            }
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
