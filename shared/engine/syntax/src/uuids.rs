//! MySQL and Athena keep a UUID as text or bytes, so a parameter is compared with each way of writing it.

use reportq_catalog::{Definition, ParamType};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::{Dialect, splice::Cursor};

/// Beside one of these, a name or a parameter is only part of an operand of `=`.
const BINDING_WORDS: [&str; 12] =
    ["at", "between", "binary", "case", "collate", "div", "in", "interval", "like", "member", "regexp", "rlike"];

/// `usual` is in lower case, with hyphens.
pub fn uuid_spellings(usual: &str) -> [String; 4] {
    let bare = usual.replace('-', "");
    [usual.to_owned(), usual.to_uppercase(), bare.to_uppercase(), bare]
}

/// Writes `id = $id` as `id in ($id)`, which has room for several spellings and is still served by an index. The query
/// keeps its lines. This goes by tokens, since the database knows syntax that the parser does not.
pub fn with_uuids_in_lists(dialect: Dialect, query: &str, definition: &Definition) -> String {
    let mut tokens = dialect.tokens(query).unwrap_or_default();
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let is_uuid =
        |name: &str| definition.params.get(name).is_some_and(|param| param.kind == ParamType::Uuid && !param.list);
    let (mut text, mut cursor, mut done) = (String::new(), Cursor::new(query), 0);
    for (at, token) in tokens.iter().enumerate() {
        let Token::Placeholder(parameter) = &token.token else { continue };
        let Some(Equality { replaced, column, operator }) = equality(&tokens, at).filter(|_| is_uuid(&parameter[1..]))
        else {
            continue;
        };
        let start = cursor.offset_of(replaced[0].span.start);
        let column = String::from_iter(
            column.iter().map(|part| &query[cursor.offset_of(part.span.start)..cursor.offset_of(part.span.end)]),
        );
        let end = cursor.offset_of(replaced[replaced.len() - 1].span.end);
        let line_breaks = "\n".repeat(query[start..end].matches('\n').count());
        text += &format!("{} {column} {operator} ({parameter}){line_breaks}", &query[done..start]);
        done = end;
    }
    text + &query[done..]
}

struct Equality<'a> {
    replaced: &'a [TokenWithSpan],
    /// Empty unless it follows the parameter, and so must move.
    column: &'a [TokenWithSpan],
    operator: &'static str,
}

/// The one of which the parameter `at` is a whole side.
fn equality(tokens: &[TokenWithSpan], at: usize) -> Option<Equality<'_>> {
    let token = |at: usize| tokens.get(at).map(|token| &token.token);
    let operator = |at| match token(at)? {
        Token::Eq => Some("in"),
        Token::Neq => Some("not in"),
        _ => None,
    };
    let before = at.checked_sub(1)?;
    if let Some(operator) = operator(before) {
        return is_boundary(token(at + 1)).then(|| Equality { replaced: &tokens[before..=at], column: &[], operator });
    }
    let (operator, first) = (operator(at + 1)?, at + 2);
    let last = (first..).step_by(2).find(|at| token(at + 1) != Some(&Token::Period))?;
    let is_column = matches!(token(last), Some(Token::Word(_))) && is_boundary(token(first));
    let is_whole =
        (token(before) == Some(&Token::LParen) || is_boundary(token(before))) && is_boundary(token(last + 1));
    (is_column && is_whole).then(|| Equality { replaced: &tokens[at..=last], column: &tokens[first..=last], operator })
}

fn is_boundary(token: Option<&Token>) -> bool {
    match token {
        Some(Token::Word(word)) => {
            word.quote_style.is_some() || !BINDING_WORDS.contains(&word.value.to_lowercase().as_str())
        }
        other => matches!(other, None | Some(Token::Comma | Token::RParen | Token::SemiColon)),
    }
}
