use std::any::TypeId;

use sqlparser::{
    ast::{Expr, TrimWhereField, UnaryOperator},
    dialect::{Dialect, PostgreSqlDialect, Precedence},
    keywords::Keyword,
    parser::{Parser, ParserError},
    tokenizer::Token,
};

const POSTGRES: PostgreSqlDialect = PostgreSqlDialect {};

/// PostgreSQL's operators and their precedence, with a few of DataFusion's conveniences. In its own dialect `^` is an
/// exclusive or, and `||` binds as tightly as `*`.
#[derive(Debug)]
pub(crate) struct Grammar;

macro_rules! supports {
    ($($feature:ident),*) => {
        $(fn $feature(&self) -> bool {
            true
        })*
    };
}

impl Dialect for Grammar {
    fn dialect(&self) -> TypeId {
        POSTGRES.dialect()
    }

    fn is_identifier_start(&self, symbol: char) -> bool {
        POSTGRES.is_identifier_start(symbol)
    }

    fn is_identifier_part(&self, symbol: char) -> bool {
        POSTGRES.is_identifier_part(symbol)
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        use Token::*;
        // The parser gives these the precedence of `like`.
        if matches!(
            parser.peek_token_ref().token,
            Tilde
                | TildeAsterisk
                | ExclamationMarkTilde
                | ExclamationMarkTildeAsterisk
                | DoubleTilde
                | DoubleTildeAsterisk
                | ExclamationMarkDoubleTilde
                | ExclamationMarkDoubleTildeAsterisk
        ) {
            return Some(Ok(self.prec_value(Precedence::PgOther)));
        }
        POSTGRES.get_next_precedence(parser)
    }

    /// The parser lacks `trim(leading from x)`, and binds `~` more tightly than `+`.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        if parser.consume_token(&Token::Tilde) {
            let operand = parser.parse_subexpr(self.prec_value(Precedence::PgOther));
            return Some(operand.map(|operand| Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr: operand.into() }));
        }
        let keyword = |at| {
            if let Token::Word(word) = &parser.peek_nth_token_ref(at).token { word.keyword } else { Keyword::NoKeyword }
        };
        let side = match (keyword(0), keyword(2), keyword(3)) {
            (Keyword::TRIM, Keyword::LEADING, Keyword::FROM) => TrimWhereField::Leading,
            (Keyword::TRIM, Keyword::TRAILING, Keyword::FROM) => TrimWhereField::Trailing,
            (Keyword::TRIM, Keyword::BOTH, Keyword::FROM) => TrimWhereField::Both,
            _ => return None,
        };
        (0..4).for_each(|_| parser.advance_token());
        let trim = |text: Expr| Expr::Trim {
            trim_where: Some(side),
            trim_what: None,
            expr: text.into(),
            trim_characters: None,
        };
        Some(parser.parse_expr().and_then(|text| parser.expect_token(&Token::RParen).map(|_| trim(text))))
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        POSTGRES.prec_value(precedence)
    }

    supports!(
        allow_extract_custom,
        allow_extract_single_quotes,
        supports_array_typedef_with_brackets,
        supports_bitwise_shift_operators,
        supports_comma_separated_trim,
        supports_dictionary_syntax,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_group_by_with_modifier,
        // Without this, JSON's `?` would be a placeholder.
        supports_geometric_types,
        supports_group_by_expr,
        supports_interval_options,
        supports_nested_comments,
        supports_notnull_operator,
        supports_numeric_literal_underscores,
        supports_projection_trailing_commas,
        supports_select_wildcard_except,
        supports_select_wildcard_exclude,
        supports_select_wildcard_replace,
        supports_string_escape_constant,
        supports_struct_literal,
        supports_unicode_string_literal,
        supports_window_function_null_treatment_arg
    );
}
