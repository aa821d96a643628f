//! Finds the words in a query that may call a function, and knows the built-in functions that are refused.

use reportq_syntax::Dialect;
use sqlparser::{
    ast::Ident,
    tokenizer::{Token, TokenWithSpan},
};

/// The starts of the names of the built-in and contributed functions that run SQL from text, read a table, a file or
/// the server's statistics by name, sample a number of anyone's rows, or change the settings that policies read.
const REFUSED_IN_POSTGRES: [&str; 31] = [
    "bt_",
    "connectby",
    "crosstab",
    "currtid",
    "currval",
    "cursor_to_xml",
    "database_to_xml",
    "dblink",
    "get_raw_page",
    "lastval",
    "lo_",
    "loread",
    "pg_",
    "pgr_",
    "pgrowlocks",
    "pgstat",
    "query_export",
    "query_to_xml",
    "run_command",
    "schema_to_xml",
    "set_config",
    "setseed",
    "st_estimated",
    "st_findextent",
    "system_rows",
    "system_time",
    "table_import",
    "table_to_xml",
    "ts_rewrite",
    "ts_stat",
    "xpath_table",
];
const HARMLESS_IN_POSTGRES: [&str; 6] =
    ["pg_backend_pid", "pg_column_size", "pg_size_", "pg_sleep", "pg_typeof", "pg_collation_for"];
/// These functions read files or other servers, or keep a trace of a test that was tried on another tenant's row.
const REFUSED_IN_MYSQL: [&str; 5] = ["get_lock", "last_insert_id", "load_file", "spider_", "uuid_short"];

/// A word that may call a function. Going by the tokens finds some that do not, and misses none.
pub(crate) struct Call {
    pub name: String,
    /// The schema or table before the period, if there is one.
    pub qualifier: Option<String>,
    /// It is written like a column, with no brackets.
    pub is_field: bool,
    pub line: usize,
}

pub(crate) fn in_tokens(dialect: Dialect, tokens: &[TokenWithSpan]) -> Vec<Call> {
    let token = |at: usize, step: isize| tokens.get(at.checked_add_signed(step)?).map(|token| &token.token);
    let word = |at: usize, step: isize| match token(at, step)? {
        Token::Word(word) => Some(dialect.fold(&word.to_ident(tokens[at].span))),
        Token::DoubleQuotedString(name) => Some(dialect.fold(&Ident::with_quote('"', name))),
        _ => None,
    };
    // In `(value).lower.name`, the word before the period is no table.
    let qualifier = |at: usize| {
        let mut first = at;
        while token(first, -1) == Some(&Token::Period) {
            word(first, -2)?;
            first -= 2;
        }
        word(at, -2).filter(|_| first < at)
    };
    let call = |at: usize| {
        let is_qualified = token(at, -1) == Some(&Token::Period);
        let is_field = token(at, 1) != Some(&Token::LParen);
        let name = word(at, 0).filter(|_| !is_field || (is_qualified && dialect == Dialect::Postgres))?;
        Some(Call { name, qualifier: qualifier(at), is_field, line: tokens[at].span.start.line as usize })
    };
    (0..tokens.len()).filter_map(call).collect()
}

pub(crate) fn is_refused(dialect: Dialect, name: &str) -> bool {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.to_lowercase().starts_with(start));
    match dialect {
        Dialect::Postgres => starts_with_any(&REFUSED_IN_POSTGRES) && !starts_with_any(&HARMLESS_IN_POSTGRES),
        Dialect::MySql => starts_with_any(&REFUSED_IN_MYSQL),
        Dialect::Athena => false,
    }
}

/// The name of a refused function that the text of a view on PostgreSQL calls.
pub(crate) fn refused_call_in(view: &str) -> Option<String> {
    let Ok(tokens) = Dialect::Postgres.code_tokens(view) else { return Some("?".into()) };
    let mut calls = in_tokens(Dialect::Postgres, &tokens).into_iter();
    calls.find(|call| !call.is_field && is_refused(Dialect::Postgres, &call.name)).map(|call| call.name)
}
