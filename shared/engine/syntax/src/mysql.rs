//! What MySQL reads otherwise than its author, or the rule on claims, would.

pub(crate) mod collation;
mod joins;

use reportq_catalog::Definition;
use sqlparser::{keywords::Keyword, tokenizer::Token};

use crate::Dialect;

/// A line of the query, and what is wrong there.
pub(crate) type Pitfall = (usize, String);

pub(crate) fn misleading_syntax(query: &str, definition: &Definition) -> Vec<Pitfall> {
    if let Some(at) = query.find("/*!").or_else(|| query.find("/*M!")) {
        let why = "MySQL runs what stands in a `/*! */` comment; write it without the comment, or leave it out";
        return vec![(1 + query[..at].matches('\n').count(), why.into())];
    }
    let tokens = Dialect::MySql.tokens(query).unwrap_or_default();
    let pitfalls = tokens.iter().filter_map(|token| {
        let why = match &token.token {
            Token::StringConcat => "by its `sql_mode`, MySQL reads `||` as `or`; write `concat(a, b)`, or `or`",
            Token::Word(word) if word.keyword == Keyword::XOR && definition.is_filtered_by_claim() => {
                "`xor` binds more loosely than `and`, and so can undo a filter by a claim; write `(a) <> (b)`"
            }
            Token::Word(word) if word.keyword == Keyword::TABLE && definition.is_filtered_by_claim() => {
                "reportq does not follow a claim through `table name`; write `select * from name`"
            }
            _ => return None,
        };
        Some((token.span.start.line as usize, why.to_owned()))
    });
    pitfalls.collect()
}
