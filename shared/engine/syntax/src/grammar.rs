use std::any::TypeId;

use sqlparser::{
    dialect::{Dialect, PostgreSqlDialect, Precedence},
    parser::{Parser, ParserError},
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
        POSTGRES.get_next_precedence(parser)
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        POSTGRES.prec_value(precedence)
    }

    supports!(
        allow_extract_custom,
        allow_extract_single_quotes,
        supports_dictionary_syntax,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_group_by_expr,
        support_map_literal_syntax,
        supports_nested_comments,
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
