//! Changes parts of a query's text, and leaves the rest as its author wrote it.

use sqlparser::{
    keywords::Keyword,
    tokenizer::{Location, Span, Token},
};

use crate::SyntaxError;

/// Whether the token is this keyword, without quotes.
pub fn is_keyword(token: &Token, keyword: Keyword) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.keyword == keyword)
}

/// Replaces each span by its text. Every line keeps its number, so the database's errors point at what was written.
/// An empty span inserts, and insertions at one place keep their order.
pub fn splice(text: &str, mut edits: Vec<(Span, String)>) -> Result<String, SyntaxError> {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let mut cursor = Cursor::new(text);
    let mut spliced = String::new();
    for (span, new) in edits {
        if span.start < cursor.location {
            let line = Some(span.start.line.max(1) as usize);
            return Err(SyntaxError { message: "two parts of the query overlap".into(), line });
        }
        let done = cursor.offset;
        let start = cursor.offset_of(span.start);
        let end = cursor.offset_of(span.end);
        spliced += &text[done..start];
        spliced += &new;
        spliced += &"\n".repeat(text[start..end].matches('\n').count());
    }
    Ok(spliced + &text[cursor.offset..])
}

/// Turns the tokenizer's lines and columns into offsets, going forwards.
pub(crate) struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    location: Location,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, location: Location::new(1, 1) }
    }

    pub fn offset_of(&mut self, wanted: Location) -> usize {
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
