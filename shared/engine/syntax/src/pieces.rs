//! Cuts a MySQL or Athena query at its parameters, by token, so that a `$name` in a string or a comment stays text.

use sqlparser::{
    keywords::Keyword,
    tokenizer::{Location, Token},
};

use crate::{Dialect, SyntaxError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Parameter { name: String, line: usize, place: Place },
}

/// What stands around a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// `in ($name)`
    InList,
    /// `$name is null`
    NullTest,
    /// `column = $name`, or the other way round.
    Equality,
    Other,
}

/// A final semicolon, and what follows it, is left out.
pub fn pieces(dialect: Dialect, query: &str) -> Result<Vec<Piece<'_>>, SyntaxError> {
    let mut tokens = dialect.tokens(query)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let around = |at: usize, step: isize| tokens.get(at.checked_add_signed(step)?).map(|token| &token.token);
    let is_word = |token: Option<&Token>, keyword| matches!(token, Some(Token::Word(word)) if word.keyword == keyword);

    let (mut pieces, mut cursor, mut done) = (Vec::new(), Cursor::new(query), 0);
    for (at, token) in tokens.iter().enumerate() {
        let (start, line) = (cursor.offset_of(token.span.start), token.span.start.line as usize);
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
        let place = match (around(at, -1), around(at, 1)) {
            (Some(Token::LParen), Some(Token::RParen)) if is_word(around(at, -2), Keyword::IN) => Place::InList,
            (Some(Token::Eq), _) | (_, Some(Token::Eq)) => Place::Equality,
            (_, next) if is_word(next, Keyword::IS) => Place::NullTest,
            _ => Place::Other,
        };
        pieces.extend([Piece::Text(&query[done..start]), Piece::Parameter { name: name.to_owned(), line, place }]);
        done = start + written.len();
    }
    pieces.push(Piece::Text(&query[done..]));
    Ok(pieces)
}

/// Turns the tokenizer's lines and columns into offsets, going forwards.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    location: Location,
}

impl<'a> Cursor<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, offset: 0, location: Location::new(1, 1) }
    }

    fn offset_of(&mut self, wanted: Location) -> usize {
        while self.location < wanted
            && let Some(symbol) = self.text[self.offset..].chars().next()
        {
            let Location { line, column } = self.location;
            self.location = if symbol == '\n' { Location::new(line + 1, 1) } else { Location::new(line, column + 1) };
            self.offset += symbol.len_utf8();
        }
        self.offset
    }
}
