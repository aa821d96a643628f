//! Splits CSV into fields without copying them.
//!
//! The `csv` crate copies every byte, cannot tell a quoted field from a bare one, and accepts a quote that never closes.

use std::ops::Range;

use memchr::{memchr, memchr3, memrchr2};

use super::ends::FieldEnds;
use crate::text::grid::{Grid, Kind, Span};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub has_quotes: bool,
    pub escape: Option<u8>,
}

/// Fills the grid's rows from its text. Fails with the offset of a quote that does not close properly.
pub(super) fn split(grid: &mut Grid, dialect: Dialect, most_rows: usize) -> Result<(), usize> {
    let text = std::mem::take(&mut grid.text);
    let mut scanner = Scanner { text: &text, bytes: text.as_bytes(), dialect, unescaped: String::new() };
    let outcome = scanner.rows(grid, most_rows);
    let unescaped = scanner.unescaped;
    grid.text = text + &unescaped;
    outcome
}

struct Scanner<'a> {
    text: &'a str,
    bytes: &'a [u8],
    dialect: Dialect,
    /// Fields that had doubled quotes. Their spans point past the end of `text`, where this will go.
    unescaped: String,
}

impl Scanner<'_> {
    fn rows(&mut self, grid: &mut Grid, most_rows: usize) -> Result<(), usize> {
        grid.cells.reserve(self.bytes.len().min(most_rows.saturating_mul(100)) / 6);
        let (mut at, mut ends) = (0, FieldEnds::new(self.bytes, self.dialect.delimiter));
        // Such a byte at either end of a field means that there is more to do than to find that end.
        let needs_care: [bool; 256] = std::array::from_fn(|byte| {
            self.dialect.escape.is_some() || byte as u8 == b'"' || self.dialect.is_padding(byte as u8)
        });
        while at < self.bytes.len() && grid.rows.len() < most_rows {
            let (row_start, first) = (at, grid.cells.len());
            loop {
                let end = ends.next();
                let is_bare = end == at
                    || !(needs_care[usize::from(self.bytes[at])] | needs_care[usize::from(self.bytes[end - 1])]);
                let (span, end) = match is_bare && (end > at || self.dialect.escape.is_none()) {
                    true => (Span::new(at..end, Kind::Loose), end),
                    false => self.field(at).inspect(|(_, end)| ends.skip_to(end + 1))?,
                };
                grid.cells.push(span);
                if self.bytes.get(end) != Some(&self.dialect.delimiter) {
                    at = after_line_end(self.bytes, end);
                    ends.skip_to(at);
                    break;
                }
                at = end + 1;
            }
            grid.end_row(first, row_start);
        }
        Ok(())
    }

    #[inline]
    fn skip_padding(&self, mut at: usize) -> usize {
        while self.bytes.get(at).is_some_and(|byte| self.dialect.is_padding(*byte)) {
            at += 1;
        }
        at
    }

    /// The field's value, and the offset of the delimiter or line end after it.
    #[inline(never)]
    fn field(&mut self, at: usize) -> Result<(Span, usize), usize> {
        let start = self.skip_padding(at);
        if let Some(escape) = self.dialect.escape {
            return self.with_escapes(start, escape);
        }
        if self.dialect.has_quotes && self.bytes.get(start) == Some(&b'"') {
            return self.quoted(start);
        }
        Ok(self.bare(start, self.field_end(start)))
    }

    #[inline]
    fn bare(&self, start: usize, end: usize) -> (Span, usize) {
        let mut last = end;
        while last > start && self.dialect.is_padding(self.bytes[last - 1]) {
            last -= 1;
        }
        (Span::new(start..last, Kind::Loose), end)
    }

    fn field_end(&self, at: usize) -> usize {
        memchr3(self.dialect.delimiter, b'\n', b'\r', &self.bytes[at..]).map_or(self.bytes.len(), |end| at + end)
    }

    fn quoted(&mut self, open: usize) -> Result<(Span, usize), usize> {
        let (close, has_doubled) = closing_quote(self.bytes, open).ok_or(open)?;
        let end = self.skip_padding(close + 1);
        if self.bytes.get(end).is_some_and(|byte| !self.dialect.ends_field(*byte)) {
            return self.starting_with_quote(open, close);
        }
        if !has_doubled {
            return Ok((Span::new(open + 1..close, Kind::Loose), end));
        }
        let start = self.text.len() + self.unescaped.len();
        self.unescaped.push_str(&self.text[open + 1..close].replace("\"\"", "\""));
        Ok((Span::new(start..self.text.len() + self.unescaped.len(), Kind::Loose), end))
    }

    /// A field of a file that guards special characters with `escape`, inside quotes and outside.
    #[cold]
    fn with_escapes(&mut self, start: usize, escape: u8) -> Result<(Span, usize), usize> {
        let (inside, end) = escaped_field(self.bytes, start, self.dialect).ok_or(start)?;
        let is_quoted = inside.start > start;
        let written = if is_quoted { &self.text[inside] } else { self.text[inside].trim_end_matches([' ', '\t']) };
        // MySQL's null.
        if !is_quoted && written.as_bytes() == [escape, b'N'] {
            return Ok((Span::NULL, end));
        }
        let (first, mut symbols) = (self.text.len() + self.unescaped.len(), written.chars().peekable());
        while let Some(symbol) = symbols.next() {
            let is_guarded = |next: &char| match u8::try_from(*next) {
                Ok(next) if symbol == char::from(escape) => {
                    next == escape || next == b'"' || self.dialect.ends_field(next)
                }
                _ => is_quoted && symbol == '"' && *next == '"',
            };
            self.unescaped.push(symbols.next_if(is_guarded).unwrap_or(symbol));
        }
        Ok((Span::new(first..self.text.len() + self.unescaped.len(), Kind::Loose), end))
    }

    /// `"Best" buys` is a bare field. Anything less plain is a broken quoted one.
    fn starting_with_quote(&self, open: usize, close: usize) -> Result<(Span, usize), usize> {
        let end = self.field_end(open);
        if end < close || self.bytes[close + 1..end].contains(&b'"') { Err(open) } else { Ok(self.bare(open, end)) }
    }
}

