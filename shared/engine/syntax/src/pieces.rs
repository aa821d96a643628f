//! Cuts a MySQL or Athena query at its parameters, by token, so that a `$name` in a string or a comment stays text.

use sqlparser::tokenizer::Token;

use crate::{Dialect, SyntaxError, splice::Cursor};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Parameter {
        name: String,
        line: usize,
        place: Place,
        /// The word before the `in` whose list it stands in.
        column: Option<String>,
    },
}

/// What stands around a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// `in ($name)`
    InList,
    /// `in ($name, …)`
    ListItem,
    /// `$name is null`
    NullTest,
    /// `column = $name`, or the other way round.
    Equality,
    /// `concat(…, $name)`
    Concat,
    /// `limit $name` or `round(x, $name)`, where Athena takes no `bigint`.
    Count,
    Other,
}

/// The starts of the names of Athena's functions that take an `integer` after their first argument.
const TAKE_A_COUNT: [&str; 9] =
    ["bing_tile", "bitwise_", "combinations", "ngrams", "regexp_position", "repeat", "round", "trim_array", "truncate"];

/// A bracket that is still open.
struct Bracket {
    at: usize,
    is_past_first_item: bool,
}

/// Such an operator takes the parameter beside it before an `=` can.
fn is_arithmetic(token: &Token) -> bool {
    use Token::{Ampersand, Caret, Div, Minus, Mod, Mul, Pipe, Plus, ShiftLeft, ShiftRight, Tilde, Word};
    match token {
        Word(word) => ["div", "mod"].iter().any(|name| word.value.eq_ignore_ascii_case(name)),
        _ => {
            matches!(token, Ampersand | Caret | Div | Minus | Mod | Mul | Pipe | Plus | ShiftLeft | ShiftRight | Tilde)
        }
    }
}

/// A final semicolon, and what follows it, is left out.
pub fn pieces(dialect: Dialect, query: &str) -> Result<Vec<Piece<'_>>, SyntaxError> {
    let mut tokens = dialect.tokens(query)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let around = |at: usize, step: isize| tokens.get(at.checked_add_signed(step)?).map(|token| &token.token);
    let word = |at: usize, step: isize| match around(at, step) {
        Some(Token::Word(word)) => word.value.to_lowercase(),
        _ => String::new(),
    };
    let takes_a_count = |bracket: &Bracket| {
        bracket.is_past_first_item && TAKE_A_COUNT.iter().any(|start| word(bracket.at, -1).starts_with(start))
    };

    let (mut pieces, mut brackets, mut cursor, mut done) = (Vec::new(), Vec::new(), Cursor::new(query), 0);
    for (at, token) in tokens.iter().enumerate() {
        let (start, line) = (cursor.offset_of(token.span.start), token.span.start.line as usize);
        match token.token {
            Token::LParen | Token::LBracket => brackets.push(Bracket { at, is_past_first_item: false }),
            Token::RParen | Token::RBracket => _ = brackets.pop(),
            Token::Comma => brackets.last_mut().into_iter().for_each(|bracket| bracket.is_past_first_item = true),
            _ => {}
        }
        let written = match &token.token {
            Token::SemiColon if at + 1 == tokens.len() => {
                pieces.push(Piece::Text(&query[done..start]));
                return Ok(pieces);
            }
            Token::Placeholder(written) => written,
            _ => continue,
        };
        let Some(name) = written.strip_prefix('$').filter(|_| query[start..].starts_with(written)) else {
            let message = "`?` is a position; name the parameter, as in `$since` with a [params.since] section";
            return Err(SyntaxError { message: message.into(), line: Some(line) });
        };
        let is_listing = |bracket: &&Bracket| word(bracket.at, -1) == "in" && word(bracket.at, 1) != "select";
        let list = brackets.last().filter(is_listing).map(|bracket| bracket.at);
        let is_in_concat = brackets.last().is_some_and(|bracket| word(bracket.at, -1) == "concat");
        let place = match (around(at, -1), around(at, 1)) {
            (Some(Token::LParen), Some(Token::RParen)) if list.is_some() => Place::InList,
            (Some(Token::LParen | Token::Comma), Some(Token::RParen | Token::Comma)) if list.is_some() => {
                Place::ListItem
            }
            (Some(Token::LParen | Token::Comma), Some(Token::RParen | Token::Comma)) if is_in_concat => Place::Concat,
            (Some(Token::Eq), other) | (other, Some(Token::Eq)) if !other.is_some_and(is_arithmetic) => Place::Equality,
            _ if word(at, 1) == "is" => Place::NullTest,
            _ if ["first", "limit", "next", "offset"].contains(&word(at, -1).as_str()) => Place::Count,
            _ if brackets.iter().any(takes_a_count) => Place::Count,
            _ => Place::Other,
        };
        let column = list.map(|at| word(at, if word(at, -2) == "not" { -3 } else { -2 }));
        let parameter = Piece::Parameter { name: name.to_owned(), line, place, column };
        pieces.extend([Piece::Text(&query[done..start]), parameter]);
        done = start + written.len();
    }
    pieces.push(Piece::Text(&query[done..]));
    Ok(pieces)
}
