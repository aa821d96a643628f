//! The dialects in which a table's `query` is written.

use reportq_catalog::table::Source;
use sqlparser::{
    ast::Ident,
    dialect::{self, MySqlDialect, PostgreSqlDialect},
    tokenizer::{Token, TokenWithSpan, Word},
};

use crate::parse::{SyntaxError, tokenize};

/// PostgreSQL cuts a longer name short.
const POSTGRES_NAME_BYTES: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    MySql,
    Athena,
}

impl Dialect {
    pub fn of(source: &Source) -> Option<Self> {
        match source {
            Source::Postgres(_) => Some(Self::Postgres),
            Source::MySql(_) => Some(Self::MySql),
            Source::Athena(_) => Some(Self::Athena),
            _ => None,
        }
    }

    pub(crate) fn grammar(self) -> &'static dyn dialect::Dialect {
        match self {
            Self::Postgres => &PostgreSqlDialect {},
            Self::MySql => &MySqlDialect {},
            Self::Athena => &Trino,
        }
    }

    /// The name that the database looks for where a query has this one.
    pub fn fold(self, ident: &Ident) -> String {
        match self {
            Self::Postgres => {
                let name = &ident.value[..ident.value.floor_char_boundary(POSTGRES_NAME_BYTES)];
                if ident.quote_style.is_none() { name.to_ascii_lowercase() } else { name.to_owned() }
            }
            Self::MySql => ident.value.clone(),
            Self::Athena => ident.value.to_lowercase(),
        }
    }

    /// The tokens other than white space and comments.
    pub fn code_tokens(self, query: &str) -> Result<Vec<TokenWithSpan>, SyntaxError> {
        let mut tokens = self.tokens(query)?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        Ok(tokens)
    }

    /// With white space and comments.
    pub fn tokens(self, query: &str) -> Result<Vec<TokenWithSpan>, SyntaxError> {
        let mut tokens = tokenize(self.grammar(), query)?;
        for at in (0..tokens.len()).filter(|_| self == Self::MySql) {
            let is_name = tokens.get(at + 1).is_some_and(|next| next.token == Token::LParen)
                || (at > 0 && tokens[at - 1].token == Token::Period);
            let token = &mut tokens[at].token;
            match token {
                // To MySQL, `$name` is a name.
                Token::Word(Word { value, quote_style: None, .. }) if value.starts_with('$') => {
                    *token = Token::Placeholder(value.clone());
                }
                Token::Word(Word { value, quote_style: None, .. }) if value.eq_ignore_ascii_case("mod") && !is_name => {
                    *token = Token::Mod;
                }
                Token::Overlap => *token = Token::make_keyword("AND"),
                _ => {}
            }
        }
        Ok(tokens)
    }
}

/// Athena's engine. A backslash is an ordinary character, and comments do not nest.
#[derive(Debug)]
struct Trino;

impl dialect::Dialect for Trino {
    fn is_identifier_start(&self, symbol: char) -> bool {
        symbol.is_alphabetic() || symbol == '_'
    }

    fn is_identifier_part(&self, symbol: char) -> bool {
        symbol.is_alphanumeric() || symbol == '_'
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_lambda_functions(&self) -> bool {
        true
    }

    fn supports_match_recognize(&self) -> bool {
        true
    }

    fn supports_values_as_table_factor(&self) -> bool {
        true
    }

    fn supports_window_function_null_treatment_arg(&self) -> bool {
        true
    }
}