/// What is inside the field at `start`, and the offset of what ends it. `None` if its quote does not close properly.
fn escaped_field(bytes: &[u8], start: usize, dialect: Dialect) -> Option<(Range<usize>, usize)> {
    let is_quoted = dialect.has_quotes && bytes.get(start) == Some(&b'"');
    let mut at = start + usize::from(is_quoted);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            _ if Some(byte) == dialect.escape => at += 2,
            b'"' if is_quoted && bytes.get(at + 1) == Some(&b'"') => at += 2,
            b'"' if is_quoted => {
                let end = at + 1 + bytes[at + 1..].iter().take_while(|byte| dialect.is_padding(**byte)).count();
                return bytes.get(end).is_none_or(|byte| dialect.ends_field(*byte)).then_some((start + 1..at, end));
            }
            _ if !is_quoted && dialect.ends_field(byte) => return Some((start..at, at)),
            _ => at += 1,
        }
    }
    (!is_quoted).then_some((start..bytes.len(), bytes.len()))
}

/// Field by field, since any character may be guarded.
fn last_escaped_row_end(known: &[u8], dialect: Dialect) -> Option<usize> {
    let (mut at, mut last) = (0, None);
    loop {
        let start = at + known[at..].iter().take_while(|byte| dialect.is_padding(**byte)).count();
        let Some((_, end)) = escaped_field(known, start, dialect).filter(|(_, end)| *end < known.len()) else {
            return last;
        };
        (at, last) = (end + 1, if known[end] == dialect.delimiter { last } else { Some(end) });
    }
}

/// The quote that ends the field which opens at `open`, and whether a doubled one came before it.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<(usize, bool)> {
    let mut at = open + 1;
    loop {
        let quote = at + memchr(b'"', &bytes[at..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some((quote, at > open + 1));
        }
        at = quote + 2;
    }
}

#[inline]
pub(super) fn after_line_end(bytes: &[u8], end: usize) -> usize {
    end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 }
}

/// Where the last whole row ends. Only quotes are visited, which keeps the one sequential step short.
pub(super) fn last_row_end(bytes: &[u8], dialect: Dialect) -> Option<usize> {
    // The last byte may be half of a line end.
    let known = &bytes[..bytes.len().saturating_sub(1)];
    if dialect.escape.is_some() {
        return last_escaped_row_end(known, dialect).map(|end| after_line_end(bytes, end));
    }
    let (mut at, mut last) = (0, None);
    while at < known.len() {
        let quote = memchr(b'"', &known[at..]).filter(|_| dialect.has_quotes).map_or(known.len(), |quote| at + quote);
        last = memrchr2(b'\n', b'\r', &known[at..quote]).map(|end| at + end).or(last);
        let before = known[..quote].iter().rev().find(|byte| !dialect.is_padding(**byte));
        let opens_field = quote < known.len() && before.is_none_or(|byte| dialect.ends_field(*byte));
        at = if opens_field { closing_quote(known, quote).map_or(known.len(), |(close, _)| close) } else { quote } + 1;
    }
    last.map(|end| after_line_end(bytes, end))
}
