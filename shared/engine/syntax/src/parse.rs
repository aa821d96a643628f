use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::{Definition, Section};
use sqlparser::{
    ast::{Expr, Ident, Query, Statement, Value, Visit, Visitor, visit_expressions},
    dialect::Dialect,
    parser::{Parser, ParserError},
    tokenizer::{Token, TokenWithSpan, Tokenizer},
};

use crate::{grammar::Grammar, limits};

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub message: String,
    /// Counted from 1, in the SQL.
    pub line: Option<usize>,
}

/// A section's `sql`. Where it has none, the query that gives all of the definition's only table.
pub fn parse_sql(definition: &Definition, section: &Section) -> Result<Box<Query>, SyntaxError> {
    let whole_table = || {
        let table = definition.tables.keys().next().map_or("", String::as_str);
        format!("select * from {}", Ident::with_quote('"', table))
    };
    parse_query(&section.sql.clone().unwrap_or_else(whole_table))
}

pub fn parse_query(sql: &str) -> Result<Box<Query>, SyntaxError> {
    let mut statements = parse(&Grammar, sql, tokenize(&Grammar, sql)?)?;
    match (statements.pop(), statements.is_empty()) {
        (Some(Statement::Query(query)), true) => Ok(query),
        _ => Err(SyntaxError { message: "`sql` must be one query, which only reads".into(), line: None }),
    }
}

/// Parses one condition with no subquery, and gives its tokens too. `key` is what the catalog calls the condition, and
/// `instead` says what to write in place of a subquery.
pub fn parse_expression(key: &str, instead: &str, text: &str) -> Result<(Expr, Vec<TokenWithSpan>), SyntaxError> {
    let refuse = |message: String| SyntaxError { message, line: None };
    let tokens = tokenize(&Grammar, text)?;
    let mut parser = Parser::new(&Grammar).with_tokens_with_locations(tokens.clone());
    let mut condition = parser.parse_expr().map_err(|error| syntax_error(error, text))?;
    if parser.peek_token().token != Token::EOF {
        return Err(refuse(format!("`{key}` is one condition, with no `where` or other clause")));
    }
    limits::apply(&mut condition).map_err(refuse)?;
    if condition.visit(&mut FindQuery).is_break() {
        return Err(refuse(format!("`{key}` takes no subquery; {instead}")));
    }
    Ok((condition, tokens))
}

/// A highlight's `when`. It reads no table, so it cannot show anything of rows that an access rule keeps out.
pub fn parse_condition(definition: &Definition, text: &str) -> Result<Expr, SyntaxError> {
    let (condition, _) = parse_expression("when", "work it out in `sql`, as a column that is hidden", text)?;
    match parameters_in_tree(&condition).into_iter().find(|name| !definition.params.contains_key(name)) {
        Some(name) => Err(SyntaxError { message: definition.undeclared(&name), line: None }),
        None => Ok(condition),
    }
}

struct FindQuery;

impl Visitor for FindQuery {
    type Break = ();

    fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}

pub(crate) fn tokenize(dialect: &dyn Dialect, sql: &str) -> Result<Vec<TokenWithSpan>, SyntaxError> {
    if sql.len() > limits::MAX_SQL_BYTES {
        let message = format!("the SQL is longer than the limit of {} MiB", limits::MAX_SQL_BYTES >> 20);
        return Err(SyntaxError { message, line: None });
    }
    Tokenizer::new(dialect, sql).tokenize_with_location().map_err(|error| syntax_error(error.into(), sql))
}

/// `tokens` are those of `sql`.
pub(crate) fn parse(
    dialect: &dyn Dialect,
    sql: &str,
    tokens: Vec<TokenWithSpan>,
) -> Result<Vec<Statement>, SyntaxError> {
    let mut parser = Parser::new(dialect).with_tokens_with_locations(tokens);
    let mut statements = parser.parse_statements().map_err(|error| syntax_error(error, sql))?;
    // The parser stops without an error at an `end`, as in `max(day) end`, and would leave the rest unread.
    let rest = parser.peek_token();
    if rest.token != Token::EOF {
        let message = format!("`{rest}` is not expected here; if it is a name, write `as` before it");
        return Err(SyntaxError { message, line: Some(rest.span.start.line as usize) });
    }
    statements.iter_mut().try_for_each(limits::apply).map_err(|message| SyntaxError { message, line: None })?;
    Ok(statements)
}

fn syntax_error(error: ParserError, sql: &str) -> SyntaxError {
    let message = match error {
        ParserError::ParserError(message) | ParserError::TokenizerError(message) => message,
        ParserError::RecursionLimitExceeded => "the SQL is nested too deeply".into(),
    };
    let (what, place) = message.split_once(" at Line: ").unwrap_or((&message, ""));
    let last_line = sql.trim_end().lines().count().max(1);
    let line = place.split(',').next().and_then(|line| line.parse().ok()).unwrap_or(last_line);
    SyntaxError { message: what.to_owned(), line: Some(line) }
}

pub(crate) fn parameters_among(tokens: &[TokenWithSpan]) -> BTreeSet<String> {
    let name = |token: &TokenWithSpan| match &token.token {
        Token::Placeholder(written) => Some(written.trim_start_matches('$').to_owned()),
        _ => None,
    };
    tokens.iter().filter_map(name).collect()
}

/// The name and line of a `$name`.
pub fn placeholder(expr: &Expr) -> Option<(&str, usize)> {
    let Expr::Value(value) = expr else { return None };
    let Value::Placeholder(written) = &value.value else { return None };
    Some((written.strip_prefix('$').unwrap_or(written), value.span.start.line as usize))
}

/// The parameter that this node itself reads. The parser gives a full-text search's words no node of their own.
pub(crate) fn parameter_of(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::MatchAgainst { match_value, .. } => match &match_value.value {
            Value::Placeholder(written) => written.strip_prefix('$'),
            _ => None,
        },
        _ => placeholder(expr).map(|(name, _)| name),
    }
}

/// Every parameter that stands anywhere in `node`.
pub fn parameters_in_tree(node: &impl Visit) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let _ = visit_expressions(node, |expr| {
        names.extend(parameter_of(expr).map(str::to_owned));
        ControlFlow::<()>::Continue(())
    });
    names
}

pub(crate) fn contains(node: &impl Visit, is_sought: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(node, |expr| if is_sought(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}
