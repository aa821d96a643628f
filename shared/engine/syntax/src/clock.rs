//! Whether a database's query depends on when it runs.

use reportq_catalog::Definition;
use sqlparser::tokenizer::Token;

use crate::Dialect;

const CLOCKS: [&str; 8] = [
    "current_date",
    "current_time",
    "current_timestamp",
    "localtime",
    "localtimestamp",
    "utc_date",
    "utc_time",
    "utc_timestamp",
];
const CLOCK_CALLS: [&str; 8] = [
    "clock_timestamp",
    "curdate",
    "curtime",
    "now",
    "statement_timestamp",
    "sysdate",
    "timeofday",
    "transaction_timestamp",
];
/// PostgreSQL takes these as dates.
const CLOCK_TEXTS: [&str; 4] = ["now", "today", "tomorrow", "yesterday"];

/// Such a report cannot be made as of the past. A clock that is read inside a view or a function is not seen.
pub fn reads_a_clock(definition: &Definition) -> bool {
    let queries = definition.tables.values().filter_map(|table| Dialect::of(&table.source).zip(table.source.query()));
    queries.filter_map(|(dialect, query)| dialect.tokens(query).ok()).any(|tokens| {
        let tokens = Vec::from_iter(
            tokens.into_iter().map(|token| token.token).filter(|token| !matches!(token, Token::Whitespace(_))),
        );
        (0..tokens.len()).any(|at| starts_with_a_clock(&tokens[at..]))
    })
}

fn starts_with_a_clock(tokens: &[Token]) -> bool {
    match tokens {
        [Token::SingleQuotedString(text), ..] => CLOCK_TEXTS.contains(&text.trim().to_lowercase().as_str()),
        [Token::Word(word), rest @ ..] if word.quote_style.is_none() => {
            match (word.value.to_lowercase().as_str(), rest) {
                ("unix_timestamp", [Token::LParen, Token::RParen, ..]) => true,
                ("age", [Token::LParen, arguments @ ..]) => has_one_argument(arguments),
                (name, [Token::LParen, ..]) if CLOCK_CALLS.contains(&name) => true,
                (name, _) => CLOCKS.contains(&name),
            }
        }
        _ => false,
    }
}

/// `arguments` start after a call's opening bracket.
fn has_one_argument(arguments: &[Token]) -> bool {
    let mut depth = 0;
    let end = arguments.iter().find(|token| {
        depth += i32::from(**token == Token::LParen) - i32::from(**token == Token::RParen);
        depth < 0 || (depth == 0 && **token == Token::Comma)
    });
    end != Some(&Token::Comma)
}
