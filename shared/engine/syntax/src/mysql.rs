//! What MySQL reads otherwise than its author would.

use sqlparser::tokenizer::Token;

use crate::Dialect;

/// Gives each line of the query that misleads, and what is wrong there.
pub(crate) fn misleading_syntax(query: &str) -> Vec<(usize, &'static str)> {
    if let Some(at) = query.find("/*!").or_else(|| query.find("/*M!")) {
        let why = "MySQL runs what stands in a `/*! */` comment; write it without the comment, or leave it out";
        return vec![(1 + query[..at].matches('\n').count(), why)];
    }
    let why = "by its `sql_mode`, MySQL reads `||` as `or`; write `concat(a, b)`, or `or`";
    let tokens = Dialect::MySql.tokens(query).unwrap_or_default();
    let pipes = tokens.iter().filter(|token| token.token == Token::StringConcat);
    pipes.map(|token| (token.span.start.line as usize, why)).collect()
}
